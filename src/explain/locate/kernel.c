/* Finds the fewest kernels that flip the test when the hook replaces them by the passing side's.
 *
 * A kernel whose launches differ between the sides is tried first. But that makes it only a
 * suspect: many differences do no harm.
 *
 * One wrong line is often in several kernels, as in each instance of a template. The first is then
 * taken for the guilty one, and the others are "cured": they come from the passing side in all
 * later runs. So its launch can be replayed, and a repair of it alone makes the test pass. */
#include "../experiment.h"
#include "compare.h"

#define NAME "Kernel"

/* From each comparison, so many are tried alone. */
enum { MOST_SUSPECTS = 2 };

typedef struct {
    CbImage *image;
    char *name;
    const CbHookEntry *entry; /* from the last comparison; NULL if it was not launched */
    gboolean was_tried, is_cured;
} Kernel;

typedef struct {
    CbExplainState *state;
    CbLocation *location;
    GPtrArray *images;        /* CbImage: all in which the sides differ */
    GArray *kernels;          /* Kernel: theirs, the likeliest first. An id is a place in it */
    GArray *guilty;           /* ids; or NULL */
    const CbHookReport *last; /* of the last comparison; or NULL */
    guint n_failed;           /* comparisons that ended in the failure */
    gboolean is_hidden;       /* the failure went away under a comparison */
    gboolean misses_kernel;   /* replacing all that the last comparison showed did not cure */
    gboolean any_varies;      /* a kernel differed from itself */
} Search;

static void clear_kernel(void *kernel)
{
    g_free(((Kernel *)kernel)->name);
}

static Kernel *kernel_at(const Search *search, guint id)
{
    return &g_array_index(search->kernels, Kernel, id);
}

/* Makes the kernels of `set`, or all if that is NULL, the `kernels` of their images. */
static void choose(const Search *search, const GArray *set)
{
    CB_FOR_EACH (CbImage, image, search->images) {
        g_ptr_array_set_size(image->kernels, 0);
        g_ptr_array_set_size(image->cured, 0);
    }
    CB_FOR_EACH_STRUCT (const Kernel, kernel, search->kernels)
        if (kernel->is_cured)
            cb_words_add(kernel->image->cured, kernel->name);
    for (guint i = 0; i < (set ? set : search->kernels)->len; i++) {
        const Kernel *kernel = kernel_at(search, set ? g_array_index(set, guint, i) : i);
        cb_words_add(kernel->image->kernels, kernel->name);
    }
}

/* ---- Comparing */

static const CbHookEntry *find_entry(const GPtrArray *entries, const CbImage *image,
                                     const char *name)
{
    CB_FOR_EACH (const CbHookEntry, entry, entries)
        if (entry->module == image->digest && entry->launches > 0 && g_str_equal(entry->name, name))
            return entry;
    return NULL;
}

/* The worst verdict first; then in rounding the greatest drift, and else the earliest. Those that
 * were not launched go last. */
static int compare_kernels(const void *a, const void *b)
{
    const CbHookEntry *x = ((const Kernel *)a)->entry, *y = ((const Kernel *)b)->entry;
    if (!x || !y)
        return !x - !y;
    if (x->launch.verdict != y->launch.verdict)
        return (int)y->launch.verdict - (int)x->launch.verdict;
    double of_x = cb_launch_weight(&x->launch), of_y = cb_launch_weight(&y->launch);
    if (x->launch.verdict == CB_LAUNCH_ROUNDING && of_x != of_y)
        return of_x < of_y ? 1 : -1;
    return (x->launch.time_s > y->launch.time_s) - (x->launch.time_s < y->launch.time_s);
}

