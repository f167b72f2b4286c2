#include "instrumented.h"

#include "../intermediates.h"
#include "../lines.h"

const GPtrArray *cb_passing_modules(CbExplainState *state, GError **error)
{
    const CbLocation *location = state->location;
    /* A front end would have to be run to compile again, and would give the same PTX. */
    if (location->stage != CB_STAGE_CICC &&
        !cb_intermediates_have_source(location->units[CB_PASSING]))
        return cb_traced_modules(state, error);
    const CbSides *sides = state->sides;
    g_auto(CbVariant) variant = { CB_BASE_PASSING, .options = cb_sides_with_lines(
                                                       sides, sides->options[CB_PASSING]) };
    return cb_subject_modules(state->subject, &variant, error);
}

CbInstrumented *cb_instrumented_new(const CbLocation *location, CbBase base,
                                    const GPtrArray *modules, CbInstrumentFunc instrument)
{
    CbInstrumented *code =
        CB_NEW(CbInstrumented, location, base, modules, cb_words_new(), cb_edits_new());
    CB_FOR_EACH (const CbModule, module, modules)
        g_ptr_array_add(code->texts, instrument(g_bytes_get_data(module->text, NULL),
                                                module->instructions, code->places));
    return code;
}

void cb_instrumented_free(CbInstrumented *code)
{
    g_ptr_array_unref(code->texts);
    cb_edits_free(code->places);
    g_free(code);
}

CbVariant cb_instrumented_variant(const CbInstrumented *code, CbPtxSettings settings)
{
    CbVariant variant = { .base = code->base };
    CB_FOR_EACH (const CbModule, module, code->modules)
        cb_variant_replace(
            &variant, cb_units_find(code->location->units[code->base], module->unit->id),
            module->name, cb_ptx_with_settings(code->texts->pdata[module_index], &settings));
    return variant;
}

void cb_instrumented_add_lines(const CbInstrumented *code, guint place, gboolean caller,
                               GPtrArray *lines)
{
    const CbEdit *edit = code->places->list->pdata[place];
    const CbModule *module = code->modules->pdata[0];
    cb_lines_add_inlined(code->location, lines, module->unit, edit->lines, NULL, caller);
}
