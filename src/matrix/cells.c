/* Which cells to sweep: all, a cover, or a share. */
#include "cover.h"
#include "cudabisect/base/error.h"
#include "fitted.h"

/* The second bounds the time spent on a vast matrix that `exclude` leaves little of. */
enum { MAX_CELLS = 1000000, MAX_STEPS = 60000000 };

static gboolean blame_axes(const CbSpace *space, GError **error)
{
    if (space->matrix->rules->place)
        g_prefix_error(error, "%s: ", space->matrix->rules->place);
    return FALSE;
}

static void add_included(const CbSpace *space, CbRows *rows)
{
    const CbRows *included = space->matrix->rules->included;
    for (guint i = 0; included && i < included->count; i++)
        cb_rows_add(rows, cb_rows_at(included, i));
}

typedef struct {
    const CbSpace *space;
    GPtrArray *due; /* for each axis, the rules that name it and none after it */
    guint *row;
    CbRows *rows; /* NULL to count only */
    guint n_cells, n_steps;
} Walk;

static GPtrArray *sort_rules_by_last_axis(const CbSpace *space)
{
    GPtrArray *due = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    for (guint axis = 0; axis < space->n_axes; axis++)
        g_ptr_array_add(due, g_ptr_array_new());
    const GPtrArray *excluded = space->matrix->rules->excluded;
    for (guint i = 0; i < excluded->len; i++) {
        CbRule *rule = excluded->pdata[i];
        guint last = 0;
        for (guint t = 0; t < rule->len; t++)
            last = MAX(last, g_array_index(rule, CbTerm, t).axis);
        g_ptr_array_add(due->pdata[last], rule);
    }
    return due;
}

/* Visits the cells that start as `walk->row` does before `axis`. FALSE if there are too many. */
static gboolean visit(Walk *walk, guint axis)
{
    if (axis == walk->space->n_axes) {
        if (walk->rows)
            cb_rows_add(walk->rows, walk->row);
        return ++walk->n_cells <= MAX_CELLS;
    }
    const GPtrArray *rules = walk->due->pdata[axis];
    for (guint value = 0; value < walk->space->sizes[axis]; value++) {
        walk->row[axis] = value;
        walk->n_steps += 1 + rules->len;
        if (!walk->rows && walk->n_steps > MAX_STEPS)
            return FALSE;
        if (!cb_rules_find(rules, walk->row) && !visit(walk, axis + 1))
            return FALSE;
    }
    return TRUE;
}

CbRows *cb_space_all(const CbSpace *space, GError **error)
{
    double product = 1;
    for (guint axis = 0; axis < space->n_axes; axis++)
        product *= space->sizes[axis];

    g_autoptr(GPtrArray) due = sort_rules_by_last_axis(space);
    g_autofree guint *row = g_new0(guint, space->n_axes + 1);
    gboolean has_rules = space->matrix->rules->excluded->len > 0;
    Walk count = { .space = space, .due = due, .row = row };
    if (product > MAX_CELLS && !(has_rules && visit(&count, 0))) {
        cb_fail(error, CB_ERROR_INPUT,
                "the axes make %.15g cells%s, and a sweep takes at most %d\n"
                "hint: 'run --cover 2' tries every pair of values in far fewer, and 'bisect' "
                "searches the axes without sweeping them",
                product, has_rules ? " before 'exclude'" : "", MAX_CELLS);
        blame_axes(space, error);
        return NULL;
    }

    Walk list = { .space = space, .due = due, .row = row, .rows = cb_rows_new(space->n_axes) };
    visit(&list, 0);
    add_included(space, list.rows);
    if (list.rows->count > list.n_cells)
        cb_rows_sort(list.rows);
    return list.rows;
}

static void add_neighbours(const CbSpace *space, const GPtrArray *left_out, CbRows *rows)
{
    g_autofree guint *row = g_new0(guint, space->n_axes + 1);
    for (guint axis = 0; axis < space->n_axes; axis++) {
        for (row[axis] = 1; row[axis] < space->sizes[axis]; row[axis]++) {
            if (cb_rules_allow(space->matrix->rules, row) &&
                !(left_out && cb_rules_find(left_out, row)))
                cb_rows_add(rows, row);
        }
        row[axis] = 0;
    }
}

static CbRows *baseline_only(const CbSpace *space)
{
    CbRows *rows = cb_rows_new(space->n_axes);
    g_autofree guint *row = g_new0(guint, space->n_axes + 1);
    cb_rows_add(rows, row);
    return rows;
}

