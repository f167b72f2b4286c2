#include "../experiment.h"

#include "cudabisect/base/error.h"
#include "cudabisect/base/words.h"
#include "cudabisect/ptx/ptx.h"
#include "cudabisect/toolchain/tool_output.h"

#include <string.h>

enum { MAX_KERNELS = 4, MAX_LISTING_BYTES = 256 << 20, DIFF_FAILED = 2 };

static guint count_kernels(const CbExplainState *state)
{
    return MIN(state->location->kernels->len, MAX_KERNELS);
}

/* Shows how two listings differ, if they do. */
static gboolean show_diff(CbExplainState *state, const char *language, GString *const listings[2],
                          const char *const names[2], const char *file, GError **error)
{
    if (g_string_equal(listings[0], listings[1]))
        return TRUE;
    for (guint i = 0; i < 2; i++) {
        g_autofree char *path = g_strdup_printf("%s/%u.listing", state->sides->folder, i);
        if (!g_file_set_contents(path, listings[i]->str, -1, error))
            return FALSE;
    }
    CbCommand command = {
        .argv = CB_WORDS("diff", "-u", "-L", names[0], "-L", names[1], "0.listing", "1.listing"),
        .dir = state->sides->folder,
        .keep_bytes = MAX_LISTING_BYTES,
    };
    g_autoptr(CbProcessResult) result = cb_process_run(&command, error);
    if (!result)
        return FALSE;
    if (result->signal || result->exit_code >= DIFF_FAILED)
        return cb_fail(error, CB_ERROR_SYSTEM, "diff failed: %s", g_strchomp(result->err->str));
    g_autofree char *title = g_strdup_printf("%s, from %s to %s", language, names[0], names[1]);
    cb_explain_attach(state, title, file, result->out->str);
    return TRUE;
}

static GString *list_ptx(const CbExplainState *state, const GPtrArray *modules)
{
    g_autoptr(GString) all = g_string_new(NULL);
    CB_FOR_EACH (const CbModule, module, modules)
        g_string_append(all, g_bytes_get_data(module->text, NULL));
    g_autoptr(GPtrArray) symbols = cb_ptx_read(all->str);
    GString *listing = g_string_new(NULL);
    for (guint i = 0; i < count_kernels(state); i++) {
        g_autofree char *code = cb_ptx_listing(symbols, state->location->kernels->pdata[i]);
        g_string_append(listing, code);
    }
    return listing;
}

gboolean cb_listing_compare_ptx(CbExplainState *state, const CbVariant variants[2],
                                const char *const names[2], const char *file, GError **error)
{
    const GPtrArray *first = cb_subject_modules(state->subject, &variants[0], error);
    const GPtrArray *second =
        first ? cb_subject_modules(state->subject, &variants[1], error) : NULL;
    if (!second)
        return FALSE;
    g_autoptr(GString) before = list_ptx(state, first);
    g_autoptr(GString) after = list_ptx(state, second);
    return show_diff(state, "PTX", (GString *[]){ before, after }, names, file, error);
}

/* The machine code of one kernel on one side. */
typedef struct {
    char *cubin; /* its path; NULL if the driver's JIT made the code that ran */
    CbResources resources;
} Assembled;

/* Runs ptxas again with -v if `stage` is one that assembles `kernel`, and keeps its cubin if that
 * is the best yet for the GPU. */
static gboolean assemble(const CbExplainState *state, const CbUnit *unit, const CbNvccStage *stage,
                         const char *kernel, Assembled *best, GError **error)
{
    if (stage->kind != CB_NVCC_PTXAS || stage->inputs->len != 1 || stage->outputs->len != 1)
        return TRUE;
    g_autoptr(GBytes) ptx = cb_unit_read(unit, stage->inputs->pdata[0], error);
    if (!ptx || !strstr(g_bytes_get_data(ptx, NULL), kernel))
        return ptx != NULL;

    g_auto(GStrv) argv = cb_words_concat(cb_words_of(stage->argv), CB_WORDS("-v"));
    for (char **word = argv + 1; *word; word++) {
        if (g_str_equal(word[-1], "-o")) {
            g_free(*word);
            *word = g_strdup("/dev/null");
        }
    }
    g_autoptr(CbProcessResult) result =
        cb_unit_run_tool(unit, cb_words_of(argv), unit->folder, error);
    CbResources used;
    if (result &&
        cb_tool_output_resources(result->err->str, kernel, cb_sides_sm(state->sides), &used) &&
        (!best->cubin || used.sm > best->resources.sm)) {
        g_free(best->cubin);
        *best = (Assembled){ cb_unit_path(unit, stage->outputs->pdata[0]), used };
    }
    return result != NULL;
}

