/* Names the sources that must be built with the failing side's options. */
#include "cudabisect/bisect/bisect.h"

#include "../experiment.h"
#include "../images.h"
#include "../intermediates.h"
#include "cudabisect/base/words.h"
#include "cudabisect/nvcc/unit.h"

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

/* Keeps for a bundle what a front end gave its compilers, which exists nowhere once it has ended.
 */
static void keep_inputs(CbExplainState *state)
{
    GString *commands = g_string_new(NULL);
    for (CbSide side = 0; side < CB_N_SIDES; side++) {
        CB_FOR_EACH (const CbUnit, unit, state->location->units[side]) {
            g_autofree char *command = command_of(unit);
            g_string_append_printf(commands, "%s, on the %s side:\n%s\n", unit->id,
                                   cb_side_name(side), command);
        }
    }
    g_hash_table_insert(state->texts, g_strdup("compiles.txt"), g_string_free(commands, FALSE));

    CB_FOR_EACH (const CbUnit, unit, state->location->units[CB_FAILING]) {
        char *input = read_kept(unit, CB_ASSEMBLY_SOURCE);
        if (input || (input = read_kept(unit, CB_ASSEMBLY_PTX)))
            g_hash_table_insert(state->texts, g_strdup(unit->id), input);
    }
}

/* The sources of the guilty kernels; or NULL, unless each of those has a unit to itself. */
static CbWords *list_guilty(const CbLocation *location)
{
    g_autoptr(CbWords) files = location->images ? cb_words_new() : NULL;
    CB_FOR_EACH (const CbImage, image, location->images) {
        char **sources = cb_units_find(location->units[CB_FAILING], image->unit)->sources;
        if (!image->ptx_name || g_strv_length(sources) != 1)
            return NULL;
        cb_words_add_once(files, *sources);
    }
    return g_steal_pointer(&files);
}

/* The search will ask which parts of an option such as -G are enough. */
static void start_parts(const CbSides *sides)
{
    CB_FOR_EACH (const CbOption, option, sides->options[CB_PASSING]) {
        g_autoptr(CbOptions) parts = cb_option_parts(option);
        for (guint i = 0; i < parts->len && !cb_options_contain(sides->options[CB_FAILING], option);
             i++) {
            g_autoptr(CbOptions) options = cb_sides_add_flags(sides, sides->options[CB_FAILING],
                                                              cb_options_at(parts, i)->text);
            cb_runner_build_early(sides->bisect->runner, options, FALSE);
        }
    }
}

gboolean cb_narrow_search(const CbExplainState *state)
{
    const CbSides *sides = state->sides;
    CbBisect *bisect = sides->bisect;
    g_autoptr(CbWords) guilty = list_guilty(state->location);
    if (!guilty || sides->finding->kind != CB_CURE || !cb_location_is_partial(state->location))
        return FALSE;
    const CbImage *image = state->location->images->pdata[0];
    g_auto(GStrv) kernels =
        cb_words_concat(cb_words_view(image->kernels), cb_words_view(image->cured));
    CbHookRule rule = { image->digest, .kernels = cb_words_of(kernels), .ptx = image->ptx,
                        .own_length = image->own_length };
    /* A run in which the hook replaces kernels cannot also compare them. */
    gboolean replaces = state->location->images->len == 1 && !sides->c->compare.launches;
    cb_builder_blame(bisect->builder, sides->c, cb_words_view(guilty), sides->options[CB_FAILING]);
    cb_builder_narrow(bisect->builder, sides->c, sides->options[CB_PASSING],
                      replaces ? &rule : NULL);
    for (CbSide side = 0; side < CB_N_SIDES; side++) {
        cb_builder_narrow(bisect->builder, sides->c, sides->options[side], NULL);
        cb_runner_build_early(bisect->runner, sides->options[side], TRUE);
    }
    start_parts(sides);
    return TRUE;
}

static gboolean run(CbExplainState *state, GError **error)
{
    const CbSides *sides = state->sides;
    g_autofree char *why_not = NULL;
    g_autoptr(CbWords) guilty = list_guilty(state->location);
    if (!sides->finding->files &&
        !(guilty ? cb_files_blame(sides->bisect, sides->finding, guilty, error)
                 : cb_files_narrow(sides->bisect, sides->finding, &why_not, error)))
        return FALSE;
    state->explanation->files = g_strdupv(sides->finding->files);
    if (guilty && cb_location_is_partial(state->location)) {
        cb_builder_blame(sides->bisect->builder, sides->c, cb_words_view(guilty),
                         sides->options[CB_FAILING]);
        cb_explain_say(state, "Only the device code of launched sources was compiled again. Once "
                              "the guilty kernel was found, options reached only its file.");
    }
    for (CbSide side = 0; side < CB_N_SIDES; side++)
        cb_intermediates_drop_innocent(sides, state->location->units[side]);
    if (cb_case_traits(sides->c)->has_front_ends && sides->finding->files &&
        state->location->units[CB_FAILING])
        keep_inputs(state);
    return !why_not || cb_explain_not_done(state, "File", "%s", why_not);
}

const CbExperiment cb_experiment_files = {
    .name = "File",
    .conditions = CB_IF_FLIPS | CB_IF_UNPROVEN,
    .run = run,
};