CbRows *cb_space_neighbours(const CbSpace *space)
{
    CbRows *rows = baseline_only(space);
    add_neighbours(space, NULL, rows);
    return rows;
}

static gboolean has_no_conflict(const guint *row, void *space)
{
    g_autoptr(CbOptions) options = cb_space_options(space, row);
    return !cb_options_conflict(options);
}

/* The matrix's rules, and one more for each axis with values to leave out. */
static GPtrArray *rules_for_cover(const CbSpace *space, CbValueFilter leave_out, void *data)
{
    GPtrArray *rules = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    for (guint axis = 0; leave_out && axis < space->n_axes; axis++) {
        CbRule *rule = NULL;
        for (guint value = 0; value < space->sizes[axis]; value++) {
            if (!leave_out(axis, value, data))
                continue;
            rule = rule ? rule : cb_rule_add(rules);
            cb_rule_add_value(rule, axis, value);
        }
    }
    const GPtrArray *excluded = space->matrix->rules->excluded;
    for (guint i = 0; i < excluded->len; i++)
        g_ptr_array_add(rules, g_array_ref(excluded->pdata[i]));
    return rules;
}

CbRows *cb_space_cover(const CbSpace *space, CbValueFilter leave_out, void *data, GError **error)
{
    g_autoptr(CbRows) rows = baseline_only(space);
    add_included(space, rows);
    g_autoptr(GPtrArray) rules = rules_for_cover(space, leave_out, data);
    CbCoverRequest request = { space->n_axes, space->sizes, rules, has_no_conflict, (void *)space };
    if (space->n_axes < 2) {
        add_neighbours(space, rules, rows);
    } else if (!cb_cover_extend(&request, rows, error)) {
        blame_axes(space, error);
        return NULL;
    }
    cb_rows_sort(rows);
    return g_steal_pointer(&rows);
}

static CbStage first_stage_of_axis(const CbSpace *space, guint axis)
{
    CbStage first = CB_STAGE_RUNTIME;
    for (guint value = 0; value < space->sizes[axis]; value++) {
        const CbOptions *options = space->values[axis][value];
        for (guint i = 0; i < options->len; i++) {
            /* A target defines __CUDA_ARCH__, and so changes all that is compiled. */
            const CbOption *option = cb_options_at(options, i);
            first = MIN(first, option->traits & CB_TRAIT_TARGET ? CB_STAGE_HOST : option->stage);
        }
    }
    return first;
}

typedef struct {
    const CbRows *rows;
    GArray *axes; /* guint: those that act earliest first */
} StageOrder;

static int compare_by_stages(const void *at_a, const void *at_b, void *data)
{
    const StageOrder *order = data;
    const guint *a = cb_rows_at(order->rows, *(const guint *)at_a);
    const guint *b = cb_rows_at(order->rows, *(const guint *)at_b);
    for (guint i = 0; i < order->axes->len; i++) {
        guint axis = g_array_index(order->axes, guint, i);
        if (a[axis] != b[axis])
            return a[axis] < b[axis] ? -1 : 1;
    }
    return 0;
}

static int compare_positions(const void *at_a, const void *at_b)
{
    guint a = *(const guint *)at_a, b = *(const guint *)at_b;
    return (a > b) - (a < b);
}

GArray *cb_space_shard(const CbSpace *space, const CbRows *rows, guint index, guint count,
                       guint rotation)
{
    g_autoptr(GArray) axes = g_array_new(FALSE, FALSE, sizeof(guint));
    for (CbStage stage = CB_STAGE_PREPROCESSOR; stage <= CB_STAGE_RUNTIME; stage++) {
        for (guint axis = 0; axis < space->n_axes; axis++) {
            if (first_stage_of_axis(space, axis) == stage)
                g_array_append_val(axes, axis);
        }
    }
    GArray *positions = g_array_sized_new(FALSE, FALSE, sizeof(guint), rows->count);
    for (guint i = 0; i < rows->count; i++)
        g_array_append_val(positions, i);
    g_array_sort_with_data(positions, compare_by_stages, &(StageOrder){ rows, axes });

    guint64 share = ((guint64)index - 1 + rotation) % count;
    g_array_set_size(positions, (guint)((share + 1) * rows->count / count));
    g_array_remove_range(positions, 0, (guint)(share * rows->count / count));
    g_array_sort(positions, compare_positions);
    return positions;
}
