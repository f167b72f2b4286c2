/* Gives the failing side a larger stack, and if that cures it, finds how much it needs. */
#include "experiment.h"
#include "lines.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>

#define NAME "Stack size"

/* The driver sets a kernel's stack aside for every thread that the GPU can hold. */
enum { MOST_DEVICE_BYTES = 64 << 10, LEAST_DEVICE_BYTES = 2 << 10, MOST_HOST_BYTES = 1 << 30 };

/* The need is found to one part in this many. */
enum { PRECISION = 12 };

typedef struct {
    CbExplainState *state;
    gboolean is_host;
    guint limit;  /* the program's own, in bytes; 0 until it is known */
    guint enough; /* the least that is known to cure; 0 if none is */
} Stack;

static gboolean test(Stack *stack, guint bytes, CbRigour rigour, CbReproduced *seen, GError **error)
{
    g_autoptr(CbHookPlan) plan = cb_hook_plan_new(&(CbHookLimits){ .stack_bytes = bytes });
    g_autofree char *script = g_strdup_printf("ulimit -S -s %u && exec \"$@\"", bytes >> 10);
    const char *const wrapper[] = { "sh", "-c", script, "sh", NULL };
    CbAlteration alteration = { .wrapper = stack->is_host ? wrapper : NULL,
                                .hook = stack->is_host ? NULL : plan };
    CbTrial trial = cb_location_trial(stack->state->location, CB_BASE_FAILING, &alteration);
    if (!cb_sides_try(stack->state->sides, &trial, 1, rigour, seen, error))
        return FALSE;
    const CbHookReport *report = cb_output_first_report(trial.output);
    const GPtrArray *kernels = report ? report->kernels : NULL;
    CB_FOR_EACH (const CbHookEntry, kernel, kernels)
        stack->limit = MAX(stack->limit, (guint)kernel->stack_bytes);
    return TRUE;
}

/* Sets `enough` if `most` bytes cure the failure. Otherwise it fills in `record`. */
static gboolean measure(Stack *stack, guint most, CbRecord *record, GError **error)
{
    CbReproduced seen;
    if (!test(stack, most, CB_PROBE, &seen, error))
        return FALSE;
    /* The GPU may have no room for so much. */
    if (seen == CB_INCONCLUSIVE && !stack->is_host && most > LEAST_DEVICE_BYTES * 2)
        return measure(stack, most / 4, record, error);

    gboolean cures = seen == CB_NOT_REPRODUCED && stack->limit > 0;
    for (guint too_few = stack->limit; cures && most > too_few + too_few / PRECISION;) {
        guint middle = (guint)sqrt((double)too_few * most);
        if (!test(stack, middle, CB_PROBE, &seen, error))
            return FALSE;
        *(seen == CB_NOT_REPRODUCED ? &most : &too_few) = middle;
    }
    /* Where the host's stack starts is random, so the least that cures may not always do so. */
    if (cures && !test(stack, most + most / PRECISION, CB_CONFIRMED, &seen, error))
        return FALSE;
    if (seen == CB_INCONCLUSIVE)
        return cb_explain_not_done(stack->state, NAME,
                                   "the case cannot be judged with a larger stack");
    stack->enough = cures && seen == CB_NOT_REPRODUCED ? most : 0;
    cb_explain_say(stack->state, "The same program %s with %u bytes of stack for each thread%s.",
                   stack->enough ? "passes" : "still fails", most,
                   stack->is_host ? " of the host" : "");
    if (stack->enough)
        record->detail =
            g_strdup_printf("it needs about %u bytes, and the limit is %u", most, stack->limit);
    return cb_record_clear(record);
}

/* ---- Kernels */

/* The name of the function that `instruction` calls, a register that points to it, or NULL. */
static const char *callee_of(const CbPtxInstruction *instruction)
{
    char **operand = instruction->operands;
    if (!g_str_has_prefix(instruction->opcode, "call") || !*operand)
        return NULL;
    return **operand == '(' ? operand[1] : operand[0];
}

/* A table from each function to those that it calls (CbWords). */
static GHashTable *list_callees(const GPtrArray *modules)
{
    GHashTable *callees = cb_table_new((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GPtrArray) instructions = cb_modules_instructions(modules);
    CB_FOR_EACH (const CbPtxInstruction, call, instructions) {
        if (!callee_of(call))
            continue;
        if (!g_hash_table_contains(callees, call->function))
            g_hash_table_insert(callees, g_strdup(call->function), cb_words_new());
        cb_words_add_once(g_hash_table_lookup(callees, call->function), callee_of(call));
    }
    return callees;
}

/* Whether calls lead from the callee of `call` back to its caller. */
static gboolean is_recursive(GHashTable *callees, const CbPtxInstruction *call)
{
    g_autoptr(GHashTable) reached = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) queue = g_ptr_array_new();
    g_ptr_array_add(queue, (char *)callee_of(call));
    CB_FOR_EACH (char, function, queue) {
        const CbWords *next =
            g_hash_table_add(reached, function) ? g_hash_table_lookup(callees, function) : NULL;
        CB_FOR_EACH (char, callee, next)
            g_ptr_array_add(queue, callee);
    }
    return g_hash_table_contains(reached, call->function);
}

static gboolean has_unknown_size(const CbPtxInstruction *instruction)
{
    const char *callee = callee_of(instruction);
    return callee ? *callee == '%' : g_str_has_prefix(instruction->opcode, "alloca");
}

