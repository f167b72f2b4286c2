/* Makes a case of a pasted command that is not nvcc's: one of ptxas, or a program that compiles as
 * it runs. `words` are as for cb_pasted_read(). */
#ifndef CUDABISECT_MATRIX_PASTED_OTHER_H
#define CUDABISECT_MATRIX_PASTED_OTHER_H

#include "cudabisect/model/case.h"

/* Whether the line is one for cb_pasted_read(), which also refuses an empty one. */
gboolean cb_pasted_is_nvcc(const char *const *words);

/* As cb_pasted_read(), but `options` are left as they are unless the command is ptxas. */
CbCase *cb_pasted_read_other(const char *const *words, const char *dir, const char *nvcc,
                             CbOptions **options, GError **error);

/* A name for the case of a shell command: that of its script, or else of its program. The caller
 * frees it. */
char *cb_pasted_name_command(const char *command);

/* Makes assembling the test of `c`, whose one source is PTX, for the target that the PTX names. */
void cb_case_assemble_only(CbCase *c);

#endif
