/* Keeps recent builds, so that a repeat needs no rebuild and a sweep does not fill the disk. */
#ifndef CUDABISECT_RUN_RECENT_BUILDS_H
#define CUDABISECT_RUN_RECENT_BUILDS_H

#include "cudabisect/cases/build.h"

/* A build with the folder that holds its files. The last reference removes the folder. */
typedef struct {
    CbBuild *build; /* or NULL */
    char *path;
    gint references; /* atomic */
} CbBuildFolder;

void cb_build_folder_unref(CbBuildFolder *folder);

/* Any thread may use it. */
typedef struct CbRecentBuilds CbRecentBuilds;

CbRecentBuilds *cb_recent_builds_new(void);
void cb_recent_builds_free(CbRecentBuilds *recent);

/* Takes over `folder`, a build of `c`, and deletes the oldest builds if there are too many. */
void cb_recent_builds_put(CbRecentBuilds *recent, const char *key, CbBuildFolder *folder,
                          const CbCase *c);

/* Removes the build with that key and returns it, or NULL. */
CbBuildFolder *cb_recent_builds_take(CbRecentBuilds *recent, const char *key);

#endif
