/* Swaps kernels as the program starts. assets/swap.cpp, which is linked into it, does the work. */
#include "../intermediates.h"
#include "cudabisect/base/bytes.h"
#include "cudabisect/base/embed.h"
#include "cudabisect/base/folder.h"
#include "cudabisect/base/words.h"
#include "cudabisect/nvcc/fatbin.h"
#include "swap.h"

#include <string.h>

CB_EMBED(swap_source, CB_FILE("explain/assets/swap.cpp"));

/* All trials run one program, and differ in the list of names that it reads. */
typedef struct {
    const char *source; /* of swap.cpp */
    const char *folder; /* holds the two sides' modules */
} Program;

static gboolean write_module(const Program *program, guint number, CbSide side, const char *source,
                             GError **error)
{
    g_autoptr(GBytes) text = cb_bytes_read(source, error);
    if (!text)
        return FALSE;
    g_autoptr(GBytes) module = cb_fatbin_read(text);
    g_autofree char *path =
        g_strdup_printf("%s/%u.%s", program->folder, number, cb_side_name(side));
    return g_file_set_contents(path, module ? g_bytes_get_data(module, NULL) : "",
                               module ? (gssize)g_bytes_get_size(module) : 0, error);
}

/* Numbers the failing side's modules, and gives each one's counterpart the same number. */
static gboolean write_modules(const CbExplainState *state, const Program *program, GError **error)
{
    const GPtrArray *units = state->location->units[CB_FAILING];
    for (guint i = 0, number = 0; i < units->len; i++) {
        g_autoptr(GPtrArray) names = cb_unit_files(units->pdata[i], ".fatbin.c", TRUE);
        for (guint j = 0; j < names->len; j++) {
            g_autofree char *failing = cb_unit_path(units->pdata[i], names->pdata[j]);
            g_autofree char *passing = cb_intermediates_counterpart(
                state->location->units[CB_PASSING], units->pdata[i], names->pdata[j]);
            if (passing && !(write_module(program, number, CB_FAILING, failing, error) &&
                             write_module(program, number++, CB_PASSING, passing, error)))
                return FALSE;
        }
    }
    return TRUE;
}

static gboolean mix(const CbSwap *swap, GHashTable *failing, void *data, CbMixture *mixture,
                    GError **error)
{
    const Program *program = data;
    g_autoptr(GString) list = g_string_new("\n");
    const GPtrArray *symbols = swap->symbols[CB_PASSING];
    CB_FOR_EACH (const CbPtxSymbol, symbol, symbols)
        if (symbol->kind != CB_PTX_FUNCTION && !g_hash_table_contains(failing, symbol->name))
            g_string_append_printf(list, "%s\n", symbol->name);
    g_autofree char *path = cb_sides_write(swap->state->sides, "names", list->str, error);
    if (!path)
        return FALSE;

    mixture->env = g_new0(char *, 3);
    mixture->env[0] = g_strconcat("CUDABISECT_SWAP_NAMES=", path, NULL);
    mixture->env[1] = g_strconcat("CUDABISECT_SWAP_MODULES=", program->folder, NULL);
    mixture->plan = cb_intermediates_reuse(swap->state->location->units[CB_FAILING]);
    mixture->plan->link_words = cb_words_concat(
        CB_WORDS(program->source, "-w", "-fPIC", "-Wl,--wrap=__cudaRegisterFatBinary",
                 "-Wl,--wrap=__cudaRegisterFatBinaryEnd", "-Wl,--wrap=__cudaUnregisterFatBinary",
                 "-Wl,--wrap=__cudaRegisterFunction", "-Wl,--wrap=__cudaRegisterVar"),
        NULL);
    return TRUE;
}

/* What ties kernels to their module in a way that the PTX's names do not show, or NULL. */
static const char *find_obstacle(const GPtrArray *symbols)
{
    CB_FOR_EACH (const CbPtxSymbol, symbol, symbols) {
        if (strstr(symbol->text, ".attribute(.managed"))
            return "the program has __managed__ variables";
        if (strstr(symbol->text, ".callprototype") || strstr(symbol->text, ".calltargets"))
            return "device code calls through pointers";
    }
    return NULL;
}

gboolean cb_swap_by_module(CbSwap *swap, GError **error)
{
    for (CbSide side = 0; side < CB_N_SIDES; side++) {
        swap->why_not = g_strdup(find_obstacle(swap->symbols[side]));
        if (swap->why_not)
            return TRUE;
    }
    const CbExplainState *state = swap->state;
    g_autofree char *source = cb_sides_write(state->sides, "swap.cpp", swap_source, error);
    if (!source)
        return FALSE;
    g_autofree char *folder = cb_folder_make_unique(state->sides->folder, "modules", error);
    Program program = { source, folder };
    return folder && write_modules(state, &program, error) &&
           cb_swap_search(swap, mix, &program, error);
}
