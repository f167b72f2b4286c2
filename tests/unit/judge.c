/* How a run is judged, and how outputs are compared. */
#include "../../src/trial/judge.h"
#include "../../src/trial/compare.h"

#include <signal.h>
#include <string.h>

typedef struct {
    const char *path, *output;
    int exit_code;
    const char *verdict; /* a signature, "pass" or "skipped" */
} JudgeCase;

static const JudgeCase judge_cases[] = {
    { "/judge/silence-passes", "", 0, "pass" },
    { "/judge/exit-status", "wrong\n", 3, "exit 3" },
    { "/judge/signal", "", -SIGSEGV, "SIGSEGV" },
    { "/judge/killed-from-outside", "", -SIGKILL, "skipped" },
    { "/judge/a-program's-139-is-no-signal", "", 139, "exit 139" },
    { "/judge/name-despite-exit-0", "got cudaErrorIllegalAddress", 0, "cudaErrorIllegalAddress" },
    { "/judge/name-before-exit-status", "cudaErrorInvalidValue\n", 1, "cudaErrorInvalidValue" },
    { "/judge/first-error", "unspecified launch failure, cudaErrorAssert", 1,
      "cudaErrorLaunchFailure" },
    { "/judge/longest-name", "cudaErrorInvalidDeviceFunction", 1,
      "cudaErrorInvalidDeviceFunction" },
    { "/judge/message", "an illegal memory access was encountered\n", 0,
      "cudaErrorIllegalAddress" },
    { "/judge/driver-name", "CUDA_ERROR_ILLEGAL_ADDRESS", 0, "cudaErrorIllegalAddress" },
    { "/judge/driver-alias", "CUDA_ERROR_OUT_OF_MEMORY", 0, "cudaErrorMemoryAllocation" },
    { "/judge/quoted-phrase", "error: misaligned address", 0, "cudaErrorMisalignedAddress" },
    { "/judge/phrase-in-a-sentence", "testing a misaligned address", 0, "pass" },
    { "/judge/ordinary-english", "invalid argument\nout of memory\n", 0, "pass" },
    { "/judge/no-errors", "cudaSuccess cudaErrorNotReady CUDA_ERROR_NOT_READY", 0, "pass" },
    { "/judge/the-program's-own-names", "cudaErrorCheck: cudaError_t fine", 0, "pass" },
    { "/judge/no-device", "cudaErrorNoDevice", 1, "skipped" },
    { "/judge/old-driver", "SETUP: cudaErrorInsufficientDriver", 2, "skipped" },
    { "/judge/busy", "CUDA-capable device(s) is/are busy or unavailable", 1, "skipped" },
    { "/judge/no-image", "cudaErrorNoKernelImageForDevice", 1, "skipped" },
};

/* However the output is cut up on its way. */
static void test_judge(const void *row)
{
    const JudgeCase *given = row;
    g_autoptr(CbCase) c = cb_case_new(CB_CASE_SOURCES, "case", "/");
    g_autoptr(CbProcessResult) result = cb_process_result_new();
    result->exit_code = MAX(given->exit_code, -1);
    result->signal = MAX(-given->exit_code, 0);
    gsize length = strlen(given->output);
    for (gsize cut = 0; cut <= length; cut++) {
        g_autoptr(CbJudge) judge = cb_judge_new(c);
        cb_judge_watch(CB_STDERR, given->output, cut, judge);
        cb_judge_watch(CB_STDERR, given->output + cut, length - cut, judge);
        CbJudgement judgement = cb_judge_decide(judge, result);
        const char *ran = judgement.signature ? judgement.signature : "pass";
        g_assert_cmpstr(judgement.reason ? "skipped" : ran, ==, given->verdict);
    }
}

typedef struct {
    const char *path, *wanted, *got;
    double rel, abs;
    gboolean same;
} CompareCase;

static const CompareCase compare_cases[] = {
    { "/compare/within-rel", "x=1000.0;", "x=1000.0009;", 1e-6, 0, TRUE },
    { "/compare/beyond-rel", "x=1000.0;", "x=1000.0011;", 1e-6, 0, FALSE },
    { "/compare/within-abs", "0", "-1e-9", 0, 1e-8, TRUE },
    { "/compare/zero-has-no-rel", "0", "1e-30", 1e-6, 0, FALSE },
    { "/compare/other-notation", "1.50 -0", "15e-1 0", 0, 0, TRUE },
    { "/compare/large-integers", "9007199254740993", "9007199254740992", 0, 0, FALSE },
    { "/compare/nan-is-no-number", "1.0", "nan", 1, 1e300, FALSE },
    { "/compare/no-number-is-nan", "-nan", "1.0", 1, 1e300, FALSE },
    { "/compare/nan-is-nan", "nan", "-nan", 0, 0, TRUE },
    { "/compare/infinities-differ", "inf", "-inf", 1, 0, FALSE },
    { "/compare/infinity-is-not-large", "inf", "1e300", 1, 0, FALSE },
    { "/compare/digits-of-a-name", "sm_90", "sm_91", 0.5, 0, FALSE },
    { "/compare/hexadecimal", "0x7fffffff00", "0x7fffffff01", 1e-3, 0, FALSE },
    { "/compare/padding", "[ 9.9999999 ]", "[10.0]", 1e-6, 0, TRUE },
    { "/compare/words-run-together", "not able", "notable", 0, 0, FALSE },
    { "/compare/line-endings", "a\r\nb\r\n", "a\nb", 0, 0, TRUE },
    { "/compare/a-line-more", "a\n", "a\nb\n", 0, 0, FALSE },
    { "/compare/a-line-less", "a\nb\n", "a\n", 0, 0, FALSE },
    { "/compare/a-number-more", "1 2", "1 2 3", 0, 0, FALSE },
    { "/compare/ignored-lines", "elapsed 1\na\n", "a\nelapsed 2\nelapsed 3", 0, 0, TRUE },
};

static void test_compare(const void *row)
{
    const CompareCase *given = row;
    g_autoptr(GRegex) ignored = g_regex_new("^elapsed", G_REGEX_RAW, 0, NULL);
    g_autoptr(GPtrArray) ignore = g_ptr_array_new();
    g_ptr_array_add(ignore, ignored);
    CbCompare compare = { TRUE, given->rel, given->abs, ignore };
    g_autoptr(GString) wanted = g_string_new(given->wanted);
    g_autoptr(GString) got = g_string_new(given->got);
    g_autofree char *difference = cb_compare_outputs(&compare, wanted, got);
    g_assert_cmpint(difference == NULL, ==, given->same);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (guint i = 0; i < G_N_ELEMENTS(judge_cases); i++)
        g_test_add_data_func(judge_cases[i].path, &judge_cases[i], test_judge);
    for (guint i = 0; i < G_N_ELEMENTS(compare_cases); i++)
        g_test_add_data_func(compare_cases[i].path, &compare_cases[i], test_compare);
    return g_test_run();
}
