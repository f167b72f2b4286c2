/* A case's own files, laid out so that it builds and runs from a copy of them anywhere. */
#ifndef CUDABISECT_EXPLAIN_SNAPSHOT_H
#define CUDABISECT_EXPLAIN_SNAPSHOT_H

#include "state.h"

/* Paths but `root` are relative to it, and so to a copy. */
typedef struct {
    char *root;       /* the deepest folder that holds it all */
    GPtrArray *files; /* sources, the user's headers, and the files that arguments name */
    char **sources, **args;
    CbOptions *options[CB_N_SIDES]; /* NULL for a side that there is not */
} CbSnapshot;

/* For a case that has loose sources. It copies nothing yet. */
CbSnapshot *cb_snapshot_new(const CbExplainState *state, GError **error);
void cb_snapshot_free(CbSnapshot *snapshot);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CbSnapshot, cb_snapshot_free)

gboolean cb_snapshot_copy(const CbSnapshot *snapshot, const char *folder, GError **error);

/* `c` as it is in the copy in `folder`. It borrows all that it points to. */
CbCase cb_snapshot_case(const CbSnapshot *snapshot, const CbCase *c, const char *folder);

#endif
