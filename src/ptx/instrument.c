#include "instrument.h"

#include "cudabisect/base/words.h"
#include "cudabisect/ptx/ptx.h"

#include <stdlib.h>

/* Its groups are the bits of an element, the name, and the brackets with the length, if any. */
#define SHARED_VARIABLE                                                                            \
    "(?:\\.(?:extern|visible|weak)\\s+)?(?<![\\w.])\\.shared\\s+(?:\\.align\\s+\\d+\\s+)?"         \
    "\\.[a-z]+(\\d+)\\s+([\\w$]+)(\\[\\d*\\])?\\s*;"

char *cb_ptx_with_settings(const char *instrumented, const CbPtxSettings *settings)
{
    int header = (int)cb_ptx_header_length(instrumented);
    return g_strdup_printf(
        "%.*s.weak .const .align 4 .u32 __cudabisect_settings[6] = {%u, %u, %u, %u, %u, %u};\n%s",
        header, instrumented, settings->marks, settings->stops, settings->warps,
        settings->first_place, settings->last_place, settings->delay_ns, instrumented + header);
}

void cb_instrumenter_insert(CbInstrumenter *instrumenter, gsize at, char *code)
{
    cb_edits_add(instrumenter->edits, at, at, code, NULL);
}

/* Code with -G has no inlining, so the call of a function tells where it is used. */
guint cb_instrumenter_add_place(CbInstrumenter *instrumenter, const CbPtxInstruction *instruction)
{
    enum { MOST_CALLS = 8 };
    CbEdit *place = cb_ptx_replace(instrumenter->places, instruction, NULL);
    for (guint i = 0; i < MOST_CALLS; i++) {
        if (!(instruction = g_hash_table_lookup(instrumenter->calls, instruction->function)))
            break;
        g_array_append_vals(place->lines, instruction->lines->data, instruction->lines->len);
    }
    return instrumenter->places->list->len - 1;
}

char *cb_fill_code(CbMark mark, const char *address, const char *size)
{
    g_autofree char *start =
        mark == CB_MARK_SHARED
            ? g_strdup_printf(CB_THREAD_CODE "mov.u32 %%at, %%thread; mov.u32 %%i, %%ntid.y; "
                                             "mul.lo.u32 %%step, %%n, %%i; mov.u32 %%i, %%ntid.z; "
                                             "mul.lo.u32 %%step, %%step, %%i;")
            : g_strdup("mov.u32 %at, 0; mov.u32 %step, 1;");
    return g_strdup_printf(
        "{ .reg .b32 %%at, %%step, %%size, %%byte; .reg .b64 %%to, %%offset; .reg .pred %%is_done; "
        "%s mov.u32 %%size, %s; ld.const.u32 %%byte, " CB_SETTING "; "
        "mul.lo.u32 %%byte, %%byte, %u;\n"
        "fill: .pragma \"nounroll\"; setp.ge.u32 %%is_done, %%at, %%size; @%%is_done bra filled; "
        "mov.u64 %%to, %s; cvt.u64.u32 %%offset, %%at; add.u64 %%to, %%to, %%offset; "
        "st.%s.u8 [%%to], %%byte; add.u32 %%at, %%at, %%step; bra fill;\nfilled: }\n",
        start, size, CB_OFFSET(marks), cb_mark_byte(mark), address,
        mark == CB_MARK_SHARED ? "shared" : "local");
}

/* The set of the operands of `functions`, less any offset. */
static GHashTable *list_names(const GPtrArray *instructions, GHashTable *functions)
{
    GHashTable *names = cb_table_new(NULL);
    CB_FOR_EACH (const CbPtxInstruction, instruction, instructions) {
        if (!g_hash_table_contains(functions, instruction->function))
            continue;
        for (char **operand = instruction->operands; *operand; operand++) {
            const char *name = *operand + (**operand == '[');
            g_hash_table_add(names, g_strndup(name, strcspn(name, "+] ")));
        }
    }
    return names;
}