static gboolean compare(Search *search, const GPtrArray *images, CbLaunches which, GError **error)
{
    CbComparison comparison;
    choose(search, NULL);
    if (!cb_compare_launches(search->location, images, which, &comparison, error))
        return FALSE;
    const CbHookReport *report = comparison.report;
    search->location->report = search->location->report ? search->location->report : report;
    search->n_failed += comparison.seen == CB_REPRODUCED;
    /* Where the comparison is the test, it passes if it leaves out the launch that differs. */
    search->is_hidden |=
        comparison.seen == CB_NOT_REPRODUCED && !search->state->sides->c->compare.launches;
    CB_FOR_EACH_STRUCT (Kernel, kernel, search->kernels) {
        kernel->entry = report ? find_entry(report->kernels, kernel->image, kernel->name) : NULL;
        CbLaunchVerdict verdict = kernel->entry ? kernel->entry->launch.verdict : CB_LAUNCH_SAME;
        search->any_varies |= verdict == CB_LAUNCH_VARIES || verdict == CB_LAUNCH_BOTH_VARY;
    }
    search->last = report;
    search->misses_kernel = FALSE;
    g_array_sort(search->kernels, compare_kernels);
    return TRUE;
}

/* Whether a comparison of all launches could show more than the last one did. */
static gboolean has_more_to_compare(const Search *search)
{
    CB_FOR_EACH_STRUCT (const Kernel, kernel, search->kernels) {
        const CbHookEntry *entry = kernel->entry;
        if (entry && entry->compared < entry->launches && !entry->obstacle &&
            entry->launch.verdict <= CB_LAUNCH_ROUNDING)
            return TRUE;
    }
    return FALSE;
}

/* ---- Replacing */

typedef struct {
    CbHookPlan *plan;
    CbAlteration alteration;
} Replacement;

static void free_replacement(Replacement *replacement)
{
    cb_hook_plan_free(replacement->plan);
    g_free(replacement);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Replacement, free_replacement)

/* Makes `trial` one that runs the kernels of `set` from a side's images. It points to the result.
 */
static Replacement *replace(const Search *search, const GArray *set, CbHookSide side,
                            CbTrial *trial)
{
    Replacement *replacement = g_new(Replacement, 1);
    replacement->plan = cb_hook_plan_new(NULL);
    replacement->alteration = (CbAlteration){ .hook = replacement->plan };
    choose(search, set);
    CB_FOR_EACH (const CbImage, image, search->images)
        cb_image_replace(image, image->bytes[side], NULL, replacement->plan);
    CbTrial kept = cb_location_trial(search->location, CB_BASE_FAILING, NULL);
    trial->options = kept.options;
    trial->plan = kept.plan;
    trial->alteration = &replacement->alteration;
    return replacement;
}

static gboolean test(const Search *search, const GArray *set, CbHookSide side, CbRigour rigour,
                     CbResult *result, GError **error)
{
    CbTrial trial = { 0 };
    g_autoptr(Replacement) replacement = replace(search, set, side, &trial);
    gboolean tried = cb_sides_try(search->state->sides, &trial, 1, rigour, &result->seen, error);
    result->output = trial.output;
    return tried;
}

static gboolean differs(const Kernel *kernel)
{
    return kernel->entry && kernel->entry->launch.verdict >= CB_LAUNCH_VARIES;
}

/* Marks as cured the suspects but `first`, and returns whether there are any. If `first` ended the
 * comparison, by a fault or through the test, its neighbours that were never compared may be wrong
 * too. So may those that were only partly compared, where several differ. `report` is of a run with
 * `first` replaced. */
static gboolean cure_others(Search *search, const Kernel *first, const CbHookReport *report)
{
    gboolean has_ended = first->entry->launch.verdict >= CB_LAUNCH_FAULTS, any = FALSE;
    gboolean are_several = FALSE;
    CB_FOR_EACH_STRUCT (const Kernel, kernel, search->kernels) {
        has_ended |=
            !kernel->entry && report && find_entry(report->kernels, kernel->image, kernel->name);
        are_several |= kernel != first && differs(kernel);
    }
    CB_FOR_EACH_STRUCT (Kernel, kernel, search->kernels) {
        const CbHookEntry *entry = kernel->entry;
        gboolean is_in_doubt = (has_ended && (!entry || entry->compared == 0)) ||
                               (are_several && entry && entry->compared < entry->launches);
        kernel->is_cured =
            kernel != first && (differs(kernel) || (is_in_doubt && kernel->image == first->image));
        any |= kernel->is_cured;
    }
    return any;
}

