/* Decides which of the sets that a search has put aside, for running long, must be waited for. */
#include "internal.h"

void cb_put_aside_allow(CbBisect *bisect)
{
    bisect->puts_aside = bisect->c->measured.metrics->len == 0;
}

static CbChanges *changes_to(const CbBisect *bisect, guint id)
{
    g_autoptr(CbOptions) options = cb_runner_options(bisect->runner, id);
    return cb_changes_new(bisect->baseline, options);
}

/* With no answer yet, any set may be the answer. And a finding is not known to be minimal until
 * each part of it has been judged. */
static gboolean answer_depends_on(const CbBisect *bisect, guint id)
{
    if (!cb_bisect_is_answered(bisect))
        return TRUE;
    g_autoptr(CbChanges) part = changes_to(bisect, id);
    CB_FOR_EACH (const CbFinding, finding, bisect->conclusion->findings) {
        g_autoptr(CbChanges) whole =
            changes_to(bisect, finding->kind == CB_TRIGGER ? finding->failing : finding->passing);
        if (cb_changes_within(part, whole))
            return TRUE;
    }
    return FALSE;
}

/* Appends set `id` to `ended` unless it is put aside again. */
static gboolean try_again(CbBisect *bisect, guint id, gboolean may_put_aside, GArray *ended,
                          GError **error)
{
    g_autoptr(CbOptions) options = cb_runner_options(bisect->runner, id);
    CbTrial trial = { .options = options,
                      .runs = bisect->c->repeat,
                      .may_put_aside = may_put_aside };
    if (!cb_runner_try(bisect->runner, &trial, 1, error))
        return FALSE;
    if (!trial.outcome->put_aside)
        g_array_append_val(ended, id);
    return TRUE;
}

gboolean cb_put_aside_revisit(CbBisect *bisect, GArray *ids, GError **error)
{
    if (!bisect->puts_aside || bisect->conclusion->unjudged)
        return TRUE;
    g_autoptr(GArray) aside = cb_bisect_new_ids();
    for (guint id = 0; id < cb_runner_count(bisect->runner); id++)
        if (cb_runner_outcome(bisect->runner, id)->put_aside)
            g_array_append_val(aside, id);

    /* The runner runs these only if a slow set has finished since, so that they now get longer. */
    guint before = ids->len;
    CB_FOR_EACH_STRUCT (const guint, id, aside)
        if (!try_again(bisect, *id, TRUE, ids, error))
            return FALSE;
    CB_FOR_EACH_STRUCT (const guint, id, aside)
        if (ids->len == before && answer_depends_on(bisect, *id) &&
            !try_again(bisect, *id, FALSE, ids, error))
            return FALSE;
    return TRUE;
}
