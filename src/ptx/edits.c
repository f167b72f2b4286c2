#include "cudabisect/ptx/instructions.h"

#include "cudabisect/base/words.h"
#include "cudabisect/ptx/ptx.h"

#include <string.h>

#define ZERO "__cudabisect_zero"

/* The opcode with `pattern` replaced, or NULL if it does not match. */
static char *rewrite(const CbPtxInstruction *instruction, const char *pattern,
                     const char *replacement)
{
    if (!g_regex_match_simple(pattern, instruction->opcode, G_REGEX_RAW, 0))
        return NULL;
    return cb_word_substitute(instruction->opcode, pattern, replacement);
}

/* The instruction with its opcode rewritten so, or NULL if that does not match. */
static char *with_opcode(const CbPtxInstruction *instruction, const char *pattern,
                         const char *replacement)
{
    CbPtxInstruction changed = *instruction;
    g_autofree char *opcode = changed.opcode = rewrite(instruction, pattern, replacement);
    g_autofree char *text = opcode ? cb_ptx_instruction_text(&changed) : NULL;
    return text ? g_strconcat(text, ";", NULL) : NULL;
}

/* Some instructions on other types exist only with .ftz. */
static char *keep_denormals(const CbPtxInstruction *instruction)
{
    return with_opcode(instruction, "\\.ftz(?=.*\\.f32\\b)", "");
}

static char *unfuse(const CbPtxInstruction *instruction)
{
    static const char fma[] = "^fma(\\.rn(?:\\.ftz)?)((?:\\.sat)?)(\\.(?:f32|f64|f16|f16x2))$";
    g_autofree char *mul = rewrite(instruction, fma, "mul\\1\\3");
    g_autofree char *add = rewrite(instruction, fma, "add\\1\\2\\3");
    char *const *operand = instruction->operands;
    if (mul && g_strv_length(instruction->operands) == 4)
        return g_strdup_printf(
            "{ .reg %s %%product; %s %%product, %s, %s; %s %s %s, %%product, %s; }",
            strrchr(mul, '.'), mul, operand[1], operand[2], instruction->guard, add, operand[0],
            operand[3]);
    return with_opcode(instruction, "^(mul|add|sub)(?=(\\.ftz)?(\\.sat)?\\.(f32|f64|f16|f16x2)$)",
                       "\\1.rn");
}

static char *make_exact(const CbPtxInstruction *instruction)
{
    g_autofree char *function =
        rewrite(instruction, "^(sin|cos|ex2|lg2|tanh|rsqrt)\\.approx(\\.ftz)?\\.f32$",
                CB_PTX_EXACT_PREFIX "\\1");
    if (!function || g_strv_length(instruction->operands) != 2)
        return with_opcode(instruction, "^(div|rcp|sqrt)\\.(approx|full)(\\.ftz)?(?=\\.f32$)",
                           "\\1.rn");
    if (*instruction->guard) /* A call's parameters cannot be predicated. */
        return NULL;
    return g_strdup_printf("{ .param .b32 argument; .param .b32 result; "
                           "st.param.f32 [argument], %s; call (result), %s, (argument); "
                           "ld.param.f32 %s, [result]; }",
                           instruction->operands[1], function, instruction->operands[0]);
}

/* Every weak access of global, shared or generic memory is edited, whatever its form, so that none
 * is passed over in silence. A volatile one takes no hints for the caches, and so no policy. */
static char *make_volatile(const CbPtxInstruction *instruction)
{
    static const char weak[] = "^(ld|st)u?(?=\\.)(?!.*\\.(?:volatile|relaxed|acquire|release|mmio|"
                               "async|bulk|param|const|local)\\b)";
    CbPtxInstruction changed = *instruction;
    g_autofree char *hinted = changed.opcode = rewrite(instruction, weak, "\\1.volatile");
    if (!hinted)
        return NULL;
    g_auto(GStrv) operands = changed.operands = g_strdupv(instruction->operands);
    if (strstr(hinted, ".L2::cache_hint") && g_strv_length(operands) == 3)
        g_clear_pointer(&operands[2], g_free);
    /* "$" makes it match where there is no hint. */
    return with_opcode(&changed, "\\.(?:weak|nc|c[agsv]|lu|w[bt]|L[12]::\\w+)\\b|$", "");
}

/* The loads of a call's result must follow it directly. */
static char *make_opaque(const CbPtxInstruction *instruction)
{
    guint bits = instruction->result_bits;
    if ((bits != 16 && bits != 32 && bits != 64) ||
        g_str_has_prefix(instruction->opcode, "ld.param"))
        return NULL;
    g_autofree char *text = cb_ptx_instruction_text(instruction);
    const char *result = instruction->operands[0];
    return g_strdup_printf("%s; { .reg .b%u %%zero; ld.const.b%u %%zero, [" ZERO "]; "
                           "xor.b%u %s, %s, %%zero; }",
                           text, bits, bits, bits, result, result);
}

CbEdits *cb_ptx_edits(const char *ptx, const GPtrArray *instructions, CbPtxEditKind kind)
{
    static char *(*const editors[])(const CbPtxInstruction *) = {
        [CB_PTX_KEEP_DENORMALS] = keep_denormals,
        [CB_PTX_UNFUSE] = unfuse,
        [CB_PTX_EXACT] = make_exact,
        [CB_PTX_VOLATILE] = make_volatile,
        [CB_PTX_OPAQUE] = make_opaque,
    };
    CbEdits *edits = cb_edits_new();
    edits->prologue_at = cb_ptx_header_length(ptx);
    if (kind == CB_PTX_OPAQUE)
        edits->prologue = g_strdup(".weak .const .align 8 .b64 " ZERO ";\n");

    CB_FOR_EACH (const CbPtxInstruction, instruction, instructions) {
        char *text = editors[kind](instruction);
        if (!text)
            continue;
        CbEdit *edit = cb_edits_add(edits, instruction->start, instruction->end, text,
                                    cb_ptx_instruction_text(instruction));
        g_array_append_vals(edit->lines, instruction->lines->data, instruction->lines->len);
    }
    return edits;
}
