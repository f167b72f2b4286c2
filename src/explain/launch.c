/* Finds kernel launches that are refused, with assets/launch.cpp linked into the program. */
#include "assets.h"
#include "experiments.h"

#include <stdlib.h>
#include <string.h>

enum { REGISTERS_PER_BLOCK = 65536, THREADS_PER_BLOCK = 1024, DEFAULT_SHARED_BYTES = 48 << 10 };

/* The groups of the line that launch.cpp prints. */
enum { ERROR = 1, THREADS, SHARED_BYTES, REGISTERS, MAX_THREADS, KERNEL };
#define REPORT "cudabisect-launch: (\\d+) (\\d+) (\\d+) (\\d+) (\\d+) (\\S+)"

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

static char *output_of_side(CbExplainState *state, CbSide side, GError **error)
{
    g_autofree char *source = cb_explain_write(state, "launch.cpp", cb_asset_launch, error);
    if (!source)
        return NULL;
    g_autoptr(CbBuildPlan) plan = cb_plan_new();
    plan->link_words = cb_words_concat(
        CB_WORDS(source, "-w", "-fPIC", "-Wl,--wrap=__cudaGetKernel",
                 "-Wl,--wrap=cudaLaunchKernel,--wrap=cudaLaunchKernel_ptsz",
                 "-Wl,--wrap=__cudaLaunchKernel,--wrap=__cudaLaunchKernel_ptsz",
                 "-Wl,--wrap=cudaLaunchCooperativeKernel,--wrap=cudaLaunchCooperativeKernel_ptsz",
                 "-Wl,--wrap=cudaLaunchKernelExC,--wrap=cudaLaunchKernelExC_ptsz"),
        NULL);
    CbTrial trial = { .options = state->options[side], .plan = plan };
    char *output = cb_explain_output_of(state, &trial, NULL, error);
    if (output && !cb_outcome_judged(trial.outcome))
        cb_explain_not_done(state, "Launches", "%s", cb_outcome_reason(trial.outcome));
    return output;
}

static gboolean run(CbExplainState *state, GError **error)
{
    if (cb_case_traits(state->c)->builds_as_it_runs)
        return cb_explain_not_done(state, "Launches", "the case links its own program");
    g_autofree char *failing = output_of_side(state, CB_FAILING, error);
    g_autoptr(GRegex) pattern = g_regex_new(REPORT, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) report = NULL;
    if (!failing || !g_regex_match(pattern, failing, 0, &report))
        return failing != NULL;
    g_autofree char *passing =
        state->evidence.flips ? output_of_side(state, CB_PASSING, error) : g_strdup("");
    if (!passing)
        return FALSE;

    /* A launch that is refused on both sides is not why they differ. */
    for (; g_match_info_matches(report); g_match_info_next(report, NULL)) {
        g_autofree char *kernel = g_match_info_fetch(report, KERNEL);
        g_autofree char *ending = g_strconcat(" ", kernel, "\n", NULL);
        if (strstr(passing, ending))
            continue;
        g_autofree char *name = cb_demangle(kernel, FALSE, error);
        if (!name)
            return FALSE;
        CbClue *clue = &state->evidence.clues[CB_CLUE_LAUNCH];
        clue->answer = CB_YES;
        clue->cause = CB_CAUSE_LAUNCH;
        clue->subject = describe(report);
        cb_explain_say(state, "The launch of %s is refused: %s.",
                       *kernel == '?' ? "a kernel" : name, clue->subject);
        break;
    }
    return TRUE;
}

static gboolean applies(const CbEvidence *evidence)
{
    return !evidence->build_fails && evidence->has_gpu_code;
}

const CbExperiment cb_experiment_launch = {
    .name = "Launches",
    .needs = CB_NEEDS_GPU,
    .applies = applies,
    .run = run,
};
