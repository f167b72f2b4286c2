/* The result of a case, in a sentence or two. */
#include "cudabisect/options/options.h"
#include "sentences.h"
#include "text.h"

#include <string.h>

static void append_strv(GString *text, char **list, const char *conjunction)
{
    g_autofree char *joined = cb_say_list(cb_words_of(list), conjunction);
    g_string_append(text, joined);
}

/* "-G", "-O1 and -DX together", "dropping -DX" */
static void append_change(GString *text, const CbFinding *finding)
{
    append_strv(text, finding->flags, "and");
    if (finding->without[0]) {
        g_string_append(text, finding->flags[0] ? " and dropping " : "dropping ");
        append_strv(text, finding->without, "and");
    }
    if (g_strv_length(finding->flags) + g_strv_length(finding->without) > 1)
        g_string_append(text, " together");
}

static void append_because(GString *text, const CbFinding *finding, gboolean last)
{
    if (!finding->because[0])
        return;
    g_string_append(text, last ? ", because of " : " (because of ");
    append_strv(text, finding->because, "or");
    g_string_append(text, last ? "" : ")");
}

static gboolean baseline_fails(const CbRunCase *c)
{
    return c->baseline && cb_outcome_failed(c->baseline);
}

static const char *finding_verb(const CbRunCase *c, const CbFinding *finding)
{
    if (finding->kind == CB_CURE)
        return "Cured by ";
    const CbOutcome *without = c->outcomes->pdata[finding->passing];
    if (without->verdict == CB_VERDICT_FLAKY && cb_outcome_count(without, finding->failure) > 0)
        return "Made much more frequent by ";
    return baseline_fails(c) ? "Another failure is triggered by " : "Triggered by ";
}

static void append_failure(GString *text, const CbFinding *finding)
{
    g_string_append_printf(text, " (%s%s)", finding->kind == CB_CURE ? "otherwise " : "",
                           finding->failure->signature);
}

char *cb_say_finding(const CbRunCase *c, const CbFinding *finding)
{
    GString *text = g_string_new(finding_verb(c, finding));
    append_change(text, finding);
    append_because(text, finding, TRUE);
    append_failure(text, finding);
    return g_string_free(text, FALSE);
}

static gboolean same_flip(const CbFinding *a, const CbFinding *b)
{
    return a->kind == b->kind && a->failure == b->failure;
}

static const CbOption *only_option(const CbFinding *finding)
{
    if (g_strv_length(finding->flags) != 1 || finding->without[0] || finding->because[0])
        return NULL;
    return cb_option_from_text(finding->flags[0]);
}

/* Whether two findings differ only in the value of one option, as -Xptxas -O1 and -O0 do. */
static gboolean same_setting(const CbFinding *a, const CbFinding *b)
{
    const CbOption *x = only_option(a), *y = only_option(b);
    return x && y && x->setting && x->setting == y->setting && strcmp(x->name, y->name) == 0 &&
           a->confirmed == b->confirmed && a->ran == b->ran;
}

/* Removes and returns the first of `findings` and all that are `alike` to it. */
static GPtrArray *take_like_first(GPtrArray *findings,
                                  gboolean (*alike)(const CbFinding *, const CbFinding *))
{
    GPtrArray *taken = g_ptr_array_new();
    g_ptr_array_add(taken, g_ptr_array_remove_index(findings, 0));
    for (guint i = 0; i < findings->len;) {
        if (alike(taken->pdata[0], findings->pdata[i]))
            g_ptr_array_add(taken, g_ptr_array_remove_index(findings, i));
        else
            i++;
    }
    return taken;
}

/* Whether each option in `because` is also listed as a cure by itself, and need not be repeated. */
static gboolean parts_are_cures(const CbRunCase *c, const CbFinding *finding)
{
    guint n_listed = 0;
    CB_FOR_EACH (const CbFinding, other, c->conclusion->findings)
        n_listed += same_flip(finding, other) && only_option(other) &&
                    g_strv_contains(cb_words_of(finding->because), other->flags[0]);
    return finding->kind == CB_CURE && n_listed == g_strv_length(finding->because);
}