/* `first` is the kernel's first instruction, and `variables` are matches of SHARED_VARIABLE. */
static void fill_shared(CbInstrumenter *instrumenter, const CbPtxInstruction *first,
                        const GPtrArray *variables, GHashTable *functions)
{
    g_autoptr(GHashTable) names = list_names(instrumenter->instructions, functions);
    g_autoptr(GString) code = g_string_new(NULL);
    CB_FOR_EACH (char *, variable, variables) {
        const char *bits = variable[1], *name = variable[2], *brackets = variable[3];
        gulong length = *brackets ? strtoul(brackets + 1, NULL, 10) : 1;
        g_autofree char *size = g_strdup_printf("%lu", length * strtoul(bits, NULL, 10) / 8);
        g_autofree char *fill =
            cb_fill_code(CB_MARK_SHARED, name, length ? size : "%dynamic_smem_size");
        g_string_append(code, g_hash_table_contains(names, name) ? fill : "");
    }
    /* Without the fence, the fill could land after a later bulk copy. */
    if (code->len > 0 && cb_ptx_find_opcode(instrumenter->instructions, "^cp\\.async\\.bulk"))
        g_string_append(code, "fence.proxy.async;\n");
    if (code->len > 0)
        cb_instrumenter_insert(instrumenter, first->body,
                               g_strconcat("\n", code->str, "bar.sync 0;\n", NULL));
}

/* A variable that one function declares is moved to the top, where a kernel can name it. */
static void move_shared_variables(CbInstrumenter *instrumenter)
{
    g_autoptr(GRegex) regex = g_regex_new(SHARED_VARIABLE, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    GString *moved = g_string_new(NULL);
    for (g_regex_match(regex, instrumenter->ptx, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        int start, end;
        g_match_info_fetch_pos(match, 0, &start, &end);
        g_string_append_printf(moved, "%.*s\n", end - start, instrumenter->ptx + start);
        cb_edits_add(instrumenter->edits, (gsize)start, (gsize)end, g_strdup(""), NULL);
    }
    instrumenter->edits->prologue = g_string_free(moved, FALSE);
}

static GHashTable *list_calls(const GPtrArray *instructions)
{
    GHashTable *calls = g_hash_table_new(g_str_hash, g_str_equal);
    CB_FOR_EACH (CbPtxInstruction, call, instructions) {
        char *name = g_str_has_prefix(call->opcode, "call")
                         ? call->operands[*call->operands[0] == '(']
                         : NULL;
        if (name)
            g_hash_table_insert(calls, name, g_hash_table_contains(calls, name) ? NULL : call);
    }
    return calls;
}

CbInstrumenter cb_instrumenter_start(const char *ptx, const GPtrArray *instructions,
                                     CbEdits *places)
{
    CbInstrumenter instrumenter = { ptx, instructions, places, cb_edits_new(),
                                    list_calls(instructions) };
    move_shared_variables(&instrumenter);
    g_autoptr(GPtrArray) variables = cb_words_match(SHARED_VARIABLE, instrumenter.edits->prologue);
    g_autoptr(GPtrArray) symbols = cb_ptx_read(variables->len > 0 ? ptx : "");
    g_autoptr(GHashTable) uses = cb_ptx_reachable_by_kernel(symbols);
    CB_FOR_EACH (const CbPtxInstruction, instruction, instructions) {
        GHashTable *functions = g_hash_table_lookup(uses, instruction->function);
        if (functions)
            fill_shared(&instrumenter, instruction, variables, functions);
        g_hash_table_remove(uses, instruction->function);
    }
    return instrumenter;
}

static int compare_edits(const void *a, const void *b)
{
    const CbEdit *x = *(CbEdit *const *)a, *y = *(CbEdit *const *)b;
    return x->start != y->start ? (x->start > y->start) - (x->start < y->start)
                                : (x->end > y->end) - (x->end < y->end);
}

char *cb_instrumenter_finish(CbInstrumenter *instrumenter, const char *declarations)
{
    g_autoptr(CbEdits) edits = instrumenter->edits;
    g_hash_table_unref(instrumenter->calls);
    edits->prologue_at = cb_ptx_header_length(instrumenter->ptx);
    cb_instrumenter_insert(instrumenter, edits->prologue_at, g_strdup(declarations));
    g_ptr_array_sort(edits->list, compare_edits);
    return cb_edits_apply(edits, instrumenter->ptx, NULL);
}
