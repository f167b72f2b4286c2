#include "../../src/explain/verdict/classify.h"

#define FLIPS(stage_)                                                                              \
    .flips = TRUE, .confirmed = TRUE, .has_stage = TRUE, .stage = CB_STAGE_##stage_
#define YES(clue, why) .clues[CB_CLUE_##clue] = { CB_YES, CB_CAUSE_##why }
#define NO(clue) .clues[CB_CLUE_##clue] = { CB_NO }
#define CLEAN NO(LAUNCH), NO(SANITIZER), NO(NUMERICS), NO(POISON)
#define NO_REPAIR NO(ZERO), NO(RESTRICT), NO(ASM), NO(VOLATILE)
#define BAD_ACCESS YES(SANITIZER, OUT_OF_BOUNDS)
#define PTXAS_BUG FLIPS(PTXAS), CLEAN, NO_REPAIR, YES(OPAQUE, MISCOMPILE)
#define CICC_BUG FLIPS(CICC), CLEAN, NO_REPAIR, NO(UBSAN), NO(CLANG)

typedef struct {
    const char *name;
    const char *answer; /* the class, the cause or "-", and a "?" if it is only likely */
    CbEvidence evidence;
    const char *signature; /* NULL for "exit 1" */
} Row;

/* clang-format off */
static const Row rows[] = {
    { "crash", "compiler-crash -", { .build_fails = TRUE }, "cicc crashed" },
    { "link-error", "build -", { .build_fails = TRUE }, "link error" },
    { "no-image", "build -", { 0 }, "cudaErrorNoKernelImageForDevice" },
    { "no-flip", "unknown -", { CLEAN }, NULL },
    { "fault-with-no-flip", "program race", { YES(SANITIZER, RACE) }, NULL },
    { "launch", "program launch", { FLIPS(PTXAS), YES(LAUNCH, LAUNCH) }, NULL },
    { "macro", "program macro", { FLIPS(PREPROCESSOR), YES(MACRO, MACRO) }, NULL },
    { "failed-assertion", "program macro",
      { FLIPS(PREPROCESSOR), YES(MACRO, MACRO), YES(ASSERTION, ASSERTION) }, NULL },
    { "assertion-of-optimised-code", "unknown -",
      { FLIPS(PREPROCESSOR), YES(MACRO, MACRO), YES(ASSERTION, ASSERTION),
        YES(UNOPTIMISED, NONE) }, NULL },
    { "macro-that-hides-a-bug", "unknown -",
      { FLIPS(PREPROCESSOR), YES(MACRO, MACRO), YES(UNOPTIMISED, NONE) }, NULL },
    { "macro-of-a-library", "unknown -", { FLIPS(PREPROCESSOR), NO(MACRO) }, NULL },
    { "host-overflow", "program signed-overflow",
      { FLIPS(HOST), YES(HOST_SANITIZER, SIGNED_OVERFLOW), NO(ALIASING) }, NULL },
    { "several-host-overflows", "program signed-overflow?",
      { FLIPS(HOST), YES(HOST_SANITIZER, SIGNED_OVERFLOW), .has_several_overflows = TRUE }, NULL },
    { "bad-host-access", "program out-of-bounds",
      { FLIPS(HOST), YES(HOST_SANITIZER, OUT_OF_BOUNDS) }, NULL },
    { "host-shift", "program shift?", { FLIPS(HOST), YES(HOST_SANITIZER, SHIFT) }, NULL },
    { "type-punning", "program type-punning?",
      { FLIPS(HOST), NO(HOST_SANITIZER), YES(ALIASING, TYPE_PUNNING) }, NULL },
    { "type-punning-beside-a-shift", "program type-punning?",
      { FLIPS(HOST), YES(HOST_SANITIZER, SHIFT), YES(ALIASING, TYPE_PUNNING) }, NULL },
    { "type-punning-beside-a-bad-access", "program out-of-bounds?",
      { FLIPS(HOST), YES(HOST_SANITIZER, OUT_OF_BOUNDS), YES(ALIASING, TYPE_PUNNING) }, NULL },
    { "clean-host", "unknown -", { FLIPS(HOST), NO(HOST_SANITIZER) }, NULL },
    { "runtime", "unknown -", { FLIPS(RUNTIME), CLEAN }, NULL },

    { "numerics", "numerics fma", { FLIPS(PTXAS), YES(NUMERICS, FMA) }, NULL },
    { "sanitizer-before-numerics", "program race",
      { FLIPS(PTXAS), YES(NUMERICS, FMA), YES(SANITIZER, RACE) }, NULL },
    { "unset-variable-before-numerics", "program uninitialised",
      { FLIPS(CICC), YES(NUMERICS, FMA), YES(POISON, UNINITIALISED) }, NULL },

    { "overflow", "program signed-overflow",
      { FLIPS(CICC), CLEAN, YES(UBSAN, SIGNED_OVERFLOW), YES(CLANG, NONE) }, NULL },
    { "overflow-behind-a-bad-address", "program signed-overflow",
      { FLIPS(CICC), YES(UBSAN, SIGNED_OVERFLOW), YES(SANITIZER, OUT_OF_BOUNDS) }, NULL },
    { "overflow-that-the-pass-uses", "program signed-overflow",
      { FLIPS(CICC), CLEAN, YES(UBSAN, SIGNED_OVERFLOW), NO(CLANG), YES(PASS, NONE),
        .pass_changes_report = TRUE }, NULL },
    { "overflow-that-the-pass-leaves", "unknown -",
      { FLIPS(CICC), CLEAN, NO_REPAIR, YES(UBSAN, SIGNED_OVERFLOW), NO(CLANG), YES(PASS, NONE) },
      NULL },
    { "restrict", "program restrict",
      { FLIPS(CICC), CLEAN, YES(RESTRICT, RESTRICT), YES(CLANG, NONE) }, NULL },
    { "restrict-with-no-clang", "program restrict?",
      { FLIPS(CICC), CLEAN, YES(RESTRICT, RESTRICT) }, NULL },
    { "restrict-that-clang-is-right-with", "unknown -",
      { FLIPS(CICC), CLEAN, YES(RESTRICT, RESTRICT), NO(UBSAN), NO(CLANG), NO(VOLATILE) }, NULL },
    { "asm-that-reads-memory", "program inline-asm", { FLIPS(CICC), YES(ASM, INLINE_ASM) }, NULL },
    { "asm-that-only-computes", "unknown -",
      { FLIPS(PTXAS), CLEAN, YES(ASM, NONE), NO(VOLATILE), YES(OPAQUE, MISCOMPILE) }, NULL },
    { "asm-behind-ptxas", "program inline-asm?",
      { FLIPS(PTXAS), CLEAN, YES(ASM, INLINE_ASM), NO(OPAQUE) }, NULL },
    { "asm-or-ptxas", "unknown -",
      { FLIPS(PTXAS), CLEAN, YES(ASM, INLINE_ASM), YES(OPAQUE, MISCOMPILE) }, NULL },
    { "race-beside-an-overflow", "program race",
      { FLIPS(CICC), YES(UBSAN, SIGNED_OVERFLOW), YES(SANITIZER, RACE), NO(CLANG) }, NULL },
    { "bad-access-on-both-sides", "program out-of-bounds",
      { FLIPS(CICC), BAD_ACCESS, YES(PASSING_FAULT, NONE), NO(UBSAN), NO(CLANG) }, NULL },
    { "bad-access-of-both-compilers", "program out-of-bounds",
      { FLIPS(CICC), BAD_ACCESS, NO(PASSING_FAULT), NO(UBSAN), YES(CLANG, NONE) }, NULL },
    { "bad-access-with-no-clang", "program out-of-bounds?",
      { FLIPS(CICC), BAD_ACCESS, NO(PASSING_FAULT) }, NULL },
    { "bad-access-of-cicc-alone", "unknown -",
      { FLIPS(CICC), BAD_ACCESS, NO(PASSING_FAULT), NO_REPAIR, NO(UBSAN), NO(CLANG) }, NULL },
    { "bad-access-of-ptxas-alone", "unknown -",
      { FLIPS(PTXAS), BAD_ACCESS, NO(PASSING_FAULT), NO_REPAIR, NO(UBSAN), NO(OPAQUE) }, NULL },
    { "misaligned-local", "program misaligned?",
      { FLIPS(CICC), YES(SANITIZER, MISALIGNED), NO(PASSING_FAULT), NO(UBSAN), NO(CLANG),
        .fault_is_layout = TRUE }, NULL },
    { "race", "program race?", { FLIPS(PTXAS), YES(VOLATILE, RACE), NO(OPAQUE) }, NULL },
    { "race-or-ptxas", "unknown -",
      { FLIPS(PTXAS), CLEAN, YES(VOLATILE, RACE), YES(OPAQUE, MISCOMPILE) }, NULL },
    { "both-compilers-fail", "program -?",
      { FLIPS(CICC), CLEAN, NO_REPAIR, NO(UBSAN), YES(CLANG, NONE) }, NULL },

    { "ptxas", "compiler-suspected miscompile?",
      { FLIPS(PTXAS), CLEAN, NO_REPAIR, YES(OPAQUE, MISCOMPILE) }, NULL },
    { "jit", "compiler-suspected miscompile?",
      { FLIPS(JIT), CLEAN, NO_REPAIR, YES(OPAQUE, MISCOMPILE) }, NULL },
    { "ptxas-beside-a-harmless-overflow", "compiler-suspected miscompile?",
      { FLIPS(PTXAS), CLEAN, NO_REPAIR, YES(OPAQUE, MISCOMPILE), YES(UBSAN, SIGNED_OVERFLOW) },
      NULL },
    { "ptxas-with-only-clean-sanitizers", "unknown -",
      { FLIPS(PTXAS), CLEAN, NO_REPAIR, NO(UBSAN), NO(OPAQUE) }, NULL },
    { "ptxas-with-no-sanitizer", "unknown -",
      { FLIPS(PTXAS), NO(LAUNCH), NO(NUMERICS), NO(POISON), NO_REPAIR,
        YES(OPAQUE, MISCOMPILE) }, NULL },
    { "ptxas-with-unwatched-launches", "unknown -",
      { FLIPS(PTXAS), NO(SANITIZER), NO(NUMERICS), NO(POISON), NO_REPAIR,
        YES(OPAQUE, MISCOMPILE) }, NULL },
    { "ptxas-under-a-front-end", "compiler-suspected miscompile?",
      { FLIPS(PTXAS), NO(SANITIZER), NO(NUMERICS), NO(POISON), NO_REPAIR, YES(OPAQUE, MISCOMPILE),
        .has_front_ends = TRUE }, NULL },
    { "ptxas-unconfirmed", "unknown -",
      { .flips = TRUE, CLEAN, NO_REPAIR, YES(OPAQUE, MISCOMPILE) }, NULL },
    { "ptxas-with-a-well-known-error", "unknown -",
      { FLIPS(PTXAS), CLEAN, NO_REPAIR, YES(OPAQUE, MISCOMPILE), .well_known = TRUE }, NULL },
    { "ptxas-with-unchecked-variables", "unknown -",
      { FLIPS(PTXAS), NO(LAUNCH), NO(SANITIZER), NO(NUMERICS), NO_REPAIR,
        YES(OPAQUE, MISCOMPILE) }, NULL },
    { "ptxas-that-comes-and-goes", "unknown -", { PTXAS_BUG, .intermittent = TRUE }, NULL },
    { "ptxas-beside-a-division-by-zero", "unknown -", { PTXAS_BUG, YES(UBSAN, DIVISION) }, NULL },
    { "ptxas-with-a-warning", "unknown -", { PTXAS_BUG, YES(WARNING, UNINITIALISED) }, NULL },
    { "ptxas-with-a-harmless-warning", "compiler-suspected miscompile?",
      { PTXAS_BUG, YES(WARNING, SHIFT) }, NULL },
    { "ptxas-at-a-shuffle", "unknown -", { PTXAS_BUG, .hides_unspecified = TRUE }, NULL },
    { "ptxas-with-unchecked-arrays", "unknown -", { PTXAS_BUG, .has_local_arrays = TRUE }, NULL },
    { "ptxas-with-checked-arrays", "compiler-suspected miscompile?",
      { PTXAS_BUG, NO(UBSAN), .has_local_arrays = TRUE }, NULL },
    { "cicc-with-a-warning", "unknown -", { CICC_BUG, YES(WARNING, SHIFT) }, NULL },
    { "cicc-with-activemask", "unknown -", { CICC_BUG, .has_activemask = TRUE }, NULL },
    { "cicc", "compiler-suspected miscompile?",
      { FLIPS(CICC), CLEAN, NO_REPAIR, NO(UBSAN), NO(CLANG) }, NULL },
    { "cicc-with-no-clang", "unknown -", { FLIPS(CICC), CLEAN, NO_REPAIR }, NULL },
    { "cicc-with-asm", "unknown -",
      { FLIPS(CICC), CLEAN, NO_REPAIR, NO(UBSAN), NO(CLANG), .has_asm = TRUE }, NULL },
};
/* clang-format on */

