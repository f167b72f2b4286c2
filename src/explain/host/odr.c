/* Finds a name that two sources define in different ways, of which the linker keeps one. It is the
 * cause if the two sides end alike once one of the two is renamed, which changes nothing else. */
#include "../lines.h"
#include "cudabisect/source/source.h"
#include "host_code.h"

#include <string.h>

#define NAME "Definitions"

enum { MOST_RENAMES = 6 };

/* A definition in one source. Its tokens are gone. */
typedef struct {
    const CbHostSource *source;
    gboolean has_main; /* that source has */
    CbDefinition definition;
    guint first_token; /* its index */
} Copy;

typedef struct {
    const GArray *copies; /* Copy: all with that key */
    const Copy *first, *second;
} Conflict;

/* Adds the shared definitions of `source` to `by_key`, and each new list of copies to `lists`. */
static gboolean add_copies(const CbHostSource *source, GHashTable *by_key, GPtrArray *lists,
                           GError **error)
{
    g_autoptr(GBytes) text = cb_host_code_read(source, error);
    if (!text)
        return FALSE;
    g_autoptr(GArray) tokens = cb_tokens_read(g_bytes_get_data(text, NULL));
    g_autoptr(GArray) definitions = cb_definitions_find(tokens);
    gboolean has_main = FALSE;
    CB_FOR_EACH_STRUCT (const CbDefinition, definition, definitions)
        has_main |= !definition->owner && g_str_equal(definition->name, "main");
    CB_FOR_EACH_STRUCT (const CbDefinition, definition, definitions) {
        if (!definition->is_shared)
            continue;
        GArray *copies = g_hash_table_lookup(by_key, GUINT_TO_POINTER(definition->key));
        if (!copies) {
            copies = g_array_new(FALSE, FALSE, sizeof(Copy));
            g_hash_table_insert(by_key, GUINT_TO_POINTER(definition->key), copies);
            g_ptr_array_add(lists, copies);
        }
        if (copies->len == 0 || g_array_index(copies, Copy, copies->len - 1).source != source)
            CB_APPEND(copies, Copy, source, has_main, *definition,
                      (guint)(definition->first - (const CbToken *)tokens->data));
    }
    return TRUE;
}

static gboolean differs_in_text(const Conflict *conflict)
{
    return conflict->first->definition.text != conflict->second->definition.text;
}

/* Two definitions that are not inline may well be meant for two programs. */
static gboolean is_suspect(const Conflict *conflict)
{
    return conflict->first->definition.is_inline && differs_in_text(conflict);
}

static int weigh(const Conflict *conflict)
{
    return 2 * conflict->first->definition.is_inline + differs_in_text(conflict);
}

static int compare_conflicts(const void *a, const void *b)
{
    return weigh(b) - weigh(a);
}

/* Two sources that each have a main() are not in one program. */
static GArray *list_conflicts(const GPtrArray *lists)
{
    GArray *conflicts = g_array_new(FALSE, FALSE, sizeof(Conflict));
    CB_FOR_EACH (const GArray, copies, lists) {
        const Copy *first = &g_array_index(copies, Copy, 0);
        CB_FOR_EACH_STRUCT (const Copy, copy, copies) {
            if (copy->definition.meaning == first->definition.meaning ||
                copy->definition.name != first->definition.name ||
                (copy->has_main && first->has_main))
                continue;
            CB_APPEND(conflicts, Conflict, copies, first, copy);
            break;
        }
    }
    g_array_sort(conflicts, compare_conflicts);
    return conflicts;
}

/* Adds to `lists` the copies of each shared name in `sources`, which they point to. */
static gboolean list_copies(const GArray *sources, GPtrArray *lists, GError **error)
{
    g_autoptr(GHashTable) by_key = g_hash_table_new(NULL, NULL);
    CB_FOR_EACH_STRUCT (const CbHostSource, source, sources)
        if (sources->len > 1 && !g_str_has_suffix(source->name, ".c") &&
            !add_copies(source, by_key, lists, error))
            return FALSE;
    return TRUE;
}

