/* Swaps kernels in the build: each cubin is linked from a share of each side's PTX. */
#include "cudabisect/words.h"
#include "ptx.h"
#include "swap.h"

#include <string.h>

static gboolean assembles(const CbNvccStage *step)
{
    return step->kind == CB_NVCC_PTXAS && step->inputs->len == 1 && step->outputs->len == 1;
}

/* The step of `kept` that makes the same cubin as `step`, or NULL. */
static const CbNvccStage *find_twin(const CbKept *kept, const CbNvccStage *step)
{
    for (guint i = 0; i < kept->plan->stages->len; i++) {
        const CbNvccStage *twin = kept->plan->stages->pdata[i];
        if (assembles(twin) && g_str_equal(twin->outputs->pdata[0], step->outputs->pdata[0]))
            return twin;
    }
    return NULL;
}

/* `step`'s command, made to assemble the work file `ptx` to the linkable `cubin`. */
static char **assembly_command(const CbNvccStage *step, const char *ptx, const char *cubin)
{
    char **argv = cb_words_concat((const char *const *)step->argv, CB_WORDS("--compile-only"));
    for (char **word = argv; *word; word++) {
        if (g_str_has_prefix(*word, CB_WORK)) {
            const char *name = g_str_has_suffix(*word, ".ptx") ? ptx : cubin;
            g_free(*word);
            *word = g_strconcat(CB_WORK, name, NULL);
        }
    }
    return argv;
}

static gboolean assemble_share(const CbMixture *mixture, CbRemake *remake, CbSide side,
                               const CbNvccStage *step, GError **error)
{
    g_autoptr(GBytes) whole =
        cb_kept_read(mixture->inquiry->kept[side], step->inputs->pdata[0], error);
    if (!whole)
        return FALSE;
    char *text = cb_ptx_share(g_bytes_get_data(whole, NULL), mixture->failing, side == CB_FAILING);
    g_autoptr(GBytes) share = g_bytes_new_take(text, strlen(text));
    g_autofree char *ptx = g_strconcat(cb_side_name(side), ".share.ptx", NULL);
    g_autofree char *cubin = g_strconcat(cb_side_name(side), ".share.cubin", NULL);
    g_auto(GStrv) argv = assembly_command(step, ptx, cubin);
    return cb_remake_put(remake, ptx, share, error) &&
           cb_remake_run(remake, mixture->inquiry->kept[side], (const char *const *)argv, cubin,
                         error);
}

static gboolean mix_cubin(const CbMixture *mixture, CbRemake *remake, const CbNvccStage *step,
                          GError **error)
{
    const char *cubin = step->outputs->pdata[0];
    g_autofree char *path = g_strconcat(CB_WORK, cubin, NULL);
    const char *target = cb_words_find((const char *const *)step->argv, CB_WORDS("-arch=*"));
    return assemble_share(mixture, remake, CB_FAILING, step, error) &&
           assemble_share(mixture, remake, CB_PASSING,
                          find_twin(mixture->inquiry->kept[CB_PASSING], step), error) &&
           cb_remake_run(remake, mixture->inquiry->kept[CB_FAILING],
                         CB_WORDS("nvlink", "-o", path, CB_WORK "failing.share.cubin",
                                  CB_WORK "passing.share.cubin", target),
                         cubin, error);
}

static CbBuild *build_mixture(CbBuilder *builder, const CbBuildRequest *request, void *data,
                              GError **error)
{
    const CbMixture *mixture = data;
    const CbKept *kept = mixture->inquiry->kept[CB_FAILING];
    g_autoptr(CbRemake) remake = cb_remake_new(kept, builder, request->folder, error);
    if (!remake)
        return NULL;
    for (guint i = 0; i < kept->plan->stages->len; i++) {
        const CbNvccStage *step = kept->plan->stages->pdata[i];
        if (assembles(step) && !mix_cubin(mixture, remake, step, error))
            return NULL;
    }
    return cb_remake_finish(remake, NULL, error);
}

static const char *find_obstacle(const CbInquiry *inquiry)
{
    const CbKept *kept = inquiry->kept[CB_FAILING];
    if (inquiry->failure->jit || !inquiry->failure->machine_code)
        return "linking them anew needs machine code for this GPU";
    for (guint i = 0; i < kept->plan->stages->len; i++) {
        const CbNvccStage *step = kept->plan->stages->pdata[i];
        if (!assembles(step))
            continue;
        if (g_strv_contains((const char *const *)step->argv, "--compile-only"))
            return "linking them anew needs a build without -rdc";
        if (!find_twin(inquiry->kept[CB_PASSING], step))
            return "linking them anew needs the same targets on both sides";
    }
    return NULL;
}

gboolean cb_swap_by_link(CbInquiry *inquiry, GPtrArray *const symbols[CB_N_SIDES],
                         const GPtrArray *units, GPtrArray *guilty, char **why_not, GError **error)
{
    (void)symbols;
    static const CbSwapWay way = { "linked", build_mixture, NULL };
    *why_not = g_strdup(find_obstacle(inquiry));
    return *why_not || cb_swap_search(inquiry, units, &way, guilty, why_not, error);
}
