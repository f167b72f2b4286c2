/* The runs that an output folder holds: OUT/runs/ID, and the link OUT/latest. If the user has
 * something of that name, it is left alone, and the link is a hidden one in OUT/runs.
 *
 * Functions that return a folder return its absolute path, which the caller frees. */
#ifndef CUDABISECT_STORE_ARCHIVE_H
#define CUDABISECT_STORE_ARCHIVE_H

#include "cudabisect/store/stored_run.h"

/* Makes the folder of a new run, and points `latest` at it. Safe beside other processes. */
char *cb_archive_add(const char *out_dir, GError **error);

/* The folder that `run` names: an id, a folder, "latest", or "previous", which is the last run
 * before the latest with its command and matrix. CB_ERROR_INPUT if there is none. */
char *cb_archive_find(const char *out_dir, const char *run, GError **error);

/* Finds that run and loads it. */
CbRun *cb_archive_open(const char *out_dir, const char *run, GError **error);

/* Points `latest` at a run of this archive. */
gboolean cb_archive_set_latest(const char *out_dir, const char *folder, GError **error);

/* The runs with the `command`, `matrix`, `build_only` and shard of `like`, newest first, as
 * cb_run_peek() gives them; all if `like` is NULL. Those that cannot be read are left out. */
GPtrArray *cb_archive_list(const char *out_dir, const CbRunHeader *like);

/* The newest of those runs that is not complete; NULL if there is none. */
char *cb_archive_unfinished(const char *out_dir, const CbRunHeader *like);

/* The folders of the complete runs that such a run is compared with, newest first. The first is
 * the newest that had all cases or the same options, if any had. With `before`, an id, they are
 * all older than that run. */
char **cb_archive_list_to_compare(const char *out_dir, const CbRunHeader *like, const char *before);

/* Removes all but the newest `keep` of those runs. Runs being written stay, as does `latest`. So do
 * links, and folders whose name is not an id, which do not count among the `keep`. What the user
 * has put in a run's folder stays there. */
gboolean cb_archive_prune(const char *out_dir, const CbRunHeader *like, guint keep, GError **error);

#endif
