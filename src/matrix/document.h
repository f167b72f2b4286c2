/* A YAML file as a tree whose nodes know their places. libyaml decodes and parses; this adds
 * aliases, merge keys and limits, and reads every scalar as text. */
#ifndef CUDABISECT_MATRIX_DOCUMENT_H
#define CUDABISECT_MATRIX_DOCUMENT_H

#include "node.h"

enum { CB_DOCUMENT_MAX_BYTES = 4 << 20 };

/* Returns an array that owns all the nodes. `*root` is NULL if there is nothing but comments.
 * Borrows `file`, the name for messages. Errors are CB_ERROR_INPUT, and start with their place. */
GPtrArray *cb_document_parse(const char *file, const char *bytes, gsize length, const CbNode **root,
                             GError **error);

#endif
