/* Has the hook wait after each call that gives a stream work. If that cures the failure, finds the
 * fewest calls that need a wait. A wait changes no code and nothing that CUDA promises, so a
 * program that needs one is wrong. */
#include "../lines.h"
#include "cudabisect/base/error.h"
#include "host_code.h"

#define NAME "Stream order"

/* Without a tail call, each function that leads to a launch has its frame. With DWARF 5,
 * addr2line 2.40 gives the wrong file for an inline function that was not inlined. */
#define LINE_FLAGS "-Xcompiler -gdwarf-4 -Xcompiler -g1 -Xcompiler -fno-optimize-sibling-calls"

enum { MOST_LUCKY_WAITS = 8, MOST_FOLLOWERS = 63 };

typedef struct {
    CbExplainState *state;
    CbTrial build;   /* its options and plan */
    GArray *callers; /* CbHookCaller. An id is a place in it */
} Search;

static const CbHookCaller *caller_at(const Search *search, guint id)
{
    return &g_array_index(search->callers, CbHookCaller, id);
}

static CbHookPlan *plan_all_waits(void)
{
    return cb_hook_plan_new(&(CbHookLimits){ .waits_always = TRUE });
}

static CbHookPlan *plan_waits(const Search *search, const guint *ids, guint n_ids,
                              const CbHookLimits *limits)
{
    CbHookPlan *plan = cb_hook_plan_new(limits);
    g_autoptr(GArray) digests = g_array_new(FALSE, FALSE, sizeof(guint64));
    for (guint i = 0; i < n_ids; i++)
        g_array_append_vals(digests, &caller_at(search, ids[i])->digest, 1);
    cb_hook_plan_wait_after(plan, digests);
    return plan;
}

/* Takes `plan`. */
static gboolean test(const Search *search, CbHookPlan *plan, CbRigour rigour, CbResult *result,
                     GError **error)
{
    CbAlteration alteration = { .hook = plan };
    CbTrial trial = { search->build.options, search->build.plan, &alteration, .keeps_build = TRUE };
    gboolean tried = cb_sides_try(search->state->sides, &trial, 1, rigour, &result->seen, error);
    result->output = trial.output;
    cb_hook_plan_free(plan);
    return tried;
}

static gboolean prepare(CbTrialData *kept, const GArray *set, CbTrial *trial, void *data)
{
    const Search *search = data;
    CbHookPlan *plan = set->len == search->callers->len
                           ? plan_all_waits()
                           : plan_waits(search, (guint *)set->data, set->len, NULL);
    cb_trial_data_add(kept, plan, (GDestroyNotify)cb_hook_plan_free);
    trial->options = search->build.options;
    trial->plan = search->build.plan;
    trial->alteration = cb_trial_data_add(kept, CB_NEW(CbAlteration, .hook = plan), g_free);
    return TRUE;
}

/* A wait after earlier work in the stream lets the guilty call start at once, and so win its race.
 * Such a wait no longer cures if the next work in the stream is delayed. This moves `id` along its
 * stream to the first call whose wait does. */
static gboolean pass_lucky_waits(const Search *search, guint *id, GError **error)
{
    for (guint next = *id, n = 0; next < search->callers->len && n < MOST_LUCKY_WAITS; next++) {
        if (caller_at(search, next)->stream != caller_at(search, *id)->stream)
            continue;
        n++;
        CbResult result;
        if (!test(search, plan_waits(search, &next, 1, &(CbHookLimits){ .delays = TRUE }), CB_PROBE,
                  &result, error))
            return FALSE;
        if (result.seen == CB_NOT_REPRODUCED) {
            *id = next;
            break;
        }
    }
    return TRUE;
}

/* Sets `guilty` to the ids of the calls that need a wait, if they are found and confirmed. */
static gboolean find_calls(Search *search, GArray **guilty, GError **error)
{
    const CbSides *sides = search->state->sides;
    CbSearchSettings settings = { CB_CURE,
                                  sides->finding->failure,
                                  .n_ids = search->callers->len,
                                  .first = TRUE,
                                  .serial = TRUE,
                                  .takes_one_run = cb_sides_always_fail(sides),
                                  .prepare = prepare,
                                  .data = search };
    g_autoptr(CbCauses) found = cb_bisect_search(sides->bisect, &settings, error);
    if (!found || found->causes->len == 0)
        return found != NULL;
    GArray *set = found->causes->pdata[0];
    guint *ids = (guint *)set->data;
    CbResult result;
    if ((set->len == 1 && !pass_lucky_waits(search, ids, error)) ||
        !test(search, plan_waits(search, ids, set->len, NULL), CB_CONFIRMED, &result, error))
        return FALSE;
    *guilty = result.seen == CB_NOT_REPRODUCED ? g_array_ref(set) : NULL;
    return TRUE;
}

/* The ids of the calls that come after `id`, each once. In a loop, the next round's are among them.
 */
