#include "cudabisect/store/diff.h"

#include "cudabisect/base/error.h"
#include "cudabisect/options/options.h"

#include <string.h>

/* Past this many groups in a case, the changes follow no pattern worth reading. */
enum { MAX_GROUPS = 20 };

#define UNCHANGED CB_DIFF_KINDS

/* One case, as both runs have it. */
typedef struct {
    CbDiff *diff;
    const CbRunCase *old, *new; /* an empty case if that run has none of this name */
    GArray *old_cells;
    GHashTable *by_options, *by_labels; /* a key to a CbCell of `old_cells` */
    GHashTable *matched;                /* the old outcomes that a new cell was matched with */
    GPtrArray *flaky;                   /* the old outcomes that are flaky */
    const char *const *earlier;         /* the folders of runs before the old one, or NULL */
    GHashTable *judged_earlier;         /* a key to the newest judged outcome in those; or NULL */
} CasePair;

/* ---- Tools, GPUs and input files */

/* `old` and `new` are interned. */
static void compare_tool(CbDiff *diff, const char *key, const char *old, const char *new)
{
    CbDiffTool tool = { key, old, new };
    if (old != new)
        g_array_append_val(diff->tools, tool);
}

static void sort_unique(CbWords *words)
{
    g_ptr_array_sort(words, cb_words_compare);
    for (guint i = words->len; i-- > 1;)
        if (g_str_equal(words->pdata[i], words->pdata[i - 1]))
            g_ptr_array_remove_index(words, i);
}

/* Names each model once, since the number of GPUs makes no difference to a verdict. */
static const char *list_models(const char **gpus)
{
    g_autoptr(CbWords) models = cb_words_from(gpus);
    sort_unique(models);
    g_autofree char *list = g_strjoinv(", ", (char **)cb_words_view(models));
    return models->len > 0 ? cb_intern(list) : NULL;
}

/* Two runs may use different checkouts, so inputs are matched by base name and digest. */
static char *input_key(const char *path, const char *digest)
{
    g_autofree char *name = g_path_get_basename(path);
    return g_strconcat(name, "/", digest, NULL);
}

/* Adds the paths of the `inputs` that `others` lacks. */
static void add_lacking(CbWords *paths, GHashTable *inputs, GHashTable *others)
{
    g_autoptr(GHashTable) known = cb_table_new(NULL);
    CB_FOR_EACH_ENTRY (path, digest, others)
        g_hash_table_add(known, input_key(path, digest));

    CB_FOR_EACH_ENTRY (path, digest, inputs) {
        g_autofree char *key = input_key(path, digest);
        if (!g_hash_table_contains(known, key))
            cb_words_add(paths, path);
    }
}

static void compare_inputs(CbDiff *diff, const CbRunCase *old, const CbRunCase *new)
{
    cb_run_case_add_differing(diff->inputs, old, new);
    if (old->inputs_version != new->inputs_version)
        return;
    add_lacking(diff->inputs, new->inputs, old->inputs);
    add_lacking(diff->inputs, old->inputs, new->inputs);
}

static void compare_headers(CbDiff *diff, const CbRunHeader *old, const CbRunHeader *new)
{
    compare_tool(diff, "nvcc", old->nvcc, new->nvcc);
    compare_tool(diff, "host_compiler", old->host_compiler, new->host_compiler);
    compare_tool(diff, "driver", old->driver, new->driver);
    compare_tool(diff, "gpus", list_models(old->gpus), list_models(new->gpus));
    diff->matrix_changed = old->matrix_digest != new->matrix_digest;
}

/* ---- Matching and comparing cells */

static char *options_key(const CbOutcome *outcome, CbTrait ignored)
{
    g_autoptr(CbOptions) all = cb_options_from_texts(outcome->flags);
    g_autoptr(CbOptions) options = cb_options_without(all, ignored);
    return cb_options_key(options);
}

/* -arch=sm_native is stored as the architecture that it stood for, which depends on the GPU. This
 * key has the labels of the cell in place of its target. */
