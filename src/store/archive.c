#include "cudabisect/store/archive.h"

#include "cudabisect/base/error.h"
#include "cudabisect/base/path.h"
#include "cudabisect/store/journal.h"
#include "records.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_EARLIER_RUNS = 100 };

/* The link to the latest run, and the one that is used where the user has taken that name. */
#define LINK "latest"
#define SPARE_LINK "runs/.cudabisect-latest"

/* The suffix is the fraction of the second, so that ids sort by age. */
static char *make_id(void)
{
    gint64 now_us = g_get_real_time();
    g_autoptr(GDateTime) now = g_date_time_new_from_unix_utc(now_us / G_USEC_PER_SEC);
    g_autofree char *stamp = g_date_time_format(now, "%Y%m%dT%H%M%SZ");
    return g_strdup_printf("%s-%04x", stamp,
                           (guint)(now_us % G_USEC_PER_SEC * 0x10000 / G_USEC_PER_SEC));
}

static gboolean is_id(const char *name)
{
    return g_regex_match_simple("^\\d{8}T\\d{6}Z-[0-9a-f]{4}$", name, G_REGEX_RAW, 0);
}

static char *runs_folder(const char *out_dir)
{
    g_autofree char *absolute = cb_path_resolve(NULL, out_dir);
    return g_build_filename(absolute, "runs", NULL);
}

/* Whether `link` leads to runs/NAME, where NAME is an id or a run that was renamed. */
static gboolean is_link_to_run(const char *link)
{
    g_autofree char *target = g_file_read_link(link, NULL);
    if (!target || !g_regex_match_simple("^runs/[^/]+$", target, G_REGEX_RAW, 0))
        return FALSE;
    if (is_id(basename(target)))
        return TRUE;
    g_autoptr(CbRun) run = cb_run_peek(link, NULL);
    return run != NULL;
}

/* Whether OUT/latest is a file, folder or link of the user's. */
static gboolean user_has_latest(const char *out_dir)
{
    g_autofree char *latest = g_build_filename(out_dir, LINK, NULL);
    return g_file_test(latest, G_FILE_TEST_EXISTS | G_FILE_TEST_IS_SYMLINK) &&
           !is_link_to_run(latest);
}

gboolean cb_archive_set_latest(const char *out_dir, const char *folder, GError **error)
{
    gboolean spare = user_has_latest(out_dir);
    g_autofree char *spare_link = g_build_filename(out_dir, SPARE_LINK, NULL);
    if (!spare)
        unlink(spare_link); /* It would be out of date if it were needed again. */

    g_autofree char *id = g_path_get_basename(folder);
    g_autofree char *target = g_build_filename(spare ? "" : "runs", id, NULL);
    g_autofree char *link = g_build_filename(out_dir, spare ? SPARE_LINK : LINK, NULL);
    g_autofree char *temporary = g_strdup_printf("%s/.latest-%08x", out_dir, g_random_int());
    if (symlink(target, temporary) < 0)
        return cb_fail_errno(error, "make the link", link);
    if (rename(temporary, link) == 0)
        return TRUE;
    cb_fail_errno(error, "make the link", link);
    unlink(temporary);
    return FALSE;
}

char *cb_archive_add(const char *out_dir, GError **error)
{
    g_autofree char *runs = runs_folder(out_dir);
    if (!cb_folder_make(runs, error))
        return NULL;
    for (;;) {
        g_autofree char *id = make_id();
        g_autofree char *folder = g_build_filename(runs, id, NULL);
        if (mkdir(folder, 0777) == 0)
            return cb_archive_set_latest(out_dir, folder, error) ? g_steal_pointer(&folder) : NULL;
        if (errno != EEXIST)
            return cb_fail_errno_null(error, "make", folder);
    }
}

/* The real path of `folder`, if that holds a run. */
static char *resolve_run(const char *folder)
{
    return cb_path_exists(folder, CB_JOURNAL_FILE) ? realpath(folder, NULL) : NULL;
}

static int compare_newest_first(const void *a, const void *b)
{
    return cb_words_compare(b, a);
}

