/* Swaps kernels in the build: each cubin is replaced by one linked from a share of each side's PTX.
 */
#include "../intermediates.h"
#include "cudabisect/base/folder.h"
#include "cudabisect/base/words.h"
#include "swap.h"

/* A run of ptxas that makes a cubin. */
typedef struct {
    const CbUnit *unit;
    const CbNvccStage *stage;
} Assembly;

static GArray *list_assemblies(const GPtrArray *units)
{
    GArray *assemblies = g_array_new(FALSE, FALSE, sizeof(Assembly));
    CB_FOR_EACH (const CbUnit, unit, units) {
        for (guint j = 0; unit->dryrun && j < unit->dryrun->stages->len; j++) {
            Assembly next = { unit, unit->dryrun->stages->pdata[j] };
            if (next.stage->kind == CB_NVCC_PTXAS && next.stage->inputs->len == 1 &&
                next.stage->outputs->len == 1)
                g_array_append_val(assemblies, next);
        }
    }
    return assemblies;
}

/* Whether the tool succeeded. `error` is set only for a fault of the machine. */
static gboolean run_tool(const CbUnit *unit, const char *const *argv, const char *folder,
                         GError **error)
{
    g_autoptr(CbProcessResult) result = cb_unit_run_tool(unit, argv, folder, error);
    if (result && !cb_process_succeeded(result))
        g_info("%s failed on a mixture of kernels: %s", argv[0], g_strchomp(result->err->str));
    return result && cb_process_succeeded(result);
}

/* Assembles the side's share of the kernels to SIDE.cubin in `folder`, fit to be linked. */
static gboolean assemble_share(const Assembly *assembly, CbSide side, GHashTable *failing,
                               const char *folder, GError **error)
{
    g_autoptr(GBytes) whole =
        cb_unit_read(assembly->unit, assembly->stage->inputs->pdata[0], error);
    if (!whole)
        return FALSE;
    g_autofree char *share =
        cb_ptx_share(g_bytes_get_data(whole, NULL), failing, side == CB_FAILING);
    g_autofree char *path = g_strdup_printf("%s/%s.ptx", folder, cb_side_name(side));

    g_auto(GStrv) argv =
        cb_words_concat(cb_words_of(assembly->stage->argv), CB_WORDS("--compile-only"));
    for (char **word = argv; *word; word++) {
        if (g_str_has_prefix(*word, CB_STAGE_DIR)) {
            const char *suffix = g_str_has_suffix(*word, ".ptx") ? ".ptx" : ".cubin";
            g_free(*word);
            *word = g_strconcat(cb_side_name(side), suffix, NULL);
        }
    }
    return g_file_set_contents(path, share, -1, error) &&
           run_tool(assembly->unit, cb_words_of(argv), folder, error);
}

/* A name for the mixture that is the same whenever it is asked for. */
static char *name_mixture(const CbSwap *swap, GHashTable *failing)
{
    g_autoptr(GString) bits = g_string_new(NULL);
    CB_FOR_EACH (const CbPtxGroup, group, swap->groups)
        g_string_append_c(bits,
                          g_hash_table_contains(failing, group->kernels->pdata[0]) ? '1' : '0');
    return g_compute_checksum_for_string(G_CHECKSUM_SHA1, bits->str, -1);
}

static gboolean mix(const CbSwap *swap, GHashTable *failing, void *data, CbMixture *mixture,
                    GError **error)
{
    GArray *const *assemblies = data;
    mixture->plan = cb_intermediates_reuse(swap->state->location->units[CB_FAILING]);
    g_autofree char *name = name_mixture(swap, failing);
    for (guint i = 0; i < assemblies[CB_FAILING]->len; i++) {
        const Assembly *own = &g_array_index(assemblies[CB_FAILING], Assembly, i);
        const Assembly *other = &g_array_index(assemblies[CB_PASSING], Assembly, i);
        const char *target = cb_words_find(cb_words_of(own->stage->argv), CB_WORDS("-arch=*"));
        const char *const *link =
            CB_WORDS("nvlink", "-o", "both.cubin", "failing.cubin", "passing.cubin", target);
        g_autofree char *folder = g_strdup_printf("%s/%s-%u", swap->state->sides->folder, name, i);
        g_autofree char *cubin = g_build_filename(folder, "both.cubin", NULL);
        if (!g_file_test(cubin, G_FILE_TEST_EXISTS) &&
            !(cb_folder_make(folder, error) &&
              assemble_share(own, CB_FAILING, failing, folder, error) &&
              assemble_share(other, CB_PASSING, failing, folder, error) &&
              run_tool(own->unit, link, folder, error)))
            return FALSE;
        cb_plan_replace(mixture->plan, own->unit->id, own->stage->outputs->pdata[0], cubin);
    }
    return TRUE;
}

static const char *find_obstacle(const CbExplainState *state, GArray *const assemblies[CB_N_SIDES])
{
    static const char different[] = "relinking the kernels needs the same targets on both sides";
    if (state->sides->failure->jit || !state->sides->failure->machine_code)
        return "relinking the kernels needs machine code for this GPU";
    if (assemblies[CB_FAILING]->len != assemblies[CB_PASSING]->len)
        return different;
    for (guint i = 0; i < assemblies[CB_FAILING]->len; i++) {
        const Assembly *own = &g_array_index(assemblies[CB_FAILING], Assembly, i);
        const Assembly *other = &g_array_index(assemblies[CB_PASSING], Assembly, i);
        if (g_strv_contains(cb_words_of(own->stage->argv), "--compile-only"))
            return "relinking the kernels needs a build without -rdc";
        if (!g_str_equal(own->unit->id, other->unit->id) ||
            !g_str_equal(own->stage->outputs->pdata[0], other->stage->outputs->pdata[0]))
            return different;
    }
    return NULL;
}

gboolean cb_swap_by_link(CbSwap *swap, GError **error)
{
    g_autoptr(GArray) passing = list_assemblies(swap->state->location->units[CB_PASSING]);
    g_autoptr(GArray) failing = list_assemblies(swap->state->location->units[CB_FAILING]);
    GArray *assemblies[] = { [CB_PASSING] = passing, [CB_FAILING] = failing };
    swap->why_not = g_strdup(find_obstacle(swap->state, assemblies));
    return swap->why_not || cb_swap_search(swap, mix, assemblies, error);
}
