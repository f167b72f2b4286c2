/* The search with no ends given: each value of each axis alone, then pairs of them. */
#include "cudabisect/bisect/strategies.h"
#include "cudabisect/options/catalogue.h"
#include "internal.h"
#include "project.h"

typedef struct {
    CbBisect *bisect;
    const CbSpace *space;
    const CbOutcome *baseline;
} AxisSearch;

/* With no toolkit to ask, as for a script, everything is offered. */
static void offer(const CbBisect *bisect, const CbToolkit *toolkit, CbAxis *axis, const char *text)
{
    g_autoptr(CbOptions) typed = cb_options_parse(text, NULL, NULL);
    g_autoptr(CbOptions) value = cb_space_layer(bisect->space, NULL, typed);
    g_autofree const char **words = cb_options_words(value);
    if (cb_builder_takes(bisect->builder, bisect->c, value) &&
        (!toolkit || !*words || cb_toolkit_accepts(toolkit, words)))
        cb_axis_add_value(axis, text, value);
}

/* The first target of each earlier generation, which the GPU runs through the driver's JIT. */
static void offer_older_targets(const CbBisect *bisect, const CbToolkit *toolkit, CbAxis *axis)
{
    const CbGpu *gpu = cb_runner_gpu(bisect->runner);
    for (guint i = toolkit && gpu ? toolkit->sms->len : 0; i-- > 0;) {
        guint sm = g_array_index(toolkit->sms, guint, i);
        gboolean first = i == 0 || g_array_index(toolkit->sms, guint, i - 1) / 10 != sm / 10;
        g_autofree char *text = g_strdup_printf("-arch=compute_%u", sm);
        if (first && sm / 10 < gpu->sm / 10)
            offer(bisect, toolkit, axis, text);
    }
}

static void add_axis(const CbBisect *bisect, CbMatrix *matrix, const CbCatalogueEntry *entry)
{
    const CbToolkit *toolkit =
        cb_builder_toolkit(bisect->builder, bisect->c, bisect->baseline, NULL);
    CbAxis *axis = cb_matrix_add_axis(matrix, entry->name);
    g_autoptr(CbOptions) nothing = g_ptr_array_new();
    cb_axis_add_value(axis, "", nothing);
    for (const char *const *text = entry->values; *text; text++)
        offer(bisect, toolkit, axis, *text);
    if (g_str_equal(axis->name, "target"))
        offer_older_targets(bisect, toolkit, axis);
}

/* Those of a user's matrix are tried even if they are known to conflict: the user asked. */
static gboolean try_rows(const AxisSearch *search, const CbRows *rows, GArray *ids, GError **error)
{
    gboolean spare =
        search->space != search->bisect->space && !cb_options_conflict(search->bisect->baseline);
    g_autoptr(GPtrArray) sets = cb_bisect_new_sets();
    for (guint i = 0; i < cb_rows_count(rows); i++) {
        g_autoptr(CbOptions) options = cb_space_options(search->space, cb_rows_at(rows, i));
        if (!spare || !cb_options_conflict(options))
            g_ptr_array_add(sets, g_steal_pointer(&options));
    }
    return cb_bisect_try_all(search->bisect, sets, ids, error);
}

/* A value that makes a difference alone would only hide what its companions do. One that is invalid
 * alone may need a companion, unless nvcc would have none of it. */
static gboolean acts_alone(guint axis, guint value, void *data)
{
    const AxisSearch *search = data;
    g_autofree guint *row = g_new0(guint, cb_space_matrix(search->space)->axes->len);
    row[axis] = value;
    g_autoptr(CbOptions) options = cb_space_options(search->space, row);
    if (value == 0 || cb_space_excludes(search->space, options))
        return FALSE;
    const CbOutcome *outcome = cb_bisect_try(search->bisect, options, 0, NULL);
    if (!outcome || (outcome->verdict == CB_VERDICT_INVALID && cb_options_conflict(options)))
        return FALSE;
    return outcome->failure != search->baseline->failure ||
           outcome->built != search->baseline->built ||
           cb_outcome_judged(outcome) != cb_outcome_judged(search->baseline);
}

/* Whether there is a cure for a baseline that fails, or a trigger for one that does not. */
static gboolean is_answered(const AxisSearch *search)
{
    const GPtrArray *findings = search->bisect->conclusion->findings;
    CbFlipKind sought = cb_outcome_failed(search->baseline) ? CB_CURE : CB_TRIGGER;
    CB_FOR_EACH (const CbFinding, finding, findings) {
        /* That an older target cannot build it says nothing about how it runs. */
        if (finding->kind == sought &&
            (sought == CB_CURE || !cb_failure_is_of_build(finding->failure)))
            return TRUE;
    }
    return FALSE;
}

