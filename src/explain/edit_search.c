#include "edit_search.h"

#include "intermediates.h"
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
} Place;

struct CbEditSearch {
    CbExplainState *state;
    const char *what;
    CbSide side;
    const CbOptions *options;
    const GPtrArray *units;
    GArray *files;  /* File */
    GArray *places; /* Place: the edits of all the files */

    guint first, count; /* the part of `places` that is being searched; an id counts from `first` */
    GHashTable *choices; /* GBytes: the sets of ids that have been asked for */
    GError *error;       /* from prepare() */
};

static void clear_file(void *data)
{
    File *file = data;
    g_bytes_unref(file->text);
    cb_edits_free(file->edits);
}

CbEditSearch *cb_edit_search_new(CbExplainState *state, const char *what, CbSide side,
                                 const CbOptions *options, const GPtrArray *units)
{
    CbEditSearch *search = g_new(CbEditSearch, 1);
    *search =
        (CbEditSearch){ state,
                        what,
                        side,
                        options,
                        units,
                        .files = g_array_new(FALSE, FALSE, sizeof(File)),
                        .places = g_array_new(FALSE, FALSE, sizeof(Place)),
                        .choices = g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
                                                         (GDestroyNotify)g_bytes_unref, NULL) };
    g_array_set_clear_func(search->files, clear_file);
    return search;
}

void cb_edit_search_free(CbEditSearch *search)
{
    g_array_unref(search->files);
    g_array_unref(search->places);
    g_hash_table_unref(search->choices);
    g_clear_error(&search->error);
    g_free(search);
}

void cb_edit_search_add(CbEditSearch *search, const CbUnit *unit, const char *name, GBytes *text,
                        CbEdits *edits)
{
    File file = { unit, name, g_bytes_ref(text), edits };
    g_array_append_val(search->files, file);
    for (guint i = 0; i < edits->list->len; i++) {
        Place place = { unit, edits->list->pdata[i] };
        g_array_append_val(search->places, place);
    }
}

guint cb_edit_search_count(const CbEditSearch *search)
{
    return search->places->len;
}

static gboolean edits_ptx(const CbEditSearch *search)
{
    return g_str_has_suffix(g_array_index(search->files, File, 0).name, ".ptx");
}

static const Place *place_of(const CbEditSearch *search, const GArray *set, guint i)
{
    guint id = set ? g_array_index(set, guint, i) : i;
    return &g_array_index(search->places, Place, search->first + id);
}

/* A plan that makes the edits of `set`, or with no `set` all those of the part. */
static CbBuildPlan *make_plan(const CbEditSearch *search, const GArray *set, GError **error)
{
    g_autoptr(GHashTable) chosen = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < (set ? set->len : search->count); i++)
        g_hash_table_add(chosen, (gpointer)place_of(search, set, i)->edit);

    g_autoptr(CbBuildPlan) plan = !search->units ? cb_plan_new()
                                  : edits_ptx(search)
                                      ? cb_intermediates_reuse(search->units)
                                      : cb_intermediates_reuse_host_code(search->units);
    CB_FOR_EACH_STRUCT (const File, file, search->files) {
        g_autofree char *text =
            cb_edits_apply(file->edits, g_bytes_get_data(file->text, NULL), chosen);
        g_autofree char *path =
            text ? cb_explain_write(search->state, file->name, text, error) : NULL;
        if (text && !path)
            return NULL;
        if (path)
            cb_plan_replace(plan, file->unit->id, file->name, path);
    }
    return g_steal_pointer(&plan);
}

/* The ids of the part that are not in `set`. */
static GArray *all_but(const CbEditSearch *search, const GArray *set)
{
    g_autofree gboolean *in_set = g_new0(gboolean, search->count);
    CB_FOR_EACH_STRUCT (const guint, id, set)
        in_set[*id] = TRUE;
    GArray *rest = g_array_new(FALSE, FALSE, sizeof(guint));
    for (guint id = 0; id < search->count; id++)
        if (!in_set[id])
            g_array_append_val(rest, id);
    return rest;
}

static gboolean is_given_up(const CbEditSearch *search)
{
    return g_hash_table_size(search->choices) > MOST_CHOICES;
}

static gboolean prepare(CbTrialData *kept, const GArray *set, CbTrial *trial, void *data)
{
    CbEditSearch *search = data;
    CbExplainState *state = search->state;
    if (!is_given_up(search))
        g_hash_table_add(search->choices, g_bytes_new(set->data, set->len * sizeof(guint)));
    if (is_given_up(search))
        return FALSE;
    g_autoptr(GArray) rest = search->side == CB_PASSING ? all_but(search, set) : NULL;
    set = rest ? rest : set;
    /* With no edit it is the side itself, whose runs need not be made again. */
    trial->options = set->len > 0 ? search->options : state->sides->options[search->side];
    if (set->len == 0)
        return TRUE;
    CbBuildPlan *plan = search->error ? NULL : make_plan(search, set, &search->error);
    if (plan)
        trial->plan = cb_trial_data_add(kept, plan, (GDestroyNotify)cb_plan_free);
    return plan != NULL;
}

