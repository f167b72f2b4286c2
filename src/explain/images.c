#include "images.h"

#include "cudabisect/base/bytes.h"
#include "cudabisect/nvcc/unit.h"
#include "cudabisect/ptx/ptx.h"
#include "intermediates.h"
#include "trials.h"

#include <string.h>

#define FATBIN ".fatbin.c"

static void free_image(CbImage *image)
{
    g_free(image->unit);
    g_free(image->name);
    g_free(image->ptx_name);
    g_free(image->ptx);
    for (CbHookSide side = 0; side < CB_HOOK_N_SIDES; side++)
        g_clear_pointer(&image->bytes[side], g_bytes_unref);
    g_ptr_array_unref(image->kernels);
    g_ptr_array_unref(image->cured);
    g_free(image);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CbImage, free_image)

GBytes *cb_image_read(const CbImage *image, const GPtrArray *units)
{
    g_autofree char *path = cb_intermediates_counterpart(units, image->unit, image->name);
    g_autoptr(GBytes) file = path ? cb_bytes_load(path, NULL) : NULL;
    return file && g_str_has_suffix(path, FATBIN) ? cb_fatbin_read(file) : g_steal_pointer(&file);
}

static gboolean is_made_from(const CbUnit *unit, const char *name, const char *source)
{
    const CbNvccStage *maker = cb_unit_maker_of(unit, name);
    for (guint i = 0; maker && i < maker->inputs->len; i++)
        if (is_made_from(unit, maker->inputs->pdata[i], source))
            return TRUE;
    return g_str_equal(name, source);
}

static gboolean is_relocatable(const CbUnit *unit, const char *ptx)
{
    return g_strv_contains(cb_words_of(cb_unit_maker_of(unit, ptx)->argv), "--device-c");
}

/* The names of the images among the unit's files, and how many of the first are not nvlink's. */
static GPtrArray *list_names(const CbUnit *unit, guint *n_unlinked)
{
    for (const char *const *suffix = CB_WORDS(FATBIN, ".cubin", ".ptx");; suffix++) {
        g_autoptr(GPtrArray) unlinked = cb_unit_files(unit, *suffix, FALSE);
        g_autoptr(GPtrArray) names = cb_unit_files(unit, *suffix, TRUE);
        *n_unlinked = unlinked->len;
        if (names->len > 0 || !suffix[1])
            return g_steal_pointer(&names);
    }
}

/* Adds the PTX of the failing side's file `name`, and the passing side's, to `text`. */
static gboolean add_ptx(const CbLocation *location, const CbUnit *unit, const char *name,
                        CbImage *image, GString *text, GError **error)
{
    g_autoptr(GBytes) own = cb_unit_read(unit, name, error);
    if (!own)
        return FALSE;
    g_autoptr(GPtrArray) symbols = cb_ptx_read(g_bytes_get_data(own, NULL));
    CB_FOR_EACH (const CbPtxSymbol, symbol, symbols)
        if (symbol->kind == CB_PTX_KERNEL)
            cb_words_add_once(image->kernels, symbol->name);
    g_autofree char *path =
        cb_intermediates_counterpart(location->units[CB_PASSING], unit->id, name);
    g_autoptr(GBytes) other = path ? cb_bytes_load(path, error) : g_bytes_ref(own);
    gboolean is_whole = text->len == 0 && !is_relocatable(unit, name);
    image->own_length = is_whole ? strlen(g_bytes_get_data(own, NULL)) : 0;
    if (other)
        g_string_append_printf(text, "%s%s", (const char *)g_bytes_get_data(own, NULL),
                               (const char *)g_bytes_get_data(other, NULL));
    return other != NULL;
}

/* An image that nvlink made may hold any of the relocatable code. */
static gboolean read_ptx(const CbLocation *location, CbImage *image, gboolean is_linked,
                         GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    CB_FOR_EACH (const CbUnit, unit, location->units[CB_FAILING]) {
        if (!is_linked && !g_str_equal(unit->id, image->unit))
            continue;
        g_autoptr(GPtrArray) names =
            cb_intermediates_ptx_files(unit, cb_sides_sm(location->sides), error);
        if (!names)
            return FALSE;
        CB_FOR_EACH (const char, name, names) {
            if (is_linked != is_relocatable(unit, name) ||
                (!is_linked && !is_made_from(unit, image->name, name)))
                continue;
            if (!add_ptx(location, unit, name, image, text, error))
                return FALSE;
            if (!is_linked && !image->ptx_name)
                image->ptx_name = g_strdup(name);
        }
    }
    image->ptx = g_string_free(g_steal_pointer(&text), FALSE);
    return TRUE;
}

GPtrArray *cb_images_list(const CbLocation *location, GError **error)
{
    g_autoptr(GPtrArray) images = g_ptr_array_new_with_free_func((GDestroyNotify)free_image);
    CB_FOR_EACH (const CbUnit, unit, location->units[CB_FAILING]) {
        guint n_unlinked;
        g_autoptr(GPtrArray) names = list_names(unit, &n_unlinked);
        CB_FOR_EACH (const char, name, names) {
            g_autoptr(CbImage) image = CB_NEW(CbImage, g_strdup(unit->id), g_strdup(name),
                                              .kernels = cb_words_new(), .cured = cb_words_new());
            GBytes *own = image->bytes[CB_HOOK_OWN] =
                cb_image_read(image, location->units[CB_FAILING]);
            GBytes *other = image->bytes[CB_HOOK_OTHER] =
                cb_image_read(image, location->units[CB_PASSING]);
            if (!own || !other || g_bytes_equal(own, other))
                continue;
            image->digest = cb_hook_digest(own);
            if (!read_ptx(location, image, name_index >= n_unlinked, error))
                return NULL;
            if (image->kernels->len > 0)
                g_ptr_array_add(images, g_steal_pointer(&image));
        }
    }
    return g_steal_pointer(&images);
}