/* Only the hook can keep kernels cured. It has no part in the builds of linked code, and a run in
 * which it replaces kernels cannot also compare them. */
static gboolean may_cure_others(const Search *search)
{
    CB_FOR_EACH (const CbImage, image, search->images)
        if (!image->ptx_name)
            return FALSE;
    return !search->state->sides->c->compare.launches;
}

/* `set` has one suspect, and `alone` is the failure that remains when just that is replaced. It is
 * guilty all the same if it alone decides the test once the others are cured. */
static gboolean try_with_others_cured(Search *search, GArray *set, const CbResult *alone,
                                      GError **error)
{
    const Kernel *first = kernel_at(search, g_array_index(set, guint, 0));
    if (!differs(first) || !may_cure_others(search) ||
        !cure_others(search, first, cb_output_first_report(alone->output)))
        return TRUE;
    g_autoptr(GArray) none = g_array_new(FALSE, FALSE, sizeof(guint));
    CbResult with, without = { .seen = CB_INCONCLUSIVE };
    if (!test(search, set, CB_HOOK_OTHER, CB_CONFIRMED, &with, error) ||
        (with.seen == CB_NOT_REPRODUCED &&
         !test(search, none, CB_HOOK_OTHER, CB_CONFIRMED, &without, error)))
        return FALSE;
    search->misses_kernel = with.seen == CB_REPRODUCED;
    search->guilty = without.seen == CB_REPRODUCED ? g_array_ref(set) : NULL;
    CB_FOR_EACH_STRUCT (Kernel, kernel, search->kernels)
        kernel->is_cured &= search->guilty != NULL;
    return TRUE;
}

