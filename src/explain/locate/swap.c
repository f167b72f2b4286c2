#include "swap.h"

/* The search is for cures: an id is an index of the swap's groups, and a set of ids comes from the
 * passing side. That takes fewer runs than one for triggers, whose rates would each be measured. */
typedef struct {
    const CbSwap *swap;
    CbMixFunc mix;
    void *data;
    gboolean fails_like_side; /* so the failing side's own runs can stand for the empty set's */
    GError *error;            /* the first */
} Search;

/* What a trial points to. */
typedef struct {
    CbMixture mixture;
    CbAlteration alteration;
} Parts;

static void free_parts(void *data)
{
    Parts *parts = data;
    g_clear_pointer(&parts->mixture.plan, cb_plan_free);
    g_strfreev(parts->mixture.env);
    g_free(parts);
}

static gboolean make_trial(Search *search, const GArray *set, Parts *parts, CbTrial *trial)
{
    const GPtrArray *groups = search->swap->groups;
    g_autoptr(GHashTable) failing = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint id = 0, next = 0; id < groups->len; id++) {
        if (next < set->len && g_array_index(set, guint, next) == id) {
            next++;
            continue;
        }
        const CbPtxGroup *group = groups->pdata[id];
        CB_FOR_EACH (char, kernel, group->kernels)
            g_hash_table_add(failing, kernel);
        CB_FOR_EACH (char, variable, group->variables)
            g_hash_table_add(failing, variable);
    }
    CbMixture *mixture = &parts->mixture;
    if (search->error || !search->mix(search->swap, failing, search->data, mixture, &search->error))
        return FALSE;
    trial->plan = mixture->plan;
    if (mixture->env) {
        parts->alteration = (CbAlteration){ .env = cb_words_of(mixture->env) };
        trial->alteration = &parts->alteration;
    }
    return TRUE;
}

static gboolean prepare_set(CbTrialData *kept, const GArray *set, CbTrial *trial, void *data)
{
    Search *search = data;
    trial->options = search->swap->state->sides->options[CB_FAILING];
    return (set->len == 0 && search->fails_like_side) ||
           make_trial(search, set, cb_trial_data_add(kept, g_new0(Parts, 1), free_parts), trial);
}

/* The control: with every group from the failing side, the mixture must still fail. If it does so
 * at once, as the side always has, the search need not measure how often it does. */
static gboolean try_unswapped(Search *search, CbReproduced *seen, GError **error)
{
    CbExplainState *state = search->swap->state;
    g_autoptr(GArray) none = g_array_new(FALSE, FALSE, sizeof(guint));
    Parts *parts = g_new0(Parts, 1);
    CbTrial trial = { .options = state->sides->options[CB_FAILING] };
    *seen = CB_INCONCLUSIVE;
    gboolean ok = !make_trial(search, none, parts, &trial) ||
                  cb_sides_test(state->sides, &trial, 1, seen, error);
    search->fails_like_side = ok && *seen == CB_REPRODUCED && cb_sides_always_fail(state->sides) &&
                              trial.outcome->runs == trial.outcome->failures;
    free_parts(parts);
    return ok;
}

gboolean cb_swap_search(CbSwap *swap, CbMixFunc mix, void *data, GError **error)
{
    Search search = { .swap = swap, .mix = mix, .data = data };
    CbReproduced seen;
    if (!try_unswapped(&search, &seen, error))
        return FALSE;
    if (seen == CB_NOT_REPRODUCED) {
        swap->why_not = g_strdup("the failure goes away in the build that swaps kernels");
        return TRUE;
    }
    CbSearchSettings question = {
        .kind = CB_CURE,
        .failure = swap->state->sides->finding->failure,
        .n_ids = swap->groups->len,
        .serial = TRUE,
        .prepare = prepare_set,
        .data = &search,
    };
    g_autoptr(CbCauses) found = cb_bisect_search(swap->state->sides->bisect, &question, error);
    if (search.error) {
        g_propagate_error(found ? error : NULL, search.error);
        return FALSE;
    }
    if (!found)
        return FALSE;

    if (found->causes->len == 0 || found->suspects->len > 0) {
        swap->why_not = g_strdup(found->suspects->len > 0
                                     ? "some mixtures of the two sides' kernels cannot be judged"
                                     : "it still fails with all of the passing side's kernels");
        return TRUE;
    }
    CB_FOR_EACH (const GArray, cause, found->causes)
        for (guint j = 0; j < cause->len; j++)
            g_ptr_array_add(swap->guilty, swap->groups->pdata[g_array_index(cause, guint, j)]);
    return TRUE;
}
