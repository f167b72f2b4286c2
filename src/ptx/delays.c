#include "instrument.h"

#include "cudabisect/base/words.h"

/* A delay goes before each of these. */
#define ACCESS                                                                                     \
    "^(ldu?|st|atom|red|ldmatrix|stmatrix|wmma\\.(load|store)|wgmma\\.fence|"                      \
    "cp(?!.*\\.(commit|wait|mbarrier\\.arrive|prefetch)))\\.(?!.*\\b(param|const|local|nc)\\b)"

/* And after this, whose results are in registers and so are read with no access. */
#define WAIT "^wgmma\\.wait_group"

/* These end a row of accesses. */
#define BREAK "^(bra|call|bar|barrier|mbarrier|fence|membar)\\b"

/* In one call of a function. Without a limit, a loop that polls a flag would take seconds. */
enum { MOST_DELAYS = 2048, MOST_NS = 16 << 20 };

/* Sets registers to the first place at which this thread is delayed, and to how often it may be. */
static char *start_code(void)
{
    return g_strdup_printf(
        "\n.reg .b32 %%first_delay, %%delays_left;\n{ " CB_THREAD_CODE
        ".reg .b32 %%block; .reg .pred %%is_spared; ld.const.u32 %%i, " CB_SETTING "; "
        "div.u32 %%i, %d, %%i; min.u32 %%delays_left, %%i, %d; "
        "mov.u32 %%block, %%ctaid.x; mov.u32 %%i, %%ctaid.y; add.u32 %%block, %%block, %%i; "
        "mov.u32 %%i, %%ctaid.z; add.u32 %%block, %%block, %%i; "
        "bfe.u32 %%i, %%thread, 5, 4; bfi.b32 %%i, %%block, %%i, 4, 1; "
        "ld.const.u32 %%n, " CB_SETTING "; bfe.u32 %%n, %%n, %%i, 1; "
        "setp.eq.u32 %%is_spared, %%n, 0; ld.const.u32 %%n, " CB_SETTING "; "
        "selp.u32 %%first_delay, 0xffffffff, %%n, %%is_spared; }\n",
        CB_OFFSET(delay_ns), MOST_NS, MOST_DELAYS, CB_OFFSET(warps), CB_OFFSET(first_place));
}

/* A nanosleep ends at a tick of a timer, and so may end at once. A delay therefore sleeps twice:
 * the later sleep lasts from one tick to the next. */
static void delay(CbInstrumenter *instrumenter, const CbPtxInstruction *instruction, gsize at)
{
    guint place = cb_instrumenter_add_place(instrumenter, instruction);
    char *code = g_strdup_printf(
        "\n{ .reg .pred %%is_delayed; .reg .b32 %%last, %%ns; ld.const.u32 %%last, " CB_SETTING "; "
        "ld.const.u32 %%ns, " CB_SETTING "; shr.u32 %%ns, %%ns, 1; "
        "setp.le.u32 %%is_delayed, %%first_delay, %u; "
        "setp.ge.and.u32 %%is_delayed, %%last, %u, %%is_delayed; "
        "setp.ne.and.u32 %%is_delayed, %%delays_left, 0, %%is_delayed; "
        "@%%is_delayed sub.u32 %%delays_left, %%delays_left, 1; "
        "@%%is_delayed nanosleep.u32 %%ns; @%%is_delayed nanosleep.u32 %%ns; }\n",
        CB_OFFSET(last_place), CB_OFFSET(delay_ns), place, place);
    cb_instrumenter_insert(instrumenter, at, code);
}

/* Code with -G reaches its own frame through generic addresses. */
static gboolean uses_frame(const CbPtxInstruction *instruction)
{
    return cb_words_find(cb_words_of(instruction->operands), CB_WORDS("\\[%SP+*")) != NULL;
}

/* Of a row of like accesses from one line, as in an unrolled loop, only the first is delayed. */
static gboolean is_like(const CbPtxInstruction *a, const CbPtxInstruction *b)
{
    if (!a || !g_str_equal(a->opcode, b->opcode) || a->lines->len != b->lines->len)
        return FALSE;
    CB_FOR_EACH_STRUCT (const CbFileLine, line, a->lines)
        if (line->line != g_array_index(b->lines, CbFileLine, line_index).line)
            return FALSE;
    return TRUE;
}

char *cb_ptx_add_delays(const char *ptx, const GPtrArray *instructions, CbEdits *places)
{
    g_autoptr(GRegex) access = g_regex_new(ACCESS, G_REGEX_RAW, 0, NULL);
    g_autoptr(GRegex) wait = g_regex_new(WAIT, G_REGEX_RAW, 0, NULL);
    g_autoptr(GRegex) ends_row = g_regex_new(BREAK, G_REGEX_RAW, 0, NULL);
    CbInstrumenter instrumenter = cb_instrumenter_start(ptx, instructions, places);
    const CbPtxInstruction *row = NULL;
    const char *function = NULL;
    CB_FOR_EACH (const CbPtxInstruction, instruction, instructions) {
        if (instruction->function != function)
            cb_instrumenter_insert(&instrumenter, instruction->body, start_code());
        if (instruction->function != function ||
            g_regex_match(ends_row, instruction->opcode, 0, NULL))
            row = NULL;
        function = instruction->function;
        if (g_regex_match(wait, instruction->opcode, 0, NULL)) {
            delay(&instrumenter, instruction, instruction->end);
        } else if (g_regex_match(access, instruction->opcode, 0, NULL) &&
                   !uses_frame(instruction) && !is_like(row, instruction)) {
            delay(&instrumenter, instruction, instruction->start);
            row = instruction;
        }
    }
    return cb_instrumenter_finish(&instrumenter, "");
}
