/* Finds races, by making some warps sleep before they use memory. A side's machine code is the same
 * whichever warps sleep, so a result that follows them depends on timing. */
#include "../lines.h"
#include "cudabisect/base/words.h"
#include "instrumented.h"

#define VARIES "varies"
#define FLOAT_ATOMIC "^(atom|red)\\..*f(16|32|64)"

enum { N_REPLAYS = 4, LONG_DELAY_NS = 8000, SHORT_DELAY_NS = 250 };

/* A delay at just a few places is so many times longer. A kernel's code is cut into at most so
 * many parts. */
enum { LONGER = 16, MOST_PARTS = 16 };

static const struct {
    guint32 warps;
    const char *name;
} groups[] = {
    { 0, "no warps" },           { 0xffffffff, "all warps" },   { 0x55555555, "even warps" },
    { 0xaaaaaaaa, "odd warps" }, { 0x0000ffff, "even blocks" }, { 0xffff0000, "odd blocks" },
};

enum { ALL_WARPS = 1, N_GROUPS = G_N_ELEMENTS(groups) };

typedef struct {
    guint group;
    guint first_place, last_place;
    gboolean is_longer;
} Delay;

/* An ending is that of some replays, or VARIES; or else that of the user's test. It is NULL if the
 * code could not be run, or ran out of time. */
typedef struct {
    CbInstrumented *code;
    CbInstrumented *summed; /* for replays, with CB_PTX_INTEGER_SUMS too; or NULL */
    guint32 delay_ns;
    const char *endings[N_GROUPS];
    Delay flipping; /* one that changes the verdict of the user's test; or one of group 0 */
} Side;

typedef struct {
    CbExplainState *state;
    Side sides[CB_N_SIDES];
    gboolean adds_floats, is_ordered; /* its kernels' atomics; see follows_order_of_atomics() */
    gboolean by_replays;
    gboolean races;       /* the failing side varies with no delay, and not through its atomics */
    gboolean is_unsteady; /* some replays have ended in different ways */
} Timing;

static void clear_timing(Timing *timing)
{
    for (Side *side = timing->sides; side < timing->sides + CB_N_SIDES; side++) {
        g_clear_pointer(&side->code, cb_instrumented_free);
        g_clear_pointer(&side->summed, cb_instrumented_free);
    }
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Timing, clear_timing)

/* ---- Atomics */

static gboolean is_result_used(const GPtrArray *instructions, const CbPtxInstruction *atomic)
{
    /* It may be a part of an operand, as of a vector or an address. */
    g_autofree char *pattern = g_strdup_printf("(?<![\\w%%])\\Q%s\\E(?!\\w)", atomic->operands[0]);
    g_autoptr(GRegex) result = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    CB_FOR_EACH (const CbPtxInstruction, other, instructions)
        for (char **operand = other->operands; *operand; operand++)
            if (other != atomic && other->function == atomic->function &&
                g_regex_match(result, *operand, 0, NULL))
                return TRUE;
    return FALSE;
}

/* Whether a kernel with no race may leave other bytes when its atomics come in another order, even
 * with CB_PTX_INTEGER_SUMS. A queue does. Only the user's test can judge such a kernel. */
static gboolean follows_order_of_atomics(const GPtrArray *modules)
{
    CB_FOR_EACH (const CbModule, module, modules)
        CB_FOR_EACH (const CbPtxInstruction, instruction, module->instructions)
            if (g_str_has_prefix(instruction->opcode, "atom.") &&
                is_result_used(module->instructions, instruction))
                return TRUE;
    return cb_modules_have_opcode(modules, "^atom.*\\.(exch|cas)|^(atom|red)\\..*(f16$|\\.v\\d)");
}

static char *sum_integers(const char *ptx, G_GNUC_UNUSED const GPtrArray *instructions,
                          G_GNUC_UNUSED CbEdits *places)
{
    g_autoptr(GPtrArray) all = cb_ptx_instructions(ptx, NULL);
    g_autoptr(CbEdits) edits = cb_ptx_edits(ptx, all, CB_PTX_INTEGER_SUMS);
    char *summed = cb_edits_apply(edits, ptx, NULL);
    return summed ? summed : g_strdup(ptx);
}

static char *delay_and_sum(const char *ptx, const GPtrArray *instructions, CbEdits *places)
{
    g_autofree char *delayed = cb_ptx_add_delays(ptx, instructions, places);
    return sum_integers(delayed, NULL, NULL);
}

/* ---- Trying delays */

static Delay everywhere(guint group)
{
    return (Delay){ group, .last_place = G_MAXUINT32 };
}

