/* Making, listing and removing folders. */
#ifndef CUDABISECT_BASE_FOLDER_H
#define CUDABISECT_BASE_FOLDER_H

#include "cudabisect/base/words.h"

/* Makes `path` and its missing parents. */
gboolean cb_folder_make(const char *path, GError **error);

/* Makes a new folder "PARENT/PREFIX-XXXXXX" and returns its path, which the caller frees. */
char *cb_folder_make_unique(const char *parent, const char *prefix, GError **error);

/* The paths of what `folder` holds under names that match `pattern`, as for the shell. */
CbWords *cb_folder_list(const char *folder, const char *pattern, GError **error);

/* Removes `path` and all below it, without following links. FALSE if anything is left. */
gboolean cb_folder_remove(const char *path);

#endif
