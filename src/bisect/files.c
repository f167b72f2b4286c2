#include "cudabisect/bisect/files.h"

#include "cudabisect/base/words.h"
#include "cudabisect/options/changes.h"

/* An id is one of the `open` files. A set of ids is built on the failing side, as is the link; all
 * other files are built on the passing side. */
typedef struct {
    CbBisect *bisect;
    const CbFinding *finding;
    const CbOptions *passing, *failing;
    GPtrArray *open;   /* files that are neither blamed nor cleared */
    GPtrArray *guilty; /* both borrow their names */
} Inquiry;

/* The guilty files, and the open ones outside `set`; with no `set`, the guilty ones alone. */
static const char **passing_files(const Inquiry *inquiry, const GArray *set)
{
    GPtrArray *files = g_ptr_array_new();
    for (guint i = 0; i < inquiry->guilty->len; i++)
        g_ptr_array_add(files, inquiry->guilty->pdata[i]);
    for (guint id = 0, next = 0; set && id < inquiry->open->len; id++) {
        if (next < set->len && g_array_index(set, guint, next) == id)
            next++;
        else
            g_ptr_array_add(files, inquiry->open->pdata[id]);
    }
    return (const char **)cb_words_finish(files);
}

static gboolean prepare(CbTrialData *experiment, const GArray *set, CbTrial *trial, void *data)
{
    const Inquiry *inquiry = data;
    g_autofree const char **files = passing_files(inquiry, set);
    trial->options = inquiry->failing;
    if (files[0])
        trial->plan = cb_trial_data_add(experiment, cb_plan_new_mix(files, inquiry->passing),
                                        (GDestroyNotify)cb_plan_free);
    return TRUE;
}

/* Moves one minimal set of files from `open` to `guilty`, if it finds one. */
static gboolean blame_some(Inquiry *inquiry, gboolean *found, GError **error)
{
    CbSearchSettings question = { .kind = CB_TRIGGER,
                                  .failure = inquiry->finding->failure,
                                  .n_ids = inquiry->open->len,
                                  .first = TRUE,
                                  .serial = TRUE,
                                  .prepare = prepare,
                                  .data = inquiry };
    g_autoptr(CbCauses) causes = cb_bisect_search(inquiry->bisect, &question, error);
    if (!causes)
        return FALSE;
    *found = causes->causes->len > 0;
    const GArray *cause = *found ? causes->causes->pdata[0] : NULL;
    for (guint i = 0; cause && i < cause->len; i++) {
        guint place = g_array_index(cause, guint, i) - i;
        g_ptr_array_add(inquiry->guilty, g_ptr_array_remove_index(inquiry->open, place));
    }
    return TRUE;
}

/* Whether the failure is gone with only the guilty files on the passing side. */
static gboolean try_workaround(const Inquiry *inquiry, CbReproduced *sign, GError **error)
{
    g_autofree const char **files = passing_files(inquiry, NULL);
    g_autoptr(CbBuildPlan) plan = cb_plan_new_mix(files, inquiry->passing);
    CbTrial trial = { .options = inquiry->failing, .plan = plan };
    return cb_bisect_test(inquiry->bisect, inquiry->finding, &trial, sign, error);
}

/* Several files may each fail alone, so it goes on for as long as the rest still do. */
static gboolean blame_all(Inquiry *inquiry, gboolean *mended, GError **error)
{
    CbReproduced sign = CB_REPRODUCED;
    while (sign == CB_REPRODUCED && inquiry->open->len) {
        gboolean found;
        if (!blame_some(inquiry, &found, error))
            return FALSE;
        if (!found)
            break;
        if (!try_workaround(inquiry, &sign, error))
            return FALSE;
    }
    *mended = sign == CB_NOT_REPRODUCED;
    return TRUE;
}

static gboolean any_acts_on_files(const CbOptions *options)
{
    for (guint i = 0; i < options->len; i++) {
        const CbOption *option = cb_options_at(options, i);
        if (option->kind == CB_OPTION_COMPILER ||
            (option->kind == CB_OPTION_FLAG && option->stage < CB_STAGE_LINK))
            return TRUE;
    }
    return FALSE;
}

static gboolean can_be_mixed(const CbOptions *passing, const CbOptions *failing)
{
    g_autoptr(CbChanges) changes = cb_changes_new(passing, failing);
    g_autoptr(CbOptions) added = cb_changes_added(changes, NULL);
    g_autoptr(CbOptions) removed = cb_changes_removed(changes, NULL);
    return any_acts_on_files(added) || any_acts_on_files(removed);
}

static gboolean give_up(char **why_not, const char *sentence)
{
    *why_not = g_strdup(sentence);
    return TRUE;
}

/* The guilty files, in the order of `files`. */
static char **list_guilty(const Inquiry *inquiry, char **files)
{
    GPtrArray *names = g_ptr_array_new();
    for (; *files; files++)
        if (g_ptr_array_find(inquiry->guilty, *files, NULL))
            g_ptr_array_add(names, g_strdup(*files));
    return cb_words_finish(names);
}

gboolean cb_files_narrow(CbBisect *bisect, CbFinding *finding, char **why_not, GError **error)
{
    const CbCase *c = cb_runner_case(bisect->runner);
    CbBuilder *builder = cb_executor_builder(cb_runner_executor(bisect->runner));
    if (cb_case_traits(c)->hides_compiles)
        return give_up(why_not, "A script builds by itself, so its files cannot be built apart.");
    g_auto(GStrv) files = cb_builder_files(builder, c);
    if (g_strv_length(files) == 1) {
        g_strfreev(finding->files);
        finding->files = g_steal_pointer(&files);
        return TRUE;
    }
    if (cb_outcome_count(cb_runner_outcome(bisect->runner, finding->passing), finding->failure))
        return give_up(why_not, "Both sides fail at times, so no file can be cleared.");
    g_autoptr(CbOptions) passing = cb_runner_options(bisect->runner, finding->passing);
    g_autoptr(CbOptions) failing = cb_runner_options(bisect->runner, finding->failing);
    if (!files[0] || !can_be_mixed(passing, failing))
        return give_up(why_not, "The change acts on the whole program, and on no one file.");

    g_autoptr(GPtrArray) open = g_ptr_array_new();
    g_autoptr(GPtrArray) guilty = g_ptr_array_new();
    for (char **file = files; *file; file++)
        g_ptr_array_add(open, *file);
    Inquiry inquiry = { bisect, finding, passing, failing, open, guilty };
    gboolean mended;
    if (!blame_all(&inquiry, &mended, error))
        return FALSE;
    if (!guilty->len)
        return give_up(why_not, "No mix of files from the two sides showed the difference: it "
                                "may lie in the link, or need all files built alike.");

    g_strfreev(finding->files);
    finding->files = list_guilty(&inquiry, files);
    g_clear_pointer(&finding->workaround, g_free);
    if (mended && open->len) {
        g_autoptr(CbBuildPlan) mix = cb_plan_new_mix((const char *const *)finding->files, passing);
        finding->workaround = cb_builder_workaround(builder, c, failing, mix);
    }
    return TRUE;
}