static CbVariant make_variant(const Side *side, gboolean by_replays, Delay delay)
{
    return cb_instrumented_variant(
        by_replays && side->summed ? side->summed : side->code,
        (CbPtxSettings){ .warps = groups[delay.group].warps,
                         .first_place = delay.first_place,
                         .last_place = delay.last_place,
                         .delay_ns = side->delay_ns * (delay.is_longer ? LONGER : 1) });
}

static gboolean replay(CbSubject *subject, const CbVariant *variant, const char **ending,
                       GError **error)
{
    CbReplayed replayed;
    if (!cb_subject_replay(subject, variant, 1, &replayed, error))
        return FALSE;
    *ending = NULL;
    if (!replayed.ending || g_str_equal(replayed.ending, CB_ENDING_HANGS))
        return TRUE;
    if (!replayed.is_fatal && !cb_subject_replay(subject, variant, N_REPLAYS, &replayed, error))
        return FALSE;
    *ending = replayed.varies ? cb_intern(VARIES) : replayed.ending;
    return TRUE;
}

/* The passing side does not fail by luck. Nor does a steady launch pass by it. */
static gboolean test(CbSubject *subject, const CbVariant *variant, const char **ending,
                     GError **error)
{
    CbRigour rigour = variant->base == CB_BASE_PASSING || cb_subject_replays_steadily(subject)
                          ? CB_ONCE
                          : CB_PROBE;
    CbResult result;
    if (!cb_subject_test(subject, variant, 1, rigour, &result, error))
        return FALSE;
    gboolean is_judged = !result.reason && !cb_failure_is(result.failure, CB_FAILURE_TIMEOUT);
    *ending = cb_intern(!is_judged ? NULL : result.failure ? "fails" : "passes");
    return TRUE;
}

static gboolean try_delay(Timing *timing, const Side *side, gboolean by_replays, Delay delay,
                          const char **ending, GError **error)
{
    g_auto(CbVariant) variant = make_variant(side, by_replays, delay);
    return (by_replays ? replay : test)(timing->state->subject, &variant, ending, error);
}

static gboolean differ(const char *a, const char *b)
{
    return a && b && a != b;
}

/* Makes `delay` the side's flipping one, if it changes the verdict of the user's test. Many a
 * difference in memory does no harm. */
static gboolean test_delay(Timing *timing, Side *side, Delay delay, GError **error)
{
    const char *with, *without;
    if (!try_delay(timing, side, FALSE, delay, &with, error) ||
        !try_delay(timing, side, FALSE, everywhere(0), &without, error))
        return FALSE;
    if (differ(with, without))
        side->flipping = delay;
    return TRUE;
}

/* Delays each group everywhere, until one changes the verdict. */
static gboolean try_groups(Timing *timing, Side *side, GError **error)
{
    for (guint group = 0; group < N_GROUPS && !side->flipping.group; group++) {
        const char **ending = &side->endings[group];
        if (!try_delay(timing, side, timing->by_replays, everywhere(group), ending, error))
            return FALSE;
        if (!*ending && group > 0 && side->delay_ns != SHORT_DELAY_NS) {
            side->delay_ns = SHORT_DELAY_NS;
            return try_groups(timing, side, error);
        }
        if (!*ending)
            return TRUE;
        gboolean differs = differ(*ending, side->endings[0]);
        timing->is_unsteady |= timing->by_replays && (differs || g_str_equal(*ending, VARIES));
        if (differs && !test_delay(timing, side, everywhere(group), error))
            return FALSE;
    }
    return TRUE;
}

static gboolean compile_sides(const Timing *timing, gboolean by_replays, GError **error)
{
    CbVariant variants[CB_N_SIDES * N_GROUPS];
    for (guint i = 0; i < G_N_ELEMENTS(variants); i++)
        variants[i] =
            make_variant(&timing->sides[i / N_GROUPS], by_replays, everywhere(i % N_GROUPS));
    gboolean compiled =
        cb_subject_compile(timing->state->subject, variants, G_N_ELEMENTS(variants), error);
    for (guint i = 0; i < G_N_ELEMENTS(variants); i++)
        cb_variant_clear(&variants[i]);
    return compiled;
}

static gboolean try_sides(Timing *timing, gboolean by_replays, GError **error)
{
    timing->by_replays = by_replays;
    timing->sides[CB_PASSING].flipping = timing->sides[CB_FAILING].flipping = everywhere(0);
    return compile_sides(timing, by_replays, error) &&
           try_groups(timing, &timing->sides[CB_PASSING], error) &&
           try_groups(timing, &timing->sides[CB_FAILING], error);
}

