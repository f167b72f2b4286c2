/* Holds `exclude`, which speaks of axis values, against a search's probes, which are only options.
 */
#include "fitted.h"

typedef struct {
    const CbSpace *space;
    const CbOptions *options;
    GPtrArray *candidates; /* for each axis, a GArray of the values that `options` could hold */
} Probe;

static gboolean sets(const CbOptions *options, const CbOption *option, const CbOptions *within)
{
    for (guint i = 0; option->setting && i < options->len; i++) {
        const CbOption *other = cb_options_at(options, i);
        if (other->setting == option->setting && cb_options_contain(within, other))
            return TRUE;
    }
    return FALSE;
}

static const GArray *candidates_of(const Probe *probe, guint axis)
{
    return probe->candidates->pdata[axis];
}

static const CbOptions *candidate_at(const Probe *probe, guint axis, guint i)
{
    return probe->space->values[axis][g_array_index(candidates_of(probe, axis), guint, i)];
}

static gboolean is_replaced_later(const Probe *probe, guint axis, const CbOption *option)
{
    for (guint later = axis + 1; later < probe->space->n_axes; later++) {
        for (guint i = 0; i < candidates_of(probe, later)->len; i++) {
            if (sets(candidate_at(probe, later, i), option, probe->options))
                return TRUE;
        }
    }
    return FALSE;
}

/* A value is a candidate if each of its options is there, or was replaced by a later axis. */
static void find_candidates(Probe *probe)
{
    g_ptr_array_set_size(probe->candidates, (int)probe->space->n_axes);
    for (guint axis = probe->space->n_axes; axis-- > 0;) {
        GArray *found = probe->candidates->pdata[axis] = g_array_new(FALSE, FALSE, sizeof(guint));
        for (guint value = 0; value < probe->space->sizes[axis]; value++) {
            const CbOptions *own = probe->space->values[axis][value];
            guint i = 0;
            while (i < own->len && (cb_options_contain(probe->options, cb_options_at(own, i)) ||
                                    is_replaced_later(probe, axis, cb_options_at(own, i))))
                i++;
            if (i == own->len)
                g_array_append_val(found, value);
        }
    }
}

/* What the probe has of a value, in the probe's order. */
static CbOptions *part_held(const Probe *probe, const CbOptions *value)
{
    CbOptions *held = g_ptr_array_new();
    for (guint i = 0; i < probe->options->len; i++) {
        if (cb_options_contain(value, cb_options_at(probe->options, i)))
            g_ptr_array_add(held, probe->options->pdata[i]);
    }
    return held;
}

static gboolean is_within(const CbOptions *part, const CbOptions *whole)
{
    for (guint i = 0; i < part->len; i++) {
        if (!cb_options_contain(whole, cb_options_at(part, i)))
            return FALSE;
    }
    return TRUE;
}

/* The probe stands at a candidate that it has some of, unless another one has that and more: "-G
 * -dopt=on" is not at "-G", and only a probe that is at no other value is at "". */
static gboolean stands_at(const Probe *probe, guint axis, const CbOptions *value)
{
    g_autoptr(CbOptions) held = part_held(probe, value);
    if (value->len && !held->len)
        return FALSE;

    /* Values such as "-la -lb" and "-lb -la" differ only in order. */
    g_autofree char *held_key = cb_options_key(held);
    g_autofree char *value_key = cb_options_key(value);
    for (guint i = 0; i < candidates_of(probe, axis)->len; i++) {
        const CbOptions *rival = candidate_at(probe, axis, i);
        g_autoptr(CbOptions) more = part_held(probe, rival);
        g_autofree char *rival_key = cb_options_key(rival);
        if (more->len > held->len && is_within(held, more))
            return FALSE;
        if (held->len && g_str_equal(rival_key, held_key) && !g_str_equal(value_key, held_key) &&
            is_within(value, held))
            return FALSE;
    }
    return TRUE;
}

static gboolean meets(const Probe *probe, const CbTerm *term)
{
    const GArray *candidates = candidates_of(probe, term->axis);
    for (guint i = 0; i < candidates->len; i++) {
        if (cb_term_has(term, g_array_index(candidates, guint, i)) &&
            stands_at(probe, term->axis, candidate_at(probe, term->axis, i)))
            return TRUE;
    }
    return FALSE;
}

static gboolean meets_a_rule(const Probe *probe)
{
    const GPtrArray *excluded = probe->space->matrix->rules->excluded;
    for (guint i = 0; i < excluded->len; i++) {
        const CbRule *rule = excluded->pdata[i];
        guint t = 0;
        while (t < rule->len && meets(probe, &g_array_index(rule, CbTerm, t)))
            t++;
        if (t == rule->len)
            return TRUE;
    }
    return FALSE;
}

static gboolean axis_offers(const Probe *probe, guint axis, const CbOption *option)
{
    for (guint i = 0; i < candidates_of(probe, axis)->len; i++) {
        if (cb_options_contain(candidate_at(probe, axis, i), option))
            return TRUE;
    }
    return FALSE;
}

/* Whether each option of the probe is in `row` before `end`, or could come from a later axis. */
static gboolean can_supply(const Probe *probe, const guint *row, guint end)
{
    const CbSpace *space = probe->space;
    for (guint i = 0; i < probe->options->len; i++) {
        const CbOption *option = cb_options_at(probe->options, i);
        gboolean supplied = cb_options_contain(space->common, option);
        for (guint axis = 0; !supplied && axis < space->n_axes; axis++)
            supplied = axis < end ? cb_options_contain(space->values[axis][row[axis]], option)
                                  : axis_offers(probe, axis, option);
        if (!supplied)
            return FALSE;
    }
    return TRUE;
}

/* Whether an allowed cell that starts as `row` does before `axis` has just the probe's options.
 * Only axes that share options make this branch, and `*steps` bounds it where very many do. */
static gboolean is_a_cell(const Probe *probe, const char *key, guint *row, guint axis, guint *steps)
{
    if (!*steps || !can_supply(probe, row, axis))
        return FALSE;
    --*steps;
    if (axis == probe->space->n_axes) {
        g_autoptr(CbOptions) options = cb_space_options(probe->space, row);
        g_autofree char *cell_key = cb_options_key(options);
        return g_str_equal(key, cell_key) && cb_rules_allow(probe->space->matrix->rules, row);
    }
    for (guint i = 0; i < candidates_of(probe, axis)->len; i++) {
        row[axis] = g_array_index(candidates_of(probe, axis), guint, i);
        if (is_a_cell(probe, key, row, axis + 1, steps))
            return TRUE;
    }
    return FALSE;
}

gboolean cb_space_excludes(const CbSpace *space, const CbOptions *options)
{
    if (!space->matrix->rules->excluded->len)
        return FALSE;
    g_autoptr(CbOptions) list = cb_options_copy(options);
    g_autoptr(GPtrArray) candidates = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    Probe probe = { space, list, candidates };
    find_candidates(&probe);
    if (!meets_a_rule(&probe))
        return FALSE;

    /* A cell that is included, or that comes by the same options in an allowed way, is no probe. */
    g_autofree char *key = cb_options_key(list);
    g_autofree guint *row = g_new0(guint, space->n_axes);
    guint steps = 10000;
    return !is_a_cell(&probe, key, row, 0, &steps);
}
