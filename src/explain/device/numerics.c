/* Finds whether floating-point options alone flip the verdict, and through which instruction. */
#include "../edit_search.h"
#include "../lines.h"
#include "cudabisect/base/bytes.h"
#include "cudabisect/options/options.h"
#include "cudabisect/ptx/instructions.h"
#include "cudabisect/ptx/ptx.h"

CB_EMBED(exact_source, CB_FILE("explain/assets/exact.cu"));

typedef struct {
    CbPtxEditKind kind;
    CbCause cause;
    const char *change; /* "It passes once 'INSTRUCTION' at x.cu:3 CHANGE" */
} Edit;

static const Edit strict_edits[] = {
    { CB_PTX_KEEP_DENORMALS, CB_CAUSE_FTZ, "keeps denormals" },
    { CB_PTX_UNFUSE, CB_CAUSE_FMA, "is not fused" },
    { CB_PTX_EXACT, CB_CAUSE_APPROXIMATION, "is exact" },
};

static char **changed_flags(const CbFinding *finding)
{
    return *finding->flags ? finding->flags : finding->without;
}

/* What the option that flips it does, where it does only one thing. */
static CbCause cause_of(const CbFinding *finding)
{
    char **flags = *finding->because ? finding->because : changed_flags(finding);
    if (flags[1])
        return CB_CAUSE_FLOATS;
    if (g_str_has_prefix(*flags, "-fmad"))
        return CB_CAUSE_FMA;
    if (g_str_has_prefix(*flags, "-ftz"))
        return CB_CAUSE_FTZ;
    return g_str_has_prefix(*flags, "-prec-") ? CB_CAUSE_APPROXIMATION : CB_CAUSE_FLOATS;
}

static void say_finding(CbExplainState *state, const CbFinding *finding)
{
    g_autofree char *flags = g_strjoinv(" ", changed_flags(finding));
    g_autofree char *because = g_strjoinv(" or ", finding->because);
    cb_explain_say(state, "%s%s%s%s %s the failure, and changes floating-point results by design.",
                   flags, *because ? " (through " : "", because, *because ? ")" : "",
                   (finding->kind == CB_CURE) == !*finding->without ? "removes" : "causes");
}

/* Has nvcc compile the functions that CB_PTX_EXACT calls, and makes them the edits' prologue. */
static gboolean define_exact_functions(CbExplainState *state, const CbModule *file, CbEdits *edits,
                                       GError **error)
{
    g_autofree char *source = cb_sides_write(state->sides, "exact.cu", exact_source, error);
    g_autofree char *arch =
        g_strdup_printf("-arch=compute_%u", cb_ptx_target(g_bytes_get_data(file->text, NULL)));
    g_autofree char *output = g_build_filename(state->sides->folder, "exact.ptx", NULL);
    const char *host = file->source ? cb_unit_maker_of(file->unit, file->source)->argv[0] : NULL;
    CbCommand command = {
        .argv = CB_WORDS(state->sides->toolkits[CB_FAILING]->nvcc, arch, "-rdc=true", "-ptx",
                         source, "-o", output, host ? "-ccbin" : NULL, host),
        .env = CB_FLAG_VARIABLES,
        .timeout_s = state->sides->c->build_timeout_s,
    };
    g_autoptr(CbProcessResult) result = source ? cb_process_run(&command, error) : NULL;
    /* Without the functions, the edited PTX does not assemble, and that is reported. */
    g_autofree char *ptx = NULL;
    if (!result || !g_file_get_contents(output, &ptx, NULL, NULL))
        return result != NULL;
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) symbols = cb_ptx_read(ptx);
    CB_FOR_EACH (CbPtxSymbol, symbol, symbols) {
        char *name = symbol->name;
        CB_FOR_EACH (const CbEdit, edit, edits->list)
            if (g_str_has_prefix(name, CB_PTX_EXACT_PREFIX) && strstr(edit->text, name))
                g_hash_table_insert(names, name, name);
    }
    edits->prologue = cb_ptx_extract(ptx, names);
    return TRUE;
}

