#include "judge.h"

#include "cudabisect/cases/traits.h"
#include "open_mpi.h"

#include <signal.h>
#include <string.h>

enum {
    LONGEST_LINE = 1 << 20, /* a longer one is judged in pieces */
    SHELL_SIGNAL_BASE = 128,
};

typedef struct {
    const char *name;
    CbNumberReader *reader;
    CbPrintedNumber last[2]; /* by CbStream */
} PrintedMetric;

struct CbJudge {
    const CbCase *c;
    GString *unfinished[2]; /* by CbStream: output since the last newline */
    const char *cuda_error, *cuda_line;
    CbCudaErrorKind cuda_kind;
    gboolean stdout_matched;
    const char *complaints[2]; /* by CbStream: the first */
    CbMpiAbort mpi_abort;
    CbJudgeExtras extras;
    GArray *metrics; /* PrintedMetric */
};

/* What the C library says when the machine is at fault, not the program. */
static const char *const machine_faults[] = { "No space left on device", "Disk quota exceeded",
                                              "error while loading shared libraries" };

gboolean cb_judgement_passed(const CbJudgement *judgement)
{
    return !judgement->failure && !judgement->reason;
}

CbJudge *cb_judge_new(const CbCase *c, CbJudgeExtras extras)
{
    CbJudge *judge = g_new0(CbJudge, 1);
    judge->c = c;
    judge->extras = extras;
    judge->unfinished[CB_STDOUT] = g_string_new(NULL);
    judge->unfinished[CB_STDERR] = g_string_new(NULL);
    judge->metrics = g_array_new(FALSE, FALSE, sizeof(PrintedMetric));
    CB_FOR_EACH_STRUCT (const CbMetric, metric, c->measured.metrics) {
        if (!metric->pattern)
            continue;
        CB_APPEND(judge->metrics, PrintedMetric, metric->name,
                  .reader = cb_number_reader_new(metric->pattern));
    }
    return judge;
}

void cb_judge_free(CbJudge *judge)
{
    g_string_free(judge->unfinished[CB_STDOUT], TRUE);
    g_string_free(judge->unfinished[CB_STDERR], TRUE);
    CB_FOR_EACH_STRUCT (const PrintedMetric, metric, judge->metrics)
        cb_number_reader_free(metric->reader);
    g_array_unref(judge->metrics);
    g_free(judge);
}

/* Returns the length of the line at `*next`, without its ending, and moves on to the next line. */
static gssize take_line(const char **next, const char *limit)
{
    const char *line = *next;
    const char *newline = memchr(line, '\n', (gsize)(limit - line));
    const char *end = newline ? newline : limit;
    *next = newline ? newline + 1 : limit;
    return end - line - (end > line && end[-1] == '\r');
}

static gboolean any_line_matches(const GRegex *pattern, const char *text, gsize length)
{
    for (const char *next = text, *line; (line = next) < text + length;)
        if (g_regex_match_full(pattern, line, take_line(&next, text + length), 0, 0, NULL, NULL))
            return TRUE;
    return FALSE;
}

/* Reads, and drops, the first `length` bytes that are waiting. */
static void scan_output(CbJudge *judge, CbStream stream, gsize length)
{
    GString *text = judge->unfinished[stream];
    if (!judge->cuda_error) {
        CbCudaMention mention = cb_cuda_error_find(text->str, length);
        judge->cuda_error = mention.name;
        judge->cuda_kind = mention.kind;
        if (mention.name)
            judge->cuda_line = cb_line_around(text->str, length, mention.at);
    }
    if (!judge->complaints[stream])
        judge->complaints[stream] = cb_complaint_find(text->str, length, judge->extras.usual_lines);
    cb_mpi_abort_read(&judge->mpi_abort, text->str, length);
    if (judge->extras.labels)
        cb_nan_labels_read(judge->extras.labels, text->str, length);
    if (stream == CB_STDOUT && judge->c->expect_stdout && !judge->stdout_matched)
        judge->stdout_matched = any_line_matches(judge->c->expect_stdout, text->str, length);
    CB_FOR_EACH_STRUCT (PrintedMetric, metric, judge->metrics) {
        CbPrintedNumber number = cb_number_reader_find(metric->reader, text->str, length);
        if (number.found)
            metric->last[stream] = number;
    }
    g_string_erase(text, 0, (gssize)length);
}

/* How much of a line that is too long to keep is read now. A progress bar's is cut between two of
 * its updates, and any other between words, so that no number is cut in two. */
static gsize length_of_piece(const GString *line)
{
    const char *half = line->str + line->len / 2;
    gsize rest = line->len - line->len / 2;
    const char *cut = memrchr(half, '\r', rest);
    cut = cut ? cut : memrchr(half, ' ', rest);
    return cut ? (gsize)(cut - line->str) + 1 : line->len;
}