static void test_row(const void *data)
{
    const Row *row = data;
    CbEvidence evidence = row->evidence;
    evidence.failure = cb_failure_read(row->signature ? row->signature : "exit 1");
    CbClassification verdict = cb_classify(&evidence);
    CbCauseText cause = cb_cause_text(verdict.cause);
    g_autofree char *answer =
        g_strconcat(cb_class_name(verdict.class), " ", cause.name ? cause.name : "-",
                    verdict.likely ? "?" : "", NULL);
    g_assert_cmpstr(answer, ==, row->answer);
    g_assert_nonnull(verdict.advice ? verdict.advice : cause.fix);
}

/* Whatever else was found, the compiler is suspected only with an experiment in its favour. */
static void test_compiler_needs_evidence(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (guint round = 0; round < 100000; round++) {
        CbEvidence evidence = { .failure = cb_failure_exit(1), FLIPS(CICC) };
        evidence.stage = (CbStage)g_rand_int_range(random, 0, CB_STAGE_RUNTIME + 1);
        for (guint i = 0; i < CB_N_CLUES; i++)
            evidence.clues[i].answer =
                g_rand_boolean(random) ? CB_NO : (CbAnswer)g_rand_int_range(random, 0, 3);
        if (cb_classify(&evidence).class != CB_CLASS_COMPILER_SUSPECTED)
            continue;
        g_assert_true(cb_evidence_no(&evidence, CB_CLUE_SANITIZER));
        g_assert_true(
            cb_evidence_yes(&evidence, CB_CLUE_OPAQUE) ||
            (cb_evidence_no(&evidence, CB_CLUE_UBSAN) && cb_evidence_no(&evidence, CB_CLUE_CLANG)));
    }
}

