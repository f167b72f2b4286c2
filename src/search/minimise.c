#include "minimise.h"

#include "set.h"

enum {
    MAX_CUTS_AHEAD = 15, /* four steps of a binary search; each further one doubles the waste */
    MAX_PAIRED = 8,      /* doubtful ids are left out two at a time if there are no more */
};

static CbAnswer ask(const CbOracle *oracle, const GArray *set)
{
    return oracle->ask(set, oracle->data);
}

static void foresee(const CbOracle *oracle, const GPtrArray *sets, guint start)
{
    guint count = MIN(oracle->width, sets->len - start);
    if (count > 1)
        oracle->foresee((const GArray *const *)sets->pdata + start, count, oracle->data);
}

/* The first of `sets` to get one of the `wanted` answers, as a new reference; or NULL. */
static GArray *find_among(const CbOracle *oracle, const GPtrArray *sets, CbAnswer wanted)
{
    for (guint i = 0; i < sets->len; i++) {
        if (i % oracle->width == 0)
            foresee(oracle, sets, i);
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
} Bracket;

static GArray *set_at_cut(const Bracket *bracket, int cut)
{
    GArray *set = cb_set_slice(bracket->pool, 0, cut);
    cb_set_add_all(set, bracket->kept);
    return set;
}

static gboolean is_open(const Bracket *bracket)
{
    return bracket->high - bracket->low > 1;
}

/* The empty prefix comes first, since most causes are small and `kept` is likely to be enough. */
static int next_cut(const Bracket *bracket)
{
    return bracket->low < 0 ? 0 : (bracket->low + bracket->high) / 2;
}

/* Names the cuts that the next steps may come to, nearest first, and returns how many steps are
 * covered whichever way they go. The steps themselves do not change, so neither does the result. */
static guint foresee_cuts(const CbOracle *oracle, const Bracket *bracket)
{
    guint width = MIN(oracle->width, MAX_CUTS_AHEAD);
    g_autoptr(GPtrArray) sets = cb_set_list_new();
    Bracket queue[2 * MAX_CUTS_AHEAD + 1] = { *bracket };
    guint depth[G_N_ELEMENTS(queue)] = { 0 };
    guint head = 0;
    for (guint tail = 1; head < tail; head++) {
        if (!is_open(&queue[head]))
            continue;
        if (sets->len == width)
            break;
        int cut = next_cut(&queue[head]);
        g_ptr_array_add(sets, set_at_cut(bracket, cut));
        queue[tail] = queue[tail + 1] = queue[head];
        queue[tail].high = queue[tail + 1].low = cut;
        depth[tail] = depth[tail + 1] = depth[head] + 1;
        tail += 2;
    }
    foresee(oracle, sets, 0);
    return head <= 2 * sets->len ? depth[head] : G_MAXUINT;
}

static void close_bracket(const CbOracle *oracle, Bracket *bracket, CbAnswer wanted)
{
    for (guint foreseen = 0; is_open(bracket); foreseen--) {
        if (foreseen == 0)
            foreseen = foresee_cuts(oracle, bracket);
        int cut = next_cut(bracket);
        g_autoptr(GArray) set = set_at_cut(bracket, cut);
        if (ask(oracle, set) & wanted)
            bracket->high = cut;
        else
            bracket->low = cut;
    }
}

/* Shrinks `pool`, which gets a wanted answer, by one binary search for each id that it keeps. It
 * only ever moves to a set that was seen to get such an answer. So masking and unknown answers may
 * leave needless ids in the result, but cannot make it wrong. */
static GArray *narrow(const CbOracle *oracle, const GArray *pool, CbAnswer wanted)
{
    GArray *kept = cb_set_new(0);
    Bracket bracket = { .pool = pool, .kept = kept, .low = 0, .high = (int)pool->len };
    for (;;) {
        close_bracket(oracle, &bracket, wanted);
        if (bracket.high == 0)
            return kept;
        cb_set_add(kept, cb_set_at(pool, --bracket.high));
        bracket.low = -1;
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
static GArray *doubtful_ids(const CbOracle *oracle, const GArray *set)
{
    GArray *doubtful = cb_set_new(0);
    for (guint i = 0; i < set->len; i++) {
        g_autoptr(GArray) less = cb_set_less(set, i);
        if (ask(oracle, less) == CB_UNKNOWN)
            cb_set_add(doubtful, cb_set_at(set, i));
    }
    return doubtful;
}

/* Ids that need each other can only leave `set` together. */
static GPtrArray *detours(const GArray *set, const GArray *doubtful)
{
    GPtrArray *subsets = cb_set_list_new();
    if (set->len <= 2)
        return subsets;
    if (doubtful->len > 2 && doubtful->len < set->len)
        g_ptr_array_add(subsets, cb_set_difference(set, doubtful));
    for (guint i = 0; doubtful->len <= MAX_PAIRED && i < doubtful->len; i++) {
        for (guint j = 0; j < i; j++) {
            g_autoptr(GArray) pair = cb_set_slice(doubtful, j, 1);
            cb_set_add(pair, cb_set_at(doubtful, i));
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
    g_autoptr(GArray) doubtful = doubtful_ids(oracle, set);
    g_autoptr(GPtrArray) far = detours(set, doubtful);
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
    oracle->rely(less, oracle->data);
    return TRUE;
}

/* Records `set`, a minimal flip within `pool`. It is no cause unless one of its ids is shown to be
 * needed: else all that is known is that the cause is somewhere among them. */
static void blame(const CbOracle *oracle, const GArray *pool, GArray *set, CbCauses *found)
{
    oracle->rely(set, oracle->data);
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
static GArray *account_for(const CbOracle *oracle, const GArray *pool, CbAnswer answer,
                           GArray *deferred, CbCauses *found)
{
    g_autoptr(GArray) set = shrink(oracle, pool, answer | CB_FLIPS);
    if (ask(oracle, set) == CB_FLIPS) {
        blame(oracle, pool, set, found);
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
    oracle->rely(deferred, oracle->data);

    while (pool->len + deferred->len > 0 && !(first && found->causes->len > 0)) {
        CbAnswer answer = ask(oracle, pool);
        g_autoptr(GArray) old = pool;
        if (answer == CB_STAYS || old->len == 0) {
            oracle->rely(old, oracle->data);
            pool = deferred;
            deferred = cb_set_new(0);
        } else {
            g_autoptr(GArray) aside = account_for(oracle, old, answer, deferred, found);
            pool = cb_set_difference(old, aside);
        }
    }
}
