#include "swap.h"

/* An id is an index of the swap's groups, and a set of ids comes from the failing side. */
typedef struct {
    const CbSwap *swap;
    CbSwapFunc prepare;
    void *data;
    GError *error; /* the first */
} Search;

static gboolean prepare_set(CbTrialData *kept, const GArray *set, CbTrial *trial, void *data)
{
    Search *search = data;
    g_autoptr(GHashTable) failing = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < set->len; i++) {
        const CbPtxGroup *group = search->swap->groups->pdata[g_array_index(set, guint, i)];
        for (guint j = 0; j < group->kernels->len; j++)
            g_hash_table_add(failing, group->kernels->pdata[j]);
        for (guint j = 0; j < group->variables->len; j++)
            g_hash_table_add(failing, group->variables->pdata[j]);
    }
    trial->options = search->swap->state->options[CB_FAILING];
    return !search->error &&
           search->prepare(search->swap, failing, search->data, trial, kept, &search->error);
}

gboolean cb_swap_search(CbSwap *swap, CbSwapFunc prepare, void *data, GError **error)
{
    Search search = { swap, prepare, data, NULL };
    CbSearchSettings question = {
        .kind = CB_TRIGGER,
        .failure = swap->state->evidence.failure,
        .n_ids = swap->groups->len,
        .serial = TRUE,
        .prepare = prepare_set,
        .data = &search,
    };
    g_autoptr(CbCauses) found = cb_bisect_search(swap->state->bisect, &question, error);
    if (search.error) {
        g_propagate_error(found ? error : NULL, search.error);
        return FALSE;
    }
    if (!found)
        return FALSE;

    if (found->causes->len == 0 || found->suspects->len > 0) {
        swap->why_not = g_strdup(found->suspects->len > 0
                                     ? "some mixtures of the two sides' kernels cannot be judged"
                                     : "swapping all the kernels does not flip the verdict");
        return TRUE;
    }
    CB_FOR_EACH (const GArray, cause, found->causes)
        for (guint j = 0; j < cause->len; j++)
            g_ptr_array_add(swap->guilty, swap->groups->pdata[g_array_index(cause, guint, j)]);
    return TRUE;
}
