/* Runs images on the recording of the guilty launch, and knows what their endings mean.
 *
 * An ending is all that came of a replay: a fault, or the memory that it left. The endings of the
 * two sides stand for a pass and for the failure. Of any other, only the user's test can tell.
 * Where the failing kernel differs from itself, no ending stands for the failure: replays only show
 * that a cure is steady. */
#ifndef CUDABISECT_EXPLAIN_RECORDED_H
#define CUDABISECT_EXPLAIN_RECORDED_H

#include "images.h"
#include "subject.h"

typedef struct CbRecorded CbRecorded;

/* Replays both sides on the location's recording, unless `why_not` is set. Unless each always ends
 * as it did in the program, and never as the other does, sets it to a clause. No ending has a
 * meaning then. Otherwise those that `earlier` knows keep theirs, if that is not NULL and has the
 * same sides. */
CbRecorded *cb_recorded_new(const CbLocation *location, const CbRecorded *earlier,
                            const char **why_not, GError **error);
void cb_recorded_free(CbRecorded *recorded);

/* Lends what came of replaying `image` `count` times in all. */
const CbReplayed *cb_recorded_run(CbRecorded *recorded, GBytes *image, guint count, GError **error);

/* What an ending means, or NULL; and what the whole program has shown it to mean. */
const CbResult *cb_recorded_meaning(const CbRecorded *recorded, const char *ending);
void cb_recorded_learn(CbRecorded *recorded, const char *ending, CbResult result);

/* `replayed` is the guilty kernel of `variant`, from `made`. Its ending gets the meaning of a
 * side's if the two differ only in rounding, and a whole run has shown that this does not matter to
 * the user's test.
 */
gboolean cb_recorded_learn_rounded(CbRecorded *recorded, const CbVariant *variant,
                                   const CbCompilation *made, const CbReplayed *replayed,
                                   GError **error);

/* Lends what came of replaying `image` under the first of `tools`, which have wrappers. Unless that
 * is known, all of them are run side by side. */
const CbReplayed *cb_recorded_watch(CbRecorded *recorded, GBytes *image, const CbAlteration *tools,
                                    guint n_tools, GError **error);

#endif
