#include "records.h"

#include "cudabisect/base/error.h"

/* Whether two interned strings are both known, and differ. */
static gboolean conflict(const char *a, const char *b)
{
    return a && b && a != b;
}

static gboolean same_lists(const char *const *a, const char *const *b)
{
    while (*a && *a == *b)
        a++, b++;
    return *a == *b;
}

static gboolean same_axes(const CbRunCase *a, const CbRunCase *b)
{
    for (guint i = 0; i < MIN(a->axes->len, b->axes->len); i++) {
        const CbRunAxis *x = &g_array_index(a->axes, CbRunAxis, i);
        const CbRunAxis *y = &g_array_index(b->axes, CbRunAxis, i);
        if (x->name != y->name || !same_lists(x->values, y->values))
            return FALSE;
    }
    return a->axes->len == b->axes->len;
}

/* An input of `a` whose content `b` lacks, or NULL. Paths do not count, since each machine may have
 * its own checkout. */
static char *differing_input(const CbRunCase *a, const CbRunCase *b)
{
    g_autoptr(CbWords) differing = cb_words_new();
    cb_run_case_add_differing(differing, a, b);
    if (differing->len > 0 || a->inputs_version != b->inputs_version)
        return g_strdup(*cb_words_view(differing));
    g_autoptr(GHashTable) digests = g_hash_table_new(NULL, NULL);
    CB_FOR_EACH_ENTRY (key, digest, b->inputs)
        g_hash_table_add(digests, digest);
    CB_FOR_EACH_ENTRY (path, digest, a->inputs)
        if (!g_hash_table_contains(digests, digest))
            return g_strdup(path);
    return NULL;
}

char *cb_merge_mismatch(const CbRun *shard, const CbRun *other)
{
    const CbRunHeader *a = &shard->header, *b = &other->header;
    if (a->n_shards != b->n_shards)
        return g_strdup_printf("it belongs to a sweep of %u shards, not of %u", a->n_shards,
                               b->n_shards);
    if (a->matrix_digest != b->matrix_digest)
        return g_strdup("it swept a different matrix");
    if (a->build_only != b->build_only || a->cover != b->cover || a->selection != b->selection)
        return g_strdup("it was started with different options");
    if (conflict(a->nvcc, b->nvcc))
        return g_strdup_printf("it was built with nvcc %s, not %s", a->nvcc, b->nvcc);

    CB_FOR_EACH (const CbRunCase, c, shard->cases) {
        const CbRunCase *match = cb_run_find_case(other, c->name);
        if (!match)
            continue;
        if (!same_axes(c, match))
            return g_strdup_printf("its case '%s' has different axes", c->name);
        g_autofree char *input = differing_input(c, match);
        if (input)
            return g_strdup_printf("it was made from a different %s", input);
    }
    return NULL;
}

static guint hash_set(const void *key)
{
    const CbOutcome *outcome = key;
    guint hash = 0;
    for (const char **flag = outcome->flags; *flag; flag++)
        hash = hash * 31 + g_direct_hash(*flag);
    return hash;
}

/* Outcomes from two models of GPU stay apart. Added up, they could look like one flaky outcome. */
static gboolean same_set(const void *left, const void *right)
{
    const CbOutcome *a = left, *b = right;
    return same_lists(a->flags, b->flags) && !conflict(a->gpu, b->gpu);
}

/* Adds the runs of `other` to `outcome`. The details come from the one that says more (failed, then
 * judged), so the two may be swapped. */
static void add_up(CbOutcome *outcome, CbOutcome *other)
{
    gboolean says_more = cb_outcome_judged(outcome)
                             ? cb_outcome_failed(other) && !cb_outcome_failed(outcome)
                             : cb_outcome_judged(other) || outcome->verdict == CB_VERDICT_PENDING;
    if (says_more) {
        CbOutcome lesser = *outcome;
        *outcome = *other;
        outcome->id = lesser.id;
        *other = lesser;
    }
    outcome->seconds += other->seconds;
    if (!cb_outcome_judged(other))
        return;

    cb_outcome_add_runs(outcome, NULL, other->runs - other->failures);
    cb_outcome_add_runs(outcome, other->failure, cb_outcome_count(other, other->failure));
    CB_FOR_EACH_ENTRY (failure, count, other->other_failures)
        cb_outcome_add_runs(outcome, failure, GPOINTER_TO_UINT(count));
}

