#include "edit_search.h"

#include "cudabisect/ptx/ptx.h"
#include "cudabisect/search/set.h"
#include "lines.h"

/* Where all the edits together cannot be judged, they are tried in this many parts. */
enum { N_PARTS = 4 };

/* A search for the places that matter is given up after this many choices of edits. That is enough
 * to find three places among a thousand; a list of dozens would point to no line anyway. */
enum { MOST_CHOICES = 80 };

typedef struct {
    const CbUnit *unit;
    const char *name;
    GBytes *text;
    CbEdits *edits;
} File;

typedef struct {
    const CbUnit *unit;
    const CbEdit *edit;
    const char *text; /* of its file */
    guint place;
} Edit;

struct CbEditSearch {
    CbExplainState *state;
    CbVariant base;
    GArray *files;      /* File */
    GArray *edits;      /* Edit: those of all the files */
    GHashTable *places; /* the number of each, by a text that its edits share */
    gboolean wants_instruction, expects_several;

    guint first, count;  /* the places that are being searched; an id counts from `first` */
    GHashTable *choices; /* GBytes: the sets of ids that have been asked for */
};

static void clear_file(void *data)
{
    File *file = data;
    g_bytes_unref(file->text);
    cb_edits_free(file->edits);
}

CbEditSearch *cb_edit_search_new(CbExplainState *state, CbVariant base)
{
    return CB_NEW(CbEditSearch, state, base, .files = cb_array_new(sizeof(File), clear_file),
                  .edits = g_array_new(FALSE, FALSE, sizeof(Edit)), .places = cb_table_new(NULL),
                  .choices = g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
                                                   (GDestroyNotify)g_bytes_unref, NULL));
}

void cb_edit_search_free(CbEditSearch *search)
{
    g_array_unref(search->files);
    g_array_unref(search->edits);
    g_hash_table_unref(search->places);
    g_hash_table_unref(search->choices);
    g_free(search);
}

static gboolean edits_ptx(const CbEditSearch *search)
{
    return g_str_has_suffix(g_array_index(search->files, File, 0).name, ".ptx");
}

static char *name_place(const CbEditSearch *search, const CbEdit *edit)
{
    if (!edits_ptx(search) || edit->lines->len == 0)
        return g_strdup_printf("%u", search->edits->len);
    g_autofree char *opcode = cb_word_extract("^(?:@\\S+ )?(\\S+)", edit->subject);
    GString *name = g_string_new(opcode);
    CB_FOR_EACH_STRUCT (const CbFileLine, line, edit->lines)
        g_string_append_printf(name, "\n%s:%u", line->file, line->line);
    return g_string_free(name, FALSE);
}

void cb_edit_search_add(CbEditSearch *search, const CbUnit *unit, const char *name, GBytes *text,
                        CbEdits *edits)
{
    CB_APPEND(search->files, File, unit, name, g_bytes_ref(text), edits);
    CB_FOR_EACH (const CbEdit, edit, edits->list) {
        char *place = name_place(search, edit);
        void *number = GUINT_TO_POINTER(g_hash_table_size(search->places));
        void *known;
        if (g_hash_table_lookup_extended(search->places, place, NULL, &known))
            number = known;
        g_hash_table_insert(search->places, place, number);
        CB_APPEND(search->edits, Edit, unit, edit, g_bytes_get_data(text, NULL),
                  GPOINTER_TO_UINT(number));
    }
}

static gboolean is_among(const CbLocation *location, const CbUnit *unit, CbFileLine place,
                         const GPtrArray *lines)
{
    g_autoptr(GPtrArray) alone = cb_source_lines_new();
    if (!cb_lines_add(location, alone, unit, place, NULL))
        return FALSE;
    const CbSourceLine *line = alone->pdata[0];
    return cb_lines_contain(lines, line->file, line->line);
}

CbEditSearch *cb_edit_search_of_repair(CbExplainState *state, CbBase base, CbRepairKind kind,
                                       const char *only, const GPtrArray *lines, GError **error)
{
    CbVariant variant = { .base = base };
    const GPtrArray *modules = cb_subject_modules(state->subject, &variant, error);
    g_autoptr(CbEditSearch) search = cb_edit_search_new(state, variant);
    /* Two pointers are taken to be apart for as long as either is __restrict__. */
    search->expects_several = kind == CB_REPAIR_RESTRICT;
    CB_FOR_EACH (const CbModule, module, modules) {
        if (!module->source)
            continue;
        g_autoptr(GBytes) text = cb_unit_read(module->unit, module->source, error);
        if (!text)
            return NULL;
        CbEdits *edits = cb_repairs_find(g_bytes_get_data(text, NULL), kind);
        for (guint i = edits->list->len; i-- > 0;) {
            const CbEdit *edit = edits->list->pdata[i];
            CbFileLine place = g_array_index(edit->lines, CbFileLine, 0);
            if (cb_lines_is_innocent(state->location, module->unit, place) ||
                (lines && !is_among(state->location, module->unit, place, lines)) ||
                (only && !g_regex_match_simple(only, edit->subject, G_REGEX_RAW, 0)))
                g_ptr_array_remove_index(edits->list, i);
        }
        cb_edit_search_add(search, module->unit, module->source, text, edits);
    }
    return modules ? g_steal_pointer(&search) : NULL;
}

