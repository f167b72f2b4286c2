/* A made-up case for the search to work on, for its tests and its benchmark. A set of up to 64 ids
 * is a mask. */
#ifndef CUDABISECT_TESTS_SIMULATOR_H
#define CUDABISECT_TESTS_SIMULATOR_H

#include "cudabisect/base/error.h"
#include "cudabisect/search/search.h"

#define ID(id) ((guint64)1 << (id))

/* How often a set shows the failure, from 0 to 1; or UNJUDGED. */
typedef double (*RateFunc)(guint64 set, const void *data);
static const double UNJUDGED = -1;

typedef struct {
    RateFunc rate_of;
    const void *data;
    GRand *rand;
    double spoilage;   /* how often a run fails in another way */
    guint fatal_call;  /* the call of the sampler that fails, from 1; or 0 */
    GHashTable *tried; /* guint64 to Record */

    guint calls, runs;
    guint rounds; /* calls that brought a new set */
    guint widest; /* the most sets in one call */
} Simulator;

typedef struct {
    guint64 set;
    guint runs;
    CbTally tally;
} Record;

static inline Simulator simulator_start(RateFunc rate_of, const void *data, GRand *rand)
{
    GHashTable *tried = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
    return (Simulator){ .rate_of = rate_of, .data = data, .rand = rand, .tried = tried };
}

static inline void simulator_clear(Simulator *simulator)
{
    g_hash_table_unref(simulator->tried);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Simulator, simulator_clear)

static inline guint64 mask_of(const GArray *set)
{
    guint64 mask = 0;
    for (guint i = 0; i < set->len; i++) {
        guint64 id = ID(g_array_index(set, guint, i));
        g_assert_cmphex(id, >, mask);
        mask |= id;
    }
    return mask;
}

static inline guint64 all_ids(guint n_ids)
{
    return n_ids == 64 ? G_MAXUINT64 : ID(n_ids) - 1;
}

/* `count` ids from among `choice`. */
static inline guint64 random_ids(GRand *rand, guint64 choice, guint count)
{
    guint64 ids = 0;
    while ((guint)__builtin_popcountll(ids) < count)
        ids |= ID(g_rand_int_range(rand, 0, 64)) & choice;
    return ids;
}

/* `causes` ends with 0. */
static inline gboolean holds_any(guint64 set, const guint64 *causes)
{
    for (; *causes; causes++) {
        if ((set & *causes) == *causes)
            return TRUE;
    }
    return FALSE;
}

/* Whether `found` has the `causes`, which end with 0, and no others. */
static inline gboolean found_exactly(const CbCauses *found, const guint64 *causes)
{
    guint n_causes = 0;
    for (; causes[n_causes]; n_causes++) {
        gboolean there = FALSE;
        for (guint i = 0; i < found->causes->len; i++)
            there |= mask_of(found->causes->pdata[i]) == causes[n_causes];
        if (!there)
            return FALSE;
    }
    return found->causes->len == n_causes;
}

static inline CbTally simulator_answer(Simulator *simulator, const CbSample *sample)
{
    guint64 set = mask_of(sample->set);
    Record *record = g_hash_table_lookup(simulator->tried, &set);
    if (!record && sample->runs == 0)
        return (CbTally){ 0 };
    if (!record) {
        record = g_new0(Record, 1);
        record->set = set;
        g_hash_table_insert(simulator->tried, &record->set, record);
    }
    double rate = simulator->rate_of(set, simulator->data);
    while (record->runs < sample->runs && !(sample->until_hit && record->tally.hits > 0)) {
        record->runs++;
        simulator->runs++;
        if (rate == UNJUDGED || g_rand_double(simulator->rand) < simulator->spoilage)
            continue;
        if (g_rand_double(simulator->rand) < rate)
            record->tally.hits++;
        else
            record->tally.clean++;
    }
    return record->tally;
}

static inline gboolean simulator_sample(CbSample *samples, guint n_samples, void *data,
                                        GError **error)
{
    Simulator *simulator = data;
    if (++simulator->calls == simulator->fatal_call)
        return cb_fail(error, CB_ERROR_SYSTEM, "the GPU is gone");
    guint known = g_hash_table_size(simulator->tried);
    for (guint i = 0; i < n_samples; i++)
        samples[i].tally = simulator_answer(simulator, &samples[i]);
    simulator->rounds += g_hash_table_size(simulator->tried) > known;
    simulator->widest = MAX(simulator->widest, n_samples);
    return TRUE;
}

static inline CbCauses *simulator_search(Simulator *simulator, CbSearch search, GError **error)
{
    search.sampler = simulator_sample;
    search.data = simulator;
    return cb_search_causes(&search, error);
}

/* The plainest case: a set flips if it holds a cause, and the failing side fails at one rate. */
typedef struct {
    CbFlipKind kind;
    double rate;
    guint64 causes[5]; /* ends with 0 */
} Planted;

static inline double planted_rate(guint64 set, const void *data)
{
    const Planted *planted = data;
    return holds_any(set, planted->causes) == (planted->kind == CB_TRIGGER) ? planted->rate : 0;
}

#endif