/* Returns, for each id of `part`, the outcome of `whole` that it went into. */
static CbOutcome **merge_outcomes(CbRunCase *whole, CbRunCase *part, const char *log_prefix)
{
    g_autoptr(GHashTable) known = g_hash_table_new(hash_set, same_set);
    CB_FOR_EACH (CbOutcome, outcome, whole->outcomes)
        g_hash_table_add(known, outcome);

    CbOutcome **merged = g_new(CbOutcome *, part->outcomes->len);
    for (guint i = 0; i < part->outcomes->len; i++) {
        CbOutcome *outcome = part->outcomes->pdata[i];
        if (outcome->log) {
            g_autofree char *log = g_build_filename(log_prefix, outcome->log, NULL);
            outcome->log = cb_intern(log);
        }
        merged[i] = g_hash_table_lookup(known, outcome);
        if (merged[i]) {
            add_up(merged[i], outcome);
        } else {
            merged[i] = g_new(CbOutcome, 1);
            *merged[i] = *outcome;
            merged[i]->id = whole->outcomes->len;
            g_ptr_array_add(whole->outcomes, merged[i]);
            outcome->flags = NULL;
            outcome->other_failures = outcome->metrics = NULL;
        }
        outcome->id = i;
    }
    return merged;
}

static void merge_conclusion(CbConclusion *whole, CbConclusion *part, CbOutcome *const *merged)
{
    for (guint i = 0; i < part->findings->len; i++) {
        CbFinding *finding = g_steal_pointer(&part->findings->pdata[i]);
        finding->passing = merged[finding->passing]->id;
        finding->failing = merged[finding->failing]->id;
        g_ptr_array_add(whole->findings, finding);
    }
    cb_words_add_all(whole->suspects, cb_words_view(part->suspects));
    CB_FOR_EACH (const char, note, part->notes)
        cb_conclusion_note(whole, "%s", note);
    if (!whole->unjudged)
        whole->unjudged = g_strdup(part->unjudged);
    whole->test_at_fault |= part->test_at_fault;
}

static CbRunCase *add_case_like(CbRun *run, const CbRunCase *part)
{
    CbRunCase *c = cb_run_case_new(part->name);
    c->dir = part->dir;
    c->concluded = TRUE;
    c->swept = part->swept;
    g_hash_table_unref(c->inputs);
    c->inputs = g_hash_table_ref(part->inputs);
    g_hash_table_unref(c->opened);
    c->opened = g_hash_table_ref(part->opened);
    c->inputs_version = part->inputs_version;
    g_array_append_vals(c->axes, part->axes->data, part->axes->len);
    g_array_set_size(part->axes, 0);
    g_ptr_array_add(run->cases, c);
    return c;
}

static void merge_case(CbRun *run, CbRunCase *part, const char *log_prefix)
{
    CbRunCase *whole = (CbRunCase *)cb_run_find_case(run, part->name);
    if (!whole)
        whole = add_case_like(run, part);
    g_autofree CbOutcome **merged = merge_outcomes(whole, part, log_prefix);

    for (guint i = 0; i < part->cells->len; i++) {
        CbCell cell = g_array_index(part->cells, CbCell, i);
        cell.outcome = merged[cell.outcome->id];
        g_array_append_val(whole->cells, cell);
    }
    g_array_set_size(part->cells, 0);

    if (part->baseline && (!whole->baseline || !cb_outcome_judged(whole->baseline)))
        whole->baseline = merged[part->baseline->id];
    merge_conclusion(whole->conclusion, part->conclusion, merged);
    whole->concluded = whole->concluded && part->concluded;
}

static void merge_tools(CbRun *run, const CbRunHeader *part)
{
    CbRunHeader *whole = &run->header;
    if (conflict(whole->driver, part->driver) ||
        conflict(whole->host_compiler, part->host_compiler))
        cb_words_add_once(run->notes,
                          "The shards did not all have the same driver and host compiler.");
    whole->nvcc = whole->nvcc ? whole->nvcc : part->nvcc;
    whole->driver = whole->driver ? whole->driver : part->driver;
    whole->host_compiler = whole->host_compiler ? whole->host_compiler : part->host_compiler;

    guint n_known = whole->gpus ? g_strv_length((char **)whole->gpus) : 0, count = n_known;
    for (const char **gpu = part->gpus; gpu && *gpu; gpu++) {
        if (count > 0 && g_strv_contains(whole->gpus, *gpu))
            continue;
        whole->gpus = g_renew(const char *, whole->gpus, count + 2);
        whole->gpus[count++] = *gpu;
        whole->gpus[count] = NULL;
    }
    if (n_known > 0 && count > n_known)
        cb_words_add_once(run->notes,
                          "The shards ran on different models of GPU. Each finding was made on one "
                          "model, but cells of different shards cannot be compared.");
}

