/* Finds the toolkits on this machine: in the usual places, and those that were added. */
#ifndef CUDABISECT_TOOLCHAIN_INSTALLED_H
#define CUDABISECT_TOOLCHAIN_INSTALLED_H

#include "cudabisect/base/words.h"

/* ---- versions.c: Versions of CUDA, such as 12.8 and 12.8.93, and the lists of them that users
 * type. No I/O. */

/* Orders versions by the numbers that both have, so 12.8 is equal to 12.8.93. */
int cb_version_compare(const char *a, const char *b);

/* Whether `version` is what `wanted` names: 12.8 names 12.8.93, but 12.8.93 does not name 12.8. */
gboolean cb_version_matches(const char *version, const char *wanted);

/* Sorts the oldest first. */
void cb_versions_sort(CbWords *versions);

/* "12.4.131, 12.8.93", or "none". The caller frees it. */
char *cb_versions_join(const CbWords *versions);

/* Splits `text` at commas and spaces into terms. A term is a version, a range such as 12.0..13.2
 * with one end or two, or "all". Anything else is CB_ERROR_INPUT. */
char **cb_versions_parse(const char *text, GError **error);

/* Adds to `chosen`, which it keeps sorted, those of `known` that `term` stands for: for a version,
 * the newest that it names; for a range, all in it, or with `newest_patches` the newest of each
 * minor release. FALSE if there is none. */
gboolean cb_versions_select(const CbWords *known, const char *term, gboolean newest_patches,
                            CbWords *chosen);

/* ---- installed.c */

/* The programs by which a toolkit is used. One may have ptxas alone. */
typedef enum { CB_TOOLKIT_NVCC, CB_TOOLKIT_PTXAS, CB_N_TOOLS } CbTool;

typedef struct {
    char *version;           /* "12.8.93" */
    char *folder;            /* the one above "bin" */
    char *tools[CB_N_TOOLS]; /* absolute; NULL if it lacks that one */
    gboolean added;          /* it is in cb_installed_added_dir() */
} CbInstalled;

/* "nvcc" or "ptxas". */
const char *cb_tool_name(CbTool tool);

/* The version that `program`, an nvcc or a ptxas, prints; or NULL. The caller frees it. */
char *cb_tool_version(const char *program);

/* Where added toolkits live, each in a folder of its own. The caller frees it. */
char *cb_installed_added_dir(void);

/* The toolkit in `folder`, or NULL if neither of its programs works. */
CbInstalled *cb_installed_read(const char *folder);
void cb_installed_free(CbInstalled *installed);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CbInstalled, cb_installed_free)

/* All of them (CbInstalled), the oldest first; within a version, the user's own before an added
 * one. They are looked for once, and any thread may ask. */
const GPtrArray *cb_installed_all(void);

/* Makes the next call look again. Nothing that was returned before may be used afterwards. */
void cb_installed_forget(void);

/* The versions that have `tool`, the oldest first. */
CbWords *cb_installed_versions(CbTool tool);

/* Those of them that `terms`, from cb_versions_parse(), stand for. */
CbWords *cb_installed_select(CbTool tool, const char *const *terms);

/* The path of `tool` in the newest toolkit that `version` names. None is CB_ERROR_INPUT. */
const char *cb_installed_find(CbTool tool, const char *version, GError **error);

/* ---- fetch.c: Adds toolkits to cb_installed_added_dir(), and removes them.
 *
 * They come from conda-forge, through the first of micromamba, mamba and conda that is on PATH. A
 * toolkit appears or goes whole, by a rename, and one process at a time changes the folder.
 * Progress is logged with g_message(). Both functions end with cb_installed_forget(). */

typedef struct {
    const char *const *terms; /* from cb_versions_parse(); a range means each minor release */
    CbTool tool;              /* CB_TOOLKIT_NVCC for whole toolkits, or ptxas alone */
    gboolean any_copy_serves; /* leave out a version that is installed elsewhere, too */
} CbFetchRequest;

/* A version that cannot be fetched is warned of and added to `failed`, and the rest go on. A term
 * that conda-forge has nothing for is CB_ERROR_INPUT, and then nothing is fetched. */
gboolean cb_fetch_add(const CbFetchRequest *request, CbWords *failed, GError **error);

/* Removes only folders that cudabisect fetched, and that have gained no file since; any other that
 * a term names is logged. A term that names none to remove is CB_ERROR_INPUT, and then nothing is
 * removed. */
gboolean cb_fetch_remove(const char *const *terms, GError **error);

#endif