/* "-Xptxas -O1 (and -O0)" */
static void append_values(GString *text, const CbRunCase *c, const GPtrArray *values, gboolean last)
{
    const CbFinding *first = values->pdata[0];
    append_change(text, first);
    if (!parts_are_cures(c, first))
        append_because(text, first, last);
    for (guint i = 1; i < values->len; i++) {
        const CbOption *option = only_option(values->pdata[i]);
        gboolean forwarded = g_str_has_prefix(option->name, "-X") && option->value;
        g_string_append_printf(text, "%s%s", i == 1 ? " (and " : ", ",
                               forwarded ? option->value : option->text);
    }
    if (values->len > 1)
        g_string_append_c(text, ')');
    if (!first->confirmed)
        g_string_append(text, " (not confirmed)");
    if (!first->ran && first->kind == CB_CURE)
        g_string_append(text, " (builds; not run)");
}

static void append_findings(GString *text, const CbRunCase *c)
{
    g_autoptr(GPtrArray) left = g_ptr_array_new();
    CB_FOR_EACH (CbFinding, finding, c->conclusion->findings)
        g_ptr_array_add(left, finding);

    for (guint n_flips = 0; left->len > 0; n_flips++) {
        g_autoptr(GPtrArray) flip = take_like_first(left, same_flip);
        const CbFinding *first = flip->pdata[0];
        g_string_append_printf(text, " %s", finding_verb(c, first));
        while (flip->len > 0) {
            g_autoptr(GPtrArray) values = take_like_first(flip, same_setting);
            append_values(text, c, values, flip->len == 0);
            g_string_append(text, flip->len > 0 ? ", or by " : "");
        }
        gboolean plain_flip = c->baseline && c->baseline->verdict == CB_VERDICT_PASS &&
                              n_flips == 0 && left->len == 0;
        if (!plain_flip && !(c->baseline && first->failure == c->baseline->failure))
            append_failure(text, first);
        g_string_append_c(text, '.');
    }
}

static void end_sentence(GString *text)
{
    if (text->str[text->len - 1] != '.')
        g_string_append_c(text, '.');
}

static void append_baseline(GString *text, const CbRun *run, const CbRunCase *c)
{
    const CbOutcome *baseline = c->baseline;
    const char *label = c->conclusion->baseline_label ? c->conclusion->baseline_label : "as it is";
    if (!baseline)
        g_string_append(text, "could not be judged: the run ended before it was tried");
    else if (!cb_outcome_judged(baseline) && baseline->built && c->conclusion->findings->len > 0)
        g_string_append_printf(text, "builds, but was not tested (%s)",
                               cb_outcome_reason(baseline));
    else if (!cb_outcome_judged(baseline))
        g_string_append_printf(text, "%scould not be judged: %s",
                               baseline->binary ? "builds, but " : "", cb_outcome_reason(baseline));
    else if (baseline->verdict == CB_VERDICT_PASS)
        g_string_append_printf(text, "%s %s", run->header.build_only ? "builds" : "passes", label);
    else if (baseline->verdict == CB_VERDICT_FAIL)
        g_string_append_printf(text, "fails %s (%s)", label, baseline->failure->signature);
    else
        g_string_append_printf(text, "fails in %u of %u runs %s (%s)", baseline->failures,
                               baseline->runs, label, baseline->failure->signature);
    end_sentence(text);
}

static gboolean has_all_cells(const CbRun *run)
{
    return run->complete && run->header.shard == 0;
}

/* Whether the baseline fails, and the search has ended without a cure. */
static gboolean lacks_cure(const CbRunCase *c)
{
    CB_FOR_EACH (CbFinding, finding, c->conclusion->findings)
        if (finding->kind == CB_CURE)
            return FALSE;
    return baseline_fails(c) && c->concluded;
}

/* Whether every cell was tried, none passed, and nothing is left in doubt. */
static gboolean all_failed(const CbRun *run, const CbRunCase *c, CbCellCounts counts)
{
    return has_all_cells(run) && !c->conclusion->unjudged && c->conclusion->suspects->len == 0 &&
           counts.pass == 0 && counts.failed > 1;
}

/* Whether some set fails much more often than the baseline, or much less. */
static gboolean rates_differ(const CbRunCase *c)
{
    CbTally baseline = { c->baseline->failures, c->baseline->runs - c->baseline->failures };
    CB_FOR_EACH (const CbOutcome, outcome, c->outcomes) {
        if (cb_odds_differ(baseline,
                           (CbTally){ outcome->failures, outcome->runs - outcome->failures }))
            return TRUE;
    }
    return FALSE;
}

