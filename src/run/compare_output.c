#include "compare_output.h"

#include "compare.h"
#include "cudabisect/base/error.h"

#include <string.h>

/* Text in an older encoding than UTF-8 has no more than one byte in this many beyond ASCII. */
enum { BYTES_PER_ACCENT = 8 };

/* The standard output of the reference, or one of its files. */
typedef struct {
    const char *name; /* of the file; NULL for the output */
    GBytes *bytes;
    gboolean is_text;
    gint in_any_order; /* atomic: the reference has given the same lines in two orders */
} Result;

static void clear_result(void *result)
{
    g_bytes_unref(((Result *)result)->bytes);
}

static gboolean is_text(GBytes *content)
{
    gsize size, beyond_ascii = 0;
    const guchar *bytes = g_bytes_get_data(content, &size);
    for (gsize i = 0; i < size; i++) {
        if (bytes[i] < ' ' && (bytes[i] < '\b' || bytes[i] > '\r') && bytes[i] != '\033')
            return FALSE;
        beyond_ascii += bytes[i] > 0x7f;
    }
    return beyond_ascii <= size / BYTES_PER_ACCENT ||
           g_utf8_validate((const char *)bytes, (gssize)size, NULL);
}

/* ---- The reference's first run */

static gboolean refuse(const CbJob *job, const char *problem, const char *advice, GError **error)
{
    const char *written = cb_job_find_written_file(job);
    g_autofree char *hint =
        written ? g_strdup_printf("it writes %s. Name a file of results with --compare-file, or "
                                  "with 'compare.files' in a matrix",
                                  written)
                : g_strdup(advice);
    return cb_fail(error, CB_ERROR_INPUT, "%s: there is nothing to compare, since %s\nhint: %s",
                   job->runs->c->name, problem, hint);
}

static gboolean note_binary_file(const CbCaseRuns *runs, const char *name, GError **error)
{
    const CbCompare *compare = &runs->c->compare;
    g_autofree char *note = g_strdup_printf(
        "%s is not text, so it is compared byte for byte, with no tolerance and nothing left out.",
        name);
    gboolean is_lenient =
        compare->rel > 0 || compare->abs > 0 || compare->ignore->len + compare->mask->len > 0;
    return !is_lenient || cb_journal_add_note(runs->settings->journal, note, error);
}

static gboolean keep_results(const CbJob *job, CbText output, const GPtrArray *files,
                             GError **error)
{
    const CbCompare *compare = &job->runs->c->compare;
    g_autoptr(GArray) results = cb_array_new(sizeof(Result), clear_result);
    CB_APPEND(results, Result, .bytes = g_bytes_ref(output.bytes), .is_text = TRUE);
    gboolean is_blank = cb_compare_is_blank(compare, output);
    gboolean is_empty = g_bytes_get_size(output.bytes) == 0;
    CB_FOR_EACH (GBytes, file, files) {
        const char *name = compare->files->pdata[file_index];
        if (!file)
            return refuse(job, cb_intern_printf("the baseline did not write %s", name),
                          "name the file from the folder in which the test starts", error);
        gboolean text = is_text(file);
        if (!text && !note_binary_file(job->runs, name, error))
            return FALSE;
        CB_APPEND(results, Result, name, g_bytes_ref(file), .is_text = text);
        is_blank = is_blank && text && cb_compare_is_blank(compare, (CbText){ file, NULL });
        is_empty &= g_bytes_get_size(file) == 0;
    }
    if (is_blank && !is_empty && compare->ignore->len + compare->mask->len > 0)
        return refuse(job, "all of the baseline's output is ignored or masked",
                      "--ignore leaves out whole lines, and --mask only the part that matches",
                      error);
    if (is_blank)
        return refuse(job,
                      files->len ? "the baseline's output and files are empty"
                                 : "the baseline prints nothing on its standard output",
                      "have it print its results, or use --compare-launches", error);
    job->runs->reference->results = g_steal_pointer(&results);
    job->runs->reference->folder = g_strdup(output.folder);
    return TRUE;
}

/* ---- Later runs */

static char *compare_bytes(const Result *result, GBytes *content)
{
    if (g_bytes_equal(result->bytes, content))
        return NULL;
    gsize wanted_size, size, at = 0;
    const guchar *wanted = g_bytes_get_data(result->bytes, &wanted_size);
    const guchar *got = g_bytes_get_data(content, &size);
    if (size != wanted_size)
        return g_strdup_printf("%s has %zu bytes where the baseline's has %zu", result->name, size,
                               wanted_size);
    while (got[at] == wanted[at])
        at++;
    return g_strdup_printf("%s has 0x%02x at offset %zu where the baseline's has 0x%02x",
                           result->name, got[at], at, wanted[at]);
}

/* Describes the first difference in one line, or returns NULL. */
static char *compare_result(const CbCaseRuns *runs, const Result *result, CbText got)
{
    if (!got.bytes)
        return g_strdup_printf("it did not write %s", result->name);
    if (!result->is_text)
        return compare_bytes(result, got.bytes);

    const CbCompare *compare = &runs->c->compare;
    CbText wanted = { result->bytes, runs->reference->folder };
    g_autoptr(CbTextDifference) difference = cb_compare_texts(compare, wanted, got);
    if (difference && g_atomic_int_get(&result->in_any_order)) {
        cb_text_difference_free(difference);
        difference = cb_compare_in_any_order(compare, wanted, got);
    }
    if (!difference)
        return NULL;
    return g_strdup_printf("line %u%s%s is %s where the baseline has %s", difference->line,
                           result->name ? " of " : "", result->name ? result->name : "",
                           difference->got, difference->wanted);
}

