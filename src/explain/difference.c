/* Sets the guilty kernels of the two sides side by side. */
#include "cudabisect/error.h"
#include "cudabisect/words.h"
#include "ptx.h"
#include "scrape.h"
#include "steps.h"

enum { MAX_KERNELS = 4, MAX_LISTING_BYTES = 256 << 20, DIFF_TROUBLE = 2 };

static guint count_kernels(const CbInquiry *inquiry)
{
    return MIN(inquiry->kernels->len, MAX_KERNELS);
}

/* Shows how two listings differ, if they do. */
static gboolean show_diff(CbInquiry *inquiry, const char *language, GString *const listings[2],
                          const char *const names[2], const char *file, GError **error)
{
    if (g_string_equal(listings[0], listings[1]))
        return TRUE;
    for (guint i = 0; i < 2; i++) {
        g_autofree char *path = g_strdup_printf("%s/%u.listing", inquiry->folder, i);
        if (!g_file_set_contents(path, listings[i]->str, -1, error))
            return FALSE;
    }
    CbCommand command = {
        .argv = CB_WORDS("diff", "-u", "-L", names[0], "-L", names[1], "0.listing", "1.listing"),
        .dir = inquiry->folder,
        .keep_bytes = MAX_LISTING_BYTES,
    };
    g_autoptr(CbProcessResult) result = cb_process_run(&command, error);
    if (!result)
        return FALSE;
    if (result->signal || result->exit_code >= DIFF_TROUBLE)
        return cb_fail(error, CB_ERROR_SYSTEM, "diff failed: %s", g_strchomp(result->err->str));
    g_autofree char *title = g_strdup_printf("%s, from %s to %s", language, names[0], names[1]);
    cb_inquiry_exhibit(inquiry, title, file, result->out->str);
    return TRUE;
}

static gboolean list_ptx(const CbInquiry *inquiry, const CbKept *kept, GString *listing,
                         GError **error)
{
    g_autoptr(GPtrArray) symbols = cb_kept_symbols(kept, cb_inquiry_sm(inquiry), error);
    for (guint i = 0; symbols && i < count_kernels(inquiry); i++) {
        g_autofree char *code = cb_ptx_listing(symbols, inquiry->kernels->pdata[i]);
        g_string_append(listing, code);
    }
    return symbols != NULL;
}

gboolean cb_difference_show_ptx(CbInquiry *inquiry, CbKept *const kept[2],
                                const char *const names[2], const char *file, GError **error)
{
    g_autoptr(GString) before = g_string_new(NULL);
    g_autoptr(GString) after = g_string_new(NULL);
    return list_ptx(inquiry, kept[0], before, error) && list_ptx(inquiry, kept[1], after, error) &&
           show_diff(inquiry, "PTX", (GString *[]){ before, after }, names, file, error);
}

static gboolean find_resources(const CbInquiry *inquiry, CbSide side, guint kernel,
                               CbResources *resources)
{
    const CbKept *kept = inquiry->kept[side];
    guint sm = cb_inquiry_sm(inquiry);
    /* What ptxas made for another GPU is not what ran. */
    return !(cb_subject_gpu(inquiry->hunt->subject) &&
             cb_options_need_jit(kept->options, sm, kept->toolkit->default_sm)) &&
           cb_scrape_resources(kept->ptxas_log->str, inquiry->kernels->pdata[kernel], sm,
                               resources);
}

static gboolean show_resources(CbInquiry *inquiry, GError **error)
{
    g_autoptr(GString) table =
        g_string_new("Side     Registers  Stack  Spill stores  Spill loads  Kernel\n");
    gsize heading = table->len;
    for (guint i = 0; i < count_kernels(inquiry); i++) {
        g_autofree char *name = cb_demangle(inquiry->kernels->pdata[i], FALSE, error);
        if (!name)
            return FALSE;
        for (CbSide side = 0; side < CB_N_SIDES; side++) {
            CbResources used;
            if (find_resources(inquiry, side, i, &used))
                g_string_append_printf(table, "%s  %9u  %5u  %12u  %11u  %s\n", cb_side_name(side),
                                       used.registers, used.stack_bytes, used.spill_store_bytes,
                                       used.spill_load_bytes, name);
        }
    }
    if (table->len > heading)
        cb_inquiry_exhibit(inquiry, "Registers, and bytes of stack and spills", "resources.txt",
                           table->str);
    return TRUE;
}

/* Sets `why_not` if a kernel cannot be listed. */
static gboolean list_sass(const CbInquiry *inquiry, CbSide side, GString *listing,
                          const char **why_not, GError **error)
{
    const CbKept *kept = inquiry->kept[side];
    g_autofree char *cuobjdump = cb_toolkit_find_tool(kept->toolkit, "cuobjdump");
    if (!cuobjdump)
        *why_not = "cuobjdump is neither beside nvcc nor on PATH";
    for (guint i = 0; !*why_not && i < count_kernels(inquiry); i++) {
        CbResources used;
        if (!find_resources(inquiry, side, i, &used)) {
            *why_not = "the machine code is made by the driver's JIT; try -arch=sm_native";
            break;
        }
        const char *kernel = inquiry->kernels->pdata[i];
        CbCommand command = {
            .argv = CB_WORDS(cuobjdump, "-sass", "-arch", used.target, "-fun", kernel, CB_PROGRAM),
            .dir = kept->folder,
            .keep_bytes = MAX_LISTING_BYTES,
        };
        g_autoptr(CbProcessResult) result = cb_process_run(&command, error);
        if (!result)
            return FALSE;
        g_autofree char *code = cb_scrape_sass(result->out->str);
        if (!*code)
            *why_not = "cuobjdump lists no code; it needs nvdisasm, of a toolkit at least as new";
        g_string_append_printf(listing, "%s:\n%s", kernel, code);
    }
    return TRUE;
}

static gboolean show_sass(CbInquiry *inquiry, const char *const names[2], GError **error)
{
    g_autoptr(GString) passing = g_string_new(NULL);
    g_autoptr(GString) failing = g_string_new(NULL);
    const char *why_not = NULL;
    if (!list_sass(inquiry, CB_PASSING, passing, &why_not, error) ||
        !list_sass(inquiry, CB_FAILING, failing, &why_not, error))
        return FALSE;
    if (why_not)
        return cb_inquiry_skip(inquiry, "SASS", "%s", why_not);
    return show_diff(inquiry, "SASS", (GString *[]){ passing, failing }, names, "sass.diff", error);
}

gboolean cb_explain_difference(CbInquiry *inquiry, GError **error)
{
    if (inquiry->kernels->len == 0)
        return TRUE;
    const char *const names[] = { "the passing side", "the failing side" };
    if (!show_resources(inquiry, error))
        return FALSE;
    if (inquiry->facts.has_stage && inquiry->facts.stage >= CB_STAGE_PTXAS)
        return show_sass(inquiry, names, error);
    return cb_difference_show_ptx(inquiry, inquiry->kept, names, "ptx.diff", error);
}