void cb_judge_watch(CbStream stream, const char *bytes, gsize length, void *data)
{
    CbJudge *judge = data;
    GString *text = g_string_append_len(judge->unfinished[stream], bytes, (gssize)length);
    const char *newline = memrchr(bytes, '\n', length);
    if (newline)
        scan_output(judge, stream, text->len - (gsize)(bytes + length - newline - 1));
    else if (text->len > LONGEST_LINE)
        scan_output(judge, stream, length_of_piece(text));
}

void cb_judge_poll(int pid, void *data)
{
    cb_mpi_abort_end_hang(&((CbJudge *)data)->mpi_abort, pid);
}

/* A shell reports a signal as a status, unless it has replaced itself with the program. */
static int signal_of(const CbCase *c, const CbProcessResult *result)
{
    gboolean by_shell = !cb_case_traits(c)->has_loose_sources && !result->signal;
    return by_shell ? result->exit_code - SHELL_SIGNAL_BASE : result->signal;
}

/* NULL if it ended as expected. */
static const CbFailure *judge_ending(const CbCase *c, const CbProcessResult *result)
{
    if (result->timed_out)
        return cb_failure_of(CB_FAILURE_TIMEOUT);
    if (result->exit_code == c->expect_exit)
        return NULL;
    int number = signal_of(c, result);
    return result->signal || cb_failure_names_signal(number) ? cb_failure_signal(number)
                                                             : cb_failure_exit(result->exit_code);
}

/* Why a run that ended badly says nothing about the options; or NULL. */
static const char *find_skip_reason(const CbCase *c, const CbProcessResult *result)
{
    if (cb_case_traits(c)->hides_compiles && result->exit_code == CB_SCRIPT_SKIPS)
        return cb_intern("the script skipped it (exit 125)");
    if (!cb_case_traits(c)->hides_compiles && !result->timed_out && signal_of(c, result) == SIGKILL)
        return cb_intern("it was killed from outside, as for lack of memory");
    const GString *err = result->err;
    for (guint i = 0; i < G_N_ELEMENTS(machine_faults); i++) {
        const char *at = memmem(err->str, err->len, machine_faults[i], strlen(machine_faults[i]));
        if (at)
            return cb_line_around(err->str, err->len, at);
    }
    return NULL;
}

static CbJudgement judge_cuda_error(const CbJudge *judge)
{
    CbCudaErrorKind kind = judge->cuda_kind;
    CbJudgement judgement = {
        .failure = kind == CB_CUDA_ABSENT ? NULL : cb_failure_cuda(judge->cuda_error),
        .detail = judge->cuda_line,
        .no_image = kind == CB_CUDA_NO_IMAGE,
        .gpu_suspect = kind == CB_CUDA_FAULT || kind == CB_CUDA_ABSENT,
    };
    if (kind == CB_CUDA_ABSENT)
        judgement.reason = cb_intern_printf("it got no GPU (%s)", judge->cuda_error);
    if (kind == CB_CUDA_NO_IMAGE)
        judgement.reason =
            cb_intern_printf("it holds no code for this GPU (%s)", judge->cuda_error);
    return judgement;
}

CbJudgement cb_judge_decide(CbJudge *judge, const CbProcessResult *result)
{
    const CbCase *c = judge->c;
    scan_output(judge, CB_STDOUT, judge->unfinished[CB_STDOUT]->len);
    scan_output(judge, CB_STDERR, judge->unfinished[CB_STDERR]->len);

    CbProcessResult corrected = *result;
    if (judge->mpi_abort.broke_down && judge->mpi_abort.has_status &&
        cb_failure_names_signal(signal_of(c, result))) {
        corrected.exit_code = judge->mpi_abort.status;
        corrected.signal = 0;
        result = &corrected;
    }
    const CbFailure *ending = judge_ending(c, result);
    const char *reason = ending ? find_skip_reason(c, result) : NULL;
    gboolean missed = c->expect_stdout && !judge->stdout_matched;
    if (reason)
        return (CbJudgement){ .reason = reason };
    if (judge->cuda_error && (ending || !c->ignore_cuda_errors))
        return judge_cuda_error(judge);
    if (ending)
        return (CbJudgement){
            .failure = ending,
            .detail = cb_complaint_choose(result, judge->complaints, judge->extras.usual_lines),
            .gpu_suspect = result->exit_code < 0 || result->timed_out,
        };
    if (missed)
        return (CbJudgement){
            .failure = cb_failure_of(CB_FAILURE_OUTPUT),
            .detail = cb_intern_printf("no line matches %s", g_regex_get_pattern(c->expect_stdout)),
        };
    return (CbJudgement){ 0 };
}

const char *cb_judge_read_numbers(const CbJudge *judge, GHashTable **numbers)
{
    const char *refusal = NULL;
    guint n_missing = 0;
    CB_FOR_EACH_STRUCT (const PrintedMetric, metric, judge->metrics) {
        CbPrintedNumber number =
            metric->last[metric->last[CB_STDOUT].found ? CB_STDOUT : CB_STDERR];
        if (number.found && !number.refusal)
            cb_numbers_set(numbers, metric->name, cb_estimate_exact(number.value));
        else if (n_missing++ == 0)
            refusal = number.refusal;
    }
    return refusal;
}
