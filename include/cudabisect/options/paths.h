/* The files and search paths that a compiler's arguments and environment name. */
#ifndef CUDABISECT_OPTIONS_PATHS_H
#define CUDABISECT_OPTIONS_PATHS_H

#include "cudabisect/options/options.h"

typedef enum {
    CB_PATH_INCLUDE_DIR,  /* -I, -isystem, -iquote */
    CB_PATH_LIBRARY_DIR,  /* -L, -rpath */
    CB_PATH_SOURCE,       /* a source among the flags */
    CB_PATH_FILE,         /* another file that a tool reads: an object, a linker script */
    CB_PATH_OPTIONS_FILE, /* -optf, @FILE; the paths in it are listed too */
    CB_PATH_HEADER,       /* -include: a name to look for in the include folders */
    CB_N_PATH_KINDS,
} CbPathKind;

/* For each kind a list of strings, without repeats. Paths are absolute, and need not exist; the
 * names of headers are as typed. */
typedef struct {
    GPtrArray *of[CB_N_PATH_KINDS];
} CbPaths;

CbPaths *cb_paths_new(void);
void cb_paths_free(CbPaths *paths);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CbPaths, cb_paths_free)

/* In each of these, `dir` is the folder where the compiler starts. */

void cb_paths_add_options(CbPaths *paths, const CbOptions *options, const char *dir);

/* Adds what nvcc's arguments name, for nvcc or for a tool that it passes them to. Words that are
 * not understood are passed over, so `words` may be any command. */
void cb_paths_add_words(CbPaths *paths, const char *const *words, const char *dir);

/* One argument of gcc or clang. */
typedef struct {
    guint n_words;
    const char *value;      /* of a flag that takes one; or NULL */
    CbPathKind kind;        /* of that value; CB_N_PATH_KINDS if it is no path */
    gboolean shapes_source; /* it is for the preprocessor */
} CbHostArgument;

/* Reads the one that starts at `words`. */
CbHostArgument cb_host_argument(const char *const *words);

#endif
