/* Reads what the hook wrote. It wrote from inside a program that may be broken, so all is checked.
 */
#include "cudabisect/base/bytes.h"
#include "cudabisect/base/error.h"
#include "cudabisect/base/path.h"
#include "cudabisect/base/words.h"
#include "cudabisect/replay/hook.h"

#include <string.h>
#include <unistd.h>

#define TIMED_OUT_FILE "timed-out"

#define HAS_END(array) (memchr(array, '\0', sizeof(array)) != NULL)

static gboolean is_sound(const CbHookEntry *entry, gsize left)
{
    const CbComparedLaunch *launch = &entry->launch;
    return entry->size > sizeof *entry && entry->size <= left && entry->size % 8 == 0 &&
           ((const char *)entry)[entry->size - 1] == '\0' &&
           (guint)entry->obstacle < CB_N_OBSTACLES &&
           (guint)launch->verdict <= CB_LAUNCH_DOES_NOT_END && HAS_END(launch->recording) &&
           !strchr(launch->recording, '/') && HAS_END(launch->difference.variable) &&
           HAS_END(entry->refusal.error) && HAS_END(entry->fault);
}

static int compare_launches(const CbComparedLaunch *a, const CbComparedLaunch *b)
{
    if (a->verdict != b->verdict)
        return (int)b->verdict - (int)a->verdict;
    if (!a->number != !b->number)
        return a->number ? -1 : 1;
    return (a->time_s > b->time_s) - (a->time_s < b->time_s);
}

static int compare_kernels(const void *a, const void *b)
{
    return compare_launches(&(*(CbHookEntry *const *)a)->launch,
                            &(*(CbHookEntry *const *)b)->launch);
}

/* Which rank is the first in time differs from run to run, so their numbers decide. */
static gboolean goes_before(const CbComparedLaunch *a, const CbComparedLaunch *b)
{
    if (a->verdict != b->verdict || !a->rank_from_1 || !b->rank_from_1)
        return compare_launches(a, b) < 0;
    return a->number != b->number ? a->number < b->number : a->rank_from_1 < b->rank_from_1;
}

/* Once one rank has failed, mpirun ends the others, in the middle of a kernel or not. So only the
 * time limit shows that a rank's kernel does not end. */
static gboolean was_cut_short(const CbHookReport *report, const CbComparedLaunch *launch)
{
    return launch->verdict == CB_LAUNCH_DOES_NOT_END && launch->rank_from_1 &&
           !cb_path_exists(report->folder, TIMED_OUT_FILE);
}

/* Keeps one launch of a kernel, and one recording, however many processes have launched it. */
static void choose_launch(const CbHookReport *report, CbHookEntry *sum, const CbHookEntry *entry)
{
    gboolean is_chosen =
        !was_cut_short(report, &entry->launch) && goes_before(&entry->launch, &sum->launch);
    g_autofree char *needless = cb_hook_recording(report, is_chosen ? sum : entry);
    if (needless)
        unlink(needless);
    if (is_chosen)
        sum->launch = entry->launch;
}

static void add_up(const CbHookReport *report, CbHookEntry *sum, const CbHookEntry *entry)
{
    sum->launches += entry->launches;
    sum->replaced += entry->replaced;
    sum->compared += entry->compared;
    sum->stack_bytes = MAX(sum->stack_bytes, entry->stack_bytes);
    sum->obstacle = MAX(sum->obstacle, entry->obstacle);
    choose_launch(report, sum, entry);
    if (!*sum->refusal.error)
        sum->refusal = entry->refusal;
    if (!*sum->fault)
        memcpy(sum->fault, entry->fault, sizeof sum->fault);
}

/* `sums` maps a module's digest and a name to their entry in the report. */
static CbHookEntry *find_sum(CbHookReport *report, GHashTable *sums, guint64 module,
                             const char *name)
{
    g_autofree char *key = g_strdup_printf("%" G_GUINT64_FORMAT " %s", module, name);
    CbHookEntry *sum = g_hash_table_lookup(sums, key);
    if (sum)
        return sum;
    gsize size = sizeof *sum + strlen(name) + 1;
    sum = g_malloc0(size);
    sum->size = size;
    sum->module = module;
    memcpy(sum->name, name, strlen(name));
    g_ptr_array_add(*name ? report->kernels : report->modules, sum);
    g_hash_table_insert(sums, g_steal_pointer(&key), sum);
    return sum;
}

