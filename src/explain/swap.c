#include "swap.h"

#include "ptx.h"

/* An id is an index of `units`, and a set of them comes from the failing side. */
typedef struct {
    const CbInquiry *inquiry;
    const GPtrArray *units;
    const CbSwapWay *way;
} Search;

static GHashTable *names_in(const GPtrArray *units, const GArray *set)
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

static char *label_of(const char *way, const GArray *set)
{
    GString *label = g_string_new(way);
    for (guint i = 0; i < set->len; i++)
        g_string_append_printf(label, " %u", g_array_index(set, guint, i));
    return g_string_free(label, FALSE);
}

static gboolean prepare(CbExperiment *experiment, const GArray *set, CbTrial *trial, void *data)
{
    const Search *search = data;
    GHashTable *failing = cb_experiment_keep(experiment, names_in(search->units, set),
                                             (GDestroyNotify)g_hash_table_unref);
    CbMixture *mixture = cb_experiment_keep(experiment, g_new(CbMixture, 1), g_free);
    *mixture = (CbMixture){ search->inquiry, failing, search->way->data };

    char *label = cb_experiment_keep(experiment, label_of(search->way->name, set), g_free);
    CbVariant *variant = cb_experiment_keep(experiment, g_new(CbVariant, 1), g_free);
    *variant = (CbVariant){ label, search->way->build, .data = mixture };
    trial->options = search->inquiry->options[CB_FAILING];
    trial->variant = variant;
    return TRUE;
}

gboolean cb_swap_search(CbInquiry *inquiry, const GPtrArray *units, const CbSwapWay *way,
                        GPtrArray *guilty, char **why_not, GError **error)
{
    CbQuestion question = {
        .kind = CB_TRIGGER,
        .signature = inquiry->facts.signature,
        .n_ids = units->len,
        .frugal = TRUE,
        .prepare = prepare,
        .data = &(Search){ inquiry, units, way },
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
