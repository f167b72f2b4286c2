/* Greedy, a row at a time. Each starts from a pair that no row has yet, and each other axis in turn
 * takes the value that adds most new pairs. Of a few random starts the best is kept. */
#include "rows.h"

#include "cudabisect/base/error.h"

#include <string.h>

enum {
    MAX_PAIRS = 2000000,
    MAX_STARTS = 16,
    STARTS_TIMES_PAIRS = 200000, /* large arrays get fewer starts */
    MAX_REPAIR_STEPS = 1000000,
};

typedef enum {
    PAIR_DONE, /* some row has it, or none can */
    PAIR_OPEN,
    PAIR_DEFERRED, /* no preferred row was found for it */
} PairState;

typedef struct {
    const CbCoverRequest *request;
    guint n_axes;
    gsize *tables; /* for axes a < b, at a * n_axes + b, where their pairs start in `pairs` */
    guint8 *pairs; /* PairState */
    gboolean *pinned;
    guint n_starts, repair_steps;
    PairState wanted; /* the pairs that count in this pass */
    GRand *rand;
} Cover;

static guint8 *pair_of(const Cover *cover, const guint *row, guint one, guint other)
{
    guint a = MIN(one, other), b = MAX(one, other);
    return cover->pairs + cover->tables[a * cover->n_axes + b] +
           (gsize)row[a] * cover->request->sizes[b] + row[b];
}

static guint gain_on_axis(const Cover *cover, const guint *row, guint axis)
{
    guint gain = 0;
    for (guint other = 0; other < cover->n_axes; other++)
        gain += other != axis && *pair_of(cover, row, axis, other) == cover->wanted;
    return gain;
}

static guint gain_of_row(const Cover *cover, const guint *row)
{
    guint gain = 0;
    for (guint axis = 0; axis < cover->n_axes; axis++)
        gain += gain_on_axis(cover, row, axis);
    return gain / 2;
}

static void mark_covered(Cover *cover, const guint *row)
{
    for (guint a = 0; a < cover->n_axes; a++) {
        for (guint b = a + 1; b < cover->n_axes; b++)
            *pair_of(cover, row, a, b) = PAIR_DONE;
    }
}

static gboolean is_usable(const Cover *cover, const guint *row)
{
    const CbCoverRequest *request = cover->request;
    return !cb_rules_find(request->excluded, row) &&
           (cover->wanted == PAIR_DEFERRED || request->is_preferred(row, request->data));
}

/* Changes axes that are not pinned until no rule matches. It misses no way to do so, since some
 * axis of a rule that matches has to leave that rule's values. */
static gboolean repair(Cover *cover, guint *row)
{
    const CbRule *rule = cb_rules_find(cover->request->excluded, row);
    gboolean repaired = !rule;
    for (guint i = 0; !repaired && i < rule->len; i++) {
        const CbTerm *term = &g_array_index(rule, CbTerm, i);
        guint axis = term->axis, before = row[axis];
        if (cover->pinned[axis])
            continue;
        cover->pinned[axis] = TRUE;
        for (guint value = 0; !repaired && value < cover->request->sizes[axis]; value++) {
            row[axis] = value;
            repaired = !cb_term_has(term, value) && ++cover->repair_steps < MAX_REPAIR_STEPS &&
                       repair(cover, row);
        }
        cover->pinned[axis] = FALSE;
        row[axis] = repaired ? row[axis] : before;
    }
    return repaired;
}

static guint random_below(Cover *cover, guint end)
{
    return g_rand_int(cover->rand) % end;
}

/* Takes an allowed row to a usable one, if it is one or a change on one axis makes it so. */
static gboolean make_usable(const Cover *cover, guint *row)
{
    if (is_usable(cover, row))
        return TRUE;
    for (guint axis = 0; axis < cover->n_axes; axis++) {
        guint before = row[axis];
        for (guint value = 0; !cover->pinned[axis] && value < cover->request->sizes[axis];
             value++) {
            row[axis] = value;
            if (is_usable(cover, row))
                return TRUE;
        }
        row[axis] = before;
    }
    return FALSE;
}

static gboolean improve_axis(Cover *cover, guint *row, guint axis)
{
    guint size = cover->request->sizes[axis], first = random_below(cover, size);
    guint before = row[axis], best = before, best_gain = gain_on_axis(cover, row, axis);
    for (guint i = 0; i < size && best_gain < cover->n_axes - 1; i++) {
        row[axis] = (first + i) % size;
        guint gain = gain_on_axis(cover, row, axis);
        if (gain > best_gain && is_usable(cover, row)) {
            best = row[axis];
            best_gain = gain;
        }
    }
    row[axis] = best;
    return best != before;
}

static void improve_axes(Cover *cover, guint *row)
{
    guint axis = random_below(cover, cover->n_axes);
    for (guint n_unchanged = 0; n_unchanged < cover->n_axes; axis = (axis + 1) % cover->n_axes)
        n_unchanged = !cover->pinned[axis] && improve_axis(cover, row, axis) ? 1 : n_unchanged + 1;
}

