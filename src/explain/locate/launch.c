/* Finds kernel launches that are refused, with assets/launch.cpp linked into the program. */
#include "../experiment.h"
#include "cudabisect/base/embed.h"

#include <stdlib.h>
#include <string.h>

CB_EMBED(watcher_source, CB_FILE("explain/assets/launch.cpp"));

enum { REGISTERS_PER_BLOCK = 65536, THREADS_PER_BLOCK = 1024, DEFAULT_SHARED_BYTES = 48 << 10 };

#define NAME "Launches"

/* The groups of the line that launch.cpp logs. */
enum { ERROR = 1, THREADS, SHARED_BYTES, REGISTERS, MAX_THREADS, KERNEL };
#define REPORT "refused (\\d+) (\\d+) (\\d+) (\\d+) (\\d+) (\\S+)"

static guint64 number(const GMatchInfo *report, int group)
{
    g_autofree char *digits = g_match_info_fetch(report, group);
    return g_ascii_strtoull(digits, NULL, 10);
}

static char *describe(const GMatchInfo *report)
{
    guint threads = (guint)number(report, THREADS);
    guint registers = (guint)number(report, REGISTERS);
    guint max_threads = (guint)number(report, MAX_THREADS);
    if (threads <= THREADS_PER_BLOCK && registers * threads > REGISTERS_PER_BLOCK)
        return g_strdup_printf("%u registers x %u threads is more than 65,536", registers, threads);
    if (max_threads > 0 && threads > max_threads)
        return g_strdup_printf("with %u registers it takes at most %u threads a block, not %u",
                               registers, max_threads, threads);
    if (number(report, SHARED_BYTES) > DEFAULT_SHARED_BYTES)
        return g_strdup_printf("it asks for %" G_GUINT64_FORMAT " bytes of shared memory",
                               number(report, SHARED_BYTES));
    return g_strdup_printf("error %u, with %u threads a block", (guint)number(report, ERROR),
                           threads);
}

/* Runs a side, and sets `log` to what launch.cpp wrote. If it was not at work, lists the experiment
 * as not done and leaves `log` NULL. */
static gboolean watch_side(CbExplainState *state, CbSide side, char **log, GError **error)
{
    g_autofree char *source = cb_sides_write(state->sides, "launch.cpp", watcher_source, error);
    if (!source)
        return FALSE;
    g_autoptr(CbBuildPlan) plan = cb_plan_new();
    plan->link_words = cb_words_concat(
        CB_WORDS(source, "-w", "-fPIC", "-Wl,--wrap=__cudaGetKernel",
                 "-Wl,--wrap=cudaLaunchKernel,--wrap=cudaLaunchKernel_ptsz",
                 "-Wl,--wrap=__cudaLaunchKernel,--wrap=__cudaLaunchKernel_ptsz",
                 "-Wl,--wrap=cudaLaunchCooperativeKernel,--wrap=cudaLaunchCooperativeKernel_ptsz",
                 "-Wl,--wrap=cudaLaunchKernelExC,--wrap=cudaLaunchKernelExC_ptsz"),
        NULL);
    CbTrial trial = { .options = state->sides->options[side], .plan = plan };
    g_autofree char *path =
        g_strdup_printf("%s/%s-launches", state->sides->folder, cb_side_name(side));
    g_autofree char *setting = g_strconcat("CUDABISECT_LAUNCH_LOG=", path, NULL);
    g_autofree char *output = NULL;
    if (!cb_sides_run(state->sides, &trial, CB_WORDS(setting), &output, error))
        return FALSE;
    if (!cb_outcome_judged(trial.outcome))
        return cb_explain_not_done(state, NAME, "%s", cb_outcome_reason(trial.outcome));
    return g_file_get_contents(path, log, NULL, NULL) ||
           cb_explain_not_done(state, NAME,
                               "the code that watches them did not start. Either it could not be "
                               "linked in, or the run command clears the environment");
}

static gboolean check(CbExplainState *state, CbRecord *record, GError **error)
{
    /* A library such as Triton launches its kernels, and checks that. */
    if (cb_case_traits(state->sides->c)->has_front_ends)
        cb_record_clear(record);
    if (cb_case_traits(state->sides->c)->builds_as_it_runs)
        return cb_explain_not_done(state, NAME, "the case links its own program");
    g_autofree char *failing = NULL;
    if (!watch_side(state, CB_FAILING, &failing, error))
        return FALSE;
    if (!failing)
        return TRUE;
    g_autoptr(GRegex) pattern = g_regex_new(REPORT, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) report = NULL;
    gboolean compare =
        g_regex_match(pattern, failing, 0, &report) && state->sides->options[CB_PASSING];
    g_autofree char *passing = NULL;
    if (compare && !watch_side(state, CB_PASSING, &passing, error))
        return FALSE;
    if (compare && !passing)
        return TRUE;

    cb_record_clear(record);
    /* A launch that is refused on both sides is not why they differ. */
    for (; g_match_info_matches(report); g_match_info_next(report, NULL)) {
        g_autofree char *kernel = g_match_info_fetch(report, KERNEL);
        g_autofree char *ending = g_strconcat(" ", kernel, "\n", NULL);
        if (passing && strstr(passing, ending))
            continue;
        g_autofree char *name = cb_demangle(kernel, FALSE, error);
        if (!name)
            return FALSE;
        cb_record_sign(record, passing ? CB_PROOF : CB_SEEN, CB_CAUSE_LAUNCH,
                       "The kernel never runs, since its launch is refused.");
        record->subject = describe(report);
        cb_explain_say(state, "The launch of %s is refused: %s.",
                       *kernel == '?' ? "a kernel" : name, record->subject);
        break;
    }
    return TRUE;
}

const CbExperiment cb_experiment_launch = {
    .name = NAME,
    .conditions = CB_IF_BUILDS | CB_IF_GPU_CODE | CB_NEEDS_GPU,
    .check = check,
};
