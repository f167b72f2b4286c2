/* What fetch.c needs to add and remove toolkits. */
#ifndef CUDABISECT_TOOLCHAIN_FETCH_H
#define CUDABISECT_TOOLCHAIN_FETCH_H

#include "cudabisect/toolchain/installed.h"

/* ---- conda.c: Asks a conda package manager for the packages of a toolkit, from conda-forge alone.
 */

/* In each, `tool` is what is wanted: nvcc with all that it needs, or just ptxas. Having no package
 * manager is CB_ERROR_INPUT. */

/* The versions that exist, the oldest first. */
CbWords *cb_conda_versions(CbTool tool, GError **error);

/* The bytes that cb_conda_install() would download, or 0 on a failure. Changes nothing. */
guint64 cb_conda_measure(CbTool tool, const char *version, const char *folder);

/* Installs into `folder`, which must not exist. A failure may leave part of it. */
gboolean cb_conda_install(CbTool tool, const char *version, const char *folder, GError **error);

/* The files that the manager's records in `folder` list, and those records, by their paths from
 * there. NULL unless it was installed by one command, to a path that ends in `prefix_end`. The
 * caller frees the list. */
char **cb_conda_installed_files(const char *folder, const char *prefix_end);

/* ---- fetched.c: Tells a folder that cudabisect fetched, and so may delete, from one of the
 * user's. */

/* Writes a list of the files under `folder` into it, as those that were fetched. */
gboolean cb_fetched_record(const char *folder, GError **error);

/* Whether `folder` is no link, was fetched, and holds only files that came with it. If not, the
 * error is CB_ERROR_INPUT and says why. */
gboolean cb_fetched_check(const char *folder, GError **error);

#endif
