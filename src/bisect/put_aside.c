/* Decides which of the sets that a search has put aside, for running long, must be waited for. */
#include "cudabisect/base/activity.h"
#include "internal.h"

/* Each takes many minutes where no run has passed. After these, more are unlikely to end. */
enum { MOST_WAITS_IN_VAIN = 3 };

enum { LONGEST_EXTRA_BUILD_S = 60 };

void cb_put_aside_allow(CbBisect *bisect)
{
    bisect->puts_aside = bisect->c->measured.metrics->len == 0;
}

gboolean cb_put_aside_first_run(CbBisect *bisect, CbTrial trial, GError **error)
{
    CbRunsSeen seen = cb_runner_runs_seen(bisect->runner);
    if (!seen.sets_limits || seen.longest_s > 0 || bisect->c->measured.metrics->len > 0)
        return TRUE;
    trial.runs = 1;
    trial.may_put_aside = TRUE;
    if (!cb_runner_try(bisect->runner, &trial, 1, error))
        return FALSE;
    if (!trial.outcome->put_aside)
        return TRUE;

    /* Of all options, -G is the likeliest to cure a hang. Its build may cost more than the wait. */
    g_autoptr(CbOptions) cure = cb_options_parse("-G", NULL, NULL);
    g_autoptr(CbOptions) options = cb_options_layer(trial.options, cure);
    CbTrial other = { options, .alteration = &cb_trial_apart, .runs = 1, .may_put_aside = TRUE };
    gboolean can_try = cb_runner_build_seconds(bisect->runner) < LONGEST_EXTRA_BUILD_S &&
                       !cb_options_contain(trial.options, cure->pdata[0]) &&
                       !cb_options_conflict(options) &&
                       !cb_space_excludes(bisect->space, options) &&
                       cb_builder_takes(bisect->builder, bisect->c, cure);
    if (can_try && !cb_runner_try(bisect->runner, &other, 1, error))
        return FALSE;
    g_autofree char *limit = cb_duration_text(cb_runner_time_limit(bisect->runner, trial.options));
    g_message("%s: the first run is long, and now gets %s. To set that yourself, give --timeout",
              bisect->c->name, limit);
    return TRUE;
}

static gboolean has_waited_in_vain(const CbBisect *bisect)
{
    CbRunsSeen seen = cb_runner_runs_seen(bisect->runner);
    guint waits = 0;
    for (guint id = 0; id < cb_runner_count(bisect->runner); id++)
        waits += cb_failure_is(cb_runner_outcome(bisect->runner, id)->failure, CB_FAILURE_TIMEOUT);
    return seen.sets_limits && !seen.any_passed && waits >= MOST_WAITS_IN_VAIN;
}

/* With no answer yet, any set may be the answer. And a finding is not known to be minimal until
 * each part of it has been judged. */
static gboolean answer_depends_on(const CbBisect *bisect, guint id)
{
    if (!cb_bisect_is_answered(bisect))
        return TRUE;
    g_autoptr(CbChanges) part = cb_bisect_changes_to(bisect, id);
    CB_FOR_EACH (const CbFinding, finding, bisect->conclusion->findings) {
        g_autoptr(CbChanges) whole = cb_bisect_changes_to(
            bisect, finding->kind == CB_TRIGGER ? finding->failing : finding->passing);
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
    g_autoptr(GArray) aside = cb_set_new(0);
    for (guint id = 0; id < cb_runner_count(bisect->runner); id++)
        if (cb_runner_outcome(bisect->runner, id)->put_aside)
            g_array_append_val(aside, id);

    /* The runner runs these only if a slow set has finished since, so that they now get longer. */
    guint before = ids->len;
    CB_FOR_EACH_STRUCT (const guint, id, aside)
        if (!try_again(bisect, *id, TRUE, ids, error))
            return FALSE;
    CB_FOR_EACH_STRUCT (const guint, id, aside)
        if (ids->len == before && answer_depends_on(bisect, *id) && !has_waited_in_vain(bisect) &&
            !try_again(bisect, *id, FALSE, ids, error))
            return FALSE;
    return TRUE;
}
