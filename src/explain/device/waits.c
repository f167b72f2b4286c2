#include "../edit_search.h"
#include "../lines.h"
#include "instrumented.h"

typedef struct {
    const char *opcode;         /* a pattern for the instructions that get it */
    const char *before, *after; /* the code that is added */
    const char *only_with;      /* a pattern that some other instruction must match; or NULL */
    const char *change;         /* "It passes once 'INSTRUCTION' at x.cu:3 CHANGE" */
    const char *advice;
} Wait;

#define COPY "^cp\\.async\\.c[ag]\\."
#define BULK "^cp\\.(reduce\\.)?async\\.bulk\\."
#define WAIT_FOR_BULK "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;"
#define WAIT_FOR_WGMMA "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"

/* Only the program knows which phase of an mbarrier to wait for, so this stands in for that wait.
 * It counts cycles, since PTX lets one nanosleep end at once. */
#define SLEEP                                                                                      \
    "{ .reg .b32 %began, %slept; .reg .pred %is_early; mov.u32 %began, %clock; "                   \
    "sleep: nanosleep.u32 2000; mov.u32 %slept, %clock; sub.u32 %slept, %slept, %began; "          \
    "setp.lt.u32 %is_early, %slept, 40000; @%is_early bra sleep; }"

/* A wait that is there but too weak is tried before one that is missing. The fence is last, since
 * it is slow enough to hide any other fault. No wgmma.fence is tried: ptxas adds one that is
 * missing. */
static const Wait waits[] = {
    { "^cp\\.async\\.wait_group", "", "cp.async.wait_all;", COPY, "waits for all copies",
      "That wait lets a copy go on whose data is then read. Wait for more groups there, as the "
      "last round of a pipeline must, and commit each copy before it." },
    { "^cp\\.async\\.wait_", "", "bar.sync 0;", COPY, "is followed by a barrier",
      "A thread waits only for its own copies. Add __syncthreads() after that wait." },
    { COPY, "", "cp.async.wait_all;", NULL, "is followed by cp.async.wait_all",
      "Wait for that copy with cp.async.wait_group or cp.async.wait_all before its data is read." },
    { BULK "wait_group", "", WAIT_FOR_BULK, NULL, "waits for all bulk copies",
      "That wait lets a bulk copy go on whose memory is then used. Wait for more groups there, and "
      "commit each copy before it." },
    { BULK ".*\\.bulk_group", "", WAIT_FOR_BULK, NULL, "is followed by cp.async.bulk.wait_group 0",
      "Commit that bulk copy, and wait for it with cp.async.bulk.wait_group.read and a barrier, "
      "before its source is written again." },
    { "^wgmma\\.wait_group", "", WAIT_FOR_WGMMA, NULL, "waits for all wgmma",
      "That wait lets a wgmma go on whose registers or tiles are then used. Wait for more groups "
      "there, and commit each wgmma before it." },
    { "^wgmma\\.mma_async", "", WAIT_FOR_WGMMA, NULL, "is followed by wgmma.wait_group 0",
      "Commit that wgmma and wait for it before its result is read or its tiles are written." },
    { "^mbarrier\\.(try|test)_wait", "", SLEEP, BULK "|" COPY, "waits longer",
      "That wait on an mbarrier ends before the data has come. Check its parity, the count of "
      "arrivals, and the bytes given to expect_tx, and repeat it until it succeeds." },
    { BULK ".*\\.mbarrier", "", SLEEP, NULL, "is given time to end",
      "Wait on the mbarrier of that bulk copy before its data is read." },
    { "^(bar\\.|barrier\\.|mbarrier\\.arrive)", "fence.proxy.async;", "", BULK "|^wgmma\\.",
      "follows a fence.proxy.async",
      "Bulk copies and wgmma are not ordered with plain accesses by a barrier alone. Add "
      "fence.proxy.async before that barrier." },
};

static gboolean try_wait(CbExplainState *state, const GPtrArray *modules, const Wait *wait,
                         CbRecord *record, GError **error)
{
    g_autoptr(GRegex) opcode = g_regex_new(wait->opcode, G_REGEX_RAW, 0, NULL);
    g_autoptr(CbEditSearch) search =
        cb_edit_search_new(state, (CbVariant){ .base = CB_BASE_TRACED });
    CB_FOR_EACH (const CbModule, module, modules) {
        CbEdits *edits = cb_edits_new();
        CB_FOR_EACH (const CbPtxInstruction, instruction, module->instructions) {
            if (!g_regex_match(opcode, instruction->opcode, 0, NULL))
                continue;
            g_autofree char *text = cb_ptx_instruction_text(instruction);
            cb_ptx_replace(edits, instruction,
                           g_strdup_printf("%s %s; %s", wait->before, text, wait->after));
        }
        cb_edit_search_add(search, module->unit, module->name, module->text, edits);
    }
    return cb_edit_search_run(search, record, error);
}

gboolean cb_waits_try(CbExplainState *state, CbRecord *record, GError **error)
{
    const GPtrArray *modules = cb_traced_modules(state, error);
    for (const Wait *wait = waits; modules && wait < waits + G_N_ELEMENTS(waits); wait++) {
        if (wait->only_with && !cb_modules_have_opcode(modules, wait->only_with))
            continue;
        if (!try_wait(state, modules, wait, record, error))
            return FALSE;
        if (!record->subject)
            continue;
        g_autofree char *place = cb_lines_place(record->lines);
        cb_explain_say(state, "It passes once '%s'%s %s.", record->subject, place, wait->change);
        record->advice = wait->advice;
        return cb_record_sign(record, CB_TIED, CB_CAUSE_RACE,
                              "The result depends on timing, and waiting there cures it.");
    }
    return modules != NULL;
}
