/* The user's files that a case is made of, so that a change to them does not go unnoticed. */
#ifndef CUDABISECT_INPUTS_H
#define CUDABISECT_INPUTS_H

#include "cudabisect/case.h"

typedef struct CbInputs CbInputs;

/* Finds the sources of `c`, the files that `options` name, and the headers that those include under
 * any condition. For a project, that is its source and build files outside `out_dir`; for a script,
 * the scripts and sources that its command names. `options` is all that the case may be given. */
CbInputs *cb_inputs_new(const CbCase *c, const CbOptions *options, const char *out_dir);
void cb_inputs_free(CbInputs *inputs);

/* A new table of interned strings: each file's path, relative to the case where it can be, to the
 * SHA-256 of its content. */
GHashTable *cb_inputs_digests(const CbInputs *inputs);

/* Fails with CB_ERROR_SYSTEM once a file's content has changed. Cheap, and safe on any thread. */
gboolean cb_inputs_check(CbInputs *inputs, GError **error);

#endif
