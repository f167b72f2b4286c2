/* Finds the values that a bundle must not give away: those of environment variables, and those in
 * the hidden and private files that the case has read. It overwrites them with as many X's, so that
 * even an object file stays whole. */
#ifndef CUDABISECT_REPRO_SECRETS_H
#define CUDABISECT_REPRO_SECRETS_H

#include "file_set.h"

typedef struct CbSecrets CbSecrets;

/* `paths` are those that must stay whole, one to a line. */
CbSecrets *cb_secrets_new(const CbSides *sides, const CbFileSet *files, const char *paths);
void cb_secrets_free(CbSecrets *secrets);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CbSecrets, cb_secrets_free)

void cb_secrets_hide(CbSecrets *secrets, char *text);
gboolean cb_secrets_hide_in_file(CbSecrets *secrets, const char *path, GError **error);

/* Hides them in the files of the set. It comes before any other hiding, since a value that one of
 * the user's own text files holds is no secret from then on, unless it is a credential. */
gboolean cb_secrets_hide_in_set(CbSecrets *secrets, CbFileSet *files, GError **error);

/* Tells the user which values have been found so far, and what has become of them. */
void cb_secrets_say(const CbSecrets *secrets, CbExplanation *explanation);

#endif
