#include "minimise.h"

enum {
    MAX_PREFETCHED = 15, /* four steps of a binary search; each further one doubles the waste */
    MAX_PAIRED = 8,      /* doubtful ids are left out two at a time if there are no more */
};

static CbAnswer ask(const CbOracle *oracle, const GArray *set)
{
    return oracle->ask(set, oracle->data);
}

static void prefetch(const CbOracle *oracle, const GPtrArray *sets, guint start)
{
    guint count = MIN(oracle->width, sets->len - start);
    if (count > 1)
        oracle->prefetch((const GArray *const *)sets->pdata + start, count, oracle->data);
}

/* The first of `sets` to get one of the `wanted` answers, as a new reference; or NULL. */
static GArray *find_among(const CbOracle *oracle, const GPtrArray *sets, CbAnswer wanted)
{
    for (guint i = 0; i < sets->len; i++) {
        if (i % oracle->width == 0)
            prefetch(oracle, sets, i);
        if (ask(oracle, sets->pdata[i]) & wanted)
            return g_array_ref(sets->pdata[i]);
    }
    return NULL;
}

/* A binary search for the shortest prefix of `pool` that gets a wanted answer beside `kept`. */
typedef struct {
    const GArray *pool;
    const GArray *kept; /* all above the ids of any prefix */
    int low, high;      /* lengths: `low` is too short, or -1 at first; `high` is long enough */
} Range;

static GArray *prefix_set(const Range *range, int length)
{
    GArray *set = cb_set_slice(range->pool, 0, length);
    cb_set_add_all(set, range->kept);
    return set;
}

static gboolean is_open(const Range *range)
{
    return range->high - range->low > 1;
}

/* The empty prefix comes first, since most causes are small and `kept` is likely to be enough. */
static int next_length(const Range *range)
{
    return range->low < 0 ? 0 : (range->low + range->high) / 2;
}

/* Prefetches the prefixes that the next steps may try, nearest first, and returns how many steps
 * that covers whichever way they go. This changes neither the steps nor the result. */
static guint prefetch_prefixes(const CbOracle *oracle, const Range *range)
{
    guint width = MIN(oracle->width, MAX_PREFETCHED);
    g_autoptr(GPtrArray) sets = cb_set_list_new();
    Range queue[2 * MAX_PREFETCHED + 1] = { *range };
    guint depth[G_N_ELEMENTS(queue)] = { 0 };
    guint head = 0;
    for (guint tail = 1; head < tail; head++) {
        if (!is_open(&queue[head]))
            continue;
        if (sets->len == width)
            break;
        int length = next_length(&queue[head]);
        g_ptr_array_add(sets, prefix_set(range, length));
        queue[tail] = queue[tail + 1] = queue[head];
        queue[tail].high = queue[tail + 1].low = length;
        depth[tail] = depth[tail + 1] = depth[head] + 1;
        tail += 2;
    }
    prefetch(oracle, sets, 0);
    return head <= 2 * sets->len ? depth[head] : G_MAXUINT;
}

static void find_prefix(const CbOracle *oracle, Range *range, CbAnswer wanted)
{
    for (guint n_ready = 0; is_open(range); n_ready--) {
        if (n_ready == 0)
            n_ready = prefetch_prefixes(oracle, range);
        int length = next_length(range);
        g_autoptr(GArray) set = prefix_set(range, length);
        if (ask(oracle, set) & wanted)
            range->high = length;
        else
            range->low = length;
    }
}

/* Shrinks `pool`, which gets a wanted answer, by one binary search for each id that it keeps. It
 * only ever moves to a set that was seen to get such an answer. So masking and unknown answers may
 * leave needless ids in the result, but cannot make it wrong. */
static GArray *narrow(const CbOracle *oracle, const GArray *pool, CbAnswer wanted)
{
    GArray *kept = cb_set_new(0);
    Range range = { .pool = pool, .kept = kept, .low = 0, .high = (int)pool->len };
    for (;;) {
        find_prefix(oracle, &range, wanted);
        if (range.high == 0)
            return kept;
        cb_set_add(kept, cb_set_at(pool, --range.high));
        range.low = -1;
    }
}

/* `set` less each of its ids, the highest first; then each id alone, as two may mask a third. */
static GPtrArray *near_subsets(const GArray *set)
{
    GPtrArray *subsets = cb_set_list_new();
    for (guint i = set->len; set->len > 1 && i-- > 0;)
        g_ptr_array_add(subsets, cb_set_less(set, i));
    for (guint i = 0; set->len > 2 && i < set->len; i++)
        g_ptr_array_add(subsets, cb_set_slice(set, i, 1));
    return subsets;
}

