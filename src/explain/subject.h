/* The subject: all that an experiment on device code may ask about. The experiment says how the
 * guilty modules are to differ, and learns whether the failure shows. The answer comes in the
 * cheapest way that can give it:
 *
 *   1. from a replay of the recorded launch;
 *   2. from a run of the failing side's build, in which the hook replaces the guilty kernels;
 *   3. from a new build of the whole program, and a run.
 *
 * A cure that replays have found is confirmed in one of the other two ways. If it does not hold
 * there, the function fails with an error of CB_REPLAYS_MISLEAD, and no earlier answer stands. */
#ifndef CUDABISECT_EXPLAIN_SUBJECT_H
#define CUDABISECT_EXPLAIN_SUBJECT_H

#include "trials.h"
#include "variant.h"

#define CB_REPLAYS_MISLEAD (g_quark_from_static_string("cudabisect-replays-mislead"))

/* What it points to lasts as long as the subject. */
typedef struct {
    CbReproduced seen;
    gboolean is_replayed;
    const CbFailure *failure; /* how it failed, even if in another way; or NULL */
    const char *reason;       /* why it could not be judged at all, or NULL */
    const CbOutput *output;   /* only from cb_subject_watch(); NULL if nothing was built */
    const char *log;          /* likewise: what the compilers printed; or NULL */
} CbResult;

#define CB_ENDING_HANGS "hangs"

/* What came of some replays. Their ending is a fault, or the memory that they left. */
typedef struct {
    const char *ending; /* interned; NULL if the image could not be replayed */
    double drift;       /* of the first, as in a CbDifference */
    gboolean varies;    /* not all of its replays had that ending */
    gboolean is_fatal;  /* one faulted or hung, so that the replaying process had to start again */
    guint count;        /* of its replays */
    CbOutput output;    /* of the first */
} CbReplayed;

typedef struct CbSubject CbSubject;

/* Borrows `location`, whose kernels and units must be final before the subject is asked. It also
 * borrows `earlier`, which may be NULL, and starts from what that has learnt of the same recording.
 */
CbSubject *cb_subject_new(const CbLocation *location, const CbSubject *earlier);
void cb_subject_free(CbSubject *subject);

/* Chooses how it will answer, once the hook has done its work, and says so in `explanation`, which
 * it borrows. Until then it builds the whole program. */
gboolean cb_subject_choose_way(CbSubject *subject, CbExplanation *explanation, GError **error);
gboolean cb_subject_replays(const CbSubject *subject);

/* Whether it answers by replays, and the failing side has a single ending in them. */
gboolean cb_subject_replays_steadily(const CbSubject *subject);

/* Forgets all that it has compiled or lent, so that the location can be given other units. */
void cb_subject_forget_code(CbSubject *subject);

/* Lends the guilty modules (CbModule) of a variant, whose units have their cubins. There are none
 * where the base has no units, or where the variant does not compile. */
const GPtrArray *cb_subject_modules(CbSubject *subject, const CbVariant *variant, GError **error);

/* Tests the variants side by side. One whose files do not compile, or give the machine code of the
 * base, is answered without a run. */
gboolean cb_subject_test(CbSubject *subject, const CbVariant *variants, guint n, CbRigour rigour,
                         CbResult *results, GError **error);

/* Starts to compile the variants side by side, for questions that are about to come one at a time.
 */
gboolean cb_subject_compile(CbSubject *subject, const CbVariant *variants, guint n, GError **error);

/* Whether it has a recording of the guilty launch, even one that cannot stand for the program. */
gboolean cb_subject_has_recording(const CbSubject *subject);

/* Replays a variant on that `count` times, or until it has ended in two ways. Judges nothing. */
gboolean cb_subject_replay(CbSubject *subject, const CbVariant *variant, guint count,
                           CbReplayed *replayed, GError **error);

/* Replays a variant once, and judges that only if it needs no whole run of its own. */
gboolean cb_subject_recognise(CbSubject *subject, const CbVariant *variant, CbReproduced *seen,
                              GError **error);

/* Tests the guilty kernel, compiled with `options`, if that can be replayed. Otherwise leaves
 * `seen`.
 */
gboolean cb_subject_replay_options(CbSubject *subject, const CbOptions *options, CbReproduced *seen,
                                   GError **error);

/* Whether it pays to compile what may not be needed. */
gboolean cb_subject_has_spare_cores(const CbSubject *subject);

/* Starts the compiles for a variant that is likely to be tested, where that pays. */
void cb_subject_expect(CbSubject *subject, const CbVariant *variant);

/* Tests a variant under the `wrapper`, `env` and `timeout_factor` of the first of `tools`, and
 * keeps its output. Only the whole program is given an `env`. The other tools are likely to be
 * asked for next, and may be started early. */
gboolean cb_subject_watch(CbSubject *subject, const CbVariant *variant, const CbAlteration *tools,
                          guint n_tools, CbRigour rigour, CbResult *result, GError **error);

/* Fills in the variant for a set of ids, which starts as zero. FALSE rules the set out. A set
 * that is not `tested` is only expected. */
typedef gboolean (*CbVariantFunc)(const GArray *set, gboolean tested, CbVariant *variant,
                                  void *data);

typedef struct {
    const CbFailure *failure;
    guint n_ids;
    gboolean expects_several; /* ids in a cure; it changes only the order of the search */
    CbVariantFunc make;
    void *data;
} CbCureSearch;

/* Finds the fewest ids that cure the failure, as all of them together do. */
CbCauses *cb_subject_search(CbSubject *subject, const CbCureSearch *request, GError **error);

#endif