/* ---- Unfusing edits the PTX, so it needs neither cicc nor a source. */

/* One side of one image. */
typedef struct {
    CbImage *image;
    CbVariant variant;
    GPtrArray *unit; /* a list of that one */
} Unfused;

static void clear_unfused(void *data)
{
    Unfused *unfused = data;
    cb_variant_clear(&unfused->variant);
    g_ptr_array_unref(unfused->unit);
}

/* Adds to `list`, unless `units` have nothing that is or could be fused. */
static gboolean unfuse(const GPtrArray *units, CbImage *image, CbBase base, GArray *list,
                       GError **error)
{
    g_autofree char *path = cb_intermediates_counterpart(units, image->unit, image->ptx_name);
    g_autofree char *ptx = NULL;
    if (!path || !g_file_get_contents(path, &ptx, NULL, error))
        return !path;
    char *text = cb_ptx_unfuse(ptx);
    if (!text)
        return TRUE;

    const CbUnit *unit = cb_units_find(units, image->unit);
    g_autofree char *name = g_path_get_basename(path);
    Unfused unfused = { image, { .base = base }, g_ptr_array_new() };
    cb_variant_replace(&unfused.variant, unit, cb_intern(name), text);
    g_ptr_array_add(unfused.unit, (void *)unit);
    g_array_append_val(list, unfused);
    return TRUE;
}

static void set_unfused(const Unfused *unfused, const GPtrArray *units)
{
    GBytes **bytes = unfused->image->bytes;
    GBytes *made = cb_image_read(unfused->image, units);
    if (!made)
        return;
    if (!bytes[CB_HOOK_UNFUSED_OWN]) {
        bytes[CB_HOOK_UNFUSED_OWN] = g_bytes_ref(bytes[CB_HOOK_OWN]);
        bytes[CB_HOOK_UNFUSED_OTHER] = g_bytes_ref(bytes[CB_HOOK_OTHER]);
    }
    CbHookSide side =
        unfused->variant.base == CB_BASE_FAILING ? CB_HOOK_UNFUSED_OWN : CB_HOOK_UNFUSED_OTHER;
    g_bytes_unref(bytes[side]);
    bytes[side] = made;
}

gboolean cb_images_unfuse(const CbLocation *location, const GPtrArray *images, GError **error)
{
    g_autoptr(GArray) list = cb_array_new(sizeof(Unfused), clear_unfused);
    CB_FOR_EACH (CbImage, image, images)
        for (CbBase base = 0; image->ptx_name && base <= CB_BASE_FAILING; base++)
            if (!unfuse(location->units[base], image, base, list, error))
                return FALSE;

    g_autofree CbCompilation *compilations = g_new0(CbCompilation, list->len);
    CB_FOR_EACH_STRUCT (const Unfused, unfused, list)
        compilations[unfused_index] = (CbCompilation){ &unfused->variant, .from = unfused->unit };
    gboolean compiled = cb_variants_compile(location, compilations, list->len, error);
    CB_FOR_EACH_STRUCT (const Unfused, unfused, list) {
        if (compiled)
            set_unfused(unfused, compilations[unfused_index].units);
        cb_compilation_clear(&compilations[unfused_index]);
    }
    return compiled;
}

gboolean cb_image_read_unfused(const CbLocation *location, CbImage *image,
                               const CbCompilation *made, GBytes **bytes, GError **error)
{
    g_autoptr(GArray) list = cb_array_new(sizeof(Unfused), clear_unfused);
    if (!unfuse(made->units, image, CB_BASE_FAILING, list, error))
        return FALSE;
    if (list->len == 0) {
        *bytes = cb_image_read(image, made->units);
        return TRUE;
    }
    const Unfused *unfused = &g_array_index(list, Unfused, 0);
    CbCompilation compilation = { &unfused->variant, .from = unfused->unit };
    /* ptxas refuses to be given a kernel twice. */
    const CbUnit *unit = unfused->unit->pdata[0];
    if (g_strv_length(unit->sources) == 1 && !made->kernels)
        compilation.kernels = location->kernels;
    gboolean compiled = cb_variants_compile(location, &compilation, 1, error);
    *bytes = compiled ? cb_image_read(image, compilation.units) : NULL;
    cb_compilation_clear(&compilation);
    return compiled;
}

void cb_image_replace(const CbImage *image, GBytes *other, const char *ptx, CbHookPlan *plan)
{
    g_autofree char *all = g_strconcat(image->ptx, ptx, NULL);
    CbHookRule rule = { image->digest,
                        CB_HOOK_REPLACE,
                        cb_words_view(image->kernels),
                        .ptx = all,
                        .own_length = image->own_length,
                        .images[CB_HOOK_OTHER] = other,
                        .cured = cb_words_view(image->cured) };
    rule.images[CB_HOOK_CURED] = image->cured->len > 0 ? image->bytes[CB_HOOK_OTHER] : NULL;
    if (image->kernels->len + image->cured->len > 0)
        cb_hook_plan_add(plan, &rule);
}