static gboolean is_reordered(const CbCaseRuns *runs, const Result *result, CbText got)
{
    CbText first = { result->bytes, runs->reference->folder };
    return result->is_text && got.bytes && cb_compare_is_reordered(&runs->c->compare, first, got);
}

/* Only the reference's own runs can show that the order counts for no set. Under a flag, lines that
 * change places may be the very bug, as in a sort. */
static gboolean learn_order(CbCaseRuns *runs, Result *result, CbText got, GError **error)
{
    if (g_atomic_int_get(&result->in_any_order) || !is_reordered(runs, result, got))
        return TRUE;
    g_atomic_int_set(&result->in_any_order, TRUE);
    g_atomic_int_inc(&runs->corrections);
    g_atomic_int_set(&runs->has_order_note, TRUE);
    g_autofree char *note = g_strdup_printf(
        "The lines that %s %s%s come in another order from run to run, so they are compared in any "
        "order.",
        runs->c->name, result->name ? "writes to " : "prints", result->name ? result->name : "");
    return cb_journal_add_note(runs->settings->journal, note, error);
}

/* Keeps the first difference between the reference's runs. */
static void note_instability(CbReference *reference, const char *folder, const char *difference)
{
    gboolean rebuilt = !g_str_equal(folder, reference->folder);
    if (!g_atomic_pointer_get(&reference->instability))
        g_atomic_pointer_set(&reference->instability,
                             cb_intern_printf("between two %s of the same flags, %s",
                                              rebuilt ? "builds" : "runs", difference));
}

static gboolean compare_results(const CbJob *job, CbText output, const GPtrArray *files,
                                CbJudgement *judgement, GError **error)
{
    CB_FOR_EACH_STRUCT (Result, result, job->runs->reference->results) {
        CbText got = { result->name ? files->pdata[result_index - 1] : output.bytes,
                       output.folder };
        if (cb_job_is_reference(job) && !learn_order(job->runs, result, got, error))
            return FALSE;
        g_autofree char *difference = compare_result(job->runs, result, got);
        if (!difference)
            continue;
        *judgement = (CbJudgement){ .failure = cb_failure_of(CB_FAILURE_OUTPUT),
                                    .detail = cb_intern(difference),
                                    .reordered = is_reordered(job->runs, result, got) };
        if (!judgement->reordered)
            break;
    }
    return TRUE;
}

/* Passes the first run of a set that is only reordered, if the set has also had the reference's
 * order. */
static gboolean excuse_order(const CbJob *job, CbJudgement *judgement, GError **error)
{
    CbCaseRuns *runs = job->runs;
    CbSet *set = job->set;
    if (runs->reference->results && !judgement->failure && set->order == CB_ORDER_UNKNOWN)
        set->order = CB_ORDER_USUAL;
    set->n_reordered += judgement->reordered != FALSE;
    if (set->n_reordered != 1 || set->order != CB_ORDER_USUAL)
        return TRUE;
    if (judgement->reordered)
        *judgement = (CbJudgement){ 0 };
    if (!g_atomic_int_compare_and_exchange(&runs->has_order_note, FALSE, TRUE))
        return TRUE;
    g_autofree char *flags = g_strjoinv(" ", (char **)set->outcome->flags);
    g_autofree char *note = g_strdup_printf("With %s, one run of %s had its lines in another order "
                                            "than the baseline. That was taken for "
                                            "chance, and is no failure.",
                                            *flags ? flags : "no flags", runs->c->name);
    return cb_journal_add_note(runs->settings->journal, note, error);
}

gboolean cb_output_compare(const CbJob *job, CbExecution *execution, const CbProcessResult *process,
                           const GPtrArray *files, GError **error)
{
    CbReference *reference = job->runs->reference;
    CbJudgement *judgement = &execution->judgement;
    if (process->truncated) {
        judgement->reason = cb_intern("its output is too long to compare");
        return TRUE;
    }
    g_autofree char *folder = cb_job_private_folder(job);
    g_autoptr(GBytes) output = g_bytes_new(process->out->str, process->out->len);
    if (!reference->results && cb_job_is_reference(job))
        return keep_results(job, (CbText){ output, folder }, files, error);
    if (!reference->results && reference->outcome && !cb_outcome_judged(reference->outcome))
        judgement->reason = cb_intern("the baseline gave no output to compare with");
    if (!compare_results(job, (CbText){ output, folder }, files, judgement, error) ||
        !excuse_order(job, judgement, error))
        return FALSE;

    if (judgement->failure && cb_job_is_reference(job) && !execution->overlapped)
        note_instability(reference, folder, judgement->detail);
    if (judgement->failure && !cb_job_is_reference(job) &&
        g_atomic_pointer_get(&reference->instability))
        *judgement =
            (CbJudgement){ .reason = cb_intern("the baseline's output differs from itself") };
    return TRUE;
}
