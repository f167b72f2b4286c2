/* A list of words on its way to a command. */
#ifndef CUDABISECT_BUILD_ARGV_H
#define CUDABISECT_BUILD_ARGV_H

#include "cudabisect/options.h"
#include "cudabisect/words.h"

/* Strings that the list owns. */
typedef GPtrArray CbArgv;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CbArgv, g_ptr_array_unref)

CbArgv *cb_argv_new(void);
void cb_argv_add(CbArgv *words, const char *word);
void cb_argv_add_printf(CbArgv *words, const char *format, ...) G_GNUC_PRINTF(2, 3);
void cb_argv_add_all(CbArgv *words, const char *const *more); /* `more` may be NULL */
void cb_argv_add_options(CbArgv *words, const CbOptions *options);

/* The words as a NULL-terminated list, which lasts until `words` changes; and as a copy. */
const char *const *cb_argv_view(CbArgv *words);
char **cb_argv_copy(CbArgv *words);

#endif
