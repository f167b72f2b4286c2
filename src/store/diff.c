/* Matches the cells of two runs, and decides which of them are news. */
#include "assemble.h"
#include "cudabisect/base/error.h"
#include "cudabisect/options/options.h"
#include "cudabisect/search/odds.h"
#include "diff_parts.h"

#include <string.h>

#define NO_NEWS CB_DIFF_KINDS

/* One case, as both runs have it. */
typedef struct {
    CbDiff *diff;
    const CbRunCase *old, *new; /* one that a run lacks stands in as a case with no cells */
    GArray *old_cells;
    GHashTable *by_options, *by_settings; /* a key to a CbCell of `old_cells` */
    GHashTable *matched;                  /* the old outcomes that a new cell stands for */
    GPtrArray *flaky;                     /* the old outcomes that are flaky */
} Pair;

const char *cb_diff_kind_name(CbDiffKind kind)
{
    static const char *const names[] = {
        [CB_DIFF_BROKEN] = "broken", [CB_DIFF_CHANGED] = "changed", [CB_DIFF_UNJUDGED] = "unjudged",
        [CB_DIFF_FIXED] = "fixed",   [CB_DIFF_ADDED] = "added",
    };
    return names[kind];
}

static char *options_key(const CbOutcome *outcome, CbTrait ignored)
{
    g_autoptr(CbOptions) options = g_ptr_array_new();
    for (const char **flag = outcome->flags; *flag; flag++) {
        const CbOption *option = cb_option_from_text(*flag);
        if (!(option->traits & ignored))
            g_ptr_array_add(options, (CbOption *)option);
    }
    return cb_options_key(options);
}

/* sm_native is stored resolved, so on another GPU, or on none, the same cell has another target.
 * This key knows it by its settings instead. */
static char *settings_key(const CbRunCase *c, const CbCell *cell)
{
    g_autofree char *options = options_key(cell->outcome, CB_TRAIT_TARGET);
    GString *key = g_string_new(options);
    for (guint axis = 0; axis < c->axes->len; axis++)
        g_string_append_printf(key, "\n%s", cb_run_case_label(c, cell, axis));
    return g_string_free(key, FALSE);
}

static gboolean native_may_differ(const CbDiff *diff)
{
    const char **gpus = diff->new->header.gpus;
    for (guint i = 0; i < diff->settings_changed->len; i++) {
        const char *key = g_array_index(diff->settings_changed, CbDiffSetting, i).key;
        if (strcmp(key, "gpus") == 0 || (strcmp(key, "nvcc") == 0 && !(gpus && *gpus)))
            return TRUE;
    }
    return FALSE;
}

static void index_old_cells(Pair *pair)
{
    gboolean by_settings = native_may_differ(pair->diff);
    for (guint i = 0; i < pair->old_cells->len; i++) {
        CbCell *cell = &g_array_index(pair->old_cells, CbCell, i);
        g_hash_table_insert(pair->by_options, options_key(cell->outcome, 0), cell);
        if (by_settings && pair->old->cells->len > 0)
            g_hash_table_insert(pair->by_settings, settings_key(pair->old, cell), cell);
    }
    for (guint i = 0; i < pair->old->outcomes->len; i++) {
        CbOutcome *outcome = pair->old->outcomes->pdata[i];
        if (outcome->verdict == CB_VERDICT_FLAKY)
            g_ptr_array_add(pair->flaky, outcome);
    }
}

static const CbOutcome *find_old(const Pair *pair, const CbCell *cell)
{
    g_autofree char *key = options_key(cell->outcome, 0);
    const CbCell *twin = g_hash_table_lookup(pair->by_options, key);
    if (!twin && g_hash_table_size(pair->by_settings) > 0) {
        g_autofree char *other_key = settings_key(pair->new, cell);
        twin = g_hash_table_lookup(pair->by_settings, other_key);
    }
    return twin ? twin->outcome : NULL;
}

/* An old outcome that showed `failure` only now and then, and whose options `outcome` has too. */
static const CbOutcome *find_flaky_kin(const Pair *pair, const CbOutcome *outcome,
                                       const CbFailure *failure)
{
    for (guint i = 0; i < pair->flaky->len; i++) {
        const CbOutcome *flaky = pair->flaky->pdata[i];
        const char **flag = flaky->flags;
        while (*flag &&
               (cb_outcome_has(outcome, *flag) || cb_outcome_has(pair->old->baseline, *flag)))
            flag++;
        if (!*flag && cb_outcome_count(flaky, failure) > 0)
            return flaky;
    }
    return NULL;
}

/* Most cells run once, so a flaky failure shows as a pass on one night and a fail on the next. It
 * is luck unless one side was run often enough to rule that out. */
static gboolean may_be_luck(const Pair *pair, const CbOutcome *old, const CbOutcome *new)
{
    const CbOutcome *failing = cb_outcome_failed(old) ? old : new;
    const CbOutcome *passing = failing == old ? new : old;
    if (old->verdict == CB_VERDICT_FLAKY)
        return TRUE;
    const CbOutcome *kin = find_flaky_kin(pair, old, failing->failure);
    if (!kin || (failing->verdict == CB_VERDICT_FAIL && failing->runs >= CB_ODDS_STREAK))
        return FALSE;
    CbTally rate = { cb_outcome_count(kin, failing->failure), kin->runs - kin->failures };
    return !cb_odds_convincing(cb_odds_confidence(rate, passing->runs));
}

