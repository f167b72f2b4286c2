/* Making and removing folders. */
#ifndef CUDABISECT_FOLDER_H
#define CUDABISECT_FOLDER_H

#include <glib.h>

/* Makes `path` and its missing parents. */
gboolean cb_folder_make(const char *path, GError **error);

/* Makes a new folder "PARENT/PREFIX-XXXXXX" and returns its path, which the caller frees. */
char *cb_folder_make_unique(const char *parent, const char *prefix, GError **error);

/* Removes `path` and all below it, without following links. FALSE if anything is left. */
gboolean cb_folder_remove(const char *path);

/* `path` if it is absolute, else `path` under `dir`, which is the current folder if NULL. Links and
 * ".." are left as they are. The caller frees it. */
char *cb_folder_resolve(const char *dir, const char *path);

/* The way from the folder `from` to `path`, both absolute and free of links. The caller frees it.
 */
char *cb_folder_relate(const char *from, const char *path);

#endif
