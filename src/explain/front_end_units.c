#include "front_end_units.h"

#include "cudabisect/base/shell.h"
#include "cudabisect/nvcc/assembly.h"
#include "cudabisect/nvcc/unit.h"

static gboolean is_narrowed(const CbExplainState *state)
{
    return cb_case_traits(state->sides->c)->has_front_ends && state->sides->finding->files;
}

static gboolean is_guilty(const CbExplainState *state, const CbUnit *unit)
{
    for (char **source = unit->sources; *source; source++)
        if (g_strv_contains(cb_words_of(state->sides->finding->files), *source))
            return TRUE;
    return FALSE;
}

void cb_front_end_units_drop_innocent(const CbExplainState *state, GPtrArray *units)
{
    for (guint i = units && is_narrowed(state) ? units->len : 0; i-- > 0;)
        if (!is_guilty(state, units->pdata[i]))
            g_ptr_array_remove_index(units, i);
}

/* The text of a kept file, or NULL. */
static char *read_kept(const CbUnit *unit, const char *name)
{
    g_autoptr(GBytes) bytes = cb_unit_read(unit, name, NULL);
    return bytes ? g_strdup(g_bytes_get_data(bytes, NULL)) : NULL;
}

static char *command_of(const CbUnit *unit)
{
    g_autofree char *options = read_kept(unit, CB_ASSEMBLY_SOURCE_OPTIONS);
    if (options)
        return g_strconcat("NVRTC ", options, NULL);
    g_auto(GStrv) argv = cb_words_concat(CB_WORDS(unit->nvcc), cb_words_of(unit->args));
    return cb_shell_join(NULL, cb_words_of(argv));
}

void cb_front_end_units_keep_inputs(CbExplainState *state)
{
    if (!is_narrowed(state) || !state->units[CB_FAILING])
        return;
    GString *commands = g_string_new(NULL);
    for (CbSide side = 0; side < CB_N_SIDES; side++) {
        CB_FOR_EACH (const CbUnit, unit, state->units[side]) {
            g_autofree char *command = command_of(unit);
            g_string_append_printf(commands, "%s, on the %s side:\n%s\n", unit->id,
                                   cb_side_name(side), command);
        }
    }
    g_hash_table_insert(state->files, g_strdup("compiles.txt"), g_string_free(commands, FALSE));

    CB_FOR_EACH (const CbUnit, unit, state->units[CB_FAILING]) {
        char *input = read_kept(unit, CB_ASSEMBLY_SOURCE);
        if (input || (input = read_kept(unit, CB_ASSEMBLY_PTX)))
            g_hash_table_insert(state->files, g_strdup(unit->id), input);
    }
}
