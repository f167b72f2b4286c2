#include "cudabisect/bisect/bisect.h"

#include "cudabisect/options/options.h"

/* An id is one of the `open` files. A set of ids is built on the failing side, as is the link; all
 * other files are built on the passing side. */
typedef struct {
    CbBisect *bisect;
    const CbFinding *finding;
    const CbOptions *passing, *failing;
    GPtrArray *open;   /* files that are neither blamed nor cleared */
    GPtrArray *blamed; /* both borrow their names */
} FileSearch;

/* The blamed files, and the open ones outside `set`; with no `set`, the blamed ones alone. */
static const char **passing_files(const FileSearch *search, const GArray *set)
{
    GPtrArray *files = g_ptr_array_new();
    for (guint i = 0; i < search->blamed->len; i++)
        g_ptr_array_add(files, search->blamed->pdata[i]);
    for (guint id = 0, next = 0; set && id < search->open->len; id++) {
        if (next < set->len && g_array_index(set, guint, next) == id)
            next++;
        else
            g_ptr_array_add(files, search->open->pdata[id]);
    }
    return (const char **)cb_words_finish(files);
}

static gboolean prepare(CbTrialData *store, const GArray *set, CbTrial *trial, void *data)
{
    const FileSearch *search = data;
    g_autofree const char **files = passing_files(search, set);
    trial->options = search->failing;
    if (files[0])
        trial->plan = cb_trial_data_add(store, cb_plan_new_mix(files, search->passing),
                                        (GDestroyNotify)cb_plan_free);
    return TRUE;
}

/* Moves one minimal set of files from `open` to `blamed`, if it finds one. */
static gboolean blame_some(FileSearch *search, gboolean *found, GError **error)
{
    CbSearchSettings settings = { .kind = CB_TRIGGER,
                                  .failure = search->finding->failure,
                                  .n_ids = search->open->len,
                                  .first = TRUE,
                                  .serial = TRUE,
                                  .takes_one_run = search->finding->by_replays,
                                  .prepare = prepare,
                                  .data = search };
    g_autoptr(CbCauses) causes = cb_bisect_search(search->bisect, &settings, error);
    if (!causes)
        return FALSE;
    *found = causes->causes->len > 0;
    const GArray *cause = *found ? causes->causes->pdata[0] : NULL;
    for (guint i = 0; cause && i < cause->len; i++) {
        guint place = g_array_index(cause, guint, i) - i;
        g_ptr_array_add(search->blamed, g_ptr_array_remove_index(search->open, place));
    }
    return TRUE;
}

/* Whether the failure is gone with only the blamed files on the passing side. */
static gboolean try_workaround(const FileSearch *search, CbReproduced *seen, GError **error)
{
    g_autofree const char **files = passing_files(search, NULL);
    g_autoptr(CbBuildPlan) plan = cb_plan_new_mix(files, search->passing);
    CbTrial trial = { .options = search->failing, .plan = plan };
    return cb_bisect_test_all(search->bisect, search->finding, &trial, 1, seen, error);
}

/* Several files may each fail alone, so it goes on for as long as the rest still do. */
static gboolean blame_all(FileSearch *search, gboolean *cured, GError **error)
{
    CbReproduced seen = CB_REPRODUCED;
    while (seen == CB_REPRODUCED && search->open->len) {
        gboolean found;
        if (!blame_some(search, &found, error))
            return FALSE;
        if (!found)
            break;
        if (!try_workaround(search, &seen, error))
            return FALSE;
    }
    *cured = seen == CB_NOT_REPRODUCED;
    return TRUE;
}

static gboolean any_acts_on_files(const CbOptions *options)
{
    CB_FOR_EACH (const CbOption, option, options)
        if (option->kind == CB_OPTION_COMPILER || option->kind == CB_OPTION_PTXAS ||
            ((option->kind == CB_OPTION_FLAG || option->removes) && option->stage < CB_STAGE_LINK))
            return TRUE;
    return FALSE;
}

static gboolean can_be_mixed(const CbOptions *passing, const CbOptions *failing)
{
    g_autoptr(CbChanges) changes = cb_changes_new(passing, failing);
    g_autoptr(CbOptions) added = cb_changes_added(changes, NULL);
    g_autoptr(CbOptions) removed = cb_changes_removed(changes, NULL);
    return any_acts_on_files(added) || any_acts_on_files(removed);
}

static gboolean passing_side_fails(const CbBisect *bisect, const CbFinding *finding)
{
    const CbOutcome *passing = cb_runner_outcome(bisect->runner, finding->passing);
    return cb_outcome_count(passing, finding->failure) > 0;
}

static gboolean give_up(char **why_not, const char *sentence)
{
    *why_not = g_strdup(sentence);
    return TRUE;
}

