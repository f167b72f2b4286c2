/* A build of a case's sources whose work files are kept, and programs remade from such files. */
#ifndef CUDABISECT_EXPLAIN_KEPT_H
#define CUDABISECT_EXPLAIN_KEPT_H

#include "cudabisect/dryrun.h"
#include "cudabisect/lab.h"

/* The name of the program among the work files. */
#define CB_PROGRAM "program"

/* All below `variant` is set by the first trial of that variant. */
typedef struct {
    const CbCase *c;
    CbOptions *options;
    char *folder;
    CbVariant variant; /* builds it, once; or fails to, which is CB_BUILD_SKIPPED */

    gboolean built;
    char *why_not;             /* if it was not built */
    const CbNvccStage *failed; /* the step at which the build ended, or NULL */
    const CbToolkit *toolkit;
    CbDryrun *plan;
    GString *ptxas_log; /* what ptxas says with -v */
} CbKept;

/* Builds nothing yet. Its files will be in the folder `name` under `parent`. */
CbKept *cb_kept_new(const CbCase *c, CbOptions *options, const char *parent, const char *name);
void cb_kept_free(CbKept *kept);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CbKept, cb_kept_free)

/* The names of the work files that end in `suffix`, lent by `kept`, in the order of their making.
 * Those of the device link are included only if `linked`. */
GPtrArray *cb_kept_files(const CbKept *kept, const char *suffix, gboolean linked);

/* A work file's contents, followed by a zero byte that its size does not count. */
GBytes *cb_kept_read(const CbKept *kept, const char *name, GError **error);

/* The PTX that a GPU of target `sm` would use: for each source, that of the newest target which is
 * not after `sm`. The caller frees it. */
char *cb_kept_ptx(const CbKept *kept, guint sm, GError **error);

/* cb_ptx_read() of that. */
GPtrArray *cb_kept_symbols(const CbKept *kept, guint sm, GError **error);

/* A program made like a kept one, but from some other work files. Once a step of it has failed,
 * later ones do nothing, and cb_remake_finish() says so. FALSE is a fault of the machine. */
typedef struct CbRemake CbRemake;

CbRemake *cb_remake_new(const CbKept *kept, CbBuilder *builder, const char *folder, GError **error);
void cb_remake_free(CbRemake *remake);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CbRemake, cb_remake_free)

/* Adds or replaces a work file. */
gboolean cb_remake_put(CbRemake *remake, const char *name, GBytes *contents, GError **error);

/* Runs `argv`, as a step of `side` would be run, to add or replace the work file `output`. */
gboolean cb_remake_run(CbRemake *remake, const CbKept *side, const char *const *argv,
                       const char *output, GError **error);

/* Runs the steps that depend on what was replaced, and links with `link_words` (or NULL) too. */
CbBuild *cb_remake_finish(CbRemake *remake, const char *const *link_words, GError **error);

/* The program in `folder`, ready to run in the environment of `options`. */
CbBuild *cb_kept_program(const CbKept *kept, const char *folder, const CbOptions *options);

/* A build that says nothing about the options. */
CbBuild *cb_kept_nothing(const CbKept *kept, const char *reason);

#endif
