/* Carries out nvcc commands: through the stage cache where that is exact, else by nvcc itself. */
#ifndef CUDABISECT_NVCC_COMPILER_H
#define CUDABISECT_NVCC_COMPILER_H

#include "cudabisect/base/process.h"
#include "cudabisect/base/slots.h"
#include "cudabisect/model/plan.h"

typedef struct CbCompiler CbCompiler;

typedef struct {
    const char *nvcc;        /* absolute */
    const char *const *args; /* a link, or a compile with -c; they name the output */
    const char *dir;         /* where nvcc would start */
    const char *const *env;  /* as in CbCommand */
    char **watch_env;        /* more of them, for the steps that read the user's files; or NULL */
    const char *scratch;     /* a folder for this call alone, which the caller removes */
    double timeout_s;        /* of work, not of waiting for a slot; 0 for none */
    gboolean plain;          /* do not use the cache */
    gboolean alone;          /* take every job slot, to have all the memory; implies `plain` */
    gboolean host;           /* `nvcc` is gcc or clang, and there is no plan */
    gboolean stops_at_cubin; /* the compiler's own: see cb_unit_make_cubins() */

    /* `root` is a folder, holding `dir`, that differs between calls that should share stages, such
     * as a build folder; or NULL. Module ids and debug records get `root_as` in its place. */
    const char *root, *root_as;

    /* What an experiment keeps or replaces in this call, or NULL. With a plan, `id` names the call
     * alike in every build of the case, and `sources` names its sources as CbBuild.files does. */
    const CbBuildPlan *plan;
    const char *id;
    const char *const *sources;

    /* If not NULL, gets the name of the tool that died by a signal, where the cache saw one do so.
     * nvcc does not always say. The caller frees it. */
    char **dead_tool;
} CbNvccCall;

/* Borrows `slots`, and takes one for each child. With no `cache_dir`, every call is plain. The
 * user's files are taken not to change while a compiler lives. */
CbCompiler *cb_compiler_new(CbSlots *slots, const char *cache_dir, GError **error);
void cb_compiler_free(CbCompiler *compiler);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CbCompiler, cb_compiler_free)

/* Leaves the files, the exit status and the diagnostics that nvcc would. A failed build is a
 * result; NULL is a fault of the machine. Calls from many threads share their stages. `staged`, if
 * not NULL, tells whether the cache had a part in it. */
CbProcessResult *cb_compiler_run(CbCompiler *compiler, const CbNvccCall *call, gboolean *staged,
                                 GError **error);

/* ---- cache.c: The stage cache on disk, as its user sees it. */

typedef struct {
    guint64 entries;
    guint64 bytes;
} CbCacheUsage;

/* The bound on a cache's size in bytes: $CUDABISECT_CACHE_SIZE, such as "500M" or "1.5 GiB", or
 * else 5 GB. A value that is no size is CB_ERROR_INPUT. */
gboolean cb_cache_limit(guint64 *bytes, GError **error);

/* A cache that does not exist is empty. */
gboolean cb_cache_measure(const char *cache_dir, CbCacheUsage *usage, GError **error);

/* Removes every entry, and no file that is not the cache's own. It is safe while builds run. */
gboolean cb_cache_clean(const char *cache_dir, CbCacheUsage *removed, GError **error);

/* ---- alias.c: Aliases with plain names for the input files whose own names nvcc would mangle.
 *
 * nvcc has a shell expand `$` and backquotes in a source's path, after resolving its links, and
 * trips over a comma in its name. So the alias for a source is a file that includes it, and only
 * that of an object or a library is a link. */

/* The word that names `file` to an nvcc that starts in `dir`. An alias, if one is needed, is made
 * in the folder `scratch`. A name that no alias can include is CB_ERROR_INPUT. The caller frees it.
 */
char *cb_alias_name(const char *dir, const char *file, const char *scratch, GError **error);

/* Appends that word to the shell line `line`, and to `preamble` the commands, each followed by
 * "&&", that make its alias. */
void cb_alias_paste(const char *dir, const char *file, GString *preamble, GString *line);

#endif