static char *labels_key(const CbRunCase *c, const CbCell *cell)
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
    CB_FOR_EACH_STRUCT (const CbDiffTool, tool, diff->tools) {
        const char *key = tool->key;
        if (strcmp(key, "gpus") == 0 || (strcmp(key, "nvcc") == 0 && !(gpus && *gpus)))
            return TRUE;
    }
    return FALSE;
}

static void index_old_cells(CasePair *pair)
{
    gboolean by_labels = native_may_differ(pair->diff);
    CB_FOR_EACH_STRUCT (CbCell, cell, pair->old_cells) {
        g_hash_table_insert(pair->by_options, options_key(cell->outcome, 0), cell);
        if (by_labels && pair->old->cells->len > 0)
            g_hash_table_insert(pair->by_labels, labels_key(pair->old, cell), cell);
    }
    CB_FOR_EACH (CbOutcome, outcome, pair->old->outcomes)
        if (outcome->verdict == CB_VERDICT_FLAKY)
            g_ptr_array_add(pair->flaky, outcome);
}

static const CbOutcome *find_old(const CasePair *pair, const CbCell *cell)
{
    g_autofree char *key = options_key(cell->outcome, 0);
    const CbCell *match = g_hash_table_lookup(pair->by_options, key);
    if (!match && g_hash_table_size(pair->by_labels) > 0) {
        g_autofree char *other_key = labels_key(pair->new, cell);
        match = g_hash_table_lookup(pair->by_labels, other_key);
    }
    return match ? match->outcome : NULL;
}

/* Passes over runs that cannot be read. */
static GPtrArray *load_runs(const char *const *folders)
{
    GPtrArray *runs = g_ptr_array_new_with_free_func((GDestroyNotify)cb_run_free);
    for (; folders && *folders; folders++) {
        CbRun *run = cb_run_load(*folders, NULL);
        if (run)
            g_ptr_array_add(runs, run);
    }
    return runs;
}

static GHashTable *index_judged_cells(const GPtrArray *runs, const char *case_name)
{
    GHashTable *judged = cb_table_new(NULL);
    for (guint i = runs->len; i-- > 0;) {
        const CbRunCase *c = cb_run_find_case(runs->pdata[i], case_name);
        if (!c || c->conclusion->test_at_fault)
            continue;
        g_autoptr(GArray) cells = cb_run_case_cells(c);
        CB_FOR_EACH_STRUCT (const CbCell, cell, cells)
            if (cb_outcome_judged(cell->outcome))
                g_hash_table_insert(judged, options_key(cell->outcome, 0), cell->outcome);
    }
    return judged;
}

/* The last verdict on a cell that the old run could not judge; or `old`, if there is none. */
static const CbOutcome *find_last_judged(CasePair *pair, const CbCell *cell, const CbOutcome *old)
{
    CbDiff *diff = pair->diff;
    if (!diff->earlier)
        diff->earlier = load_runs(pair->earlier);
    if (!pair->judged_earlier)
        pair->judged_earlier = index_judged_cells(diff->earlier, pair->new->name);
    g_autofree char *key = options_key(cell->outcome, 0);
    const CbOutcome *judged = g_hash_table_lookup(pair->judged_earlier, key);
    return judged ? judged : old;
}

/* An old outcome in which `failure` was flaky, and whose options `outcome` has too. */
static const CbOutcome *find_flaky_subset(const CasePair *pair, const CbOutcome *outcome,
                                          const CbFailure *failure)
{
    CB_FOR_EACH (const CbOutcome, flaky, pair->flaky) {
        const char **flag = flaky->flags;
        while (*flag &&
               (cb_outcome_has(outcome, *flag) || cb_outcome_has(pair->old->baseline, *flag)))
            flag++;
        if (!*flag && cb_outcome_count(flaky, failure) > 0)
            return flaky;
    }
    return NULL;
}

/* Most cells run once, so a flaky failure shows as a pass in one stored run and a fail in the
 * next. That counts as chance unless one side was repeated often enough to rule it out. */