/* The ids without which `set` cannot be judged. */
static GArray *required_ids(const CbOracle *oracle, const GArray *set)
{
    GArray *required = cb_set_new(0);
    for (guint i = 0; i < set->len; i++) {
        g_autoptr(GArray) less = cb_set_less(set, i);
        if (ask(oracle, less) == CB_UNKNOWN)
            cb_set_add(required, cb_set_at(set, i));
    }
    return required;
}

/* Ids that need each other can only leave `set` together. */
static GPtrArray *far_subsets(const GArray *set, const GArray *required)
{
    GPtrArray *subsets = cb_set_list_new();
    if (set->len <= 2)
        return subsets;
    if (required->len > 2 && required->len < set->len)
        g_ptr_array_add(subsets, cb_set_difference(set, required));
    for (guint i = 0; required->len <= MAX_PAIRED && i < required->len; i++) {
        for (guint j = 0; j < i; j++) {
            g_autoptr(GArray) pair = cb_set_slice(required, j, 1);
            cb_set_add(pair, cb_set_at(required, i));
            g_ptr_array_add(subsets, cb_set_difference(set, pair));
        }
    }
    return subsets;
}

static GArray *find_smaller(const CbOracle *oracle, const GArray *set, CbAnswer wanted)
{
    g_autoptr(GPtrArray) near = near_subsets(set);
    GArray *smaller = find_among(oracle, near, wanted);
    if (smaller)
        return smaller;
    g_autoptr(GArray) required = required_ids(oracle, set);
    g_autoptr(GPtrArray) far = far_subsets(set, required);
    return find_among(oracle, far, wanted);
}

/* A subset of `pool` that gets a wanted answer, and does not once any one id is left out. */
static GArray *shrink(const CbOracle *oracle, const GArray *pool, CbAnswer wanted)
{
    GArray *set = narrow(oracle, pool, wanted);
    for (GArray *smaller; (smaller = find_smaller(oracle, set, wanted)); set = smaller)
        g_array_unref(set);
    return set;
}

/* Whether the flip goes away if only `id` is taken from `set`. */
static gboolean is_needed(const CbOracle *oracle, const GArray *set, const GArray *id)
{
    g_autoptr(GArray) less = cb_set_difference(set, id);
    if (ask(oracle, less) != CB_STAYS)
        return FALSE;
    oracle->confirm(less, oracle->data);
    return TRUE;
}

/* Records `set`, a minimal flip within `pool`. It is no cause unless one of its ids is shown to be
 * needed: else all that is known is that the cause is somewhere among them. */
static void add_cause(const CbOracle *oracle, const GArray *pool, GArray *set, CbCauses *found)
{
    oracle->confirm(set, oracle->data);
    gboolean pool_flips = ask(oracle, pool) == CB_FLIPS;
    gboolean shown = FALSE;
    for (guint i = 0; i < set->len; i++) {
        g_autoptr(GArray) id = cb_set_slice(set, i, 1);
        if (is_needed(oracle, set, id) || (pool_flips && is_needed(oracle, pool, id)))
            shown = TRUE;
        else
            cb_set_add_all(found->suspects, id);
    }
    g_ptr_array_add(shown ? found->causes : found->unsplittable, g_array_ref(set));
}

/* Returns ids that explain why `pool` gets `answer`, for the caller to set aside: a cause, or what
 * keeps the pool from being judged. Of ids that only clash, one goes to `deferred`. */
static GArray *find_reason(const CbOracle *oracle, const GArray *pool, CbAnswer answer,
                           GArray *deferred, CbCauses *found)
{
    g_autoptr(GArray) set = shrink(oracle, pool, answer | CB_FLIPS);
    if (ask(oracle, set) == CB_FLIPS) {
        add_cause(oracle, pool, set, found);
        return g_steal_pointer(&set);
    }
    GArray *last = cb_set_slice(set, set->len - 1, 1);
    cb_set_add_all(set->len > 1 ? deferred : found->suspects, last);
    return last;
}

void cb_minimise(const CbOracle *oracle, guint n_ids, gboolean first, CbCauses *found)
{
    g_autoptr(GArray) deferred = cb_set_new(0);
    g_autoptr(GArray) pool = cb_set_new(n_ids);

    CbAnswer at_start = ask(oracle, deferred);
    if (at_start == CB_UNKNOWN)
        cb_set_add_all(found->suspects, pool);
    if (at_start != CB_STAYS)
        return;
    oracle->confirm(deferred, oracle->data);

    while (pool->len + deferred->len > 0 && !(first && found->causes->len > 0)) {
        CbAnswer answer = ask(oracle, pool);
        g_autoptr(GArray) old = pool;
        if (answer == CB_STAYS || old->len == 0) {
            oracle->confirm(old, oracle->data);
            pool = deferred;
            deferred = cb_set_new(0);
        } else {
            g_autoptr(GArray) aside = find_reason(oracle, old, answer, deferred, found);
            pool = cb_set_difference(old, aside);
        }
    }
}