void cb_edit_search_want_instruction(CbEditSearch *search)
{
    search->wants_instruction = TRUE;
}

guint cb_edit_search_count(const CbEditSearch *search)
{
    return g_hash_table_size(search->places);
}

/* Lends the edits (Edit) of the places of `set`, or with no `set` all those of the part. Those of
 * its first place come first. */
static GPtrArray *list_edits(const CbEditSearch *search, const GArray *set)
{
    g_autofree gboolean *is_chosen = g_new0(gboolean, cb_edit_search_count(search));
    for (guint i = 0; i < (set ? set->len : search->count); i++)
        is_chosen[search->first + (set ? g_array_index(set, guint, i) : i)] = TRUE;
    guint first_place = search->first + (set && set->len > 0 ? g_array_index(set, guint, 0) : 0);
    GPtrArray *edits = g_ptr_array_new();
    int n_first = 0;
    CB_FOR_EACH_STRUCT (Edit, edit, search->edits)
        if (is_chosen[edit->place])
            g_ptr_array_insert(edits, edit->place == first_place ? n_first++ : -1, edit);
    return edits;
}

static CbVariant make_variant(const CbEditSearch *search, const GPtrArray *edits)
{
    g_autoptr(GHashTable) chosen = g_hash_table_new(NULL, NULL);
    CB_FOR_EACH (const Edit, edit, edits)
        g_hash_table_add(chosen, (gpointer)edit->edit);

    CbVariant variant = search->base;
    CB_FOR_EACH_STRUCT (const File, file, search->files) {
        char *text = cb_edits_apply(file->edits, g_bytes_get_data(file->text, NULL), chosen);
        if (text)
            cb_variant_replace(&variant, file->unit, file->name, text);
    }
    /* With no edit it is the side itself, whose runs need not be made again. */
    if (!variant.files && variant.base == CB_BASE_TRACED)
        variant.base = CB_BASE_FAILING;
    return variant;
}

static gboolean is_given_up(const CbEditSearch *search)
{
    return g_hash_table_size(search->choices) > MOST_CHOICES;
}

static gboolean edits_passing_side(const CbEditSearch *search)
{
    return search->base.base == CB_BASE_PASSING;
}

/* The ids of the part that are not in `set`. */
static GArray *list_others(const CbEditSearch *search, const GArray *set)
{
    g_autoptr(GArray) all = cb_set_new(search->count), sorted = cb_set_new(0);
    cb_set_add_all(sorted, set);
    return cb_set_difference(all, sorted);
}

static gboolean choose(const GArray *set, gboolean tested, CbVariant *variant, void *data)
{
    CbEditSearch *search = data;
    if (tested && !is_given_up(search))
        g_hash_table_add(search->choices, g_bytes_new(set->data, set->len * sizeof(guint)));
    if (is_given_up(search))
        return FALSE;
    g_autoptr(GArray) others = edits_passing_side(search) ? list_others(search, set) : NULL;
    g_autoptr(GPtrArray) edits = list_edits(search, others ? others : set);
    *variant = make_variant(search, edits);
    return TRUE;
}

/* Any failure of the passing side counts, so one run shows it. */
static gboolean try_part(CbEditSearch *search, CbRigour rigour, CbResult *result, GError **error)
{
    g_autoptr(GPtrArray) edits = list_edits(search, NULL);
    g_auto(CbVariant) variant = make_variant(search, edits);
    return cb_subject_test(search->state->subject, &variant, 1,
                           edits_passing_side(search) ? CB_ONCE : rigour, result, error);
}

static gboolean flips(const CbEditSearch *search, const CbResult *result)
{
    return edits_passing_side(search) ? result->failure != NULL : result->seen == CB_NOT_REPRODUCED;
}

/* Where the hook could not tell which kernel is guilty, it is the one that holds all those edits.
 */
static gboolean name_kernel(const CbEditSearch *search, const GPtrArray *edits, GError **error)
{
    CbExplanation *explanation = search->state->explanation;
    if (explanation->kernels || !edits_ptx(search))
        return TRUE;
    g_autofree char *kernel = NULL;
    CB_FOR_EACH (const Edit, edit, edits) {
        g_autofree char *holder = cb_ptx_kernel_at(edit->text, edit->edit->start);
        if (!holder || (kernel && !g_str_equal(kernel, holder)))
            return TRUE;
        if (!kernel)
            kernel = g_steal_pointer(&holder);
    }
    g_autofree char *name = kernel ? cb_demangle(kernel, FALSE, error) : NULL;
    if (name) {
        explanation->kernels = g_strdupv((char *[]){ name, NULL });
        cb_explain_say(search->state, "The edits that change the verdict are all in %s.", name);
    }
    return name || !kernel;
}

