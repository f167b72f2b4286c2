/* Turns the description of a case on the command line into a matrix. */
#ifndef CUDABISECT_CLI_CASE_ARGS_H
#define CUDABISECT_CLI_CASE_ARGS_H

#include "cli.h"
#include "cudabisect/matrix/matrix.h"

extern const GOptionEntry cb_case_args_entries[]; /* --flags, --script, --cmake and so on */

/* Reads the operands and those options. For a pasted nvcc command, `pasted` gets its options, which
 * are not put in the matrix; otherwise it is left alone. */
CbMatrix *cb_case_args_matrix(const CbArgs *args, CbOptions **pasted, GError **error);

/* Whether --build-only was given. */
gboolean cb_case_args_build_only(void);

/* The options in all the `values` given to `option`, which may be none. */
CbOptions *cb_case_args_flags(const char *option, char **values, const char *dir, GError **error);

#endif