/* The math library and the user's own fmaf() calls need their fused operations. So only those
 * instructions are edited that `strict`, from a build with strict floating point, does not have. */
static gboolean try_edit(CbExplainState *state, const Edit *edit, const GPtrArray *strict,
                         CbRecord *record, GError **error)
{
    CbVariant traced = { .base = CB_BASE_TRACED };
    const GPtrArray *modules = cb_subject_modules(state->subject, &traced, error);
    g_autoptr(CbEditSearch) search = cb_edit_search_new(state, traced);
    /* Inline assembly is the same in that build, where it is ptxas that does not fuse it. */
    g_autoptr(GPtrArray) needed = g_ptr_array_new();
    CB_FOR_EACH (CbPtxInstruction, instruction, strict)
        if (edit->kind != CB_PTX_UNFUSE || g_str_has_prefix(instruction->opcode, "fma."))
            g_ptr_array_add(needed, instruction);
    CB_FOR_EACH (const CbModule, module, modules) {
        g_autoptr(GPtrArray) instructions = cb_ptx_unmatched(module->instructions, needed);
        CbEdits *edits =
            cb_ptx_edits(g_bytes_get_data(module->text, NULL), instructions, edit->kind);
        cb_edit_search_add(search, module->unit, module->name, module->text, edits);
        if (edit->kind == CB_PTX_EXACT && state->sides->toolkits[CB_FAILING] &&
            edits->list->len > 0 && !define_exact_functions(state, module, edits, error))
            return FALSE;
    }
    return modules && cb_edit_search_run(search, record, error);
}

static gboolean try_math_calls(CbExplainState *state, CbRecord *record, GError **error)
{
    g_autoptr(CbEditSearch) search =
        cb_edit_search_of_repair(state, CB_BASE_FAILING, CB_REPAIR_MATH_CALLS, NULL, NULL, error);
    return search && cb_edit_search_run(search, record, error);
}

static gboolean say_cure(CbExplainState *state, const Edit *edit, CbRecord *record)
{
    g_autofree char *place = cb_lines_place(record->lines);
    cb_explain_say(state, "It passes once '%s'%s %s.", record->subject, place, edit->change);
    return cb_record_sign(record, CB_PROOF, edit->cause,
                          "The result depends on how floating point is computed.");
}

/* Leaves `record` with no subject if no edit cures. */
static gboolean try_edits(CbExplainState *state, const CbVariant *reference, CbRecord *record,
                          GError **error)
{
    const GPtrArray *modules = cb_subject_modules(state->subject, reference, error);
    if (!modules)
        return FALSE;
    g_autoptr(GPtrArray) strict = cb_modules_instructions(modules);
    record->whom = CB_CLASS_NUMERICS;
    for (const Edit *edit = strict_edits; edit < strict_edits + G_N_ELEMENTS(strict_edits);
         edit++) {
        if (!try_edit(state, edit, strict, record, error))
            return FALSE;
        if (record->subject)
            return say_cure(state, edit, record);
    }
    return TRUE;
}

static CbVariant make_reference(const CbExplainState *state)
{
    return (CbVariant){ CB_BASE_TRACED, .options = cb_sides_with_strict_floats(
                                            state->sides, state->location->traced_options) };
}

/* Floating-point options change much else in the code, so by themselves they are only a hint. */
static gboolean find_instruction(CbExplainState *state, CbCause cause, CbRecord *record,
                                 GError **error)
{
    const CbLocation *location = state->location;
    gboolean in_kernels = cb_location_is_at(location, CB_AT_DEVICE_CODE);
    record->whom = CB_CLASS_NUMERICS;
    g_auto(CbVariant) variant = make_reference(state);
    gboolean can_edit = in_kernels && location->units[CB_FAILING];
    if (can_edit && !try_edits(state, &variant, record, error))
        return FALSE;
    if (record->subject)
        return TRUE;
    if (can_edit && !try_math_calls(state, record, error))
        return FALSE;
    if (record->subject)
        return say_cure(state, &(Edit){ .cause = CB_CAUSE_APPROXIMATION, "is computed in double" },
                        record);
    if (in_kernels)
        cb_explain_not_done(state, "Instruction", "%s",
                            can_edit ? "the failure was not traced to one flushed denormal, fused "
                                       "multiplication or approximation"
                                     : location->why_no_units);
    return cb_record_sign(record, CB_HINT, cause,
                          "Floating-point options change the result, but no instruction was found "
                          "that accounts for it.");
}