static gboolean may_be_chance(const CasePair *pair, const CbOutcome *old, const CbOutcome *new)
{
    const CbOutcome *failing = cb_outcome_failed(old) ? old : new;
    const CbOutcome *passing = failing == old ? new : old;
    if (old->verdict == CB_VERDICT_FLAKY)
        return TRUE;
    const CbOutcome *flaky = find_flaky_subset(pair, old, failing->failure);
    if (!flaky || (failing->verdict == CB_VERDICT_FAIL && failing->runs >= CB_ODDS_STREAK))
        return FALSE;
    CbTally rate = { cb_outcome_count(flaky, failing->failure), flaky->runs - flaky->failures };
    return !cb_odds_convincing(cb_odds_confidence(rate, passing->runs));
}

static CbDiffKind classify(const CasePair *pair, const CbOutcome *old, const CbOutcome *new)
{
    if (!cb_outcome_judged(new))
        return cb_outcome_judged(old) ? CB_DIFF_UNJUDGED : UNCHANGED;
    if (!cb_outcome_judged(old))
        return cb_outcome_failed(new) ? CB_DIFF_BROKEN : UNCHANGED;
    if (cb_outcome_failed(old) && cb_outcome_failed(new)) {
        gboolean alike = old->failure == new->failure || cb_outcome_count(old, new->failure) > 0 ||
                         cb_outcome_count(new, old->failure) > 0;
        return alike ? UNCHANGED : CB_DIFF_CHANGED;
    }
    if (old->verdict == new->verdict)
        return UNCHANGED;
    if (may_be_chance(pair, old, new)) {
        pair->diff->n_flaky++;
        return UNCHANGED;
    }
    return cb_outcome_failed(new) ? CB_DIFF_BROKEN : CB_DIFF_FIXED;
}

static void compare_numbers(CbDiff *diff, const CbDiffCell *cell)
{
    g_autofree const char **names = cb_words_keys(cell->new->metrics);
    for (const char **name = names; *name; name++) {
        const CbEstimate *old = cb_numbers_get(cell->old->metrics, *name);
        const CbEstimate *new = cb_numbers_get(cell->new->metrics, *name);
        gboolean exact = cb_metric_source(*name) == CB_SOURCE_KERNELS;
        if (old && (exact ? old->value != new->value : cb_estimates_differ(*old, *new)))
            g_array_append_vals(diff->numbers,
                                &(CbDiffNumber){ *cell, *name, old->value, new->value }, 1);
    }
}

static void compare_new_cells(CasePair *pair)
{
    CbDiff *diff = pair->diff;
    g_autoptr(GArray) cells = cb_run_case_cells(pair->new);
    CB_FOR_EACH_STRUCT (const CbCell, cell, cells) {
        CbDiffCell change = { pair->new, *cell, find_old(pair, cell), cell->outcome };
        CbDiffKind kind;
        if (change.old) {
            g_hash_table_add(pair->matched, (CbOutcome *)change.old);
            diff->n_compared++;
            compare_numbers(diff, &change);
            if (!cb_outcome_judged(change.old) && cb_outcome_judged(change.new))
                change.old = find_last_judged(pair, cell, change.old);
            kind = classify(pair, change.old, change.new);
        } else {
            diff->n_added++;
            kind = cb_outcome_failed(change.new) ? CB_DIFF_ADDED : UNCHANGED;
        }
        if (kind != UNCHANGED && pair->new->conclusion->test_at_fault)
            kind = CB_DIFF_UNJUDGED;
        if (kind != UNCHANGED)
            g_array_append_val(diff->changes[kind], change);
    }
}

/* A cell missing from a complete run has left the matrix; from any other, it was not reached. */
static void count_unmatched_cells(const CasePair *pair)
{
    CbDiff *diff = pair->diff;
    CB_FOR_EACH_STRUCT (const CbCell, cell, pair->old_cells) {
        CbDiffCell change = { pair->old, *cell, cell->outcome, NULL };
        if (g_hash_table_contains(pair->matched, cell->outcome))
            continue;
        if (!diff->new->complete && cb_outcome_judged(cell->outcome))
            g_array_append_val(diff->changes[CB_DIFF_UNJUDGED], change);
        else
            diff->n_removed++;
    }
}