static gboolean try_suspects(Search *search, CbLaunchVerdict least, GError **error)
{
    for (guint id = 0, n = 0; id < search->kernels->len && n < MOST_SUSPECTS && !search->guilty &&
                              !search->misses_kernel;
         id++) {
        Kernel *kernel = kernel_at(search, id);
        if (!kernel->entry || kernel->entry->launch.verdict < least || kernel->was_tried)
            continue;
        kernel->was_tried = TRUE;
        n++;
        g_autoptr(GArray) set = g_array_append_val(g_array_new(FALSE, FALSE, sizeof id), id);
        CbResult result;
        if (!test(search, set, CB_HOOK_OTHER, CB_CONFIRMED, &result, error))
            return FALSE;
        if (result.seen == CB_NOT_REPRODUCED)
            search->guilty = g_steal_pointer(&set);
        else if (!try_with_others_cured(search, set, &result, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean prepare(CbTrialData *kept, const GArray *set, CbTrial *trial, void *data)
{
    const Search *search = data;
    trial->options = search->state->sides->options[CB_FAILING];
    if (set->len > 0)
        cb_trial_data_add(kept, replace(search, set, CB_HOOK_OTHER, trial),
                          (GDestroyNotify)free_replacement);
    return TRUE;
}

static void note_unreplaced(const Search *search, const CbHookReport *report)
{
    CbLocation *location = search->location;
    location->why_no_images = "it still fails with all of the passing side's kernels";
    CB_FOR_EACH (const CbHookEntry, entry, report->kernels) {
        if (entry->obstacle && cb_words_add_once(location->unreplaced, entry->name))
            location->why_no_images = cb_obstacle_describe(entry->obstacle);
    }
}

/* For a failure that no comparison has shown, or that takes several kernels. */
static gboolean search_all(Search *search, GError **error)
{
    const CbSides *sides = search->state->sides;
    CbResult all;
    if (!test(search, NULL, CB_HOOK_OTHER, CB_PROBE, &all, error))
        return FALSE;
    if (all.seen == CB_REPRODUCED) {
        note_unreplaced(search, cb_output_first_report(all.output));
        return TRUE;
    }
    /* A passing side that has yet to be run may fail itself, as -G does for lack of registers. */
    const CbOutcome *passing = cb_runner_outcome(sides->bisect->runner, sides->finding->passing);
    if (all.seen == CB_INCONCLUSIVE && passing->verdict == CB_VERDICT_PENDING) {
        search->location->why_no_images = "the passing side's kernels fail in another way";
        return TRUE;
    }
    CbSearchSettings settings = { CB_CURE,
                                  sides->finding->failure,
                                  .n_ids = search->kernels->len,
                                  .first = TRUE,
                                  .serial = TRUE,
                                  .takes_one_run = sides->finding->by_replays,
                                  .prepare = prepare,
                                  .data = search };
    g_autoptr(CbCauses) found = cb_bisect_search(sides->bisect, &settings, error);
    if (found && found->causes->len > 0)
        search->guilty = g_array_ref(found->causes->pdata[0]);
    else
        search->location->why_no_images =
            "some mixtures of the two sides' kernels cannot be judged";
    return found != NULL;
}

/* ---- The search */

/* Lends those images whose kernels are launched; or all, where no run has shown that. */
static GPtrArray *list_launched(const Search *search)
{
    const CbHookReport *report = search->location->report;
    GPtrArray *launched = g_ptr_array_new();
    CB_FOR_EACH (CbImage, image, search->images)
        if (!report || find_entry(report->modules, image, ""))
            g_ptr_array_add(launched, image);
    return launched;
}

/* To compare a launch waits for the GPU, and to replace a kernel loads more code. If the first has
 * hidden the failure, so may the second. */
static gboolean check_hidden(Search *search, GError **error)
{
    CbResult own;
    if (!test(search, search->guilty, CB_HOOK_OWN, CB_CONFIRMED, &own, error))
        return FALSE;
    if (own.seen != CB_REPRODUCED) {
        g_clear_pointer(&search->guilty, g_array_unref);
        search->location->why_no_images =
            "the failure goes away even if kernels are replaced by themselves";
    }
    return TRUE;
}

static gboolean find_guilty(Search *search, GError **error)
{
    g_autoptr(GPtrArray) launched = list_launched(search);
    if (launched->len > 0 && !(cb_images_unfuse(search->location, launched, error) &&
                               compare(search, launched, CB_EARLY_LAUNCHES, error)))
        return FALSE;
    if (!kernel_at(search, 0)->entry) {
        search->location->why_no_images =
            "no kernel in which the sides differ was seen to be launched";
        return TRUE;
    }
    /* A difference in rounding must not draw the search away from a later launch that is wrong. */
    if (has_more_to_compare(search) &&
        !(try_suspects(search, CB_LAUNCH_VARIES, error) &&
          (search->guilty || compare(search, launched, CB_ALL_LAUNCHES, error))))
        return FALSE;
    if (!try_suspects(search, CB_LAUNCH_ROUNDING, error) ||
        (!search->guilty && !search_all(search, error)))
        return FALSE;
    return !search->guilty || !search->is_hidden || check_hidden(search, error);
}

/* Many an innocent launch rounds in different ways on the two sides, or differs from itself. So
 * such a launch says little against luck, and each side gets one more run. A second comparison has
 * been that run for the failing side. */
static gboolean repeat_flip(const Search *search, GError **error)
{
    CbTrial trials[] = { { search->state->sides->options[CB_FAILING],
                           .runs = search->n_failed > 1 ? 1 : 2 },
                         { .runs = 2 } };
    g_autoptr(Replacement) replacement = replace(search, search->guilty, CB_HOOK_OTHER, &trials[1]);
    return cb_runner_try(search->state->sides->bisect->runner, trials, G_N_ELEMENTS(trials), error);
}

/* Why no recording of one launch can stand for the whole program; or NULL. */
static const char *find_obstacle(const Search *search, const CbHookEntry *entry)
{
    const CbSides *sides = search->state->sides;
    if (search->location->why_no_recording)
        return search->location->why_no_recording;
    if (search->guilty->len > 1)
        return "the failure is in several kernels";
    if (!entry || entry->launch.verdict == CB_LAUNCH_SAME)
        return entry && entry->obstacle ? cb_obstacle_describe(entry->obstacle)
                                        : "no launch differs when it is compared";
    if (search->is_hidden)
        return "the failure goes away when launches are compared";
    if (entry->launch.verdict == CB_LAUNCH_ROUNDING && search->any_varies)
        return "another kernel's result differs from itself";
    if (!cb_sides_always_fail(sides) ||
        cb_runner_is_flaky(sides->bisect->runner, sides->finding->failure))
        return "the failure comes and goes";
    return NULL;
}

static int compare_images(const void *a, const void *b)
{
    return !(*(CbImage *const *)a)->kernels->len - !(*(CbImage *const *)b)->kernels->len;
}

/* Those with guilty kernels go first. */
static void keep_replaced_images(const Search *search)
{
    CB_FOR_EACH_STRUCT (const Kernel, kernel, search->kernels)
        if (kernel->is_cured && differs(kernel))
            cb_words_add_once(search->location->other_suspects, kernel->name);
    for (guint i = search->images->len; i-- > 0;) {
        const CbImage *image = search->images->pdata[i];
        if (image->kernels->len + image->cured->len == 0)
            g_ptr_array_remove_index(search->images, i);
    }
    g_ptr_array_sort(search->images, compare_images);
}

static gboolean find_recording(Search *search, GError **error)
{
    CbLocation *location = search->location;
    const CbHookEntry *entry = kernel_at(search, g_array_index(search->guilty, guint, 0))->entry;
    if (search->guilty->len == 1 && entry && entry->launch.verdict != CB_LAUNCH_SAME) {
        location->launch = entry;
        if (entry->launch.verdict <= CB_LAUNCH_VARIES && !repeat_flip(search, error))
            return FALSE;
    }
    choose(search, search->guilty);
    keep_replaced_images(search);
    location->images = g_ptr_array_ref(search->images);
    location->recording = location->launch ? cb_hook_recording(search->last, entry) : NULL;
    if ((location->why_no_recording = find_obstacle(search, entry)) || location->recording)
        return TRUE;

    CbComparison again;
    if (!cb_compare_launches(location, location->images, CB_GUILTY_LAUNCH, &again, error))
        return FALSE;
    const CbHookEntry *recorded =
        again.report ? find_entry(again.report->kernels, location->images->pdata[0], entry->name)
                     : NULL;
    location->recording = recorded ? cb_hook_recording(again.report, recorded) : NULL;
    if (!location->recording || recorded->launch.verdict != entry->launch.verdict)
        location->why_no_recording = "the launch could not be recorded";
    return TRUE;
}

static void doubt_timing(CbExplainState *state)
{
    cb_explain_say(
        state, "The program passes when its launches are compared, which runs them one at a time.");
    cb_record_doubt(cb_evidence_add(state->evidence, NAME), "The failure depends on timing.",
                    "Look for launches, copies or threads that use the same memory with nothing to "
                    "order them.");
}

static gboolean run(CbExplainState *state, GError **error)
{
    CbLocation *location = state->location;
    g_autoptr(GPtrArray) images = cb_images_list(location, error);
    if (!images || images->len == 0) {
        location->why_no_images = "both sides hold the same device code";
        return images != NULL;
    }
    g_autoptr(GArray) kernels = cb_array_new(sizeof(Kernel), clear_kernel);
    CB_FOR_EACH (CbImage, image, images)
        CB_FOR_EACH (const char, name, image->kernels)
            CB_APPEND(kernels, Kernel, image, .name = g_strdup(name));

    Search search = { state, location, images, .kernels = kernels };
    gboolean done =
        find_guilty(&search, error) && (!search.guilty || find_recording(&search, error));
    g_clear_pointer(&search.guilty, g_array_unref);
    CB_FOR_EACH (const CbImage, image, location->images)
        CB_FOR_EACH (const char, name, image->kernels)
            cb_words_add_once(location->kernels, name);
    if (search.is_hidden && cb_sides_always_fail(state->sides))
        doubt_timing(state);
    return done;
}

static gboolean applies(const CbExplainState *state)
{
    return cb_sides_run_on_gpu(state->sides) && state->location->units[CB_FAILING];
}

const CbExperiment cb_experiment_kernels = {
    .name = NAME,
    .conditions = CB_IF_RUN_FLIPS,
    .applies = applies,
    .run = run,
};
