/* A case's own files, laid out so that it builds and runs from a copy of them anywhere. */
#ifndef CUDABISECT_REPRO_SNAPSHOT_H
#define CUDABISECT_REPRO_SNAPSHOT_H

#include "cudabisect/bisect/sides.h"

/* Paths but `root` are relative to it, and so to a copy. */
typedef struct {
    char *root;       /* the deepest folder that holds it all */
    GPtrArray *files; /* sources, the user's headers, and the files that arguments name */
    char **sources, **args;
    CbOptions *options[CB_N_SIDES]; /* NULL for a side that there is not */
    const CbToolkit *toolkits[CB_N_SIDES];

    /* For a project, `sources` are the guilty ones with their headers inlined, `files` has the
     * objects and libraries that they are linked with, and `options` has only variables. For loose
     * sources the rest are NULL. */
    char **commands[CB_N_SIDES]; /* shell lines that build a side; they call nvcc as "nvcc" */
    char *run;                   /* a shell command; NULL if building is the test */
    char *empty_dir;
} CbSnapshot;

/* Whether a case is of a kind that can have one: loose sources, or a project. */
gboolean cb_snapshot_suits(const CbCase *c);

/* For such a case. A project is built again for it. */
CbSnapshot *cb_snapshot_new(const CbSides *sides, GError **error);
void cb_snapshot_free(CbSnapshot *snapshot);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CbSnapshot, cb_snapshot_free)

gboolean cb_snapshot_copy(const CbSnapshot *snapshot, const char *folder, GError **error);

/* `c` as `side` has it in the copy in `folder`. It borrows all that it points to. */
CbCase cb_snapshot_case(const CbSnapshot *snapshot, const CbCase *c, CbSide side,
                        const char *folder);

#endif
