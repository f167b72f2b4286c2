#include "work.h"

#include "buildid.h"
#include "cudabisect/base/bytes.h"
#include "cudabisect/base/error.h"
#include "cudabisect/base/folder.h"
#include "cudabisect/base/words.h"
#include "fatbin_patch.h"
#include "scan.h"

#include <sys/statvfs.h>

enum { MIN_FREE_BYTES = 1 << 20 };

static const CbFile *input_at(const CbWork *work, guint index)
{
    return work->step->inputs->pdata[index];
}

static const CbFile *output_at(const CbWork *work, guint index)
{
    return work->step->outputs->pdata[index];
}

static gboolean lay_inputs(const CbWork *work, const char *folder, GError **error)
{
    for (guint i = 0; i < work->step->inputs->len; i++) {
        const CbFile *input = input_at(work, i);
        g_autofree char *path = input->name ? g_build_filename(folder, input->name, NULL) : NULL;
        if (path && !cb_bytes_write(path, input->blob->bytes, FALSE, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean gather_outputs(const char *folder, const char *const *names, GBytes **contents,
                               GError **error)
{
    /* Not every tool notices that its writes failed, and half a file must never be kept. */
    struct statvfs disk;
    if (names && statvfs(folder, &disk) == 0 && disk.f_blocks > 0 &&
        disk.f_bavail * disk.f_frsize < MIN_FREE_BYTES)
        return cb_fail(error, CB_ERROR_SYSTEM, "the disk of %s is full", folder);

    for (guint i = 0; names && names[i]; i++) {
        g_autofree char *path = g_build_filename(folder, names[i], NULL);
        contents[i] = cb_bytes_read(path, error);
        if (!contents[i]) {
            while (i-- > 0)
                g_clear_pointer(&contents[i], g_bytes_unref);
            return FALSE;
        }
    }
    return TRUE;
}

static CbProcessResult *run_in(const CbWork *work, const char *folder, const char *const *more,
                               GError **error)
{
    g_auto(GStrv) own = cb_place_step_argv(work->place, work->step);
    g_auto(GStrv) argv = cb_words_concat((const char *const *)own, more);
    g_autofree char *dir = cb_place_step_dir(work->place, work->step);
    const CbNvccCall *call = work->graph->call;
    /* What a linker says of its libraries is read, so it has to be in English. */
    g_auto(GStrv) env = cb_words_concat(
        call->env, work->step->kind == CB_STEP_LIBRARIES ? CB_WORDS("LC_ALL=C") : NULL);
    CbCommand command = { .argv = (const char *const *)argv,
                          .dir = dir,
                          .env = (const char *const *)env,
                          .timeout_s = call->timeout_s };
    cb_slots_take(work->slots, 1, work->step->priority);
    CbProcessResult *result = cb_dryrun_run(work->graph->dryrun, command, folder, error);
    cb_slots_give(work->slots, 1);
    return result;
}

CbProcessResult *cb_work_run(const CbWork *work, const char *const *more,
                             const char *const *outputs, GBytes **contents, GError **error)
{
    g_autofree char *folder = cb_folder_make_unique(work->graph->call->scratch, "stage", error);
    if (!folder)
        return NULL;
    CbProcessResult *result =
        lay_inputs(work, folder, error) ? run_in(work, folder, more, error) : NULL;
    if (result && cb_process_succeeded(result) && !gather_outputs(folder, outputs, contents, error))
        g_clear_pointer(&result, cb_process_result_free);
    cb_folder_remove(folder);
    return result;
}

static gboolean run_stage(const CbWork *work, CbStepResult *yield, GError **error)
{
    guint count = work->step->outputs->len;
    g_autofree const char **names = g_new0(const char *, count + 1);
    g_autofree GBytes **contents = g_new0(GBytes *, count + 1);
    for (guint i = 0; i < count; i++)
        names[i] = output_at(work, i)->name;
    if (!cb_step_result_take_result(yield, cb_work_run(work, NULL, names, contents, error)))
        return FALSE;
    for (guint i = 0; contents[i]; i++)
        cb_step_result_add(yield, contents[i]);

    return work->step->shortcut != CB_SHORTCUT_BLANK_PROGRAM || !contents[0] ||
           cb_buildid_is_understood(contents[0]) ||
           cb_fail(error, CB_ERROR_INPUT, "this linker's build id cannot be worked out");
}

static gboolean split(const CbWork *work, CbStepResult *yield, GError **error)
{
    const CbFile *whole = input_at(work, 0);
    g_autofree char *blank_path = g_strconcat(CB_WORK, output_at(work, 1)->name, NULL);
    CbSplit parts;
    if (!cb_splice_split(whole->blob->bytes, blank_path, &parts))
        return cb_fail(error, CB_ERROR_INPUT, "%s is of an unknown form", whole->name);

    GChecksum *blank = cb_digest_start(blank_path);
    cb_digest_add_number(blank, (gint64)g_bytes_get_size(parts.blank));
    cb_step_result_add(yield, parts.frame);
    cb_step_result_add_known(yield, parts.blank, cb_digest_finish(blank));
    cb_step_result_add_known(yield, parts.code, work->key);
    return TRUE;
}

static gboolean fill(const CbWork *work, CbStepResult *yield, GError **error)
{
    const CbFile *unfilled = input_at(work, 0);
    g_autoptr(GByteArray) file = g_bytes_unref_to_array(g_bytes_ref(unfilled->blob->bytes));
    gboolean filled = TRUE;
    for (guint i = 1; filled && i < work->step->inputs->len; i += 2)
        filled = cb_splice_fill(file, input_at(work, i)->blob->bytes,
                                input_at(work, i + 1)->blob->bytes);
    if (!filled || (work->step->shortcut == CB_SHORTCUT_BLANK_PROGRAM && !cb_buildid_renew(file)))
        return cb_fail(error, CB_ERROR_INPUT, "%s has no place for its device code",
                       unfilled->name);
    cb_step_result_add_known(yield, g_byte_array_free_to_bytes(g_steal_pointer(&file)), work->key);
    return TRUE;
}

static gboolean match(const CbWork *work, CbStepResult *yield, GError **error)
{
    (void)yield;
    return g_bytes_equal(input_at(work, 0)->blob->bytes, input_at(work, 1)->blob->bytes) ||
           cb_fail(error, CB_ERROR_INPUT, "two stages disagree about %s", input_at(work, 0)->name);
}

static gboolean replace(const CbWork *work, CbStepResult *yield, GError **error)
{
    GBytes *bytes = cb_bytes_read(work->step->replacement, error);
    if (bytes)
        cb_step_result_add(yield, bytes);
    return bytes != NULL;
}

CbStepResult *cb_work_do(const CbWork *work)
{
    static gboolean (*const ways[])(const CbWork *, CbStepResult *, GError **) = {
        [CB_STEP_PREPROCESS] = cb_look_at_source,
        [CB_STEP_HEADERS] = cb_look_at_headers,
        [CB_STEP_LIBRARIES] = cb_look_at_libraries,
        [CB_STEP_TOOLS] = cb_look_at_tools,
        [CB_STEP_STAGE] = run_stage,
        [CB_STEP_SPLIT] = split,
        [CB_STEP_FILL] = fill,
        [CB_STEP_MATCH] = match,
        [CB_STEP_REPLACE] = replace,
    };
    CbStepResult *yield = cb_step_result_new();
    g_autoptr(GError) error = NULL;
    if (!ways[work->step->kind](work, yield, &error))
        yield->trouble = g_strdup(error->message);
    return yield;
}
