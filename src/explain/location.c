#include "location.h"

#include "cudabisect/base/bytes.h"
#include "cudabisect/base/shutdown.h"
#include "cudabisect/ptx/ptx.h"
#include "intermediates.h"
#include "trials.h"

CbLocation *cb_location_new(const CbSides *sides)
{
    CbLocation *location = g_new(CbLocation, 1);
    *location = (CbLocation){
        .sides = sides,
        .stage = CB_NO_STAGE,
        .kernels = cb_words_new(),
        .traced_options = g_ptr_array_ref(sides->options[CB_FAILING]),
        .other_suspects = cb_words_new(),
        .unreplaced = cb_words_new(),
        .error_lines = cb_source_lines_new(),
        .source_files = g_hash_table_new(NULL, NULL),
        .origins = cb_table_new((GDestroyNotify)g_array_unref),
        .innocent_functions = g_array_new(FALSE, FALSE, sizeof(CbLineRange)),
    };
    return location;
}

void cb_location_free(CbLocation *location)
{
    g_ptr_array_unref(location->kernels);
    for (CbBase base = 0; base < CB_N_BASES; base++) {
        g_clear_pointer(&location->units[base], g_ptr_array_unref);
        g_clear_pointer(&location->plans[base], cb_plan_free);
    }
    g_clear_pointer(&location->images, g_ptr_array_unref);
    g_free(location->recording);
    g_ptr_array_unref(location->other_suspects);
    g_ptr_array_unref(location->unreplaced);
    g_free(location->why_no_units);
    g_ptr_array_unref(location->traced_options);
    g_ptr_array_unref(location->error_lines);
    g_hash_table_unref(location->source_files);
    g_hash_table_unref(location->origins);
    g_array_unref(location->innocent_functions);
    g_free(location);
}

CbOptions *cb_location_options(const CbLocation *location, CbBase base)
{
    return base == CB_BASE_TRACED ? location->traced_options : location->sides->options[base];
}

gboolean cb_location_is_partial(const CbLocation *location)
{
    const CbSides *sides = location->sides;
    return cb_builder_is_partial(sides->bisect->builder, sides->c, sides->options[CB_FAILING]);
}

CbBuildPlan *cb_location_keep(const CbLocation *location, const CbOptions *options)
{
    g_autofree char *key = cb_options_key(options);
    GChecksum *sum = cb_digest_start(location->sides->c->name);
    cb_digest_add(sum, key);
    cb_digest_add_number(sum, cb_location_is_partial(location));
    CbBuildPlan *plan = cb_plan_new();
    plan->keep_dir =
        g_strdup_printf("%s/units-%s", cb_shutdown_scratch(), cb_digest_finish(sum).hex);
    return plan;
}

CbTrial cb_location_trial(const CbLocation *location, CbBase base, const CbAlteration *alteration)
{
    return (CbTrial){ cb_location_options(location, base), location->plans[base],
                      .alteration = alteration };
}

static void free_module(void *data)
{
    CbModule *module = data;
    g_bytes_unref(module->text);
    g_ptr_array_unref(module->instructions);
    g_free(module);
}

GPtrArray *cb_modules_read(const CbLocation *location, const GPtrArray *units, GError **error)
{
    guint sm = cb_sides_sm(location->sides);
    g_autoptr(GPtrArray) symbols = cb_intermediates_symbols(units, sm, error);
    if (!symbols)
        return NULL;
    g_autoptr(GHashTable) functions =
        location->kernels->len > 0 ? cb_ptx_reachable(symbols, location->kernels) : NULL;

    g_autoptr(GPtrArray) modules = g_ptr_array_new_with_free_func(free_module);
    CB_FOR_EACH (const CbUnit, unit, units) {
        g_autoptr(GPtrArray) names = cb_intermediates_ptx_files(unit, sm, error);
        CB_FOR_EACH (const char, name, names) {
            GBytes *text = cb_unit_read(unit, name, error);
            if (!text)
                return NULL;
            CbModule *module = CB_NEW(CbModule, unit, name, text,
                                      cb_ptx_instructions(g_bytes_get_data(text, NULL), functions),
                                      cb_unit_input_of(unit, name, ".ii"));
            if (module->instructions->len > 0)
                g_ptr_array_add(modules, module);
            else
                free_module(module);
        }
        if (!names)
            return NULL;
    }
    return g_steal_pointer(&modules);
}

GPtrArray *cb_modules_instructions(const GPtrArray *modules)
{
    GPtrArray *all = g_ptr_array_new();
    CB_FOR_EACH (const CbModule, module, modules)
        CB_FOR_EACH (CbPtxInstruction, instruction, module->instructions)
            g_ptr_array_add(all, instruction);
    return all;
}

gboolean cb_modules_have_opcode(const GPtrArray *modules, const char *pattern)
{
    CB_FOR_EACH (const CbModule, module, modules)
        if (cb_ptx_find_opcode(module->instructions, pattern))
            return TRUE;
    return FALSE;
}

gboolean cb_location_launch_varies(const CbLocation *location)
{
    return location->launch && location->launch->launch.verdict == CB_LAUNCH_VARIES;
}
