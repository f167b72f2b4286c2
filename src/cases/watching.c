#include "builder.h"
#include "cudabisect/base/path.h"
#include "cudabisect/base/shutdown.h"
#include "cudabisect/toolchain/ptxas.h"
#include "tree.h"

#define DRIVER_CACHE "CUDA_CACHE_PATH"

/* The kernel can allow only a folder that is there, and a run that made its parents would seem to
 * have a cache of its own. */
static void allow_own_folder(CbWatch *watch, const char *folder)
{
    if (folder && cb_folder_make(folder, NULL))
        cb_watch_set_rule(watch, folder, CB_WRITES_FREE);
}

CbWatch *cb_builder_new_watch(const CbBuilder *builder, CbWriteRule rule)
{
    CbWatch *watch = cb_watch_new(rule);
    g_autofree char *ptxas_folder = cb_ptxas_folder();
    if (rule != CB_WRITES_STOPPED) /* It shows which of a run's writes are a cache's. */
        cb_watch_record_also(watch, CB_EVENT_MISSING);
    allow_own_folder(watch, ptxas_folder);
    allow_own_folder(watch, builder->cache_dir);
    /* What Python keeps there has had no option, but looks like a cache of compiled code. */
    const char *bytecode = g_getenv("PYTHONPYCACHEPREFIX");
    if (bytecode && g_path_is_absolute(bytecode))
        cb_watch_set_rule(watch, bytecode, CB_WRITES_FREE);
    return watch;
}

gboolean cb_build_watch_runs(const CbBuilder *builder, CbBuild *build, CbWatch *watch,
                             GError **error)
{
    build->watch = watch;
    build->watch_env = cb_watch_variables(watch, cb_words_of(build->env), error);
    /* The driver's cache tells options apart, so all sets can share one. But it is not the user's.
     */
    if (build->watch_env && !g_environ_getenv(build->env, DRIVER_CACHE)) {
        g_autofree char *cache = g_build_filename(builder->scratch, "driver", NULL);
        build->watch_env = g_environ_setenv(build->watch_env, DRIVER_CACHE, cache, TRUE);
    }
    return build->watch_env != NULL;
}

CbWords *cb_build_put_back(const CbFileRecord *record, const char *dir, GError **error)
{
    const char *real_dir = cb_path_real_once(dir);
    g_autoptr(CbWords) code = cb_leftovers_find_code(record, real_dir);
    CB_FOR_EACH (const char, path, code)
        g_info("%s is compiled code, and is put back as it was", path);
    return cb_leftovers_put_back(record, code, real_dir, error) ? g_steal_pointer(&code) : NULL;
}

const char *cb_build_stopped_write(const CbFileRecord *record)
{
    CB_FOR_EACH (const CbFileUse, file, record->files)
        if (file->uses & CB_USE_STOPPED)
            return file->path;
    return NULL;
}

/* The path as it was named, so that a link which comes to lead elsewhere counts as a change. */
static char *named_path(const CbFileUse *file)
{
    if (strstr(file->named, "/../") || cb_watch_is_system(file->named) ||
        cb_path_below(cb_shutdown_scratch(), file->named))
        return g_strdup(file->path);
    g_auto(GStrv) names = g_regex_split_simple("/(?:\\.?/)+", file->named, G_REGEX_RAW, 0);
    return g_strjoinv("/", names);
}

char *cb_build_users_file(const CbBuild *build, const CbFileUse *file)
{
    if (build->tree && cb_path_below(build->copy_root, file->path))
        return cb_file_record_uses(build->record, file->path) & CB_USE_WRITTEN
                   ? NULL
                   : cb_tree_original_path(build->tree, build->copy_root, file->path);

    if (cb_path_below(cb_shutdown_scratch(), file->path) || cb_watch_is_installed(file->path) ||
        g_str_equal(file->path, cb_process_self()))
        return NULL;
    for (char **folder = build->tool_folders; folder && *folder; folder++)
        if (cb_path_below(*folder, file->path))
            return NULL;
    return named_path(file);
}