static GArray *list_followers(const Search *search, guint id)
{
    GArray *followers = g_array_new(FALSE, FALSE, sizeof id);
    g_autofree gboolean *is_listed = g_new0(gboolean, search->callers->len);
    for (guint last = id; followers->len < MOST_FOLLOWERS;) {
        guint next = caller_at(search, last)->next;
        if (is_listed[next] || next == last)
            break;
        is_listed[next] = TRUE;
        g_array_append_val(followers, next);
        last = next;
    }
    return followers;
}

/* Puts off the wait after the call `id` as long as it still cures. Leaves in `followers` those
 * before which it does, so that the last of them is the first call that must not come sooner. */
static gboolean put_off_wait(const Search *search, guint id, GArray *followers, GError **error)
{
    guint n_in_time = 0;
    for (guint most = followers->len; n_in_time < most;) {
        guint middle = (n_in_time + most) / 2;
        const CbHookCaller *until = caller_at(search, g_array_index(followers, guint, middle));
        CbHookLimits limits = { .wait_until = until->digest };
        CbResult result;
        if (!test(search, plan_waits(search, &id, 1, &limits), CB_PROBE, &result, error))
            return FALSE;
        if (result.seen == CB_NOT_REPRODUCED)
            n_in_time = middle + 1;
        else
            most = middle;
    }
    g_array_set_size(followers, n_in_time);
    return TRUE;
}

/* ---- From a caller to lines */

/* Adds the user's lines among the frames of `caller`, the innermost first. nvcc gives each kernel a
 * host function, at the kernel's own line, that calls a stub. That line is left out. */
static gboolean read_frames(const CbLocation *location, const CbHookCaller *caller,
                            GPtrArray *lines, GError **error)
{
    g_autoptr(GString) stack = g_string_new(NULL);
    for (char **frame = caller->frames; frame[0] && frame[1];) {
        const char *file = frame[1];
        g_autoptr(CbWords) argv = cb_words_from(CB_WORDS("addr2line", "-fip", "-e", file));
        for (; frame[0] && !g_strcmp0(frame[1], file); frame += 2)
            cb_words_add(argv, frame[0]);
        g_autoptr(CbProcessResult) result =
            cb_process_run(&(CbCommand){ .argv = cb_words_view(argv) }, error);
        if (!result)
            return FALSE;
        g_string_append(stack, result->out->str);
    }
    g_autofree char *own = cb_word_substitute(stack->str, "\\A(?s:.*)__device_stub_.*\n.*\n", "");
    cb_lines_add_report(location, lines, own);
    return TRUE;
}

/* "the launch of scale at x.cu:12". Adds that line to `lines`, and those that lead to it to
 * `outer_lines`. The caller frees it. */
static char *describe(const Search *search, guint id, GPtrArray *lines, GPtrArray *outer_lines,
                      GError **error)
{
    const CbHookCaller *caller = caller_at(search, id);
    g_autoptr(GPtrArray) own = cb_source_lines_new();
    g_autofree char *name = *caller->kernel ? cb_demangle(caller->kernel, FALSE, error)
                                            : cb_word_extract("^([^_]+)", caller->function);
    if (!name || !read_frames(search->state->location, caller, own, error))
        return NULL;
    cb_lines_add_all(outer_lines, own);
    g_ptr_array_set_size(own, MIN((int)own->len, 1));
    cb_lines_add_all(lines, own);
    g_autofree char *place = cb_lines_place(own);
    return g_strdup_printf("the %s of %s%s", *caller->kernel ? "launch" : "driver's call", name,
                           place);
}

/* A kernel can start before the last one in its stream has ended only if it is launched with an
 * attribute that allows that. */
static gboolean is_dependent(const CbHookCaller *launch, const CbHookCaller *before)
{
    return *before->kernel && launch->stream == before->stream &&
           g_str_has_prefix(launch->function, "cuLaunchKernelEx");
}

/* Adds the lines of the loads that `kernel` makes before it waits for the earlier kernel, and that
 * of the wait. If it has one and the flags act on device code, a compiler may have moved a load. */
static gboolean blame_dependent(CbExplainState *state, const char *kernel, CbRecord *record,
                                GError **error)
{
    const GPtrArray *modules = cb_traced_modules(state, error);
    gboolean waits = FALSE;
    CB_FOR_EACH (const CbModule, module, modules) {
        CB_FOR_EACH (const CbPtxInstruction, instruction, module->instructions) {
            if (waits || instruction->function != kernel)
                continue;
            waits = g_str_equal(instruction->opcode, "griddepcontrol.wait");
            if (waits || g_str_has_prefix(instruction->opcode, "ld.global"))
                cb_lines_add_inlined(state->location, record->lines, module->unit,
                                     instruction->lines, NULL, FALSE);
        }
    }
    record->detail = g_strdup("it starts before the kernel ahead of it has ended");
    record->advice = "Use what the earlier kernel writes only after "
                     "cudaGridDependencySynchronize(), and not through __restrict__ or __ldg(), "
                     "whose loads may be moved ahead of it.";
    if (waits && cb_location_is_at(state->location, CB_AT_DEVICE_CODE))
        record->strength = CB_HINT;
    return modules != NULL;
}