static CbDiffKind judge(const Pair *pair, const CbOutcome *old, const CbOutcome *new)
{
    if (!cb_outcome_judged(new))
        return cb_outcome_judged(old) ? CB_DIFF_UNJUDGED : NO_NEWS;
    if (!cb_outcome_judged(old))
        return cb_outcome_failed(new) ? CB_DIFF_BROKEN : NO_NEWS;
    if (cb_outcome_failed(old) && cb_outcome_failed(new)) {
        gboolean alike = old->failure == new->failure || cb_outcome_count(old, new->failure) > 0 ||
                         cb_outcome_count(new, old->failure) > 0;
        return alike ? NO_NEWS : CB_DIFF_CHANGED;
    }
    if (old->verdict == new->verdict)
        return NO_NEWS;
    if (may_be_luck(pair, old, new)) {
        pair->diff->n_flaky++;
        return NO_NEWS;
    }
    return cb_outcome_failed(new) ? CB_DIFF_BROKEN : CB_DIFF_FIXED;
}

static void compare_new_cells(Pair *pair)
{
    CbDiff *diff = pair->diff;
    g_autoptr(GArray) cells = cb_run_case_cells(pair->new);
    for (guint i = 0; i < cells->len; i++) {
        const CbCell *cell = &g_array_index(cells, CbCell, i);
        CbDiffCell news = { pair->new, *cell, find_old(pair, cell), cell->outcome };
        CbDiffKind kind;
        if (news.old) {
            g_hash_table_add(pair->matched, (CbOutcome *)news.old);
            diff->n_compared++;
            kind = judge(pair, news.old, news.new);
        } else {
            diff->n_added++;
            kind = cb_outcome_failed(news.new) ? CB_DIFF_ADDED : NO_NEWS;
        }
        if (kind != NO_NEWS && pair->new->conclusion->test_at_fault)
            kind = CB_DIFF_UNJUDGED;
        if (kind != NO_NEWS)
            g_array_append_val(diff->news[kind], news);
    }
}

/* A cell that a complete run lacks was taken out of the matrix. One that another lacks is lost. */
static void account_for_old_cells(const Pair *pair)
{
    CbDiff *diff = pair->diff;
    for (guint i = 0; i < pair->old_cells->len; i++) {
        const CbCell *cell = &g_array_index(pair->old_cells, CbCell, i);
        CbDiffCell news = { pair->old, *cell, cell->outcome, NULL };
        if (g_hash_table_contains(pair->matched, cell->outcome))
            continue;
        if (!diff->new->complete && cb_outcome_judged(cell->outcome))
            g_array_append_val(diff->news[CB_DIFF_UNJUDGED], news);
        else
            diff->n_removed++;
    }
}

static void compare_case(CbDiff *diff, const CbRunCase *old, const CbRunCase *new)
{
    g_autoptr(GArray) old_cells = cb_run_case_cells(old);
    g_autoptr(GHashTable) by_options = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) by_settings =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) matched = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) flaky = g_ptr_array_new();
    Pair pair = { diff, old, new, old_cells, by_options, by_settings, matched, flaky };
    index_old_cells(&pair);
    compare_new_cells(&pair);
    account_for_old_cells(&pair);
}

CbDiff *cb_diff_new(const CbRun *old, const CbRun *new, GError **error)
{
    if (!old->header.build_only != !new->header.build_only) {
        cb_fail(error, CB_ERROR_INPUT,
                "cannot compare %s with %s: only %s is a --build-only run, where `pass` means no "
                "more than that a cell built",
                old->id, new->id, old->header.build_only ? "the first" : "the second");
        return NULL;
    }
    CbDiff *diff = g_new0(CbDiff, 1);
    diff->old = old;
    diff->new = new;
    cb_diff_compare_environments(diff);
    for (guint kind = 0; kind < CB_DIFF_KINDS; kind++)
        diff->news[kind] = g_array_new(FALSE, FALSE, sizeof(CbDiffCell));

    CbRunCase *absent = cb_run_case_new("");
    for (guint i = 0; i < new->cases->len; i++) {
        const CbRunCase *c = new->cases->pdata[i];
        const CbRunCase *twin = cb_run_find_case(old, c->name);
        compare_case(diff, twin ? twin : absent, c);
    }
    for (guint i = 0; i < old->cases->len; i++) {
        const CbRunCase *c = old->cases->pdata[i];
        if (!cb_run_find_case(new, c->name))
            compare_case(diff, c, absent);
    }
    cb_run_case_free(absent);
    for (guint kind = 0; kind < CB_DIFF_KINDS; kind++)
        diff->groups[kind] = cb_diff_group(diff, (CbDiffKind)kind);
    return diff;
}

void cb_diff_free(CbDiff *diff)
{
    if (!diff)
        return;
    for (guint kind = 0; kind < CB_DIFF_KINDS; kind++) {
        g_array_unref(diff->news[kind]);
        g_ptr_array_unref(diff->groups[kind]);
    }
    g_array_unref(diff->settings_changed);
    g_ptr_array_unref(diff->sources);
    g_free(diff);
}