/* Whether the failure of some cell's program rests on a single run. */
static gboolean has_single_run(const CbRunCase *c)
{
    g_autoptr(GArray) cells = cb_run_case_cells(c);
    CB_FOR_EACH_STRUCT (const CbCell, cell, cells)
        if (cell->outcome->built && cell->outcome->runs == 1)
            return TRUE;
    return FALSE;
}

static void append_nothing_matters(GString *text, const CbRunCase *c)
{
    const char *what = c->conclusion->ladders->len > 0 ? "level" : "flag";
    /* Errors of a build have one signature, so a flag may have changed one for another. */
    gboolean may_matter = !c->swept && cb_failure_is_of_build(c->baseline->failure);
    g_string_append_printf(text, ": no %s here %s", what, may_matter ? "cures it" : "matters");
    if (!c->swept && has_single_run(c))
        g_string_append(text, ". Some sets were run only once, and may not always fail");
}

/* Says so if every cell that was judged ended as the baseline did. */
static gboolean append_uniform(GString *text, const CbRun *run, const CbRunCase *c,
                               CbCellCounts counts)
{
    const CbConclusion *conclusion = c->conclusion;
    guint failed = counts.failed, judged = counts.judged;
    if (!c->baseline || !cb_outcome_judged(c->baseline) || !c->concluded || judged < 2 ||
        conclusion->findings->len > 0 || conclusion->suspects->len > 0 || conclusion->unjudged ||
        !counts.one_signature || failed != (baseline_fails(c) ? judged : 0) || rates_differ(c))
        return FALSE;

    const char *verb = run->header.build_only ? "builds" : "passes";
    g_string_append_printf(text, "%s in all %u %s", failed ? "fails" : verb, judged,
                           c->swept ? "cells" : "sets");
    if (judged < counts.cells)
        g_string_append(text, " that could be judged");
    else if (!c->swept)
        g_string_append(text, " tried");
    if (failed)
        g_string_append_printf(text, "%s (%s)", counts.flaky ? ", though not in every run" : "",
                               c->baseline->failure->signature);
    if (failed && has_all_cells(run) && counts.skipped == 0)
        append_nothing_matters(text, c);
    g_string_append_c(text, '.');
    return TRUE;
}

static void append_lack_of_findings(GString *text, const CbRunCase *c, CbCellCounts counts)
{
    const CbConclusion *conclusion = c->conclusion;
    guint failed = counts.failed;
    gboolean judged = c->baseline && cb_outcome_judged(c->baseline);
    if (c->cells->len > 1 && failed > 0)
        g_string_append_printf(text, " Of its %u cells, %u fail%s.", counts.cells, failed,
                               failed == 1 ? "s" : "");
    if (!judged && failed == 0)
        return;
    if (conclusion->unjudged)
        g_string_append_printf(text, " No flag can be blamed: %s", conclusion->unjudged);
    else if (!c->concluded)
        g_string_append(text, " The run ended before a flag could be blamed");
    else if (conclusion->suspects->len > 0)
        g_string_append(text, " No flag could be blamed, but there are suspects");
    else if (counts.cells > 1 && conclusion->ladders->len == 0)
        g_string_append(text, " No flag was shown to make the difference");
    end_sentence(text);
}

char *cb_say_case(const CbRun *run, const CbRunCase *c)
{
    GString *text = g_string_new(NULL);
    CbCellCounts counts = cb_aggregate_count(c);
    if (cb_run_is_plan(run)) {
        g_string_printf(text, "has %u cell%s.", counts.cells, cb_text_plural(counts.cells));
    } else if (!append_uniform(text, run, c, counts)) {
        append_baseline(text, run, c);
        gboolean uncured = lacks_cure(c), nothing_cures = uncured && all_failed(run, c, counts);
        if (nothing_cures)
            g_string_append(text, " No flag here cures it.");
        if (c->conclusion->findings->len > 0)
            append_findings(text, c);
        else if (!nothing_cures)
            append_lack_of_findings(text, c, counts);
        if (uncured && !nothing_cures && c->conclusion->findings->len > 0)
            g_string_append(text, " No flag was shown to cure it.");
    }
    return g_string_free(text, FALSE);
}