/* The folders of all runs, newest first. */
static GPtrArray *list_folders(const char *out_dir)
{
    CbWords *folders = cb_words_new();
    g_autofree char *runs = runs_folder(out_dir);
    g_autoptr(GDir) dir = g_dir_open(runs, 0, NULL);
    for (const char *name; dir && (name = g_dir_read_name(dir));)
        if (!g_str_equal(name, basename(SPARE_LINK)))
            g_ptr_array_add(folders, g_build_filename(runs, name, NULL));
    g_ptr_array_sort(folders, compare_newest_first);
    return folders;
}

/* Falls back on the newest run: CI artifacts lose links, and a link may name an empty folder. */
static char *find_latest(const char *out_dir)
{
    g_autofree char *link =
        g_build_filename(out_dir, user_has_latest(out_dir) ? SPARE_LINK : LINK, NULL);
    char *folder = resolve_run(link);
    g_autoptr(GPtrArray) folders = list_folders(out_dir);
    for (guint i = 0; !folder && i < folders->len; i++)
        folder = resolve_run(folders->pdata[i]);
    return folder;
}

static void fail_no_run(const char *out_dir, const char *run, GError **error)
{
    g_autofree char *inside = *run ? find_latest(run) : NULL;
    if (inside)
        cb_fail(error, CB_ERROR_INPUT,
                "'%s' is an output folder, not a run\nhint: its latest run is %s", run, inside);
    else
        cb_fail(error, CB_ERROR_INPUT,
                "there is no run '%s'\nhint: a run is 'latest', 'previous', an id under %s/runs, "
                "or a folder that holds " CB_JOURNAL_FILE,
                run, out_dir);
}

static char *find_previous(const char *out_dir, GError **error)
{
    g_autofree char *folder = cb_archive_find(out_dir, "latest", error);
    g_autoptr(CbRun) latest = folder ? cb_run_peek(folder, error) : NULL;
    if (!latest)
        return NULL;
    g_autoptr(GPtrArray) runs = cb_archive_list(out_dir, &latest->header);
    CB_FOR_EACH (const CbRun, run, runs)
        if (strcmp(run->id, latest->id) < 0)
            return cb_path_real(NULL, run->folder);
    return cb_fail_null(error, CB_ERROR_INPUT,
                        "there is no previous run: %s is the first of its command and matrix\n"
                        "hint: 'cudabisect report --list' lists the runs",
                        latest->id);
}

char *cb_archive_find(const char *out_dir, const char *run, GError **error)
{
    if (strcmp(run, "latest") == 0) {
        char *folder = find_latest(out_dir);
        if (!folder)
            cb_fail(error, CB_ERROR_INPUT,
                    "%s holds no run\nhint: make one with 'cudabisect run MATRIX', or name "
                    "another folder with --out",
                    out_dir);
        return folder;
    }
    g_autofree char *by_id = g_build_filename(out_dir, "runs", run, NULL);
    char *folder = strchr(run, '/') ? NULL : resolve_run(by_id);
    if (!folder && *run)
        folder = resolve_run(run);
    if (!folder && g_str_equal(run, "previous"))
        return find_previous(out_dir, error);
    if (!folder)
        fail_no_run(out_dir, run, error);
    return folder;
}

CbRun *cb_archive_open(const char *out_dir, const char *run, GError **error)
{
    g_autofree char *folder = cb_archive_find(out_dir, run, error);
    return folder ? cb_run_load(folder, error) : NULL;
}

/* A sweep submitted in shards has `shard` 0, so it matches one that was run whole. */
static gboolean is_like(const CbRunHeader *header, const CbRunHeader *like)
{
    return g_strcmp0(header->command, like->command) == 0 &&
           g_strcmp0(header->matrix, like->matrix) == 0 &&
           !header->build_only == !like->build_only && header->shard == like->shard &&
           (header->shard == 0 || header->n_shards == like->n_shards);
}