/* Whether the stack grows anywhere by what only a run can tell. Adds those places to `lines`, with
 * recursion first, and the functions that recurse to `recursive`. */
static gboolean find_growth(const CbLocation *location, const GPtrArray *modules, GPtrArray *lines,
                            CbWords *recursive)
{
    g_autoptr(GHashTable) callees = list_callees(modules);
    g_autoptr(GPtrArray) others = cb_source_lines_new();
    gboolean grows = FALSE;
    CB_FOR_EACH (const CbModule, module, modules) {
        CB_FOR_EACH (const CbPtxInstruction, instruction, module->instructions) {
            gboolean recurses = callee_of(instruction) && is_recursive(callees, instruction);
            if (!recurses && !has_unknown_size(instruction))
                continue;
            grows = TRUE;
            if (recurses)
                cb_words_add_once(recursive, instruction->function);
            cb_lines_add_inlined(location, recurses ? lines : others, module->unit,
                                 instruction->lines, NULL, FALSE);
        }
    }
    cb_lines_add_all(lines, others);
    return grows;
}

/* Turns bytes into calls, by the mean size that ptxas gives for the frames of `recursive`. */
static gboolean add_depth(const Stack *stack, const CbWords *recursive, CbRecord *record,
                          GError **error)
{
    const CbSides *sides = stack->state->sides;
    g_autofree char *flags = sides->failure->jit
                                 ? g_strdup_printf("-Xptxas -v -arch=sm_%u", cb_sides_sm(sides))
                                 : g_strdup("-Xptxas -v");
    g_autofree char *log = cb_sides_build_log(sides, CB_FAILING, flags, error);
    if (!log)
        return FALSE;
    g_autoptr(GPtrArray) frames =
        cb_words_match("properties for (\\w+).*\n\\D*(\\d+) bytes stack frame", log);
    guint total = 0, count = 0;
    CB_FOR_EACH (char *, frame, frames) {
        if (cb_words_have(recursive, frame[1])) {
            total += (guint)strtoul(frame[2], NULL, 10);
            count++;
        }
    }
    if (total == 0)
        return TRUE;
    g_free(record->detail);
    record->detail = g_strdup_printf(
        "calls of %u bytes go about %u deep, and the limit of %u bytes holds %u", total / count,
        stack->enough * count / total, stack->limit, stack->limit * count / total);
    return TRUE;
}

static gboolean check_kernels(CbExplainState *state, CbRecord *record, GError **error)
{
    const GPtrArray *modules = cb_traced_modules(state, error);
    if (!modules)
        return FALSE;
    g_autoptr(CbWords) recursive = cb_words_new();
    gboolean grows = find_growth(state->location, modules, record->lines, recursive);
    if (modules->len > 0 ? !grows : !cb_failure_is(state->sides->finding->failure, CB_FAILURE_CUDA))
        return cb_record_clear(record);

    Stack stack = { .state = state };
    if (!measure(&stack, MOST_DEVICE_BYTES, record, error))
        return FALSE;
    if (!stack.enough)
        return TRUE;
    /* A bad index into a local array may also land in the larger stack, and so do no harm. */
    cb_record_sign(record, recursive->len > 0 ? CB_PROOF : CB_TIED, CB_CAUSE_STACK_OVERFLOW,
                   "The driver sizes the stack by itself only where there is no recursion, no call "
                   "through a pointer and no alloca().");
    return recursive->len == 0 || add_depth(&stack, recursive, record, error);
}

/* ---- The host */

static gboolean check_host(CbExplainState *state, CbRecord *record, GError **error)
{
    struct rlimit limits;
    if (getrlimit(RLIMIT_STACK, &limits) ||
        limits.rlim_cur >= MIN(limits.rlim_max, MOST_HOST_BYTES))
        return cb_record_clear(record);
    Stack stack = { state, .is_host = TRUE, .limit = (guint)limits.rlim_cur };
    /* The last test asks for a little more than the most. */
    guint most = (guint)MIN(limits.rlim_max - limits.rlim_max / PRECISION, MOST_HOST_BYTES);
    if (!measure(&stack, most, record, error))
        return FALSE;
    if (!stack.enough)
        return TRUE;
    const CbRecord *report = cb_evidence_find_cause(state->evidence, CB_CAUSE_STACK_OVERFLOW);
    if (report)
        cb_lines_add_all(record->lines, report->lines);
    record->advice = "Make the recursion a loop, put large arrays on the heap, or raise the limit "
                     "with ulimit -s.";
    return cb_record_sign(record, report ? CB_PROOF : CB_TIED, CB_CAUSE_STACK_OVERFLOW,
                          "The host's code crashes unless it has a larger stack.");
}

static gboolean check(CbExplainState *state, CbRecord *record, GError **error)
{
    if (state->sides->finding->failure == cb_failure_signal(SIGSEGV) &&
        !cb_location_is_at(state->location, CB_AT_DEVICE_CODE))
        return check_host(state, record, error);
    return cb_sides_run_on_gpu(state->sides) ? check_kernels(state, record, error)
                                             : cb_record_clear(record);
}

const CbExperiment cb_experiment_stack = {
    .name = NAME,
    .conditions = CB_IF_BUILDS,
    .check = check,
};
