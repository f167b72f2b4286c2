/* The variables from which nvcc takes more flags, to put before and after those of its command. */
#ifndef CUDABISECT_OPTIONS_VARIABLES_H
#define CUDABISECT_OPTIONS_VARIABLES_H

#include "cudabisect/options/options.h"

#define CB_PREPEND_VARIABLE "NVCC_PREPEND_FLAGS"
#define CB_APPEND_VARIABLE "NVCC_APPEND_FLAGS"
#define CB_FLAG_VARIABLES CB_WORDS(CB_PREPEND_VARIABLE, CB_APPEND_VARIABLE)

/* Adds to `words` the arguments that nvcc reads from such a variable. `value` may be NULL. */
void cb_variable_add_words(CbWords *words, const char *value);

/* The variable `name` of this process as an option, less the flags that `options` replace. NULL if
 * they replace none, or set that variable themselves. Options files are under `dir`. */
const CbOption *cb_variable_trim(const char *name, const CbOptions *options, const char *dir);

/* `options` and both trimmed variables, so that no inherited flag can win over an option. */
CbOptions *cb_options_trim_variables(const CbOptions *options, const char *dir);

#endif