static gboolean may_depend_on_gpu_floats(const CbExplainState *state)
{
    return state->sides->c->gpu &&
           cb_location_is_at(state->location, CB_AT(CB_NO_STAGE) | CB_AT_DEVICE_CODE);
}

/* Whether the failure comes from assembling PTX that is known to have no floating point. That says
 * nothing where cicc is to blame, which may have folded it all into constants. */
static gboolean assembles_only_integers(const CbExplainState *state)
{
    if (state->location->kernels->len == 0 || !cb_location_is_at(state->location, CB_AT_ASSEMBLY))
        return FALSE;
    const GPtrArray *modules = cb_traced_modules(state, NULL);
    return modules && modules->len > 0 &&
           !cb_modules_have_opcode(modules, "\\.([bt]?f\\d|u?e\\dm\\d)");
}

static CbVariant make_strict(const CbSides *sides)
{
    return (CbVariant){ CB_BASE_FAILING,
                        .options = cb_sides_with_strict_floats(sides, sides->options[CB_FAILING]) };
}

static void start(CbExplainState *state)
{
    if (cb_sides_numeric_finding(state->sides) || !may_depend_on_gpu_floats(state) ||
        assembles_only_integers(state))
        return;
    g_auto(CbVariant) strict = make_strict(state->sides), reference = make_reference(state);
    cb_subject_expect(state->subject, &strict);
    const CbHookEntry *entry = state->location->launch;
    if (entry && entry->launch.verdict == CB_LAUNCH_ROUNDING &&
        state->location->units[CB_BASE_TRACED])
        cb_subject_expect(state->subject, &reference);
}

static gboolean check(CbExplainState *state, CbRecord *record, GError **error)
{
    const CbFinding *finding = cb_sides_numeric_finding(state->sides);
    if (finding) {
        say_finding(state, finding);
        return find_instruction(state, cause_of(finding), record, error);
    }
    if (!may_depend_on_gpu_floats(state))
        return cb_record_clear(record);
    /* No flag undoes what a front end has fused by itself, so the passing side is the guide. */
    if (cb_sides_differ_in_variables(state->sides) && state->location->stage == CB_STAGE_CICC &&
        !try_edits(state, &(CbVariant){ .base = CB_BASE_PASSING }, record, error))
        return FALSE;
    if (record->subject)
        return TRUE;
    record->strength = CB_NOT_MADE;
    if (assembles_only_integers(state)) {
        cb_explain_say(state, "The failing kernel has no floating-point instructions.");
        return cb_record_clear(record);
    }

    g_auto(CbVariant) strict = make_strict(state->sides);
    /* An instruction that cures is confirmed on the whole program, and then that is enough. */
    CbRigour rigour = cb_subject_replays(state->subject) ? CB_PROBE : CB_CONFIRMED;
    CbResult result;
    if (!cb_subject_test(state->subject, &strict, 1, rigour, &result, error))
        return FALSE;
    if (result.seen == CB_INCONCLUSIVE)
        return cb_explain_not_done(state, CB_NUMERICS,
                                   "the case cannot be judged with strict floating point");
    cb_explain_say(state, "With strict floating point (-fmad=false, no fast math) it %s.",
                   result.seen == CB_NOT_REPRODUCED ? "passes" : "still fails");
    if (result.seen == CB_REPRODUCED)
        return cb_record_clear(record);
    return find_instruction(state, CB_CAUSE_FLOATS, record, error) &&
           (record->subject ||
            cb_subject_test(state->subject, &strict, 1, CB_CONFIRMED, &result, error));
}

const CbExperiment cb_experiment_numerics = {
    .name = CB_NUMERICS,
    .conditions = CB_IF_RUN_FLIPS,
    .check = check,
    .start = start,
};
