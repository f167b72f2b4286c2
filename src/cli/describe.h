/* Turns the description of a case on the command line into a matrix. */
#ifndef CUDABISECT_CLI_DESCRIBE_H
#define CUDABISECT_CLI_DESCRIBE_H

#include "cli.h"
#include "cudabisect/matrix/matrix.h"

/* Reads the operands and the values of cb_query_case_entries. For a pasted nvcc command, `command`
 * gets its options, which are not in the matrix; otherwise it is left alone. */
CbMatrix *cb_describe_matrix(const CbArgs *args, CbOptions **command, GError **error);

/* The options in all the `values` given to `option`, which may be none. */
CbOptions *cb_describe_flags(const char *option, char **values, const char *dir, GError **error);

#endif