void cb_merge_add(CbRun *whole, CbRun *shard, const char *log_prefix)
{
    merge_tools(whole, &shard->header);
    cb_run_add_stats(whole, &shard->stats);
    CB_FOR_EACH (const char, note, shard->notes)
        cb_words_add_once(whole->notes, note);
    if (shard->stopped) {
        g_autofree char *note =
            g_strdup_printf("Shard %u stopped early: %s", shard->header.shard, shard->stopped);
        cb_words_add_once(whole->notes, note);
    }
    CB_FOR_EACH (CbRunCase, c, shard->cases)
        merge_case(whole, c, log_prefix);
}

/* "shards 2, 4-7 of 8 are missing or did not finish" */
static char *name_missing(const GArray *missing, guint n_shards)
{
    const guint *shards = (const guint *)missing->data;
    GString *text = g_string_new(missing->len == 1 ? "shard" : "shards");
    for (guint first = 0, last; first < missing->len; first = last + 1) {
        for (last = first; last + 1 < missing->len && shards[last + 1] == shards[last] + 1;)
            last++;
        g_string_append_printf(text, "%s %u", first ? "," : "", shards[first]);
        if (last > first)
            g_string_append_printf(text, last == first + 1 ? ", %u" : "-%u", shards[last]);
    }
    g_string_append_printf(text, " of %u %s missing or did not finish", n_shards,
                           missing->len == 1 ? "is" : "are");
    return g_string_free(text, FALSE);
}

void cb_merge_finish(CbRun *whole, const gboolean *finished)
{
    CB_FOR_EACH (CbRunCase, c, whole->cases) {
        cb_run_case_sort_cells(c);
        if (!c->conclusion->explanation)
            cb_conclusion_tidy(c->conclusion);
    }
    for (guint shard = 1; shard <= whole->header.n_shards; shard++)
        if (!finished[shard - 1])
            g_array_append_val(whole->missing_shards, shard);

    whole->complete = whole->missing_shards->len == 0;
    g_autofree char *own_reason = g_steal_pointer(&whole->stopped);
    if (whole->complete)
        return;
    g_autofree char *missing = name_missing(whole->missing_shards, whole->header.n_shards);
    whole->stopped = g_strconcat(missing, own_reason ? "; " : NULL, own_reason, NULL);
}

static gboolean check_shard(const GPtrArray *shards, guint index, GError **error)
{
    const CbRun *shard = shards->pdata[index];
    const char *name = shard->folder ? shard->folder : shard->id;
    if (shard->header.shard == 0)
        return cb_fail(error, CB_ERROR_INPUT,
                       "%s is not a shard, and only shards of one sweep can be merged\n"
                       "hint: to compare two runs, use 'cudabisect diff OLD NEW'",
                       name);
    for (guint i = 0; i < index; i++) {
        const CbRun *other = shards->pdata[i];
        g_autofree char *mismatch = cb_merge_mismatch(shard, other);
        if (!mismatch && shard->header.shard == other->header.shard)
            mismatch = g_strdup_printf("both are shard %u", shard->header.shard);
        if (mismatch)
            return cb_fail(error, CB_ERROR_INPUT, "cannot merge %s with %s: %s", name,
                           other->folder ? other->folder : other->id, mismatch);
    }
    return TRUE;
}

static int compare_shards(const void *left, const void *right)
{
    const CbRun *a = *(CbRun *const *)left, *b = *(CbRun *const *)right;
    return (int)a->header.shard - (int)b->header.shard;
}

CbRun *cb_run_merge(GPtrArray *shards, GError **error)
{
    for (guint i = 0; i < shards->len; i++)
        if (!check_shard(shards, i, error))
            return NULL;
    g_ptr_array_sort(shards, compare_shards);

    const CbRun *first = shards->pdata[0];
    CbRun *whole = cb_run_new();
    whole->id = g_strdup(first->id);
    whole->folder = g_strdup(first->folder);
    whole->header = first->header;
    if (shards->len > 1)
        whole->header.shard = 0;
    whole->header.gpus = NULL;

    g_autofree gboolean *finished = g_new0(gboolean, whole->header.n_shards);
    CB_FOR_EACH (CbRun, shard, shards) {
        cb_merge_add(whole, shard, shard->folder ? shard->folder : "");
        finished[shard->header.shard - 1] = shard->complete;
    }
    cb_merge_finish(whole, finished);
    return whole;
}
