#include "swap.h"

#include "ptx.h"

gboolean cb_swap_search(CbInquiry *inquiry, const GPtrArray *units, CbPrepareFunc prepare,
                        void *data, GPtrArray *guilty, char **why_not, GError **error)
{
    CbQuestion question = {
        .kind = CB_TRIGGER,
        .signature = inquiry->facts.signature,
        .n_ids = units->len,
        .frugal = TRUE,
        .prepare = prepare,
        .data = data,
    };
    g_autoptr(CbCauses) found = cb_hunt_search(inquiry->hunt, &question, error);
    if (!found)
        return FALSE;
    if (found->causes->len == 0 || found->suspects->len > 0) {
        *why_not = g_strdup(found->suspects->len > 0
                                ? "some mixtures of the two sides' kernels cannot be judged"
                                : "swapping all the kernels does not flip the verdict");
        return TRUE;
    }
    for (guint i = 0; i < found->causes->len; i++) {
        const GArray *cause = found->causes->pdata[i];
        for (guint j = 0; j < cause->len; j++)
            g_ptr_array_add(guilty, units->pdata[g_array_index(cause, guint, j)]);
    }
    return TRUE;
}

GHashTable *cb_swap_names(const GPtrArray *units, const GArray *set)
{
    GHashTable *names = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < set->len; i++) {
        const CbPtxGroup *unit = units->pdata[g_array_index(set, guint, i)];
        for (guint j = 0; j < unit->kernels->len; j++)
            g_hash_table_add(names, unit->kernels->pdata[j]);
        for (guint j = 0; j < unit->variables->len; j++)
            g_hash_table_add(names, unit->variables->pdata[j]);
    }
    return names;
}

char *cb_swap_label(const char *way, const GArray *set)
{
    GString *label = g_string_new(way);
    for (guint i = 0; i < set->len; i++)
        g_string_append_printf(label, " %u", g_array_index(set, guint, i));
    return g_string_free(label, FALSE);
}
