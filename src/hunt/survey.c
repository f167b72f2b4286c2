/* The search with no ends given: each value of each axis alone, then pairs of them. */
#include "cudabisect/catalogue.h"
#include "cudabisect/strategies.h"
#include "evidence.h"

typedef struct {
    CbHunt *hunt;
    const CbSpace *space;
    const CbOutcome *baseline;
} Survey;

/* With no toolkit to ask, as for a script, everything is offered. */
static void offer(const CbHunt *hunt, const CbToolkit *toolkit, CbAxis *axis, const char *text)
{
    g_autoptr(CbOptions) typed = cb_options_parse(text, NULL, NULL);
    g_autoptr(CbOptions) value = cb_space_layer(hunt->space, NULL, typed);
    g_autofree const char **words = cb_options_words(value);
    if (!toolkit || !*words || cb_toolkit_accepts(toolkit, words))
        cb_axis_add_value(axis, text, value);
}

/* The first target of each earlier generation, which the GPU runs through the driver's JIT. */
static void offer_older_targets(const CbHunt *hunt, const CbToolkit *toolkit, CbAxis *axis)
{
    const CbGpu *gpu = cb_subject_gpu(hunt->subject);
    for (guint i = toolkit && gpu ? toolkit->sms->len : 0; i-- > 0;) {
        guint sm = g_array_index(toolkit->sms, guint, i);
        gboolean first = i == 0 || g_array_index(toolkit->sms, guint, i - 1) / 10 != sm / 10;
        g_autofree char *text = g_strdup_printf("-arch=compute_%u", sm);
        if (first && sm / 10 < gpu->sm / 10)
            offer(hunt, toolkit, axis, text);
    }
}

static void add_axis(const CbHunt *hunt, CbMatrix *matrix, const CbCatalogueEntry *entry)
{
    const CbToolkit *toolkit =
        cb_builder_toolkit(cb_lab_builder(cb_subject_lab(hunt->subject)),
                           cb_subject_case(hunt->subject), hunt->baseline, NULL);
    CbAxis *axis = cb_matrix_add_axis(matrix, entry->name);
    g_autoptr(CbOptions) nothing = g_ptr_array_new();
    cb_axis_add_value(axis, "", nothing);
    for (const char *const *text = entry->values; *text; text++)
        offer(hunt, toolkit, axis, *text);
    if (g_str_equal(entry->name, "target"))
        offer_older_targets(hunt, toolkit, axis);
}

/* Those of a user's matrix are tried even if they are known to conflict: the user asked. */
static gboolean try_rows(const Survey *survey, const CbRows *rows, GArray *ids, GError **error)
{
    gboolean spare =
        survey->space != survey->hunt->space && !cb_options_conflict(survey->hunt->baseline);
    g_autoptr(GPtrArray) sets = cb_hunt_new_sets();
    for (guint i = 0; i < cb_rows_count(rows); i++) {
        g_autoptr(CbOptions) options = cb_space_options(survey->space, cb_rows_at(rows, i));
        if (!spare || !cb_options_conflict(options))
            g_ptr_array_add(sets, g_steal_pointer(&options));
    }
    return cb_hunt_try_all(survey->hunt, sets, ids, error);
}

/* A value that makes a difference alone would only hide what its companions do. One that is invalid
 * alone may need a companion, unless nvcc would have none of it. */
static gboolean acts_alone(guint axis, guint value, void *data)
{
    const Survey *survey = data;
    g_autofree guint *row = g_new0(guint, cb_space_matrix(survey->space)->axes->len);
    row[axis] = value;
    g_autoptr(CbOptions) options = cb_space_options(survey->space, row);
    if (value == 0 || cb_space_excludes(survey->space, options))
        return FALSE;
    const CbOutcome *outcome = cb_hunt_try(survey->hunt, options, 0, NULL);
    if (!outcome || (outcome->verdict == CB_VERDICT_INVALID && cb_options_conflict(options)))
        return FALSE;
    return outcome->signature != survey->baseline->signature ||
           outcome->built != survey->baseline->built ||
           cb_outcome_judged(outcome) != cb_outcome_judged(survey->baseline);
}

/* Whether there is a cure for a baseline that fails, or a trigger for one that does not. */
static gboolean is_answered(const Survey *survey)
{
    const GPtrArray *findings = survey->hunt->conclusion->findings;
    CbFlipKind sought = cb_outcome_failed(survey->baseline) ? CB_CURE : CB_TRIGGER;
    for (guint i = 0; i < findings->len; i++) {
        const CbFinding *finding = findings->pdata[i];
        /* That an older target cannot build it says nothing about how it runs. */
        if (finding->kind == sought &&
            (sought == CB_CURE || !cb_build_owns_signature(finding->signature)))
            return TRUE;
    }
    return FALSE;
}

static gboolean survey_space(CbHunt *hunt, const CbSpace *space, GArray *ids, GError **error)
{
    Survey survey = { hunt, space, cb_hunt_try(hunt, hunt->baseline, 0, error) };
    g_autoptr(CbRows) singles = cb_space_neighbours(space);
    if (!survey.baseline || !try_rows(&survey, singles, ids, error) ||
        !cb_hunt_rule_out_luck(hunt, ids, error) || !cb_hunt_examine(hunt, ids, error))
        return FALSE;
    /* The catalogue's pairs are a last resort; all that a matrix's axes hold is of interest. */
    if (hunt->conclusion->test_at_fault || (space != hunt->space && is_answered(&survey)))
        return TRUE;
    g_autoptr(CbRows) pairs = cb_space_cover(space, acts_alone, &survey, error);
    if (!pairs || !try_rows(&survey, pairs, ids, error) || !cb_hunt_look_harder(hunt, ids, error) ||
        !cb_hunt_examine(hunt, ids, error))
        return FALSE;
    cb_negative_qualify(hunt, space == hunt->space
                                  ? "Not tried: most cells that differ on three or more axes, "
                                    "which 'cudabisect run' sweeps."
                                  : "Not tried: most sets of three or more options, options "
                                    "outside the catalogue, and other toolkits.");
    return TRUE;
}

gboolean cb_survey_catalogue(CbHunt *hunt, GArray *ids, GError **error)
{
    g_autoptr(CbMatrix) matrix = cb_matrix_new();
    for (guint i = 0; i < hunt->baseline->len; i++)
        g_ptr_array_add(matrix->flags, hunt->baseline->pdata[i]);
    for (const CbCatalogueEntry *entry = cb_catalogue(); entry->name; entry++)
        add_axis(hunt, matrix, entry);

    /* The case's own flags are in the baseline already, as are the targets that were native. */
    const CbCase *c = cb_subject_case(hunt->subject);
    g_autoptr(CbCase) bare = cb_case_new(c->kind, c->name, c->dir);
    g_autoptr(CbSpace) space = cb_space_new(matrix, bare, 0);
    gboolean unaffected = FALSE;
    if (ids->len == 0 && !cb_survey_build_error(hunt, space, &unaffected, error))
        return FALSE;
    return unaffected || survey_space(hunt, space, ids, error);
}

gboolean cb_survey(CbHunt *hunt, GError **error)
{
    gboolean has_axes = cb_space_matrix(hunt->space)->axes->len > 0;
    g_autoptr(CbOptions) baseline = cb_space_options(hunt->space, NULL);
    if (!cb_hunt_start(hunt, baseline, error) || !cb_hunt_try_baseline(hunt, !has_axes, error))
        return FALSE;
    g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(guint));
    return has_axes ? survey_space(hunt, hunt->space, ids, error)
                    : cb_survey_catalogue(hunt, ids, error);
}
