#include "cudabisect/toolchain/installed.h"

#include "cudabisect/base/error.h"
#include "cudabisect/base/path.h"
#include "cudabisect/base/process.h"

#include <glob.h>

enum { VERSION_TIMEOUT_S = 120 };

static const char *const folder_variables[] = { "CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX" };
static const char *const usual_folders[] = { "/usr/local/cuda*", "/opt/cuda*",
                                             "/opt/nvidia/hpc_sdk/*/*/cuda/*" };

static GMutex lock;
static GPtrArray *all; /* CbInstalled; NULL until they have been looked for */

const char *cb_tool_name(CbTool tool)
{
    return tool == CB_TOOLKIT_NVCC ? "nvcc" : "ptxas";
}

char *cb_tool_version(const char *program)
{
    CbCommand command = { .argv = CB_WORDS(program, "--version"), .timeout_s = VERSION_TIMEOUT_S };
    g_autoptr(CbProcessResult) result = cb_process_run(&command, NULL);
    if (!result || !cb_process_succeeded(result))
        return NULL;
    return cb_word_extract("release .*, V(\\d+\\.\\d+\\.\\d+)", result->out->str);
}

char *cb_installed_added_dir(void)
{
    g_autofree char *data = cb_path_resolve(NULL, g_get_user_data_dir());
    return g_build_filename(data, "cudabisect", "toolkits", NULL);
}

void cb_installed_free(CbInstalled *installed)
{
    g_free(installed->version);
    g_free(installed->folder);
    for (CbTool tool = 0; tool < CB_N_TOOLS; tool++)
        g_free(installed->tools[tool]);
    g_free(installed);
}

CbInstalled *cb_installed_read(const char *folder)
{
    g_autoptr(CbInstalled) installed = g_new0(CbInstalled, 1);
    installed->folder = cb_path_resolve(NULL, folder);
    for (CbTool tool = 0; tool < CB_N_TOOLS; tool++) {
        g_autofree char *path =
            g_build_filename(installed->folder, "bin", cb_tool_name(tool), NULL);
        g_autofree char *version =
            g_file_test(path, G_FILE_TEST_IS_EXECUTABLE) ? cb_tool_version(path) : NULL;
        if (!installed->version)
            installed->version = g_strdup(version);
        if (version && g_str_equal(version, installed->version))
            installed->tools[tool] = g_steal_pointer(&path);
    }
    return installed->version ? g_steal_pointer(&installed) : NULL;
}

static void add_usual_folders(CbWords *folders)
{
    g_autofree char *on_path = g_find_program_in_path("nvcc");
    if (on_path) {
        g_autofree char *bin = g_path_get_dirname(on_path);
        g_ptr_array_add(folders, g_path_get_dirname(bin));
    }
    for (guint i = 0; i < G_N_ELEMENTS(folder_variables); i++) {
        const char *folder = g_getenv(folder_variables[i]);
        if (folder && *folder)
            cb_words_add(folders, folder);
    }
    for (guint i = 0; i < G_N_ELEMENTS(usual_folders); i++) {
        glob_t matches;
        if (glob(usual_folders[i], 0, NULL, &matches) == 0)
            cb_words_add_all(folders, cb_words_of(matches.gl_pathv));
        globfree(&matches);
    }
    /* What `make setup` installs. */
    g_ptr_array_add(folders, g_build_filename(g_get_user_data_dir(), "cudabisect", "cuda", NULL));
}

static int oldest_first(const void *a, const void *b)
{
    return cb_version_compare((*(CbInstalled *const *)a)->version,
                              (*(CbInstalled *const *)b)->version);
}

static GPtrArray *find_all(void)
{
    g_autofree char *added_dir = cb_installed_added_dir();
    g_autoptr(CbWords) folders = cb_words_new();
    add_usual_folders(folders);
    /* A hidden folder is a toolkit that is being fetched or removed. */
    g_autoptr(CbWords) added = cb_folder_list(added_dir, "[!.]*", NULL);
    cb_words_add_all(folders, added ? cb_words_view(added) : NULL);

    GPtrArray *found = g_ptr_array_new_with_free_func((GDestroyNotify)cb_installed_free);
    g_autoptr(CbWords) seen = cb_words_new();
    CB_FOR_EACH (const char, folder, folders) {
        g_autofree char *real = cb_path_real(NULL, folder);
        CbInstalled *installed = cb_words_add_once(seen, real) ? cb_installed_read(folder) : NULL;
        if (!installed)
            continue;
        installed->added = cb_path_below(added_dir, folder) != NULL;
        g_ptr_array_add(found, installed);
    }
    g_ptr_array_sort(found, oldest_first); /* which is stable */
    return found;
}

const GPtrArray *cb_installed_all(void)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    if (!all)
        all = find_all();
    return all;
}

void cb_installed_forget(void)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    g_clear_pointer(&all, g_ptr_array_unref);
}

CbWords *cb_installed_versions(CbTool tool)
{
    CbWords *versions = cb_words_new();
    CB_FOR_EACH (const CbInstalled, installed, cb_installed_all())
        if (installed->tools[tool])
            cb_words_add_once(versions, installed->version);
    return versions;
}

CbWords *cb_installed_select(CbTool tool, const char *const *terms)
{
    g_autoptr(CbWords) here = cb_installed_versions(tool);
    CbWords *chosen = cb_words_new();
    for (; *terms; terms++)
        cb_versions_select(here, *terms, FALSE, chosen);
    return chosen;
}

const char *cb_installed_find(CbTool tool, const char *version, GError **error)
{
    const CbInstalled *newest = NULL;
    CB_FOR_EACH (const CbInstalled, installed, cb_installed_all())
        if (installed->tools[tool] && cb_version_matches(installed->version, version) &&
            (!newest || cb_version_compare(installed->version, newest->version) > 0))
            newest = installed;
    if (newest)
        return newest->tools[tool];
    g_autoptr(CbWords) versions = cb_installed_versions(tool);
    g_autofree char *here = cb_versions_join(versions);
    return cb_fail_null(error, CB_ERROR_INPUT,
                        "there is no %s %s here (there is: %s)\n"
                        "hint: `cudabisect toolkit add %s` fetches it",
                        cb_tool_name(tool), version, here, version);
}