static gboolean read_process(CbHookReport *report, GHashTable *sums, const char *path,
                             GError **error)
{
    g_autoptr(GBytes) bytes = cb_bytes_load(path, error);
    if (!bytes)
        return FALSE;
    gsize left;
    const char *next = g_bytes_get_data(bytes, &left);
    while (left > 0) {
        const CbHookEntry *entry = (const CbHookEntry *)next;
        if (left >= sizeof *entry && entry->size == 0)
            break; /* The process was killed as it added this one. */
        if (left < sizeof *entry || !is_sound(entry, left))
            return cb_fail(error, CB_ERROR_SYSTEM,
                           "%s: the report of the program's launches is damaged", path);
        add_up(report, find_sum(report, sums, entry->module, entry->name), entry);
        if (*entry->name)
            find_sum(report, sums, entry->module, "")->launches += entry->launches;
        next += entry->size;
        left -= entry->size;
    }
    return TRUE;
}

gboolean cb_hook_note_timeout(const char *folder, GError **error)
{
    return cb_folder_write(folder, TIMED_OUT_FILE, "", error);
}

CbHookReport *cb_hook_read(const char *folder, GError **error)
{
    g_autoptr(CbWords) paths = cb_folder_list(folder, "report-*", error);
    if (!paths)
        return NULL;
    g_autoptr(CbHookReport) report =
        CB_NEW(CbHookReport, g_strdup(folder), g_ptr_array_new_with_free_func(g_free),
               g_ptr_array_new_with_free_func(g_free));
    g_autoptr(GHashTable) sums = cb_table_new(NULL);
    CB_FOR_EACH (const char, path, paths)
        if (!read_process(report, sums, path, error))
            return NULL;
    g_ptr_array_sort(report->kernels, compare_kernels);
    return g_steal_pointer(&report);
}

void cb_hook_report_free(CbHookReport *report)
{
    g_ptr_array_unref(report->modules);
    g_ptr_array_unref(report->kernels);
    cb_folder_remove(report->folder);
    g_free(report->folder);
    g_free(report);
}

char *cb_hook_image(const CbHookReport *report, guint64 module)
{
    g_autofree char *path = g_strdup_printf(CB_HOOK_MODULE_FILE, report->folder, module, "image");
    return g_file_test(path, G_FILE_TEST_EXISTS) ? g_steal_pointer(&path) : NULL;
}

char *cb_hook_origin(const CbHookReport *report, guint64 module)
{
    g_autofree char *link = g_strdup_printf(CB_HOOK_MODULE_FILE, report->folder, module, "origin");
    return g_file_read_link(link, NULL);
}

char *cb_hook_recording(const CbHookReport *report, const CbHookEntry *kernel)
{
    const char *name = kernel->launch.recording;
    return *name ? g_build_filename(report->folder, name, NULL) : NULL;
}

static void clear_caller(void *caller)
{
    g_strfreev(((CbHookCaller *)caller)->frames);
}

GArray *cb_hook_callers(const CbHookReport *report)
{
    /* It is made at the first call. */
    g_autofree char *text = cb_folder_read(report->folder, "callers", NULL);
    g_autoptr(GPtrArray) lines = cb_words_match("^(\\w+)\t(\\w+)\t(\\w+)\t(\\S*)\t(.*)$", text);
    g_autoptr(GHashTable) indices = g_hash_table_new(g_str_hash, g_str_equal);
    GArray *callers = cb_array_new(sizeof(CbHookCaller), clear_caller);
    gboolean follows_first = FALSE;
    CB_FOR_EACH (char *, field, lines) {
        gboolean is_first = !g_hash_table_contains(indices, field[1]);
        if (is_first)
            g_hash_table_insert(indices, field[1], GUINT_TO_POINTER(callers->len));
        guint index = GPOINTER_TO_UINT(g_hash_table_lookup(indices, field[1]));
        if (follows_first)
            g_array_index(callers, CbHookCaller, callers->len - 1).next = index;
        if (is_first)
            CB_APPEND(callers, CbHookCaller, g_ascii_strtoull(field[1], NULL, 16),
                      g_ascii_strtoull(field[2], NULL, 16), cb_intern(field[3]),
                      cb_intern(field[4]), g_strsplit(field[5], "\t", -1), index);
        follows_first = is_first;
    }
    return callers;
}

const char *cb_hook_why_not_replaced(const CbHookReport *report)
{
    const char *reason = "it was not seen to be launched";
    CB_FOR_EACH (const CbHookEntry, kernel, report->kernels) {
        if (kernel->obstacle)
            return cb_obstacle_describe(kernel->obstacle);
        reason = kernel->replaced ? NULL : reason;
    }
    return reason;
}