/* The blamed files, in the order of `files`. */
static char **list_blamed(const FileSearch *search, char **files)
{
    GPtrArray *names = g_ptr_array_new();
    for (; *files; files++)
        if (g_ptr_array_find(search->blamed, *files, NULL))
            g_ptr_array_add(names, g_strdup(*files));
    return cb_words_finish(names);
}

static void set_workaround(CbBisect *bisect, CbFinding *finding)
{
    g_autoptr(CbOptions) passing = cb_runner_options(bisect->runner, finding->passing);
    g_autoptr(CbOptions) failing = cb_runner_options(bisect->runner, finding->failing);
    g_autoptr(CbBuildPlan) mix = cb_plan_new_mix(cb_words_of(finding->files), passing);
    g_free(finding->workaround);
    finding->workaround = cb_builder_workaround(bisect->builder, bisect->c, failing, mix);
}

/* A project's test may compile more files, which are not seen. So the only one that its build
 * compiles is innocent if the failure stays when that file is built on the passing side. */
static gboolean blame_only_file(FileSearch *search, CbFinding *finding, char **why_not,
                                GError **error)
{
    CbBisect *bisect = search->bisect;
    g_ptr_array_add(search->blamed, search->open->pdata[0]);
    CbReproduced seen = CB_INCONCLUSIVE;
    if (bisect->c->run && finding->ran && can_be_mixed(search->passing, search->failing) &&
        !passing_side_fails(bisect, finding) && !try_workaround(search, &seen, error))
        return FALSE;
    if (seen == CB_REPRODUCED)
        return give_up(why_not, "The one file that the build compiles is not the cause. That may "
                                "lie in the link, or in a file that the test compiles.");
    g_strfreev(finding->files);
    finding->files = cb_words_concat(CB_WORDS(search->open->pdata[0]), NULL);
    if (cb_case_traits(bisect->c)->has_front_ends)
        set_workaround(bisect, finding);
    return TRUE;
}

/* A front end's unit is nothing but its kernels, so to build it apart would show nothing new. Nor
 * would a partial build, which has been run with just those kernels changed. */
gboolean cb_files_blame(CbBisect *bisect, CbFinding *finding, GPtrArray *guilty, GError **error)
{
    g_auto(GStrv) files = cb_builder_files(bisect->builder, bisect->c);
    g_autoptr(CbOptions) passing = cb_runner_options(bisect->runner, finding->passing);
    g_autoptr(CbOptions) failing = cb_runner_options(bisect->runner, finding->failing);
    FileSearch search = { bisect, finding, passing, failing, NULL, guilty };
    CbReproduced seen = CB_INCONCLUSIVE;
    if (cb_case_traits(bisect->c)->has_front_ends ||
        cb_builder_is_partial(bisect->builder, bisect->c, passing))
        seen = CB_NOT_REPRODUCED;
    else if (guilty->len < g_strv_length(files) && can_be_mixed(passing, failing) &&
             !try_workaround(&search, &seen, error))
        return FALSE;
    g_strfreev(finding->files);
    finding->files = cb_words_copy(guilty);
    if (seen == CB_NOT_REPRODUCED)
        set_workaround(bisect, finding);
    return TRUE;
}

gboolean cb_files_narrow(CbBisect *bisect, CbFinding *finding, char **why_not, GError **error)
{
    if (cb_case_traits(bisect->c)->hides_compiles)
        return give_up(why_not, "A script builds by itself, so its files cannot be built apart.");
    g_auto(GStrv) files = cb_builder_files(bisect->builder, bisect->c);
    g_autoptr(CbOptions) passing = cb_runner_options(bisect->runner, finding->passing);
    g_autoptr(CbOptions) failing = cb_runner_options(bisect->runner, finding->failing);
    g_autoptr(GPtrArray) open = g_ptr_array_new();
    g_autoptr(GPtrArray) blamed = g_ptr_array_new();
    for (char **file = files; *file; file++)
        g_ptr_array_add(open, *file);
    FileSearch search = { bisect, finding, passing, failing, open, blamed };
    if (open->len == 1)
        return blame_only_file(&search, finding, why_not, error);
    if (passing_side_fails(bisect, finding))
        return give_up(why_not, "Both sides fail at times, so no file can be cleared.");
    if (!files[0] || !can_be_mixed(passing, failing))
        return give_up(why_not, "The change acts on the whole program, and on no one file.");

    gboolean cured;
    if (!blame_all(&search, &cured, error))
        return FALSE;
    if (!blamed->len)
        return give_up(why_not, "No mix of files from the two sides showed the difference: it "
                                "may lie in the link, or need all files built alike.");

    g_strfreev(finding->files);
    finding->files = list_blamed(&search, files);
    g_clear_pointer(&finding->workaround, g_free);
    if (cured && open->len)
        set_workaround(bisect, finding);
    return TRUE;
}