static gboolean find_code(const CbExplainState *state, CbSide side, const char *kernel,
                          Assembled *code, GError **error)
{
    guint id = side == CB_PASSING ? state->sides->finding->passing : state->sides->finding->failing;
    if (cb_runner_outcome(state->sides->bisect->runner, id)->jit)
        return TRUE;
    CB_FOR_EACH (const CbUnit, unit, state->location->units[side])
        for (guint j = 0; unit->dryrun && j < unit->dryrun->stages->len; j++)
            if (!assemble(state, unit, unit->dryrun->stages->pdata[j], kernel, code, error))
                return FALSE;
    return TRUE;
}

/* What is gathered about all the guilty kernels. */
typedef struct {
    GString *resources;        /* the rows of a table */
    GString *sass[CB_N_SIDES]; /* NULL where SASS is not wanted */
    const char *why_no_sass;
} Listings;

static gboolean add_sass(const CbExplainState *state, CbSide side, const char *kernel,
                         const char *cubin, Listings *listings, GError **error)
{
    g_autofree char *cuobjdump =
        state->sides->toolkits[side]
            ? cb_toolkit_find_tool(state->sides->toolkits[side], "cuobjdump")
            : g_find_program_in_path("cuobjdump");
    if (!cuobjdump || !cubin) {
        listings->why_no_sass =
            cuobjdump ? "the machine code is made by the driver's JIT; try -arch=sm_native"
                      : "cuobjdump is neither beside nvcc nor on PATH";
        return TRUE;
    }
    CbCommand command = { .argv = CB_WORDS(cuobjdump, "-sass", "-fun", kernel, cubin),
                          .keep_bytes = MAX_LISTING_BYTES };
    g_autoptr(CbProcessResult) result = cb_process_run(&command, error);
    if (!result)
        return FALSE;
    g_autofree char *code = cb_tool_output_sass(result->out->str);
    if (!*code)
        listings->why_no_sass =
            "cuobjdump lists no code; it needs nvdisasm, of a toolkit at least as new";
    g_string_append_printf(listings->sass[side], "%s:\n%s", kernel, code);
    return TRUE;
}

static gboolean add_kernel(const CbExplainState *state, CbSide side, const char *kernel,
                           Listings *listings, GError **error)
{
    g_autofree char *name = cb_demangle(kernel, FALSE, error);
    Assembled code = { 0 };
    gboolean found = name && find_code(state, side, kernel, &code, error);
    g_autofree char *cubin = code.cubin;
    const CbResources *used = &code.resources;
    if (cubin)
        g_string_append_printf(listings->resources, "%s  %9u  %5u  %12u  %11u  %s\n",
                               cb_side_name(side), used->registers, used->stack_bytes,
                               used->spill_store_bytes, used->spill_load_bytes, name);
    return found &&
           (!listings->sass[side] || add_sass(state, side, kernel, cubin, listings, error));
}

static gboolean run(CbExplainState *state, GError **error)
{
    gboolean after_ptx = cb_location_is_at(state->location, CB_AT_ASSEMBLY);
    g_autoptr(GString) table = g_string_new(NULL);
    g_autoptr(GString) passing = after_ptx ? g_string_new(NULL) : NULL;
    g_autoptr(GString) failing = after_ptx ? g_string_new(NULL) : NULL;
    Listings listings = { table, { passing, failing }, NULL };
    for (guint i = 0; i < count_kernels(state); i++)
        for (CbSide side = 0; side < CB_N_SIDES; side++)
            if (!add_kernel(state, side, state->location->kernels->pdata[i], &listings, error))
                return FALSE;
    if (table->len > 0) {
        g_string_prepend(table, "Side     Registers  Stack  Spill stores  Spill loads  Kernel\n");
        cb_explain_attach(state, "Registers, and bytes of stack and spills", "resources.txt",
                          table->str);
    }

    const char *const names[] = { "the passing side", "the failing side" };
    if (!after_ptx)
        return cb_listing_compare_ptx(
            state, (CbVariant[]){ { .base = CB_BASE_PASSING }, { .base = CB_BASE_FAILING } }, names,
            "ptx.diff", error);
    if (listings.why_no_sass)
        return cb_explain_not_done(state, "SASS", "%s", listings.why_no_sass);
    return show_diff(state, "SASS", listings.sass, names, "sass.diff", error);
}

const CbExperiment cb_experiment_listing = {
    .name = "Listing",
    .conditions = CB_IF_KERNELS,
    .run = run,
};
