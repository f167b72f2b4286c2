/* The text of a matrix file, in the form that libyaml reads. */
#ifndef CUDABISECT_MATRIX_TEXT_H
#define CUDABISECT_MATRIX_TEXT_H

#include <glib.h>

/* A copy of `bytes` in UTF-8 with no byte-order mark, in which each of JSON's surrogate pairs, such
 * as "\uD83D\uDE00", is YAML's escape for that character. What is wrongly encoded stays so, for
 * libyaml to report. */
GString *cb_matrix_text_new(const char *bytes, gsize length);

#endif