/* A longer Delay of all warps for each part of the code, the last first. A part is the places
 * between two branches. If there are too many parts, neighbours are joined. */
static GArray *list_parts(const CbInstrumented *code)
{
    const CbModule *module = code->modules->pdata[0];
    const GPtrArray *places = code->places->list;
    g_autoptr(GArray) starts = g_array_new(FALSE, FALSE, sizeof(guint));
    guint place = 0;
    gboolean has_branched = TRUE;
    CB_FOR_EACH (const CbPtxInstruction, instruction, module->instructions) {
        if (place < places->len && ((CbEdit *)places->pdata[place])->start == instruction->start) {
            if (has_branched)
                g_array_append_val(starts, place);
            has_branched = FALSE;
            place++;
        }
        has_branched |=
            cb_word_matches(instruction->opcode, CB_WORDS("bra*", "brx*", "ret*", "exit"));
    }
    GArray *parts = g_array_new(FALSE, FALSE, sizeof(Delay));
    for (guint n = MIN(starts->len, MOST_PARTS), i = n, end = place; i-- > 0;) {
        guint start = g_array_index(starts, guint, starts->len * i / n);
        CB_APPEND(parts, Delay, ALL_WARPS, start, end - 1, .is_longer = TRUE);
        end = start;
    }
    return parts;
}

/* Often no group has all the threads that come too soon and none of those that they race with, as
 * when one block reads what all the others write. But such threads run different code. So the
 * failing side is replayed with a delay in one part at a time, until one cures. */
static gboolean try_parts(Timing *timing, GError **error)
{
    Side *side = &timing->sides[CB_FAILING];
    g_autoptr(GArray) parts = list_parts(side->code);
    CB_FOR_EACH_STRUCT (const Delay, delay, parts) {
        g_auto(CbVariant) variant = make_variant(side, TRUE, *delay);
        if (!cb_subject_compile(timing->state->subject, &variant, 1, error))
            return FALSE;
    }
    CB_FOR_EACH_STRUCT (const Delay, delay, parts) {
        const char *ending;
        if (!try_delay(timing, side, TRUE, *delay, &ending, error) ||
            (differ(ending, side->endings[0]) && !g_str_equal(ending, VARIES) &&
             !test_delay(timing, side, *delay, error)))
            return FALSE;
        if (side->flipping.group)
            break;
    }
    return TRUE;
}

/* Moves the start of the side's flipping delay on to the last place from which it matters. */
static gboolean bisect_places(Timing *timing, Side *side, GError **error)
{
    Delay *matters = &side->flipping;
    guint too_late = MIN(matters->last_place, side->code->places->list->len - 1) + 1;
    while (matters->first_place + 1 < too_late) {
        Delay later = *matters;
        later.first_place = (matters->first_place + too_late) / 2;
        const char *ending;
        if (!try_delay(timing, side, timing->by_replays, later, &ending, error))
            return FALSE;
        *(differ(ending, side->endings[0]) ? &matters->first_place : &too_late) = later.first_place;
    }
    return TRUE;
}

/* Has the side's flipping delay start at the access that races. A delay also holds up every later
 * access, so that is the last place where one matters.
 *
 * But the delays at several places may have been needed together, so a longer one is tried beyond
 * the place that was found. One of all warps holds up both accesses of a race, so then the other
 * groups are tried there too. */
static gboolean find_place(Timing *timing, Side *side, GError **error)
{
    if (!bisect_places(timing, side, error))
        return FALSE;
    Delay beyond = side->flipping;
    beyond.first_place++;
    beyond.is_longer = TRUE;
    if (beyond.first_place > MIN(beyond.last_place, side->code->places->list->len - 1))
        return TRUE;
    for (guint end = beyond.group == ALL_WARPS ? N_GROUPS : beyond.group + 1; beyond.group < end;
         beyond.group++) {
        const char *ending;
        if (!try_delay(timing, side, timing->by_replays, beyond, &ending, error) ||
            (differ(ending, side->endings[0]) && !test_delay(timing, side, beyond, error)))
            return FALSE;
        if (side->flipping.first_place == beyond.first_place)
            return find_place(timing, side, error);
    }
    return TRUE;
}

static gboolean find_line(Timing *timing, CbSide which, CbRecord *record, GError **error)
{
    Side *side = &timing->sides[which];
    if (!side->flipping.group)
        return TRUE;
    if (!find_place(timing, side, error))
        return FALSE;
    g_autoptr(GPtrArray) lines = cb_source_lines_new();
    cb_instrumented_add_lines(side->code, side->flipping.first_place, TRUE, lines);
    cb_lines_add_all(record->lines, lines);
    g_autofree char *place = cb_lines_place(lines);
    cb_explain_say(
        timing->state,
        "With the same machine code, the %s side's verdict changes when %s are delayed%s.",
        cb_side_name(which), groups[side->flipping.group].name, place);
    return TRUE;
}

