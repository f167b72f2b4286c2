/* Finds the values of environment variables that a bundle must not give away, and overwrites them
 * with as many X's, so that even an object file stays whole. */
#ifndef CUDABISECT_REPRO_SECRETS_H
#define CUDABISECT_REPRO_SECRETS_H

#include "cudabisect/bisect/sides.h"

typedef struct CbSecrets CbSecrets;

/* `paths` are those that must stay whole, one to a line. */
CbSecrets *cb_secrets_new(const CbSides *sides, const char *paths);
void cb_secrets_free(CbSecrets *secrets);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CbSecrets, cb_secrets_free)

void cb_secrets_hide(CbSecrets *secrets, char *text);
gboolean cb_secrets_hide_in_file(CbSecrets *secrets, const char *path, GError **error);

/* Sets `found` to whether the file holds one. It does not change the file. */
gboolean cb_secrets_find_in_file(CbSecrets *secrets, const char *path, gboolean *found,
                                 GError **error);

/* The names of the variables whose values have been found so far. */
const char *const *cb_secrets_hidden(const CbSecrets *secrets);

#endif
