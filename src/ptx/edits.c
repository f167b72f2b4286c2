#include "cudabisect/ptx/instructions.h"

#include "cudabisect/base/words.h"
#include "cudabisect/ptx/ptx.h"

#include <string.h>

#define ZERO "__cudabisect_zero"
#define FLOAT "(?:f64|(?:f32|b?f16)(?:x2)?)"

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

/* Before sm_90, fma is all the arithmetic that bf16 has. So the product gets -0 added to it, and is
 * then multiplied by 1, which changes no value. */
static char *unfuse_bf16(const CbPtxInstruction *instruction, const char *type)
{
    gboolean is_pair = g_str_has_suffix(type, "x2");
    char *const *operand = instruction->operands;
    const char *bits = is_pair ? ".b32" : ".b16";
    return g_strdup_printf(
        "{ .reg %s %%product, %%one; mov%s %%product, %s; mov%s %%one, %s; "
        "fma.rn%s %%product, %s, %s, %%product; %s %s %s, %%product, %%one, %s; }",
        bits, bits, is_pair ? "0x80008000" : "0x8000", bits, is_pair ? "0x3f803f80" : "0x3f80",
        type, operand[1], operand[2], instruction->guard, instruction->opcode, operand[0],
        operand[3]);
}

static char *unfuse(const CbPtxInstruction *instruction)
{
    static const char fma[] = "^fma(\\.rn(?:\\.ftz)?)((?:\\.sat)?)(\\." FLOAT ")$";
    g_autofree char *mul = rewrite(instruction, fma, "mul\\1\\3");
    g_autofree char *add = rewrite(instruction, fma, "add\\1\\2\\3");
    char *const *operand = instruction->operands;
    if (!mul || g_strv_length(instruction->operands) != 4)
        return with_opcode(instruction, "^(mul|add|sub)(?=(\\.ftz)?(\\.sat)?\\." FLOAT "$)",
                           "\\1.rn");
    const char *type = strrchr(mul, '.');
    if (g_str_has_prefix(type, ".bf16"))
        return unfuse_bf16(instruction, type);
    return g_strdup_printf("{ .reg %s %%product; %s %%product, %s, %s; %s %s %s, %%product, %s; }",
                           g_str_equal(type, ".f32x2") ? ".b64" : type, mul, operand[1], operand[2],
                           instruction->guard, add, operand[0], operand[3]);
}

static char *make_exact(const CbPtxInstruction *instruction)
{
    g_autofree char *function = rewrite(
        instruction, "^(sin|cos|ex2|lg2|tanh|rsqrt)\\.approx(?:\\.ftz)?\\.(f32|b?f16(?:x2)?)$",
        CB_PTX_EXACT_PREFIX "\\1_\\2");
    if (!function || g_strv_length(instruction->operands) != 2)
        return with_opcode(instruction, "^(div|rcp|sqrt)\\.(approx|full)(\\.ftz)?(?=\\.f(32|64)$)",
                           "\\1.rn");
    if (*instruction->guard) /* A call's parameters cannot be predicated. */
        return NULL;
    const char *type = g_str_has_suffix(function, "32")   ? "f32"
                       : g_str_has_suffix(function, "x2") ? "b32"
                                                          : "b16";
    return g_strdup_printf("{ .param .b32 argument; .param .b32 result; "
                           "st.param.%s [argument], %s; call (result), %s, (argument); "
                           "ld.param.%s %s, [result]; }",
                           type, instruction->operands[1], function, type,
                           instruction->operands[0]);
}

static char *make_coherent(const CbPtxInstruction *instruction)
{
    return with_opcode(instruction, "^(ld\\..*)\\.nc\\b", "\\1");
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

/* The bits are mixed first, since those of a round number end in many zeros: 512 times 1.0f would
 * add up to nothing. libcu++ writes the ordering and the scope after .add, and cicc before it. */
static char *sum_integers(const CbPtxInstruction *instruction)
{
    guint bits = g_str_has_suffix(instruction->opcode, ".f64") ? 64 : 32;
    g_autofree char *opcode = rewrite(instruction,
                                      "^(?!.*\\.v\\d)((?:atom|red)\\b.*\\.add)(?:\\.noftz)?(.*)"
                                      "\\.(?:f32|f64|b?f16x2)$",
                                      "\\1\\2");
    gboolean has_result = *instruction->opcode == 'a';
    if (!opcode || g_strv_length(instruction->operands) < 2u + has_result)
        return NULL;
    char *const *operand = instruction->operands + has_result;
    const char *policy = operand[2];
    g_autofree char *fold = g_strdup_printf(
        "shr.b%u %%high, %%bits, %u; xor.b%u %%bits, %%bits, %%high;", bits, bits / 2, bits);
    return g_strdup_printf(
        "{ .reg .b%u %%bits, %%high; mov.b%u %%bits, %s; "
        "%s mul.lo.u%u %%bits, %%bits, 0x9E3779B1; %s %s %s.u%u %s%s, %%bits%s%s; }",
        bits, bits, operand[1], fold, bits, fold, instruction->guard, opcode, bits,
        has_result ? "%bits, " : "", operand[0], policy ? ", " : "", policy ? policy : "");
}

CbEdit *cb_ptx_replace(CbEdits *edits, const CbPtxInstruction *instruction, char *text)
{
    CbEdit *edit = cb_edits_add(edits, instruction->start, instruction->end, text,
                                cb_ptx_instruction_text(instruction));
    g_array_append_vals(edit->lines, instruction->lines->data, instruction->lines->len);
    return edit;
}

CbEdits *cb_ptx_edits(const char *ptx, const GPtrArray *instructions, CbPtxEditKind kind)
{
    static char *(*const editors[])(const CbPtxInstruction *) = {
        [CB_PTX_KEEP_DENORMALS] = keep_denormals,
        [CB_PTX_UNFUSE] = unfuse,
        [CB_PTX_EXACT] = make_exact,
        [CB_PTX_COHERENT] = make_coherent,
        [CB_PTX_VOLATILE] = make_volatile,
        [CB_PTX_OPAQUE] = make_opaque,
        [CB_PTX_INTEGER_SUMS] = sum_integers,
    };
    CbEdits *edits = cb_edits_new();
    edits->prologue_at = cb_ptx_header_length(ptx);
    if (kind == CB_PTX_OPAQUE)
        edits->prologue = g_strdup(".weak .const .align 8 .b64 " ZERO ";\n");

    CB_FOR_EACH (const CbPtxInstruction, instruction, instructions) {
        char *text = editors[kind](instruction);
        if (text)
            cb_ptx_replace(edits, instruction, text);
    }
    return edits;
}

char *cb_ptx_unfuse(const char *ptx)
{
    g_autoptr(GPtrArray) instructions = cb_ptx_instructions(ptx, NULL);
    g_autoptr(CbEdits) edits = cb_ptx_edits(ptx, instructions, CB_PTX_UNFUSE);
    return cb_edits_apply(edits, ptx, NULL);
}