/* ---- What that shows */

static gboolean flips(const Timing *timing)
{
    return timing->sides[CB_PASSING].flipping.group || timing->sides[CB_FAILING].flipping.group;
}

/* The failing side alone may depend on timing because an access was moved, by a compiler's bug or
 * because the source allowed it. The passing side alone may have a race that is not the cause. */
static gboolean weigh_race(Timing *timing, CbRecord *record, GError **error)
{
    CbExplainState *state = timing->state;
    gboolean breaks = timing->sides[CB_PASSING].flipping.group != 0;
    gboolean failing_varies =
        timing->sides[CB_FAILING].flipping.group || cb_location_launch_varies(state->location);
    const CbRecord *report = cb_evidence_find_sign(state->evidence, CB_SANITIZERS);
    gboolean is_reported = report && report->cause == CB_CAUSE_RACE;
    if (!cb_waits_try(state, record, error) || !find_line(timing, CB_FAILING, record, error) ||
        !find_line(timing, CB_PASSING, record, error))
        return FALSE;
    if (record->subject && is_reported)
        cb_lines_add_all(record->lines, report->lines);
    if (record->subject)
        record->strength = breaks || failing_varies || is_reported ? CB_PROOF : CB_TIED;
    else if (breaks && failing_varies)
        cb_record_sign(record, CB_PROOF, CB_CAUSE_RACE, "Both sides' results depend on timing.");
    else if (flips(timing) || timing->races)
        cb_record_sign(record, breaks ? CB_SEEN : CB_HINT, CB_CAUSE_RACE,
                       "The result depends on timing.");
    else
        cb_record_clear(record);
    return TRUE;
}

/* The sides differ only in the order of their sums if they end alike once that order is of no
 * account. That is tried without delays too, since more code could hide a compiler's bug. */
static gboolean weigh_sums(Timing *timing, CbRecord *record, GError **error)
{
    CbExplainState *state = timing->state;
    const char *endings[CB_N_SIDES];
    for (CbSide side = 0; side < CB_N_SIDES; side++) {
        const CbInstrumented *delayed = timing->sides[side].code;
        g_autoptr(CbInstrumented) code =
            cb_instrumented_new(state->location, delayed->base, delayed->modules, sum_integers);
        g_auto(CbVariant) variant = cb_instrumented_variant(code, (CbPtxSettings){ 0 });
        if (!replay(state->subject, &variant, &endings[side], error))
            return FALSE;
    }
    if (!endings[0] || endings[0] != endings[1] || g_str_equal(endings[0], VARIES))
        return TRUE;
    /* Where each side always ends alike, a delay must show that the order matters at all. */
    if (cb_subject_replays_steadily(state->subject)) {
        for (CbSide side = 0; side < CB_N_SIDES; side++)
            g_clear_pointer(&timing->sides[side].summed, cb_instrumented_free);
        if (!try_sides(timing, TRUE, error))
            return FALSE;
        if (!timing->is_unsteady)
            return TRUE;
    }
    CB_FOR_EACH (const CbModule, module, timing->sides[CB_FAILING].code->modules) {
        const CbPtxInstruction *atomic = cb_ptx_find_opcode(module->instructions, FLOAT_ATOMIC);
        if (atomic)
            cb_lines_add_inlined(state->location, record->lines, module->unit, atomic->lines, NULL,
                                 TRUE);
    }
    record->whom = CB_CLASS_NUMERICS;
    return cb_record_sign(record, CB_TIED, CB_CAUSE_SUM_ORDER,
                          "Both sides give the same values to their floating-point atomics, and "
                          "only the order in which those are added differs.");
}

static gboolean crashes(const CbExplainState *state)
{
    const CbFailure *failure = state->sides->finding->failure;
    return cb_failure_is(failure, CB_FAILURE_CUDA) || cb_failure_is(failure, CB_FAILURE_SIGNAL);
}

/* Only replays can rule out the order of sums. A delay may be too short to change it. */
static gboolean doubt_sums(CbRecord *record)
{
    record->advice = "Compare with a tolerance, and run explain again if it still fails.";
    return cb_record_sign(
        record, CB_DOUBT, CB_CAUSE_SUM_ORDER,
        "The sides may differ only in the order of their floating-point atomics.");
}

