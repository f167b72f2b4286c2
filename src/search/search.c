/* Makes an oracle for the minimiser out of runs that chance has a hand in.
 *
 * A hit is a fact, but a clean run is only evidence. Each step of the search is taken on little
 * evidence, and only the answers that the result rests on get enough runs to rule out luck. If one
 * of those is overturned, the search starts again. The sampler remembers, so that costs nothing up
 * to the step that went wrong. */
#include "cudabisect/search/search.h"

#include "cudabisect/search/odds.h"
#include "minimise.h"
#include "set.h"

/* A set is given up once it has had this many runs for each judged one that is wanted. */
enum { MAX_RUNS_PER_JUDGED = 4 };

typedef struct {
    const CbSearch *search;
    CbTally failing;       /* of the set that was measured to fail most rarely */
    GPtrArray *unreliable; /* sets that were clean, but could not be judged often enough */
    gboolean stale;        /* an answer that was given no longer stands */
    GError *error;
} Judge;

/* Nothing more is run then, and the minimiser is left to wind down. */
static gboolean is_abandoned(const Judge *judge)
{
    return judge->stale || judge->error;
}

static guint judged(CbTally tally)
{
    return tally.hits + tally.clean;
}

static void call_sampler(Judge *judge, CbSample *samples, guint n_samples)
{
    if (!judge->error)
        judge->search->sampler(samples, n_samples, judge->search->data, &judge->error);
}

/* Asks for `wanted` runs of `set`, and makes up for any that fail in another way. */
static CbTally sample(Judge *judge, const GArray *set, guint wanted, gboolean until_hit)
{
    CbSample request = { .set = set, .runs = wanted, .until_hit = until_hit };
    for (;;) {
        call_sampler(judge, &request, 1);
        CbTally tally = request.tally;
        if (judge->error || judged(tally) == 0 || judged(tally) >= wanted ||
            (until_hit && tally.hits > 0) || request.runs >= MAX_RUNS_PER_JUDGED * wanted)
            return tally;
        request.runs += wanted - judged(tally);
    }
}

static gboolean is_too_rare(CbTally failing)
{
    return !cb_odds_convincing(cb_odds_confidence(failing, cb_odds_clean_runs(failing)));
}

static gboolean is_rarer(CbTally tally, CbTally other)
{
    return cb_odds_clean_runs(tally) > cb_odds_clean_runs(other) || is_too_rare(tally);
}

/* Runs `set` until its rate of failure is known, and from then on expects no higher one. */
static CbTally measure(Judge *judge, const GArray *set)
{
    CbTally tally = { 0 };
    for (;;) {
        CbTally more = sample(judge, set, cb_odds_failing_runs(tally), tally.hits == 0);
        if (judged(more) <= judged(tally))
            break;
        tally = more;
    }
    if (tally.hits > 0 && is_rarer(tally, judge->failing)) {
        judge->failing = tally;
        judge->stale = TRUE;
    }
    return tally;
}

static gboolean is_unreliable(const Judge *judge, const GArray *set)
{
    for (guint i = 0; i < judge->unreliable->len; i++) {
        if (cb_set_equal(judge->unreliable->pdata[i], set))
            return TRUE;
    }
    return FALSE;
}

static CbAnswer ask(const GArray *set, void *data)
{
    Judge *judge = data;
    if (is_abandoned(judge))
        return CB_STAYS;
    guint wanted = cb_odds_probe_runs(judge->failing);
    CbTally tally = sample(judge, set, wanted, TRUE);
    if (tally.hits == 0 && (tally.clean < wanted || is_unreliable(judge, set)))
        return CB_UNKNOWN;
    return (tally.hits > 0) == (judge->search->kind == CB_TRIGGER) ? CB_FLIPS : CB_STAYS;
}

static void rely(const GArray *set, void *data)
{
    Judge *judge = data;
    if (is_abandoned(judge) || judge->search->certain)
        return;
    if (sample(judge, set, 0, FALSE).hits > 0) {
        /* A trigger may fail more rarely alone than it did in the full set. */
        if (judge->search->kind == CB_TRIGGER)
            measure(judge, set);
        return;
    }

    guint wanted = cb_odds_clean_runs(judge->failing);
    CbTally tally = sample(judge, set, wanted, TRUE);
    if (tally.hits == 0 && tally.clean >= wanted)
        return;
    judge->stale = TRUE;
    if (tally.hits == 0)
        g_ptr_array_add(judge->unreliable, cb_set_slice(set, 0, set->len));
    else if (set->len > 0)
        measure(judge, set);
}

/* One run each is enough to get the builds done side by side. */
static void foresee(const GArray *const *sets, guint n_sets, void *data)
{
    Judge *judge = data;
    if (is_abandoned(judge))
        return;
    g_autofree CbSample *samples = g_new0(CbSample, n_sets);
    for (guint i = 0; i < n_sets; i++)
        samples[i] = (CbSample){ .set = sets[i], .runs = 1 };
    call_sampler(judge, samples, n_sets);
}

/* Measures the end that should fail. FALSE if it only ever passes. */
static gboolean check_failing_end(Judge *judge)
{
    const CbSearch *search = judge->search;
    g_autoptr(GArray) none = cb_set_new(0);
    g_autoptr(GArray) all = cb_set_new(search->n_ids);
    if (search->width > 1)
        foresee((const GArray *[]){ none, all }, 2, judge);
    if (search->certain)
        return TRUE;
    CbTally tally = measure(judge, search->kind == CB_TRIGGER ? all : none);
    return tally.hits > 0 || tally.clean == 0;
}

static void find_causes(Judge *judge, CbCauses *found)
{
    const CbSearch *search = judge->search;
    const CbOracle oracle = {
        .ask = ask, .rely = rely, .foresee = foresee, .width = MAX(search->width, 1), .data = judge
    };
    do {
        judge->stale = FALSE;
        g_ptr_array_set_size(found->causes, 0);
        g_ptr_array_set_size(found->unsplittable, 0);
        g_array_set_size(found->suspects, 0);
        if (is_too_rare(judge->failing)) {
            g_autoptr(GArray) all = cb_set_new(search->n_ids);
            cb_set_add_all(found->suspects, all);
            return;
        }
        cb_minimise(&oracle, search->n_ids, search->first, found);
    } while (judge->stale && !judge->error);
}

CbCauses *cb_search_causes(const CbSearch *search, GError **error)
{
    g_autoptr(CbCauses) found = g_new(CbCauses, 1);
    *found = (CbCauses){ .causes = cb_set_list_new(),
                         .suspects = cb_set_new(0),
                         .unsplittable = cb_set_list_new() };

    g_autoptr(GPtrArray) unreliable = cb_set_list_new();
    Judge judge = { .search = search, .failing.hits = CB_ODDS_STREAK, .unreliable = unreliable };
    if (search->n_ids > 0 && check_failing_end(&judge))
        find_causes(&judge, found);
    if (judge.error) {
        g_propagate_error(error, judge.error);
        return NULL;
    }
    return g_steal_pointer(&found);
}

void cb_causes_free(CbCauses *causes)
{
    if (!causes)
        return;
    g_ptr_array_unref(causes->causes);
    g_array_unref(causes->suspects);
    g_ptr_array_unref(causes->unsplittable);
    g_free(causes);
}