/* Such a call touches no memory, but if it stands between two that do, it may be the mistake. */
static gboolean is_bookkeeping(const CbHookCaller *caller)
{
    return g_regex_match_simple("Event|MemFree", caller->function, 0, 0);
}

/* Names what comes too soon after the call `id`. Its lines are added as by describe(). */
static gboolean blame_follower(const Search *search, guint id, CbRecord *record,
                               GPtrArray *outer_lines, GError **error)
{
    g_autoptr(GArray) followers = list_followers(search, id);
    if (!put_off_wait(search, id, followers, error))
        return FALSE;
    if (followers->len == 0) {
        cb_explain_say(search->state, "No later call can wait in its place, so what comes too soon "
                                      "is the host's own code after it.");
        return TRUE;
    }
    guint last = g_array_index(followers, guint, followers->len - 1);
    gboolean overlaps = is_dependent(caller_at(search, last), caller_at(search, id));
    if (overlaps) {
        cb_lines_add_all(outer_lines, record->lines);
        g_ptr_array_set_size(record->lines, 0);
    }
    g_autofree char *call = describe(search, last, record->lines, outer_lines, error);
    if (!call)
        return FALSE;
    cb_explain_say(search->state,
                   "That wait can be put off until just before %s. So that call comes too soon, or "
                   "the host's code after it does.",
                   call);
    if (overlaps)
        return blame_dependent(search->state, caller_at(search, last)->kernel, record, error);
    CB_FOR_EACH_STRUCT (const guint, between, followers) {
        if (!is_bookkeeping(caller_at(search, *between)))
            continue;
        g_autofree char *text = describe(search, *between, record->lines, outer_lines, error);
        if (!text)
            return FALSE;
    }
    return TRUE;
}

static gboolean blame(const Search *search, const GArray *guilty, CbRecord *record, GError **error)
{
    g_autoptr(GPtrArray) outer_lines = cb_source_lines_new();
    g_autoptr(GString) calls = g_string_new(NULL);
    CB_FOR_EACH_STRUCT (const guint, id, guilty) {
        g_autofree char *call = describe(search, *id, record->lines, outer_lines, error);
        if (!call)
            return FALSE;
        g_string_append_printf(calls, "%s%s", calls->len ? " and " : "", call);
    }
    cb_explain_say(search->state, "The same program passes if the host waits only after %s.",
                   calls->str);
    cb_record_sign(record, CB_PROOF, CB_CAUSE_STREAM_ORDER,
                   "The result depends on when that work is done, and nothing in the program "
                   "waits for it in time.");
    if (guilty->len == 1 &&
        !blame_follower(search, g_array_index(guilty, guint, 0), record, outer_lines, error))
        return FALSE;
    cb_lines_add_all(record->lines, outer_lines);
    return TRUE;
}

/* `all` is what came of waiting after every call, in the failing side's own build. */
static gboolean narrow(Search *search, CbResult all, CbRecord *record, GError **error)
{
    const CbSides *sides = search->state->sides;
    g_autoptr(CbOptions) options = cb_sides_add_flags(sides, search->build.options, LINE_FLAGS);
    if (!cb_case_traits(sides->c)->has_front_ends) {
        search->build = (CbTrial){ .options = options };
        if (!test(search, plan_all_waits(), CB_ONCE, &all, error))
            return FALSE;
    }
    const CbHookReport *report = cb_output_first_report(all.output);
    g_autoptr(GArray) callers = search->callers = report ? cb_hook_callers(report) : NULL;
    g_autoptr(GArray) guilty = NULL;
    if (callers && callers->len > 0 && !find_calls(search, &guilty, error))
        return FALSE;
    if (guilty)
        return blame(search, guilty, record, error);
    return cb_record_doubt(record, "The failure depends on timing.",
                           "Look for launches, copies or threads that use the same memory with "
                           "nothing to order them.");
}

static gboolean check(CbExplainState *state, CbRecord *record, GError **error)
{
    Search search = { state, .build = cb_location_trial(state->location, CB_BASE_FAILING, NULL) };
    CbResult all;
    if (!test(&search, plan_all_waits(), CB_PROBE, &all, error))
        return FALSE;
    if (all.seen == CB_REPRODUCED)
        return cb_record_clear(record);
    if (all.seen == CB_INCONCLUSIVE)
        return cb_explain_not_done(state, NAME,
                                   "with a wait after each asynchronous call, the program fails in "
                                   "another way or cannot be judged");
    cb_explain_say(state, "It passes if the host waits after each asynchronous call.");
    return narrow(&search, all, record, error);
}

/* A launch that fails by itself, in a replay or a comparison, has nothing to wait for. A loop
 * that polls does wait, and its fault is another. */
static gboolean applies(const CbExplainState *state)
{
    const CbLocation *location = state->location;
    return cb_sides_run_on_gpu(state->sides) && !state->sides->c->compare.launches &&
           !cb_evidence_find_cause(state->evidence, CB_CAUSE_RACE) &&
           !(location->recording && !location->why_no_recording);
}

const CbExperiment cb_experiment_stream_order = {
    .name = NAME,
    .conditions = CB_IF_BUILDS,
    .applies = applies,
    .check = check,
};