static void compare_case(CbDiff *diff, const CbRunCase *old, const CbRunCase *new,
                         const char *const *earlier)
{
    g_autoptr(GArray) old_cells = cb_run_case_cells(old);
    g_autoptr(GHashTable) by_options = cb_table_new(NULL);
    g_autoptr(GHashTable) by_labels = cb_table_new(NULL);
    g_autoptr(GHashTable) matched = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) flaky = g_ptr_array_new();
    CasePair pair = { diff,      old,     new,   old_cells, by_options,
                      by_labels, matched, flaky, earlier,   NULL };
    index_old_cells(&pair);
    compare_new_cells(&pair);
    count_unmatched_cells(&pair);
    g_clear_pointer(&pair.judged_earlier, g_hash_table_unref);
}

/* ---- Grouping changed cells by their options */

static void free_group(void *data)
{
    CbDiffGroup *group = data;
    g_ptr_array_unref(group->flags);
    g_ptr_array_unref(group->without);
    g_free(group);
}

/* Counts the flags of `outcome` that `other` lacks, and adds them to `list` unless that is NULL. */
static int extra_flags(const CbOutcome *outcome, const CbOutcome *other, CbWords *list)
{
    int count = 0;
    for (const char **flag = outcome ? outcome->flags : NULL; flag && *flag; flag++) {
        if (cb_outcome_has(other, *flag))
            continue;
        count++;
        if (list)
            cb_words_add(list, *flag);
    }
    return count;
}

static int compare_distances(const void *left, const void *right)
{
    const CbDiffCell *a = *(CbDiffCell *const *)left, *b = *(CbDiffCell *const *)right;
    return extra_flags(a->cell.outcome, a->c->baseline, NULL) -
           extra_flags(b->cell.outcome, b->c->baseline, NULL);
}

/* Its signature, or the reason why it was not judged. */
static const char *result_of(const CbOutcome *outcome)
{
    if (!outcome)
        return NULL;
    return cb_outcome_judged(outcome) ? cb_failure_signature(outcome->failure)
                                      : cb_outcome_reason(outcome);
}

static gboolean changed_alike(const CbDiffCell *a, const CbDiffCell *b, CbDiffKind kind)
{
    return g_strcmp0(result_of(a->new), result_of(b->new)) == 0 &&
           (kind == CB_DIFF_UNJUDGED || g_strcmp0(result_of(a->old), result_of(b->old)) == 0);
}

static gboolean fits(const CbOutcome *outcome, const char *const *flags, const char *const *without)
{
    while (*flags && cb_outcome_has(outcome, *flags))
        flags++;
    while (*without && !cb_outcome_has(outcome, *without))
        without++;
    return !*flags && !*without;
}

static gboolean was_found(const CbRunCase *c, const CbFinding *finding)
{
    for (guint i = 0; c && i < c->conclusion->findings->len; i++)
        if (cb_finding_within(c->conclusion->findings->pdata[i], finding))
            return TRUE;
    return FALSE;
}

/* Gives the group the options of a finding that `c` has and `other` lacks, if one explains the
 * change. A finding can name one option of an axis value that has several; a cell cannot. */
static gboolean use_finding(CbDiffGroup *group, const CbRunCase *c, const CbRunCase *other,
                            const CbOutcome *outcome, const CbOutcome *other_outcome)
{
    for (guint i = 0; c && outcome && i < c->conclusion->findings->len; i++) {
        const CbFinding *finding = c->conclusion->findings->pdata[i];
        const CbOutcome *failing = finding->kind == CB_TRIGGER ? outcome : other_outcome;
        const char *const *flags = cb_words_of(finding->flags);
        const char *const *without = cb_words_of(finding->without);
        if (failing && finding->failure == failing->failure && !was_found(other, finding) &&
            fits(outcome, flags, without)) {
            cb_words_add_all(group->flags, flags);
            cb_words_add_all(group->without, without);
            return TRUE;
        }
    }
    return FALSE;
}

static CbDiffGroup *start_group(const CbDiff *diff, const CbDiffCell *change, gboolean is_rest)
{
    CbDiffGroup *group = CB_NEW(CbDiffGroup, change, cb_words_new(), cb_words_new(), is_rest, 0);
    const CbRunCase *old = cb_run_find_case(diff->old, change->c->name);
    const CbRunCase *new = cb_run_find_case(diff->new, change->c->name);
    if (is_rest || use_finding(group, new, old, change->new, change->old) ||
        use_finding(group, old, new, change->old, change->new))
        return group;
    if (extra_flags(change->cell.outcome, change->c->baseline, group->flags) == 0)
        extra_flags(change->c->baseline, change->cell.outcome, group->without);
    return group;
}

