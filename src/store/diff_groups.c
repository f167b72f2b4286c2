/* Sums up hundreds of changed cells by the few options that they come from. */
#include "diff_parts.h"

/* Past this many groups in a case, the changes follow no pattern worth reading. */
enum { MAX_GROUPS = 20 };

static void free_group(void *data)
{
    CbDiffGroup *group = data;
    g_ptr_array_unref(group->flags);
    g_ptr_array_unref(group->without);
    g_free(group);
}

static guint count_beyond(const CbOutcome *outcome, const CbOutcome *other)
{
    guint count = 0;
    for (const char **flag = outcome ? outcome->flags : NULL; flag && *flag; flag++)
        count += !cb_outcome_has(other, *flag);
    return count;
}

static void add_beyond(GPtrArray *list, const CbOutcome *outcome, const CbOutcome *other)
{
    for (const char **flag = outcome ? outcome->flags : NULL; flag && *flag; flag++)
        if (!cb_outcome_has(other, *flag))
            g_ptr_array_add(list, (char *)*flag);
}

static int compare_distances(const void *left, const void *right)
{
    const CbDiffCell *a = *(CbDiffCell *const *)left, *b = *(CbDiffCell *const *)right;
    return (int)count_beyond(a->cell.outcome, a->c->baseline) -
           (int)count_beyond(b->cell.outcome, b->c->baseline);
}

static const char *way_of(const CbOutcome *outcome)
{
    if (!outcome)
        return NULL;
    return cb_outcome_judged(outcome) ? cb_failure_signature(outcome->failure)
                                      : cb_outcome_reason(outcome);
}

static gboolean changed_alike(const CbDiffCell *a, const CbDiffCell *b, CbDiffKind kind)
{
    return g_strcmp0(way_of(a->new), way_of(b->new)) == 0 &&
           (kind == CB_DIFF_UNJUDGED || g_strcmp0(way_of(a->old), way_of(b->old)) == 0);
}

static gboolean fits(const CbDiffGroup *group, const CbOutcome *outcome)
{
    for (guint i = 0; i < group->flags->len; i++)
        if (!cb_outcome_has(outcome, group->flags->pdata[i]))
            return FALSE;
    for (guint i = 0; i < group->without->len; i++)
        if (cb_outcome_has(outcome, group->without->pdata[i]))
            return FALSE;
    return TRUE;
}

static void set_list(GPtrArray *list, char **texts)
{
    g_ptr_array_set_size(list, 0);
    for (; texts && *texts; texts++)
        g_ptr_array_add(list, *texts);
}

static gboolean was_found(const CbRunCase *c, const CbFinding *finding)
{
    for (guint i = 0; c && i < c->conclusion->findings->len; i++)
        if (cb_finding_within(c->conclusion->findings->pdata[i], finding))
            return TRUE;
    return FALSE;
}

/* Names the group after a finding of `c` that `other` lacks, if one accounts for the example.
 * Findings go below the values of an axis, which cells cannot. */
static gboolean adopt_finding(CbDiffGroup *group, const CbRunCase *c, const CbRunCase *other,
                              const CbOutcome *side, const CbOutcome *other_side)
{
    for (guint i = 0; c && side && i < c->conclusion->findings->len; i++) {
        const CbFinding *finding = c->conclusion->findings->pdata[i];
        const CbOutcome *failing = finding->kind == CB_TRIGGER ? side : other_side;
        if (!failing || finding->failure != failing->failure || was_found(other, finding))
            continue;
        set_list(group->flags, finding->flags);
        set_list(group->without, finding->without);
        if (fits(group, side))
            return TRUE;
    }
    set_list(group->flags, NULL);
    set_list(group->without, NULL);
    return FALSE;
}

static CbDiffGroup *start_group(const CbDiff *diff, const CbDiffCell *news, gboolean scattered)
{
    CbDiffGroup *group = g_new(CbDiffGroup, 1);
    *group = (CbDiffGroup){ news, g_ptr_array_new(), g_ptr_array_new(), scattered, 0 };
    const CbRunCase *old = cb_run_find_case(diff->old, news->c->name);
    const CbRunCase *new = cb_run_find_case(diff->new, news->c->name);
    if (scattered || adopt_finding(group, new, old, news->new, news->old) ||
        adopt_finding(group, old, new, news->old, news->new))
        return group;
    add_beyond(group->flags, news->cell.outcome, news->c->baseline);
    if (group->flags->len == 0)
        add_beyond(group->without, news->c->baseline, news->cell.outcome);
    return group;
}

/* The cells nearest to the baseline go first, and each takes all that have its options. */
static void group_case(const CbDiff *diff, CbDiffKind kind, GPtrArray *members, GPtrArray *groups)
{
    guint first = groups->len;
    g_ptr_array_sort(members, compare_distances);
    for (guint i = 0; i < members->len; i++) {
        const CbDiffCell *news = members->pdata[i];
        guint home = first;
        for (; home < groups->len; home++) {
            const CbDiffGroup *group = groups->pdata[home];
            if (group->scattered ||
                (changed_alike(group->example, news, kind) && fits(group, news->cell.outcome)))
                break;
        }
        if (home == groups->len)
            g_ptr_array_add(groups, start_group(diff, news, home - first == MAX_GROUPS));
        ((CbDiffGroup *)groups->pdata[home])->n_cells++;
    }
}

GPtrArray *cb_diff_group(const CbDiff *diff, CbDiffKind kind)
{
    GPtrArray *groups = g_ptr_array_new_with_free_func(free_group);
    g_autoptr(GPtrArray) members = g_ptr_array_new();
    const GArray *all = diff->news[kind];
    for (guint i = 0; i < all->len; i++) {
        CbDiffCell *news = &g_array_index(all, CbDiffCell, i);
        g_ptr_array_add(members, news);
        if (i + 1 == all->len || news[1].c != news->c) {
            group_case(diff, kind, members, groups);
            g_ptr_array_set_size(members, 0);
        }
    }
    return groups;
}
