/* Starts the compiler wrapper from inside a program; see preload.h. */
#ifndef CUDABISECT_CAPTURE_PRELOAD_WRAPPER_CALL_H
#define CUDABISECT_CAPTURE_PRELOAD_WRAPPER_CALL_H

#include <stdbool.h>
#include <stddef.h>

/* Runs WRAPPER `role` `program` `first` WORD... to its end. The program may reap children itself,
 * so the wrapper answers in files and not by its status. False, with errno, if it did not start. */
bool cb_wrapper_call(const char *role, const char *program, const char *first, size_t n_words,
                     const char *const *words);

#endif