static void test_reports(void)
{
    static const struct {
        const char *report;
        CbCause cause;
    } reports[] = {
        { "Invalid __global__ read of size 4 bytes\n Address 0x10 is out of bounds",
          CB_CAUSE_OUT_OF_BOUNDS },
        { "Invalid __local__ read of size 16 bytes\n Address 0x4 is misaligned",
          CB_CAUSE_MISALIGNED },
        { "Invalid __global__ read of size 4 bytes\n at shift(int *)+0x70 in shift.cu:3",
          CB_CAUSE_OUT_OF_BOUNDS },
        { "Race reported between Write access at f()+0x1 in x.cu:8", CB_CAUSE_RACE },
        { "Uninitialized __global__ memory read of size 4 bytes", CB_CAUSE_UNINITIALISED },
        { "signed integer overflow: 1073741824 * 2 cannot be represented",
          CB_CAUSE_SIGNED_OVERFLOW },
        { "shift exponent 32 is too large for 32-bit type 'int'", CB_CAUSE_SHIFT },
        { "stack-use-after-return", CB_CAUSE_DANGLING },
        { "variable \"x\" was declared but never referenced", CB_CAUSE_NONE },
    };
    for (guint i = 0; i < G_N_ELEMENTS(reports); i++)
        g_assert_cmpint(cb_cause_of_report(reports[i].report), ==, reports[i].cause);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (guint i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *path = g_strconcat("/class/", rows[i].name, NULL);
        g_test_add_data_func(path, &rows[i], test_row);
    }
    g_test_add_func("/class/compiler-needs-evidence", test_compiler_needs_evidence);
    g_test_add_func("/cause/of-reports", test_reports);
    return g_test_run();
}