/* What came of making all the edits of the part. */
typedef struct {
    CbAnswer flips;
    const CbFailure *failure; /* the one that they bring or cure */
    const char *reason;       /* why the program could not be judged, or NULL */
} Effect;

static gboolean try_part(CbEditSearch *search, CbExplainTest test, Effect *effect, GError **error)
{
    CbExplainState *state = search->state;
    g_autoptr(CbBuildPlan) plan = make_plan(search, NULL, error);
    CbTrial trial = { .options = search->options, .plan = plan, .runs = 1 };
    if (!plan || !cb_runner_try(state->sides->bisect->runner, &trial, 1, error))
        return FALSE;
    const CbOutcome *outcome = trial.outcome;
    if (search->side == CB_PASSING) {
        const char *reason = cb_outcome_reason(outcome);
        CbAnswer flips = outcome->failure ? CB_YES : CB_NO;
        *effect = (Effect){ reason ? CB_UNTESTED : flips, outcome->failure, reason };
        return TRUE;
    }

    static const CbAnswer cures[] = {
        [CB_REPRODUCED] = CB_NO, [CB_NOT_REPRODUCED] = CB_YES, [CB_INCONCLUSIVE] = CB_UNTESTED
    };
    CbReproduced seen;
    if (!test(state, &trial, 1, &seen, error))
        return FALSE;
    *effect = (Effect){ cures[seen], state->evidence.failure, cb_outcome_reason(outcome) };
    return TRUE;
}

static gboolean narrow(CbEditSearch *search, const CbFailure *failure, CbClue *clue, GError **error)
{
    CbSearchSettings settings = {
        .kind = CB_CURE,
        .failure = failure,
        .n_ids = search->count,
        .first = TRUE,
        .serial = TRUE,
        .prepare = prepare,
        .data = search,
    };
    g_autoptr(CbCauses) found = cb_bisect_search(search->state->sides->bisect, &settings, error);
    if (found && search->error)
        g_propagate_error(error, g_error_copy(search->error));
    if (!found || search->error)
        return FALSE;
    if (found->causes->len == 0 || is_given_up(search)) {
        Effect all = { .flips = CB_UNTESTED };
        gboolean may_flip = found->suspects->len > 0 || is_given_up(search);
        if (may_flip && !try_part(search, cb_explain_test, &all, error))
            return FALSE;
        clue->answer = all.flips == CB_YES ? CB_YES : CB_UNTESTED;
        return cb_explain_not_done(search->state, search->what,
                                   "the edit changes the result when it is made everywhere, but "
                                   "the place that matters was not found");
    }

    clue->answer = CB_YES;
    const GArray *needed = found->causes->pdata[0];
    for (guint i = 0; i < needed->len; i++) {
        /* Of edits to leave out, the last is named first: an earlier may be a mere declaration. */
        const Place *place =
            place_of(search, needed, search->side == CB_PASSING ? needed->len - 1 - i : i);
        if (i == 0)
            clue->subject = g_strdup(place->edit->subject);
        cb_lines_add_inlined(search->state, clue, place->unit, place->edit->lines,
                             edits_ptx(search) ? place->edit->subject : NULL, needed->len <= 2);
    }
    return TRUE;
}

gboolean cb_edit_search_run(CbEditSearch *search, CbClue *clue, GError **error)
{
    guint total = search->count = search->places->len;
    Effect all = { .flips = CB_NO };
    if (total > 0 && !try_part(search, cb_explain_probe, &all, error))
        return FALSE;
    if (all.flips == CB_YES)
        return narrow(search, all.failure, clue, error);

    /* One edit that does not compile, or too many that cost registers, would hide all the rest. */
    guint n_parts = all.flips == CB_UNTESTED && total > 1 ? MIN(total, N_PARTS) : 0;
    for (guint i = 0; i < n_parts; i++) {
        search->first = total * i / n_parts;
        search->count = total * (i + 1) / n_parts - search->first;
        Effect part;
        if (!try_part(search, cb_explain_probe, &part, error))
            return FALSE;
        if (part.flips == CB_YES)
            return narrow(search, part.failure, clue, error);
    }
    clue->answer = all.flips;
    return all.flips == CB_NO ||
           cb_explain_not_done(search->state, search->what, "the edited program %s%s",
                               all.reason ? "cannot be judged: " : "fails in another way",
                               all.reason ? all.reason : "");
}