static gboolean search_space(CbBisect *bisect, const CbSpace *space, GArray *ids, GError **error)
{
    AxisSearch search = { bisect, space, cb_bisect_try(bisect, bisect->baseline, 0, error) };
    g_autoptr(CbRows) singles = cb_space_neighbours(space);
    if (!search.baseline || !try_rows(&search, singles, ids, error) ||
        !cb_bisect_rule_out_luck(bisect, ids, error) || !cb_bisect_examine(bisect, ids, error))
        return FALSE;
    /* The catalogue's pairs are a last resort; all that a matrix's axes hold is of interest. */
    if (bisect->conclusion->test_at_fault || (space != bisect->space && is_answered(&search)))
        return TRUE;
    g_autoptr(CbRows) pairs = cb_space_cover(space, acts_alone, &search, error);
    if (!pairs || !try_rows(&search, pairs, ids, error) ||
        !cb_bisect_repeat_passes(bisect, ids, error) || !cb_bisect_examine(bisect, ids, error) ||
        !cb_project_search_further(bisect, ids, error))
        return FALSE;
    cb_bisect_note_untried(bisect, space == bisect->space
                                       ? "Not tried: most cells that differ on three or more axes, "
                                         "which 'cudabisect run' sweeps."
                                       : "Not tried: most sets of three or more options, options "
                                         "outside the catalogue, and other toolkits.");
    return TRUE;
}

static void take_log(const CbBuild *build, G_GNUC_UNUSED const CbProcessResult *run, void *data)
{
    char **log = data;
    g_free(*log);
    *log = g_strdup(build->log);
}

/* Adds an axis for each flag that nvcc names when it builds the baseline, as it does in "The
 * experimental flag '--expt-relaxed-constexpr' can be used to allow this". */
static gboolean add_suggested_flags(CbBisect *bisect, CbMatrix *matrix, GError **error)
{
    if (cb_case_traits(cb_runner_case(bisect->runner))->builds_as_it_runs)
        return TRUE;
    g_autofree char *log = NULL;
    CbVariant variant = { .label = "warnings", .observe = take_log, .data = &log };
    CbTrial trial = {
        .options = bisect->baseline, .variant = &variant, .runs = 1, .build_only = TRUE
    };
    if (!cb_runner_try(bisect->runner, &trial, 1, error))
        return FALSE;

    g_autoptr(GRegex) named =
        g_regex_new("\\(\\d+\\): (?:warning|error).*?[\\s'\"](--?[a-z]+(?:-[a-z]+)+)(?![\\w=-])",
                    G_REGEX_RAW | G_REGEX_NEWLINE_LF, 0, NULL);
    g_autoptr(CbWords) flags = cb_words_new();
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(named, log ? log : "", 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *flag = g_match_info_fetch(match, 1);
        g_autoptr(CbOptions) options = cb_options_parse(flag, NULL, NULL);
        if (options && !g_strv_contains(cb_words_view(flags), flag)) {
            cb_words_add(flags, flag);
            add_axis(bisect, matrix, &(CbCatalogueEntry){ flag, CB_WORDS(flag) });
        }
    }
    return TRUE;
}

gboolean cb_bisect_catalogue(CbBisect *bisect, GArray *ids, GError **error)
{
    g_autoptr(CbMatrix) matrix = cb_matrix_new();
    cb_options_append(matrix->flags, bisect->baseline);
    for (const CbCatalogueEntry *entry = cb_catalogue; entry->name; entry++)
        add_axis(bisect, matrix, entry);
    if (!add_suggested_flags(bisect, matrix, error))
        return FALSE;

    /* The case's own flags are in the baseline already, as are the targets that were native. */
    g_autoptr(CbCase) bare = cb_case_new(bisect->c->kind, bisect->c->name, bisect->c->dir);
    g_autoptr(CbSpace) space = cb_space_new(matrix, bare, 0);
    gboolean unaffected = FALSE;
    if (ids->len == 0 && !cb_build_error_check(bisect, space, &unaffected, error))
        return FALSE;
    if (unaffected)
        return cb_project_search_further(bisect, ids, error);
    return cb_project_try_removals(bisect, ids, error) && search_space(bisect, space, ids, error);
}

gboolean cb_bisect_axes(CbBisect *bisect, GError **error)
{
    gboolean has_axes = cb_space_matrix(bisect->space)->axes->len > 0;
    g_autoptr(CbOptions) baseline = cb_space_options(bisect->space, NULL);
    if (!cb_bisect_start(bisect, baseline, error) ||
        !cb_bisect_try_baseline(bisect, !has_axes, error))
        return FALSE;
    g_autoptr(GArray) ids = cb_bisect_new_ids();
    return has_axes ? search_space(bisect, bisect->space, ids, error)
                    : cb_bisect_catalogue(bisect, ids, error);
}
