/* Copies files out of a project's build, into one folder that is laid out as if the project had
 * been built among its sources. A file's *place* is its path in that folder. */
#ifndef CUDABISECT_REPRO_PROJECT_FILES_H
#define CUDABISECT_REPRO_PROJECT_FILES_H

#include "cudabisect/cases/build.h"

/* It borrows all that it points to. The paths that the functions take are absolute and free of
 * links, and the caller frees the strings that they return. */
typedef struct {
    const CbCase *c;
    const CbBuild *build;
    const char *root; /* the folder that takes the copies */
    CbWords *copied;  /* their places; a place that is listed is not written again */
    CbWords *made;    /* places that need no copy, since commands will write them */
} CbProjectFiles;

char *cb_project_files_place(const CbProjectFiles *files, const char *path);

/* Whether `path` is in the project or its build; and whether it is there or anywhere else but in
 * the system or a toolkit. */
gboolean cb_project_files_is_inside(const CbProjectFiles *files, const char *path);
gboolean cb_project_files_is_users(const CbProjectFiles *files, const char *path);

/* `text`, with `to` in place of each mention of the project's folder or its build's. */
char *cb_project_files_relocate(const CbProjectFiles *files, const char *text, const char *to);

/* Copies the file; with `text`, that is written in its place. */
gboolean cb_project_files_copy(const CbProjectFiles *files, const char *path, const char *text,
                               GError **error);

/* Copies each file of the project or its build that a word of `text` names from the folder `dir`.
 * Scripts and CTest's lists of tests are searched in turn. */
gboolean cb_project_files_copy_named(const CbProjectFiles *files, const char *text, const char *dir,
                                     GError **error);

/* Copies each file of the project or its build that the program may open by itself: those whose
 * path, from the folder of the run, is a string literal in `source`. */
gboolean cb_project_files_copy_data(const CbProjectFiles *files, const char *source,
                                    GError **error);

#endif
