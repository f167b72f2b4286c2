#include "host_code.h"

#include <string.h>

enum { MOST_TEXT_BYTES = 1 << 30 };

gboolean cb_host_code_is_innocent(const CbSides *sides, const CbSourceLine *line)
{
    char **guilty = sides->finding->files;
    g_auto(GStrv) sources = cb_builder_files(sides->bisect->builder, sides->c);
    return guilty && sources && g_strv_contains(cb_words_of(sources), line->file) &&
           !g_strv_contains(cb_words_of(guilty), line->file);
}

gboolean cb_host_code_test_flag(CbExplainState *state, const char *flag, CbRecord *record,
                                GError **error)
{
    g_autofree char *text = g_strconcat("-Xcompiler ", flag, NULL);
    CbReproduced failing;
    CbReproduced passing = CB_INCONCLUSIVE;
    /* A program may also pass only because of what the optimiser assumes. */
    if (!cb_sides_test_flags(state->sides, CB_FAILING, text, &failing, error) ||
        (failing == CB_REPRODUCED &&
         !cb_sides_test_flags(state->sides, CB_PASSING, text, &passing, error)))
        return FALSE;
    if (failing != CB_NOT_REPRODUCED && passing == CB_INCONCLUSIVE)
        return cb_explain_not_done(state, record->experiment, "the case cannot be judged with %s",
                                   text);
    record->strength = passing == CB_NOT_REPRODUCED ? CB_CLEAR : CB_TIED;
    if (passing == CB_REPRODUCED)
        cb_explain_say(state, "The passing side fails too with %s.", text);
    else
        cb_explain_say(state, "The failing side %s with %s.",
                       failing == CB_REPRODUCED ? "still fails" : "passes", text);
    return TRUE;
}

gboolean cb_host_code_defines(const CbSides *sides, CbSide side, const char *macro)
{
    g_autofree char *pattern = g_strdup_printf("-([DU])%s(?:=|$)", macro);
    for (CbSide owner = 0; owner < CB_N_SIDES; owner++) {
        CB_FOR_EACH (const CbOption, option, sides->options[owner]) {
            g_auto(GStrv) letters = cb_words_extract(pattern, option->text, -1);
            if (!*letters || cb_options_contain(sides->options[!owner], option))
                continue;
            gboolean defines = (**letters == 'D') == !option->removes;
            if (defines == (owner == side))
                return TRUE;
        }
    }
    return FALSE;
}

gboolean cb_host_code_test_unoptimised(CbExplainState *state, CbRecord *record, GError **error)
{
    CbReproduced seen = CB_REPRODUCED;
    if (cb_sides_have_gpu_code(state->sides) &&
        !cb_sides_test_flags(state->sides, CB_FAILING, "-G", &seen, error))
        return FALSE;
    if (seen == CB_REPRODUCED)
        return TRUE;
    if (seen == CB_INCONCLUSIVE) {
        record->strength = CB_HINT;
        return cb_explain_not_done(state, record->experiment, "the case cannot be judged with -G");
    }
    cb_explain_say(state, "The failing side also passes with -G.");
    return cb_record_doubt(
        record,
        "The sides compile different text, but the failing side's passes with -G, so the other "
        "text may only hide the bug.",
        "Run explain again, with the failing side's flags in --flags, and --good -G.");
}

/* A partial build need not preprocess the host's code. */
static gboolean lacks_host_code(const CbUnit *unit)
{
    g_autoptr(GPtrArray) of_host = cb_unit_files(unit, ".cpp4.ii", FALSE);
    return of_host->len == 0;
}

GArray *cb_host_code_list(const CbLocation *location, CbSide side)
{
    GArray *sources = g_array_new(FALSE, FALSE, sizeof(CbHostSource));
    const GPtrArray *units = location->units[side];
    if (!units && side == CB_FAILING)
        units = location->units[CB_BASE_TRACED];
    CB_FOR_EACH (const CbUnit, unit, units) {
        if (cb_location_is_partial(location) && lacks_host_code(unit))
            continue;
        const GPtrArray *stages = unit->dryrun ? unit->dryrun->stages : NULL;
        char **name = unit->sources;
        CB_FOR_EACH (const CbNvccStage, stage, stages) {
            if (*name && stage->kind == CB_NVCC_CUDAFE)
                CB_APPEND(sources, CbHostSource, unit, *name++, stage,
                          cb_unit_input_of(unit, stage->outputs->pdata[0], ".ii"));
            else if (*name && stage->kind == CB_NVCC_COMPILE && stage->inputs->len == 0)
                CB_APPEND(sources, CbHostSource, unit, *name++, stage, NULL);
        }
    }
    return sources;
}

GBytes *cb_host_code_read(const CbHostSource *source, GError **error)
{
    const CbUnit *unit = source->unit;
    if (source->kept)
        return cb_unit_read(unit, source->kept, error);
    if (!g_file_test(unit->dir, G_FILE_TEST_IS_DIR))
        return g_bytes_new_static("", 0);
    g_autoptr(CbWords) argv = cb_words_new();
    for (char **word = source->stage->argv; *word; word++) {
        gboolean is_output = argv->len > 0 && g_str_equal(word[-1], "-o");
        cb_words_add(argv, is_output ? "-" : *word);
    }
    cb_words_add(argv, "-E");
    CbCommand command = { .argv = cb_words_view(argv),
                          .dir = unit->dir,
                          .env = cb_words_of(unit->env),
                          .keep_bytes = MOST_TEXT_BYTES };
    g_autoptr(CbProcessResult) result = cb_dryrun_run(unit->dryrun, command, unit->folder, error);
    return result ? g_bytes_new_take(g_strdup(result->out->str), strlen(result->out->str)) : NULL;
}
