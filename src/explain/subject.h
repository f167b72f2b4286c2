/* The subject: all that an experiment on device code may ask about. The experiment says how the
 * guilty modules are to differ, and learns whether the failure shows. It is not told what was built
 * or run to find that out. Here the whole program is. */
#ifndef CUDABISECT_EXPLAIN_SUBJECT_H
#define CUDABISECT_EXPLAIN_SUBJECT_H

#include "location.h"
#include "trials.h"

/* How the guilty modules differ from those of `base`: in their options and passes, or in some of
 * their files, but not in both. It is plain data, and owns its lists. */
typedef struct {
    CbBase base;
    gboolean limits_passes;
    int n_passes; /* of cicc's optimiser; -1 runs them all. It lists them in the build's log */

    /* Its files reach host code too, so that only the whole program can answer. */
    gboolean edits_host_code;

    CbOptions *options; /* in place of the base's; or NULL */
    GArray *files;      /* private: see cb_variant_replace() */
} CbVariant;

/* Gives a module's PTX or source, which is the file `name` of `unit`, another text. Takes `text`.
 */
void cb_variant_replace(CbVariant *variant, const CbUnit *unit, const char *name, char *text);
void cb_variant_clear(CbVariant *variant);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CbVariant, cb_variant_clear)

/* What it points to lasts as long as the subject. */
typedef struct {
    CbReproduced seen;
    const CbFailure *failure; /* how it failed, even if in another way; or NULL */
    const char *reason;       /* why it could not be judged at all, or NULL */
    const CbOutput *output;   /* only from cb_subject_watch(); NULL if nothing was built */
} CbResult;

typedef struct CbSubject CbSubject;

/* Borrows `location`, whose kernels and units must be final before the subject is asked. */
CbSubject *cb_subject_new(const CbLocation *location);
void cb_subject_free(CbSubject *subject);

/* Lends the guilty modules (CbModule) of a variant, whose units have their cubins. There are none
 * where the base has no units, or where the variant does not compile. */
const GPtrArray *cb_subject_modules(CbSubject *subject, const CbVariant *variant, GError **error);

/* Tests the variants side by side. One whose files do not compile, or give the machine code of the
 * base, is answered without a run. */
gboolean cb_subject_test(CbSubject *subject, const CbVariant *variants, guint n, CbRigour rigour,
                         CbResult *results, GError **error);

/* Starts the compiles for a variant of other options that is about to be tested. */
void cb_subject_expect(CbSubject *subject, const CbVariant *variant);

/* Tests a variant under the `wrapper`, `env` and `timeout_factor` of `tool`, and keeps its output.
 */
gboolean cb_subject_watch(CbSubject *subject, const CbVariant *variant, CbAlteration tool,
                          CbRigour rigour, CbResult *result, GError **error);

/* Fills in the variant for a set of ids, which starts as zero. FALSE rules the set out. */
typedef gboolean (*CbVariantFunc)(const GArray *set, CbVariant *variant, void *data);

/* Finds the fewest of `n_ids` ids that cure `failure`. */
CbCauses *cb_subject_search(CbSubject *subject, const CbFailure *failure, guint n_ids,
                            CbVariantFunc make, void *data, GError **error);

#endif