GPtrArray *cb_archive_list(const char *out_dir, const CbRunHeader *like)
{
    GPtrArray *runs = g_ptr_array_new_with_free_func((GDestroyNotify)cb_run_free);
    g_autoptr(GPtrArray) folders = list_folders(out_dir);
    CB_FOR_EACH (const char, candidate, folders) {
        g_autoptr(CbRun) run = cb_run_peek(candidate, NULL);
        if (run && run->folder && (!like || is_like(&run->header, like)))
            g_ptr_array_add(runs, g_steal_pointer(&run));
    }
    return runs;
}

char *cb_archive_unfinished(const char *out_dir, const CbRunHeader *like)
{
    g_autoptr(GPtrArray) runs = cb_archive_list(out_dir, like);
    /* A run can be resumed only in the way that it was started: here, or in shards. */
    CB_FOR_EACH (const CbRun, run, runs)
        if (!run->complete && (run->header.n_shards > 0) == (like->n_shards > 0))
            return g_strdup(run->folder);
    return NULL;
}

static gboolean has_cases_of(const CbRunHeader *header, const CbRunHeader *like)
{
    return !header->selection || !strstr(header->selection, "--case=") ||
           header->selection == like->selection;
}

char **cb_archive_list_to_compare(const char *out_dir, const CbRunHeader *like, const char *before)
{
    g_autoptr(GPtrArray) runs = cb_archive_list(out_dir, like);
    CbWords *folders = cb_words_new();
    gboolean found = FALSE;
    CB_FOR_EACH (const CbRun, run, runs) {
        if (!run->complete || (before && strcmp(run->id, before) >= 0))
            continue;
        if (!found && (found = has_cases_of(&run->header, like)))
            g_ptr_array_set_size(folders, 0);
        if (folders->len <= MAX_EARLIER_RUNS)
            cb_words_add(folders, run->folder);
    }
    return cb_words_finish(folders);
}

static gboolean is_being_written(const CbRun *run)
{
    CB_FOR_EACH_STRUCT (const guint, shard, run->missing_shards) {
        g_autofree char *folder = g_strdup_printf("%s/shards/%u", run->folder, *shard);
        if (cb_journal_in_use(folder))
            return TRUE;
    }
    return cb_journal_in_use(run->folder);
}

/* FALSE for a run that the user has renamed, copied to another name or linked to. */
static gboolean is_as_stored(const CbRun *run)
{
    return is_id(basename(run->folder)) && !g_file_test(run->folder, G_FILE_TEST_IS_SYMLINK);
}

/* What a job array has left in the folder of its run. */
static gboolean remove_shards(const CbRun *run)
{
    g_autofree char *shards = g_build_filename(run->folder, "shards", NULL);
    gboolean is_link = g_file_test(shards, G_FILE_TEST_IS_SYMLINK);
    for (guint shard = 1; shard <= run->header.n_shards && !is_link; shard++) {
        g_autofree char *folder = g_strdup_printf("%s/%u", shards, shard);
        if (!cb_journal_remove(folder))
            return FALSE;
    }
    return cb_folder_remove_matching(shards, "^\\d+\\.(?:log|exit)$") &&
           cb_folder_remove_matching(run->folder, "^job\\.(?:sh|log|id)$");
}

gboolean cb_archive_prune(const char *out_dir, const CbRunHeader *like, guint keep, GError **error)
{
    g_autoptr(GPtrArray) runs = cb_archive_list(out_dir, like);
    g_autofree char *latest = find_latest(out_dir);
    guint count = 0;
    CB_FOR_EACH (const CbRun, run, runs) {
        if (!is_as_stored(run) || ++count <= keep)
            continue;
        /* An old run that was just resumed is the latest. */
        g_autofree char *folder = resolve_run(run->folder);
        if (g_strcmp0(folder, latest) == 0 || is_being_written(run))
            continue;
        gboolean was_submitted = run->header.shard == 0 && run->header.n_shards > 0;
        if ((was_submitted && !remove_shards(run)) || !cb_journal_remove(run->folder))
            return cb_fail(error, CB_ERROR_SYSTEM, "cannot remove the old run %s", run->folder);
    }
    return TRUE;
}
