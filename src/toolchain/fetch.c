#include "fetch.h"
#include "cudabisect/base/error.h"
#include "cudabisect/base/path.h"
#include "cudabisect/base/shutdown.h"
#include "cudabisect/options/options.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#define LOCK_POLL_S 0.1

/* The folder of added toolkits, while this process alone may change it. */
typedef struct {
    char *dir;
    char *partial; /* hidden: where a toolkit is while it is incomplete */
    int lock;
} Store;

static void store_close(Store *store)
{
    if (store->lock >= 0) {
        cb_folder_remove(store->partial);
        close(store->lock);
    }
    g_free(store->partial);
    g_free(store->dir);
    g_free(store);
    cb_installed_forget();
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Store, store_close)

static gboolean wait_for_lock(int fd, const char *path, GError **error)
{
    for (gboolean first = TRUE; flock(fd, LOCK_EX | LOCK_NB) < 0; first = FALSE) {
        if (errno != EWOULDBLOCK)
            return cb_fail_errno(error, "lock", path);
        if (first)
            g_message("Waiting for another cudabisect that is adding or removing toolkits");
        if (!cb_shutdown_sleep(LOCK_POLL_S, error))
            return FALSE;
    }
    return TRUE;
}

static Store *store_open(GError **error)
{
    g_autoptr(Store) store = g_new(Store, 1);
    store->dir = cb_installed_added_dir();
    store->partial = g_build_filename(store->dir, ".cudabisect-partial", NULL);
    store->lock = -1;
    if (!cb_shutdown_prepare(error) || !cb_folder_make(store->dir, error))
        return NULL;
    g_autofree char *path = g_build_filename(store->dir, ".lock", NULL);
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (fd < 0)
        return cb_fail_errno_null(error, "make", path);
    if (!wait_for_lock(fd, path, error)) {
        close(fd);
        return NULL;
    }
    store->lock = fd;
    cb_folder_remove(store->partial); /* left by a process that was killed */
    cb_installed_forget();
    return g_steal_pointer(&store);
}

static gboolean discard(const Store *store, const char *folder, GError **error)
{
    return (rename(folder, store->partial) == 0 && cb_folder_remove(store->partial)) ||
           cb_fail_errno(error, "remove", folder);
}

static gboolean is_here(const CbFetchRequest *request, const char *version)
{
    CB_FOR_EACH (const CbInstalled, installed, cb_installed_all()) {
        if (installed->tools[request->tool] && cb_version_matches(installed->version, version) &&
            (installed->added || request->any_copy_serves)) {
            g_log(NULL, request->any_copy_serves ? G_LOG_LEVEL_INFO : G_LOG_LEVEL_MESSAGE,
                  "%s is here already, in %s", installed->version, installed->folder);
            return TRUE;
        }
    }
    return FALSE;
}

/* The network is not asked about a version that is here. */
static CbWords *list_missing(const CbFetchRequest *request, GError **error)
{
    g_autoptr(CbWords) offered = NULL;
    g_autoptr(CbWords) chosen = cb_words_new();
    for (const char *const *term = request->terms; *term; term++) {
        if (cb_is_version(*term) && is_here(request, *term))
            continue;
        if (!offered && !(offered = cb_conda_versions(request->tool, error)))
            return NULL;
        if (!cb_versions_select(offered, *term, TRUE, chosen)) {
            g_autofree char *list = cb_versions_join(offered);
            return cb_fail_null(error, CB_ERROR_INPUT,
                                "conda-forge has no CUDA %s\nhint: it has %s", *term, list);
        }
    }
    CbWords *missing = cb_words_new();
    CB_FOR_EACH (const char, version, chosen)
        if (!is_here(request, version))
            cb_words_add(missing, version);
    return missing;
}

/* A version that cannot be measured will not be installed either, which is then reported. */
static gboolean announce(const Store *store, CbTool tool, const CbWords *versions, GError **error)
{
    guint64 total = 0;
    CB_FOR_EACH (const char, version, versions)
        total += cb_conda_measure(tool, version, store->partial);
    if (!cb_shutdown_check(error))
        return FALSE;
    g_autofree char *list = cb_versions_join(versions);
    g_autofree char *size = g_format_size(total);
    g_message("Fetching %s from conda-forge: up to %s to download", list, size);
    return TRUE;
}

static char *folder_for(const Store *store, CbTool tool, const char *version)
{
    return g_strconcat(store->dir, "/", version, tool == CB_TOOLKIT_PTXAS ? "-ptxas" : "", NULL);
}