/* Raises `strength` to tied if the passing side has the same definition everywhere. */
static gboolean compare_passing_side(const CbLocation *location, const Conflict *conflict,
                                     CbStrength *strength, GError **error)
{
    g_autoptr(GArray) sources = cb_host_code_list(location, CB_PASSING);
    g_autoptr(GPtrArray) lists = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    if (!list_copies(sources, lists, error))
        return FALSE;
    g_autoptr(GArray) conflicts = list_conflicts(lists);
    CB_FOR_EACH_STRUCT (const Conflict, other, conflicts)
        if (other->first->definition.key == conflict->first->definition.key)
            return TRUE;
    *strength = lists->len > 0 ? CB_TIED : *strength;
    return TRUE;
}

/* For two definitions in one header, adds the line of each where they start to differ. */
static gboolean add_difference(const CbLocation *location, const Conflict *conflict,
                               GPtrArray *lines, GError **error)
{
    const Copy *first = conflict->first, *second = conflict->second;
    g_autoptr(GBytes) first_text = cb_host_code_read(first->source, error);
    g_autoptr(GBytes) second_text = first_text ? cb_host_code_read(second->source, error) : NULL;
    if (!second_text)
        return FALSE;
    g_autoptr(GArray) firsts = cb_tokens_read(g_bytes_get_data(first_text, NULL));
    g_autoptr(GArray) seconds = cb_tokens_read(g_bytes_get_data(second_text, NULL));
    for (guint i = first->first_token, j = second->first_token; i < firsts->len && j < seconds->len;
         i++, j++) {
        const CbToken *a = &g_array_index(firsts, CbToken, i);
        const CbToken *b = &g_array_index(seconds, CbToken, j);
        if (a->length != b->length || memcmp(a->start, b->start, a->length) != 0) {
            cb_lines_add(location, lines, first->source->unit, a->place, NULL);
            cb_lines_add(location, lines, second->source->unit, b->place, NULL);
            break;
        }
    }
    return TRUE;
}

/* Renames `name` in the sources that have the second definition. */
static gboolean test_rename(const CbSides *sides, CbSide side, const Conflict *conflict,
                            const char *name, CbReproduced *seen, GError **error)
{
    g_autoptr(CbWords) sources = cb_words_new();
    gboolean has_third = FALSE;
    CB_FOR_EACH_STRUCT (const Copy, copy, conflict->copies) {
        if (copy->definition.meaning == conflict->second->definition.meaning)
            cb_words_add(sources, copy->source->name);
        else
            has_third |= copy->definition.meaning != conflict->first->definition.meaning;
    }
    g_autofree char *flag = g_strdup_printf("-D%s=%s_renamed", name, name);
    g_autoptr(CbOptions) options = cb_sides_add_flags(sides, sides->options[side], flag);
    g_autoptr(CbBuildPlan) plan = cb_plan_new_mix(cb_words_view(sources), options);
    if (!cb_sides_test(sides, &(CbTrial){ sides->options[side], .plan = plan }, 1, seen, error))
        return FALSE;
    *seen = has_third && *seen == CB_REPRODUCED ? CB_INCONCLUSIVE : *seen;
    return TRUE;
}

static gboolean blame(CbExplainState *state, const Conflict *conflict, CbStrength strength,
                      const char *finding, CbRecord *record, GError **error)
{
    const Copy *copies[] = { conflict->first, conflict->second };
    for (guint i = 0; i < G_N_ELEMENTS(copies); i++)
        cb_lines_add(state->location, record->lines, copies[i]->source->unit,
                     copies[i]->definition.place, NULL);
    const CbDefinition *definition = &conflict->first->definition;
    g_autofree char *name =
        g_strconcat(definition->owner ? definition->owner : "", definition->owner ? "::" : "",
                    *definition->name ? definition->name : "operator", NULL);
    const CbSourceLine *other = record->lines->len > 1 ? record->lines->pdata[1] : NULL;
    record->detail =
        other ? g_strdup_printf("%s is also defined at %s:%u", name, other->file, other->line)
              : g_strdup_printf("%s is not the same in %s as in %s", name, copies[0]->source->name,
                                copies[1]->source->name);
    if (!other && differs_in_text(conflict) &&
        !add_difference(state->location, conflict, record->lines, error))
        return FALSE;
    if (strength == CB_PROOF && !state->explanation->files)
        state->explanation->files =
            cb_words_concat(CB_WORDS(copies[0]->source->name, copies[1]->source->name), NULL);
    cb_explain_say(state, "%s and %s define %s differently, and %s.", copies[0]->source->name,
                   copies[1]->source->name, name, finding);
    return cb_record_sign(record, strength, CB_CAUSE_ODR,
                          "C++ wants all definitions of a name to be the same. Which one is used "
                          "depends on what is inlined and how it is linked.");
}