/* Leaves only half of `edits`, for as long as a half cures by itself. */
static gboolean halve(const CbEditSearch *search, GPtrArray *edits, GError **error)
{
    for (guint side = 0; edits->len > 1 && side < 2;) {
        guint start = side ? edits->len / 2 : 0, end = side ? edits->len : edits->len / 2;
        g_autoptr(GPtrArray) half = g_ptr_array_new();
        for (guint i = start; i < end; i++)
            g_ptr_array_add(half, edits->pdata[i]);
        g_auto(CbVariant) variant = make_variant(search, half);
        CbResult result;
        if (!cb_subject_test(search->state->subject, &variant, 1, CB_PROBE, &result, error))
            return FALSE;
        side = flips(search, &result) ? 0 : side + 1;
        if (side == 0)
            g_ptr_array_remove_range(edits, start ? 0 : end, edits->len - half->len);
    }
    return TRUE;
}

static gboolean name_places(const CbEditSearch *search, const GArray *set, CbRecord *record,
                            GError **error)
{
    guint n_places = set ? set->len : search->count;
    g_autoptr(GPtrArray) edits = list_edits(search, set);
    if (n_places > 1)
        cb_explain_say(
            search->state,
            "The edit that follows is needed in %u places at once. It names only the first.",
            n_places);
    if (search->wants_instruction && n_places == 1 && !halve(search, edits, error))
        return FALSE;
    record->strength = CB_TIED;
    g_autoptr(GHashTable) named = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < edits->len; i++) {
        /* Of edits to leave out, the last is named first: an earlier may be a mere declaration. */
        const Edit *edit = edits->pdata[edits_passing_side(search) ? edits->len - 1 - i : i];
        if (i == 0)
            record->subject = g_strdup(edit->edit->subject);
        if (search->base.edits_host_code)
            cb_lines_add_each(search->state->location, record->lines, edit->unit,
                              edit->edit->lines);
        else if (g_hash_table_add(named, GUINT_TO_POINTER(edit->place)))
            cb_lines_add_inlined(search->state->location, record->lines, edit->unit,
                                 edit->edit->lines, edits_ptx(search) ? edit->edit->subject : NULL,
                                 n_places <= 2);
    }
    return name_kernel(search, edits, error);
}

/* `part` is what came of making all the edits of the part. */
static gboolean narrow(CbEditSearch *search, CbResult part, CbRecord *record, GError **error)
{
    CbExplainState *state = search->state;
    if (search->count == 1 && part.failure == state->sides->finding->failure)
        return name_places(search, NULL, record, error);
    const CbFailure *failure = part.failure ? part.failure : state->sides->finding->failure;
    CbCureSearch cure = { failure, search->count, search->expects_several, choose, search };
    g_autoptr(CbCauses) found = cb_subject_search(state->subject, &cure, error);
    if (!found)
        return FALSE;
    if (found->causes->len > 0 && !is_given_up(search))
        return name_places(search, found->causes->pdata[0], record, error);
    gboolean may_flip = found->suspects->len > 0 || is_given_up(search);
    if (may_flip && !try_part(search, CB_CONFIRMED, &part, error))
        return FALSE;
    if (may_flip && flips(search, &part))
        record->strength = CB_HINT;
    return cb_explain_not_done(state, record->experiment,
                               "the edit changes the result when it is made everywhere, but the "
                               "place that matters was not found");
}

void cb_edit_search_expect(CbEditSearch *search)
{
    search->count = cb_edit_search_count(search);
    g_autoptr(GPtrArray) edits = list_edits(search, NULL);
    g_auto(CbVariant) variant = make_variant(search, edits);
    cb_subject_expect(search->state->subject, &variant);
}

gboolean cb_edit_search_probe(CbEditSearch *search, CbResult *result, GError **error)
{
    search->count = cb_edit_search_count(search);
    return try_part(search, CB_PROBE, result, error);
}

gboolean cb_edit_search_run(CbEditSearch *search, CbRecord *record, GError **error)
{
    guint total = cb_edit_search_count(search);
    record->strength = CB_NOT_MADE;
    CbResult all;
    if (total == 0)
        return cb_record_clear(record);
    if (!cb_edit_search_probe(search, &all, error))
        return FALSE;
    if (flips(search, &all))
        return narrow(search, all, record, error);
    if (all.seen != CB_INCONCLUSIVE)
        return cb_record_clear(record);

    /* One edit that does not compile, or too many that cost registers, would hide all the rest. */
    guint n_parts = total > 1 ? MIN(total, N_PARTS) : 0;
    for (guint i = 0; i < n_parts; i++) {
        search->first = total * i / n_parts;
        search->count = total * (i + 1) / n_parts - search->first;
        CbResult part;
        if (!try_part(search, CB_PROBE, &part, error))
            return FALSE;
        if (flips(search, &part))
            return narrow(search, part, record, error);
    }
    return cb_explain_not_done(search->state, record->experiment, "the edited program %s%s",
                               all.reason ? "cannot be judged: " : "fails in another way",
                               all.reason ? all.reason : "");
}
