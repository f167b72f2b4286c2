/* Paths, and the folders that they name. */
#ifndef CUDABISECT_BASE_PATH_H
#define CUDABISECT_BASE_PATH_H

#include "cudabisect/base/words.h"

/* ---- path.c: Resolving and taking apart paths. */

/* `path` if it is absolute, else `path` under `dir`, which is the current folder if NULL. Links and
 * ".." are left as they are. The caller frees it. */
char *cb_path_resolve(const char *dir, const char *path);

/* `path` relative to the folder `from`, both absolute and free of links. The caller frees it. */
char *cb_path_relate(const char *from, const char *path);

/* Where `path`, under `dir` if it is relative, leads: free of links, "." and "..", whether or not
 * its end exists. The caller frees it. */
char *cb_path_real(const char *dir, const char *path);

/* The same, looked up only the first time: for the few paths that every build of a case asks about.
 * The result lasts as long as the process. Any thread may call it. */
const char *cb_path_real_once(const char *path);

/* What follows `outer` in `inner`, with no leading slash; NULL if it is not at or under that. */
const char *cb_path_below(const char *outer, const char *inner);

/* Whether `name` under the folder `dir` leads to anything. */
gboolean cb_path_exists(const char *dir, const char *name);

/* Whether both lead to one file. */
gboolean cb_path_same_file(const char *a, const char *b);

/* ".cu", or "". */
const char *cb_path_suffix(const char *path);

/* Its last name, less the suffix. The caller frees it. */
char *cb_path_stem(const char *path);

/* Whether a compiler compiles it, by its suffix; it passes other files to the linker. */
gboolean cb_path_is_source(const char *path);

/* Whether it is in CMake's language, by its name. */
gboolean cb_path_is_cmake(const char *path);

/* ---- folder.c: Making, listing and removing folders, and the text files in them. */

/* Makes `path` and its missing parents. */
gboolean cb_folder_make(const char *path, GError **error);

/* Makes a new folder "PARENT/PREFIX-XXXXXX" and returns its path, which the caller frees. */
char *cb_folder_make_unique(const char *parent, const char *prefix, GError **error);

/* The paths of what `folder` holds under names that match `pattern`, as for the shell. */
CbWords *cb_folder_list(const char *folder, const char *pattern, GError **error);

/* The text of the file `name` in `folder`, or NULL. The caller frees it. */
char *cb_folder_read(const char *folder, const char *name, GError **error);

/* Makes or replaces that file, which appears whole or not at all. */
gboolean cb_folder_write(const char *folder, const char *name, const char *text, GError **error);

/* Removes `path` and all below it, without following links. FALSE if anything is left. */
gboolean cb_folder_remove(const char *path);

/* Does that for the names in `folder` that match `regex`, and removes `folder` if it is then empty.
 * A `folder` that is a link is left alone. */
gboolean cb_folder_remove_matching(const char *folder, const char *regex);

#endif