/* Cells nearest to the baseline go first. Each joins the first group that fits, or starts one. */
static void group_case(const CbDiff *diff, CbDiffKind kind, GPtrArray *members, GPtrArray *groups)
{
    guint first = groups->len;
    g_ptr_array_sort(members, compare_distances);
    CB_FOR_EACH (const CbDiffCell, change, members) {
        guint index = first;
        for (; index < groups->len; index++) {
            const CbDiffGroup *group = groups->pdata[index];
            if (group->is_rest || (changed_alike(group->example, change, kind) &&
                                   fits(change->cell.outcome, cb_words_view(group->flags),
                                        cb_words_view(group->without))))
                break;
        }
        if (index == groups->len)
            g_ptr_array_add(groups, start_group(diff, change, index - first == MAX_GROUPS));
        ((CbDiffGroup *)groups->pdata[index])->n_cells++;
    }
}

static GPtrArray *group_changes(const CbDiff *diff, CbDiffKind kind)
{
    GPtrArray *groups = g_ptr_array_new_with_free_func(free_group);
    g_autoptr(GPtrArray) members = g_ptr_array_new();
    const GArray *all = diff->changes[kind];
    for (guint i = 0; i < all->len; i++) {
        CbDiffCell *change = &g_array_index(all, CbDiffCell, i);
        g_ptr_array_add(members, change);
        if (i + 1 == all->len || change[1].c != change->c) {
            group_case(diff, kind, members, groups);
            g_ptr_array_set_size(members, 0);
        }
    }
    return groups;
}

CbDiff *cb_diff_new(const CbRun *old, const CbRun *new, GError **error)
{
    return cb_diff_new_with_earlier(old, NULL, new, error);
}

CbDiff *cb_diff_new_with_earlier(const CbRun *old, const char *const *earlier, const CbRun *new,
                                 GError **error)
{
    if (!old->header.build_only != !new->header.build_only)
        return cb_fail_null(error, CB_ERROR_INPUT,
                            "cannot compare %s with %s: only %s is a --build-only run, where "
                            "`pass` means only that a cell built",
                            old->id, new->id, old->header.build_only ? "the first" : "the second");
    CbDiff *diff = g_new0(CbDiff, 1);
    diff->old = old;
    diff->new = new;
    diff->tools = g_array_new(FALSE, FALSE, sizeof(CbDiffTool));
    diff->inputs = cb_words_new();
    diff->numbers = g_array_new(FALSE, FALSE, sizeof(CbDiffNumber));
    compare_headers(diff, &old->header, &new->header);
    for (CbDiffKind kind = 0; kind < CB_DIFF_KINDS; kind++)
        diff->changes[kind] = g_array_new(FALSE, FALSE, sizeof(CbDiffCell));

    CbRunCase *absent = cb_run_case_new("");
    CB_FOR_EACH (const CbRunCase, c, new->cases) {
        const CbRunCase *match = cb_run_find_case(old, c->name);
        if (match)
            compare_inputs(diff, match, c);
        compare_case(diff, match ? match : absent, c, earlier);
    }
    sort_unique(diff->inputs);
    CB_FOR_EACH (const CbRunCase, c, old->cases)
        if (!cb_run_find_case(new, c->name))
            compare_case(diff, c, absent, NULL);
    cb_run_case_free(absent);
    for (CbDiffKind kind = 0; kind < CB_DIFF_KINDS; kind++)
        diff->groups[kind] = group_changes(diff, kind);
    return diff;
}

void cb_diff_free(CbDiff *diff)
{
    for (CbDiffKind kind = 0; kind < CB_DIFF_KINDS; kind++) {
        g_array_unref(diff->changes[kind]);
        g_ptr_array_unref(diff->groups[kind]);
    }
    g_array_unref(diff->tools);
    g_array_unref(diff->numbers);
    g_ptr_array_unref(diff->inputs);
    g_clear_pointer(&diff->earlier, g_ptr_array_unref);
    g_free(diff);
}
