/* Splits a shell line into the commands that "&&" joins. */
#ifndef CUDABISECT_MATRIX_CHAIN_H
#define CUDABISECT_MATRIX_CHAIN_H

#include <glib.h>

/* Returns the commands, each a list of words, without those that are just ":". A single word is the
 * text of the line; several have been through a shell already. Any other syntax than quotes,
 * comments and "&&" is CB_ERROR_INPUT. The caller unrefs the array. */
GPtrArray *cb_chain_split(const char *const *words, GError **error);

#endif
