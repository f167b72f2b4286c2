/* Chooses, from the records of a watch, the files that go into a snapshot.
 *
 * A file's *place* is the absolute path that it would have, had the case been built in its own
 * folder, which is the *home*. The places are laid out below the deepest folder that holds them
 * all, so a relative path leads to the same file in a copy. */
#ifndef CUDABISECT_REPRO_FILE_SET_H
#define CUDABISECT_REPRO_FILE_SET_H

#include "cudabisect/base/words.h"
#include "cudabisect/bisect/sides.h"

/* Stands for the home in the copy of a text file, until the copy's own folder is known. */
#define CB_HOME_MARK "@BUNDLE_TOP@"

typedef struct {
    char *from;        /* the user's file, or else one in the `stage` */
    gboolean data;     /* only a run has used it */
    gboolean is_users; /* the watched build has not written it */
} CbTakenFile;

typedef struct {
    char *home;
    char *stage;       /* keeps what builds have made, and the files that had to be changed */
    mode_t allowed;    /* the permissions that the umask leaves */
    GHashTable *files; /* CbTakenFile, by its place */
    CbWords *folders;  /* the places of those that must exist, even if empty */
    CbWords *left_out; /* the places of files that are hidden or private */
    CbWords *examined; /* the places of files that a run has asked about, but not opened */
    CbWords *marked;   /* the places of files that hold CB_HOME_MARK */

    CbWords *closed;    /* the user's hidden or private files that a build or a run has read */
    GHashTable *opened; /* the real paths at which the case found the files that are taken */

    CbWords *moved;         /* paths, as commands spell them, that have led to a file of the set */
    CbWords *installations; /* the folders of the compilers */
} CbFileSet;

CbFileSet *cb_file_set_new(const CbSides *sides, GError **error);
void cb_file_set_free(CbFileSet *set);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CbFileSet, cb_file_set_free)

/* The use of files by one command. It borrows all that it points to. */
typedef struct {
    const CbBuild *build;       /* its files must still exist */
    const CbFileRecord *record; /* the `run_record` of the build, or a compiler's */
    const char *const *words;   /* the command's arguments */
    CbWords *remade;            /* paths that the snapshot's own commands will write; or NULL */
    CbWords *taken;             /* gets the places of the files that are taken; or NULL */
} CbFileUser;

/* Takes the files that the command opened, where a copy could stand in for them: those that it
 * reached from the home, from the build's folder, or from a path among its words. */
gboolean cb_file_set_add(CbFileSet *set, const CbFileUser *user, GError **error);

/* Adds to `closed` from the records of `build`. */
void cb_file_set_find_closed(CbFileSet *set, const CbBuild *build);

/* Gives the file at `place` a copy in the stage, which may be changed, unless it has one. */
gboolean cb_file_set_detach(CbFileSet *set, const char *place, GError **error);

/* The caller frees the result of each of these. */
char *cb_file_set_place(const CbFileSet *set, const CbBuild *build, const char *path);
char *cb_file_set_root(const CbFileSet *set);

/* `text`, with each absolute path that leads into the set made relative to the place `from`, and
 * put after `prefix`. `build` is that of a project, or NULL. */
char *cb_file_set_relocate(const CbFileSet *set, const CbBuild *build, const char *text,
                           const char *from, const char *prefix);

/* Lays the files out in `folder`, which stands for the root. */
gboolean cb_file_set_copy(const CbFileSet *set, const char *folder, gboolean with_data,
                          GError **error);

/* Whether it is a source or a header, by its name. */
gboolean cb_file_set_is_code(const char *path);

/* NULL if it cannot be read, has a zero byte, or has more than `limit` bytes. The caller frees it.
 */
char *cb_file_set_read_text(const char *path, gsize limit);

#endif