/* Gives the axes that are not pinned random values, as far as the row stays usable. */
static void randomise(Cover *cover, guint *row)
{
    for (guint axis = 0; axis < cover->n_axes; axis++) {
        guint before = row[axis];
        if (!cover->pinned[axis])
            row[axis] = random_below(cover, cover->request->sizes[axis]);
        if (row[axis] != before && !is_usable(cover, row))
            row[axis] = before;
    }
}

static void best_row(Cover *cover, guint *row)
{
    gsize row_size = cover->n_axes * sizeof *row;
    g_autofree guint *other = g_malloc(row_size);
    guint best_gain = 0;
    for (guint start = 0; start < cover->n_starts; start++) {
        memcpy(other, row, row_size);
        if (start)
            randomise(cover, other);
        improve_axes(cover, other);
        guint gain = gain_of_row(cover, other);
        if (gain > best_gain) {
            memcpy(row, other, row_size);
            best_gain = gain;
        }
    }
}

/* `row` has the pair on its pinned axes, and the baseline on the rest. */
static gboolean cover_pair(Cover *cover, guint8 *pair, guint *row, CbRows *rows, GError **error)
{
    cover->repair_steps = 0;
    if (!repair(cover, row)) {
        *pair = PAIR_DONE;
        return cover->repair_steps < MAX_REPAIR_STEPS ||
               cb_fail(error, CB_ERROR_INPUT,
                       "'exclude' is too complex for --cover to work out which pairs of values it "
                       "allows\n"
                       "hint: split the matrix, or search it with 'bisect'");
    }
    if (!make_usable(cover, row)) {
        *pair = PAIR_DEFERRED;
        return TRUE;
    }
    best_row(cover, row);
    mark_covered(cover, row);
    cb_rows_add(rows, row);
    return TRUE;
}

static gboolean cover_axes(Cover *cover, guint a, guint b, CbRows *rows, GError **error)
{
    const guint *sizes = cover->request->sizes;
    guint8 *pairs = cover->pairs + cover->tables[a * cover->n_axes + b];
    g_autofree guint *row = g_new(guint, cover->n_axes);
    gboolean ok = TRUE;
    cover->pinned[a] = cover->pinned[b] = TRUE;
    for (guint i = 0; ok && i < sizes[a] * sizes[b]; i++) {
        if (pairs[i] != cover->wanted)
            continue;
        memset(row, 0, cover->n_axes * sizeof *row);
        row[a] = i / sizes[b];
        row[b] = i % sizes[b];
        ok = cover_pair(cover, &pairs[i], row, rows, error);
    }
    cover->pinned[a] = cover->pinned[b] = FALSE;
    return ok;
}

static int compare_sizes(const void *a, const void *b, void *data)
{
    const guint *sizes = data;
    return (int)sizes[*(const guint *)b] - (int)sizes[*(const guint *)a];
}

/* The two longest axes go first: their pairs need a row each, and those rows can hold the rest. */
static gboolean cover_all(Cover *cover, PairState wanted, CbRows *rows, GError **error)
{
    cover->wanted = wanted;
    for (guint i = 0; i < rows->count; i++) {
        const guint *row = cb_rows_at(rows, i);
        if (wanted == PAIR_DEFERRED || cover->request->is_preferred(row, cover->request->data))
            mark_covered(cover, row);
    }

    g_autofree guint *order = g_new(guint, cover->n_axes);
    for (guint axis = 0; axis < cover->n_axes; axis++)
        order[axis] = axis;
    g_qsort_with_data(order, (int)cover->n_axes, sizeof *order, compare_sizes,
                      (void *)cover->request->sizes);
    for (guint j = 1; j < cover->n_axes; j++) {
        for (guint i = 0; i < j; i++) {
            if (!cover_axes(cover, MIN(order[i], order[j]), MAX(order[i], order[j]), rows, error))
                return FALSE;
        }
    }
    return TRUE;
}

gboolean cb_cover_extend(const CbCoverRequest *request, CbRows *rows, GError **error)
{
    guint n = request->n_axes;
    g_autofree gsize *tables = g_new0(gsize, (gsize)n * n);
    gsize n_pairs = 0;
    for (guint a = 0; a < n; a++) {
        for (guint b = a + 1; b < n; b++) {
            tables[a * n + b] = n_pairs;
            n_pairs += (gsize)request->sizes[a] * request->sizes[b];
        }
    }
    if (n_pairs > MAX_PAIRS)
        return cb_fail(error, CB_ERROR_INPUT,
                       "the axes have %zu pairs of values, and --cover takes at most %d\n"
                       "hint: shorten the longest axes, or search the matrix with 'bisect'",
                       n_pairs, MAX_PAIRS);

    g_autofree guint8 *pairs = memset(g_malloc(n_pairs + 1), PAIR_OPEN, n_pairs);
    g_autofree gboolean *pinned = g_new0(gboolean, n);
    g_autoptr(GRand) rand = g_rand_new_with_seed(1);
    Cover cover = {
        .request = request,
        .n_axes = n,
        .tables = tables,
        .pairs = pairs,
        .pinned = pinned,
        .n_starts = (guint)CLAMP(STARTS_TIMES_PAIRS / (n_pairs + 1), 1, MAX_STARTS),
        .rand = rand,
    };
    return cover_all(&cover, PAIR_OPEN, rows, error) &&
           cover_all(&cover, PAIR_DEFERRED, rows, error);
}