/* A member's own name may be one that a library needs, so its class is renamed next. */
static gboolean test_conflicts(CbExplainState *state, const GArray *conflicts, CbRecord *record,
                               GError **error)
{
    g_autoptr(CbWords) renamed = cb_words_new();
    const Conflict *unsettled = NULL;
    CB_FOR_EACH_STRUCT (const Conflict, conflict, conflicts) {
        const char *names[] = { conflict->first->definition.name,
                                conflict->first->definition.owner };
        CbReproduced seen = CB_INCONCLUSIVE;
        guint n_before = renamed->len;
        for (guint i = 0; i < G_N_ELEMENTS(names) && seen == CB_INCONCLUSIVE; i++)
            if (names[i] && *names[i] && renamed->len < MOST_RENAMES &&
                cb_words_add_once(renamed, names[i]) &&
                !test_rename(state->sides, CB_FAILING, conflict, names[i], &seen, error))
                return FALSE;
        if (seen == CB_NOT_REPRODUCED)
            return blame(state, conflict, CB_PROOF,
                         "the program passes once it is renamed in the second", record, error);
        /* A program may also pass only because both sources get one definition. */
        CbReproduced passing = CB_NOT_REPRODUCED;
        if (seen == CB_REPRODUCED && state->sides->options[CB_PASSING] &&
            !test_rename(state->sides, CB_PASSING, conflict, renamed->pdata[renamed->len - 1],
                         &passing, error))
            return FALSE;
        if (passing == CB_REPRODUCED)
            return blame(state, conflict, CB_PROOF,
                         "the passing side fails too once it is renamed in the second", record,
                         error);
        if (seen == CB_INCONCLUSIVE && renamed->len > n_before && !unsettled &&
            is_suspect(conflict))
            unsettled = conflict;
    }
    CbStrength strength = CB_HINT;
    if (unsettled && !compare_passing_side(state->location, unsettled, &strength, error))
        return FALSE;
    /* With a failure in device code, two definitions may well be there by the way. */
    if (!unsettled ||
        (strength == CB_HINT && cb_location_is_at(state->location, CB_AT_DEVICE_CODE)))
        return cb_record_clear(record);
    return blame(state, unsettled, strength,
                 strength == CB_TIED ? "on the passing side they define it alike"
                                     : "renaming it in one of them does not settle the matter",
                 record, error);
}

static gboolean check(CbExplainState *state, CbRecord *record, GError **error)
{
    g_autoptr(GArray) sources = cb_host_code_list(state->location, CB_FAILING);
    g_autoptr(GPtrArray) lists = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    if (!list_copies(sources, lists, error))
        return FALSE;
    g_autoptr(GArray) conflicts = list_conflicts(lists);
    return test_conflicts(state, conflicts, record, error);
}

/* A launch that is replayed fails in a module that no linker has touched. */
static gboolean applies(const CbExplainState *state)
{
    return !cb_subject_replays(state->subject) && !cb_case_traits(state->sides->c)->has_front_ends;
}

/* Where the flags reach only host code, this can spare the search for the file and the stage. */
static gboolean is_early(const CbExplainState *state)
{
    return cb_sides_sole_stage(state->sides) == CB_STAGE_HOST && state->location->units[CB_FAILING];
}

static gboolean applies_early(const CbExplainState *state)
{
    return applies(state) && is_early(state);
}

static gboolean applies_late(const CbExplainState *state)
{
    return applies(state) && !is_early(state);
}

const CbExperiment cb_experiment_early_odr = {
    .name = NAME,
    .conditions = CB_IF_BUILDS,
    .applies = applies_early,
    .check = check,
};

const CbExperiment cb_experiment_odr = {
    .name = NAME,
    .conditions = CB_IF_BUILDS,
    .applies = applies_late,
    .check = check,
};
