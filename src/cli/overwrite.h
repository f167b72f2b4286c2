/* What would be lost if a file were written at a given path. */
#ifndef CUDABISECT_CLI_OVERWRITE_H
#define CUDABISECT_CLI_OVERWRITE_H

#include "cudabisect/matrix/matrix.h"
#include "cudabisect/store/stored_run.h"

/* The file that writing to `path` would replace or make: absolute, and free of links and "..", even
 * if some of its folders are yet to be made. The caller frees it. */
char *cb_overwrite_target(const char *path);

/* Whether the two name one file, now or once it is written. */
gboolean cb_overwrite_same_file(const char *a, const char *b);

/* Whether `path` is, or would be, the journal or a log of a stored run. */
gboolean cb_overwrite_hits_stored_run(const char *path);

/* If `path` is an input of `matrix` or, if that is NULL, of the stored `run`, a new phrase that
 * names it, such as "the matrix"; else NULL. `out_dir` is as for cb_inputs_named(). */
char *cb_overwrite_find_input(const char *path, const CbMatrix *matrix, const CbRun *run,
                              const char *out_dir);

#endif