/* A folder that has the name of a missing toolkit holds none that runs here. */
static gboolean make_room(const Store *store, const char *folder, GError **error)
{
    if (!g_file_test(folder, G_FILE_TEST_EXISTS | G_FILE_TEST_IS_SYMLINK))
        return TRUE;
    g_autoptr(GError) cause = NULL;
    if (!cb_fetched_check(folder, &cause))
        return cb_fail(error, CB_ERROR_INPUT,
                       "its folder is taken, and has no such toolkit that runs here: %s\n"
                       "hint: move that folder away",
                       cause->message);
    return discard(store, folder, error);
}

static gboolean add_one(const Store *store, CbTool tool, const char *version, GError **error)
{
    g_autofree char *folder = folder_for(store, tool, version);
    cb_folder_remove(store->partial);
    if (!make_room(store, folder, error) || !cb_conda_install(tool, version, store->partial, error))
        return FALSE;
    g_autoptr(CbInstalled) installed = cb_installed_read(store->partial);
    for (CbTool needed = tool; needed < CB_N_TOOLS; needed++)
        if (!installed || !installed->tools[needed])
            return cb_fail(error, CB_ERROR_SYSTEM,
                           "the downloaded packages have no bin/%s that runs on this machine",
                           cb_tool_name(needed));

    /* The package of ptxas has an nvcc too, but none of the headers and tools that it needs. */
    if (tool == CB_TOOLKIT_PTXAS && installed->tools[CB_TOOLKIT_NVCC] &&
        unlink(installed->tools[CB_TOOLKIT_NVCC]) < 0)
        return cb_fail_errno(error, "remove", installed->tools[CB_TOOLKIT_NVCC]);

    return cb_fetched_record(store->partial, error) &&
           (rename(store->partial, folder) == 0 || cb_fail_errno(error, "make", folder));
}

gboolean cb_fetch_add(const CbFetchRequest *request, CbWords *failed, GError **error)
{
    g_autoptr(Store) store = store_open(error);
    g_autoptr(CbWords) missing = store ? list_missing(request, error) : NULL;
    if (!missing || (missing->len > 0 && !announce(store, request->tool, missing, error)))
        return FALSE;
    for (guint i = 0; i < missing->len; i++) {
        const char *version = missing->pdata[i];
        g_message("[%u/%u] %s %s", i + 1, missing->len,
                  request->tool == CB_TOOLKIT_PTXAS ? "ptxas" : "CUDA", version);
        g_autoptr(GError) reason = NULL;
        if (add_one(store, request->tool, version, &reason))
            continue;
        if (!cb_shutdown_check(error))
            return FALSE;
        g_warning("cannot fetch %s: %s", version, reason->message);
        cb_words_add(failed, version);
    }
    return TRUE;
}

/* A fetched toolkit under another name is a copy that the user has made, or chosen to keep. */
static gboolean check_removable(const Store *store, const CbInstalled *installed, GError **error)
{
    for (CbTool tool = 0; tool < CB_N_TOOLS; tool++) {
        g_autofree char *folder = folder_for(store, tool, installed->version);
        if (g_str_equal(folder, installed->folder))
            return cb_fetched_check(folder, error);
    }
    return cb_fail(error, CB_ERROR_INPUT, "cudabisect did not fetch %s", installed->folder);
}

/* Adds the toolkits that `term` names, and that may be deleted, to `folders`. */
static gboolean choose_removals(const Store *store, const char *term, CbWords *folders,
                                GError **error)
{
    g_autoptr(CbWords) added = cb_words_new();
    CB_FOR_EACH (const CbInstalled, installed, cb_installed_all())
        if (installed->added)
            cb_words_add_once(added, installed->version);
    g_autoptr(CbWords) named = cb_words_new();
    cb_versions_select(added, term, FALSE, named);

    gboolean found = FALSE;
    CB_FOR_EACH (const CbInstalled, installed, cb_installed_all()) {
        if (!installed->added || !cb_words_have(named, installed->version))
            continue;
        g_autoptr(GError) cause = NULL;
        if (check_removable(store, installed, &cause)) {
            cb_words_add_once(folders, installed->folder);
            found = TRUE;
        } else {
            g_message("Not removed: %s", cause->message);
        }
    }
    g_autofree char *list = cb_versions_join(added);
    return found || cb_fail(error, CB_ERROR_INPUT,
                            "'%s' names no toolkit that %s (added: %s)\n"
                            "hint: cudabisect removes only the toolkits that it fetched",
                            term, named->len ? "can be removed" : "was added", list);
}

gboolean cb_fetch_remove(const char *const *terms, GError **error)
{
    g_autoptr(Store) store = store_open(error);
    if (!store)
        return FALSE;
    g_autoptr(CbWords) folders = cb_words_new();
    for (; *terms; terms++)
        if (!choose_removals(store, *terms, folders, error))
            return FALSE;
    CB_FOR_EACH (const char, folder, folders) {
        if (!discard(store, folder, error))
            return FALSE;
        g_message("Removed %s", folder);
    }
    return TRUE;
}