static gboolean instrument(Timing *timing, GError **error)
{
    CbExplainState *state = timing->state;
    const GPtrArray *failing = cb_traced_modules(state, error);
    const GPtrArray *passing = failing ? cb_passing_modules(state, error) : NULL;
    timing->adds_floats = cb_modules_have_opcode(failing, FLOAT_ATOMIC);
    timing->is_ordered = follows_order_of_atomics(failing);
    gboolean sums = timing->adds_floats && !timing->is_ordered;
    for (CbSide which = 0; passing && which < CB_N_SIDES; which++) {
        CbBase base = which == CB_PASSING ? CB_BASE_PASSING : CB_BASE_TRACED;
        const GPtrArray *modules = which == CB_PASSING ? passing : failing;
        timing->sides[which] =
            (Side){ cb_instrumented_new(state->location, base, modules, cb_ptx_add_delays),
                    sums ? cb_instrumented_new(state->location, base, modules, delay_and_sum)
                         : NULL,
                    .delay_ns = LONG_DELAY_NS };
    }
    return passing != NULL;
}

/* Whether the failing side was run with every group delayed. */
static gboolean is_complete(const Timing *timing)
{
    return timing->sides[CB_FAILING].endings[N_GROUPS - 1] != NULL;
}

static gboolean check(CbExplainState *state, CbRecord *record, GError **error)
{
    g_auto(Timing) timing = { .state = state };
    if (!instrument(&timing, error))
        return FALSE;
    gboolean adds_floats = timing.adds_floats, is_ordered = timing.is_ordered;
    if (cb_subject_has_recording(state->subject) && !try_sides(&timing, TRUE, error))
        return FALSE;

    timing.races = cb_location_launch_varies(state->location) && !is_ordered &&
                   g_strcmp0(timing.sides[CB_FAILING].endings[0], VARIES) == 0;

    if (timing.is_unsteady && !is_ordered && !flips(&timing) && !try_parts(&timing, error))
        return FALSE;

    /* Replays that end differently with every setting do not show which setting matters. */
    gboolean is_steady = is_complete(&timing) && !timing.is_unsteady;
    if (!is_steady && (is_ordered || !flips(&timing)) && !try_sides(&timing, FALSE, error))
        return FALSE;
    if (flips(&timing) && adds_floats && (is_ordered || !timing.is_unsteady))
        return cb_record_doubt(record,
                               "The result depends on timing, though perhaps only through the "
                               "order of floating-point atomics.",
                               "Compare with a tolerance. If it still fails, look for a race.");

    gboolean only_sums_vary = is_steady && adds_floats && !is_ordered;
    if (!flips(&timing) && is_complete(&timing))
        cb_explain_say(state, "Delaying warps or blocks changes %s.",
                       only_sums_vary ? "nothing but the order of floating-point atomics"
                                      : "neither side's verdict");
    else if (!flips(&timing))
        cb_explain_not_done(state, CB_DELAYS, "the kernel cannot be judged with delays in it");
    if (!weigh_race(&timing, record, error))
        return FALSE;
    if (record->strength != CB_CLEAR)
        return TRUE;
    if (adds_floats && !cb_subject_has_recording(state->subject) && !crashes(state))
        return doubt_sums(record);
    return !only_sums_vary || weigh_sums(&timing, record, error);
}

static void start(CbExplainState *state)
{
    g_auto(Timing) timing = { .state = state };
    if (cb_subject_replays_steadily(state->subject) && instrument(&timing, NULL))
        compile_sides(&timing, TRUE, NULL);
}

/* Where the failure is a hang, no run would tell it from a delay. */
static gboolean applies(const CbExplainState *state)
{
    return cb_sides_run_on_gpu(state->sides) &&
           !cb_failure_is(state->sides->finding->failure, CB_FAILURE_TIMEOUT);
}

/* A recorded launch whose result varies, or whose replays are not trusted, is likely to have a
 * race. Every other experiment would then take whole runs, so this one goes first. */
static gboolean is_early(const CbExplainState *state)
{
    return cb_subject_has_recording(state->subject) && !cb_subject_replays_steadily(state->subject);
}

static gboolean applies_early(const CbExplainState *state)
{
    return applies(state) && is_early(state);
}

static gboolean applies_late(const CbExplainState *state)
{
    return applies(state) && !is_early(state);
}

#define DELAYS(condition)                                                                          \
    {                                                                                              \
        .name = CB_DELAYS, .conditions = CB_IF_RUN_FLIPS | CB_IF_KERNELS | CB_NEEDS_UNITS,         \
        .stages = CB_AT_DEVICE_CODE, .applies = (condition), .check = check, .start_later = start  \
    }

const CbExperiment cb_experiment_early_delays = DELAYS(applies_early);
const CbExperiment cb_experiment_delays = DELAYS(applies_late);
