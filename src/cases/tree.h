/* A project's files: scanned once, and copied for each build. */
#ifndef CUDABISECT_CASES_TREE_H
#define CUDABISECT_CASES_TREE_H

#include <glib.h>
#include <sys/stat.h>

typedef enum {
    CB_ENTRY_FOLDER,
    CB_ENTRY_FILE,
    CB_ENTRY_BINARY,      /* a binary: copied as older than any source, so that make remakes it */
    CB_ENTRY_STALE,       /* compiled earlier from the project's own sources: not copied */
    CB_ENTRY_INNER_LINK,  /* to the copy of `target` */
    CB_ENTRY_OUTER_LINK,  /* to `target` itself */
    CB_ENTRY_GIT_OBJECTS, /* a folder that borrows from the original, as git's alternates do */
} CbEntryKind;

typedef struct {
    CbEntryKind kind;
    char *path;   /* absolute */
    char *target; /* of a link; absolute */
    mode_t mode;
    struct timespec modified;
} CbEntry;

/* How many of the folders above a project hold its neighbours. */
enum { CB_TREE_NEIGHBOUR_LEVELS = 3 };

typedef struct CbTree {
    char *root;          /* free of links */
    GPtrArray *entries;  /* CbEntry, each folder before what it holds */
    gboolean is_written; /* the project is known to write outside its build folder */
} CbTree;

/* How a copy treats the files outside the project, which it may reach by "..". */
typedef enum {
    CB_NEIGHBOURS_COPIED, /* those that its sources and build files name; the rest are absent */
    CB_NEIGHBOURS_LINKED, /* those that its CMake files name are copied; other near ones linked */
} CbNeighbours;

/* `commands` is shell text that starts in `root`, and may name neighbours too. `left_out` are
 * paths, which need not exist. `written` are real paths that the project writes: a copy gets
 * files and folders of its own where it would have links to them. A root that is no folder is
 * CB_ERROR_INPUT. */
CbTree *cb_tree_scan(const char *root, CbNeighbours neighbours, const char *commands,
                     const char *const *left_out, const char *const *written, GError **error);
void cb_tree_free(CbTree *tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CbTree, cb_tree_free)

/* Copies the tree into `copy_root`, which stands for "/": so ".." stays within the private folder.
 */
gboolean cb_tree_copy(const CbTree *tree, const char *copy_root, GError **error);

/* Where the copy of `path` is. The caller frees it. */
char *cb_tree_copy_path(const CbTree *tree, const char *copy_root, const char *path);

/* The reverse: the original of `copy`, which is under `copy_root`. The caller frees it. */
char *cb_tree_original_path(const CbTree *tree, const char *copy_root, const char *copy);

/* Whether a link in a copy leads to the real path `path`, or to a folder that holds it. */
gboolean cb_tree_links_to(const CbTree *tree, const char *path);

/* The stale entry that a failed build under `copy_root` missed, judging by its `log`; or NULL. */
const CbEntry *cb_tree_missed_stale(const CbTree *tree, const char *copy_root, const char *log);

#endif
