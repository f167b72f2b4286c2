/* Lists of words on their way to a command, and what must be done to them to stay words.
 *
 * nvcc pastes its arguments into lines for `sh -c`, and quotes few of them well enough. */
#ifndef CUDABISECT_BUILD_ARGV_H
#define CUDABISECT_BUILD_ARGV_H

#include "cudabisect/options.h"

/* Strings that the list owns. */
typedef GPtrArray CbArgv;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CbArgv, g_ptr_array_unref)

CbArgv *cb_argv_new(void);
void cb_argv_add(CbArgv *words, const char *word);
void cb_argv_add_printf(CbArgv *words, const char *format, ...) G_GNUC_PRINTF(2, 3);
void cb_argv_add_all(CbArgv *words, const char *const *more); /* `more` may be NULL */

/* The words as a NULL-terminated list, which lasts until `words` changes; and as a copy. */
const char *const *cb_argv_view(CbArgv *words);
char **cb_argv_copy(CbArgv *words);

/* Adds the arguments that give nvcc `options`, which cb_argv_check() has let through. */
void cb_argv_add_options(CbArgv *words, const CbOptions *options);

/* Refuses, as CB_ERROR_INPUT, a flag that nvcc's shell would run or expand in spite of us. */
gboolean cb_argv_check(const CbOptions *options, GError **error);

#endif
