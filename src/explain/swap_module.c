/* Swaps kernels as the program starts: see assets/swap.cpp for its half of the work. */
#include "assets.h"
#include "cudabisect/folder.h"
#include "cudabisect/words.h"
#include "ptx.h"
#include "swap.h"

#include <string.h>

#define SHIM "cudabisect-swap.cpp"

typedef struct {
    CbInquiry *inquiry;
    const GPtrArray *passing_symbols;
    char *folder; /* holds the one program that all trials run, and the modules that it reads */
    GMutex lock;
    CbBuild *linked;
} Swap;

/* A module is embedded as rows of 64-bit numbers, and without --keep is nowhere else. */
static GBytes *read_module(const CbKept *kept, const char *name, GError **error)
{
    g_autoptr(GBytes) source = cb_kept_read(kept, name, error);
    if (!source)
        return NULL;
    GByteArray *module = g_byte_array_new();
    for (char *at = (char *)g_bytes_get_data(source, NULL); (at = strstr(at, "\".quad "));) {
        at += strlen("\".quad");
        do {
            guint64 number = g_ascii_strtoull(at + 1, &at, 16);
            g_byte_array_append(module, (const guint8 *)&number, sizeof number);
        } while (*at == ',');
    }
    return g_byte_array_free_to_bytes(module);
}

static gboolean put_modules(const Swap *swap, CbRemake *remake, GError **error)
{
    for (CbSide side = 0; side < CB_N_SIDES; side++) {
        const CbKept *kept = swap->inquiry->kept[side];
        g_autoptr(GPtrArray) names = cb_kept_files(kept, ".fatbin.c", TRUE);
        for (guint i = 0; i < names->len; i++) {
            g_autoptr(GBytes) module = read_module(kept, names->pdata[i], error);
            g_autofree char *name = g_strdup_printf("%u.%s", i, cb_side_name(side));
            if (!module || !cb_remake_put(remake, name, module, error))
                return FALSE;
        }
    }
    return TRUE;
}

static CbBuild *link_program(const Swap *swap, CbBuilder *builder, GError **error)
{
    if (!cb_folder_make(swap->folder, error))
        return NULL;
    g_autoptr(CbRemake) remake =
        cb_remake_new(swap->inquiry->kept[CB_FAILING], builder, swap->folder, error);
    g_autoptr(GBytes) source = g_bytes_new_static(cb_asset_swap, strlen(cb_asset_swap));
    if (!remake || !put_modules(swap, remake, error) || !cb_remake_put(remake, SHIM, source, error))
        return NULL;
    const char *path = CB_WORK SHIM;
    return cb_remake_finish(
        remake,
        CB_WORDS(path, "-w", "-Wl,--wrap=__cudaRegisterFatBinary",
                 "-Wl,--wrap=__cudaRegisterFatBinaryEnd", "-Wl,--wrap=__cudaUnregisterFatBinary",
                 "-Wl,--wrap=__cudaRegisterFunction", "-Wl,--wrap=__cudaRegisterVar"),
        error);
}

static char *list_passing_names(const Swap *swap, GHashTable *failing)
{
    GString *list = g_string_new("\n");
    const GPtrArray *symbols = swap->passing_symbols;
    for (guint i = 0; i < symbols->len; i++) {
        const CbPtxSymbol *symbol = symbols->pdata[i];
        if (symbol->kind != CB_PTX_FUNCTION && !g_hash_table_contains(failing, symbol->name))
            g_string_append_printf(list, "%s\n", symbol->name);
    }
    return g_string_free(list, FALSE);
}

static CbBuild *build_mixture(CbBuilder *builder, const CbBuildRequest *request, void *data,
                              GError **error)
{
    const CbMixture *mixture = data;
    Swap *swap = mixture->data;
    const CbKept *kept = swap->inquiry->kept[CB_FAILING];
    g_mutex_lock(&swap->lock);
    if (!swap->linked)
        swap->linked = link_program(swap, builder, error);
    const CbBuild *linked = swap->linked;
    g_mutex_unlock(&swap->lock);
    if (!linked)
        return NULL;
    if (linked->status != CB_BUILD_DONE)
        return cb_kept_nothing(kept, linked->reason);

    g_autofree char *list = list_passing_names(swap, mixture->failing);
    g_autofree char *path = g_build_filename(request->folder, "names", NULL);
    if (!g_file_set_contents(path, list, -1, error))
        return NULL;
    CbBuild *build = cb_kept_program(kept, swap->folder, kept->options);
    build->env = g_environ_setenv(build->env, "CUDABISECT_SWAP_MODULES", swap->folder, TRUE);
    build->env = g_environ_setenv(build->env, "CUDABISECT_SWAP_NAMES", path, TRUE);
    return build;
}

/* What ties kernels to their module in a way that the PTX's names do not show, or NULL. */
static const char *find_hidden_tie(const GPtrArray *symbols)
{
    for (guint i = 0; i < symbols->len; i++) {
        const CbPtxSymbol *symbol = symbols->pdata[i];
        if (strstr(symbol->text, ".attribute(.managed"))
            return "the program has __managed__ variables";
        if (strstr(symbol->text, ".callprototype") || strstr(symbol->text, ".calltargets"))
            return "device code calls through pointers";
    }
    return NULL;
}

gboolean cb_swap_by_module(CbInquiry *inquiry, GPtrArray *const symbols[CB_N_SIDES],
                           const GPtrArray *units, GPtrArray *guilty, char **why_not,
                           GError **error)
{
    for (CbSide side = 0; side < CB_N_SIDES; side++)
        if ((*why_not = g_strdup(find_hidden_tie(symbols[side]))))
            return TRUE;

    g_autofree char *folder = g_build_filename(inquiry->folder, "swap", NULL);
    Swap swap = { inquiry, symbols[CB_PASSING], folder, .linked = NULL };
    g_mutex_init(&swap.lock);
    CbSwapWay way = { "modules", build_mixture, &swap };
    gboolean ok = cb_swap_search(inquiry, units, &way, guilty, why_not, error);
    if (swap.linked && swap.linked->reason) {
        g_free(*why_not);
        *why_not = g_strdup(swap.linked->reason);
    }
    g_clear_pointer(&swap.linked, cb_build_free);
    g_mutex_clear(&swap.lock);
    return ok;
}
