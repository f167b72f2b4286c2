/* How a run is judged, and how outputs are compared. */
#include "../../src/run/judge.h"
#include "../../src/run/compare.h"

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
    { "/judge/part-of-a-longer-word",
      "test_cudaErrorInvalidValue ok\nexpectCUDA_ERROR_MAP_FAILED t_CUFFT_EXEC_FAILED", 0, "pass" },
    { "/judge/name-after-a-colour", "\033[31mcudaErrorAssert", 0, "cudaErrorAssert" },
    { "/judge/name-after-an-escape", "'failed:\\ncudaErrorAssert'", 0, "cudaErrorAssert" },
    { "/judge/no-device", "cudaErrorNoDevice", 1, "skipped" },
    { "/judge/old-driver", "SETUP: cudaErrorInsufficientDriver", 2, "skipped" },
    { "/judge/busy", "CUDA-capable device(s) is/are busy or unavailable", 1, "skipped" },
    { "/judge/no-image", "cudaErrorNoKernelImageForDevice", 1, "skipped" },
    { "/judge/runtime-message", "CUDA error: out of memory", 0, "cudaErrorMemoryAllocation" },
    { "/judge/gpu-assert", "GPUassert: invalid argument main.cu 12", 0, "cudaErrorInvalidValue" },
    { "/judge/message-then-call", "invalid argument cudaMemcpy(a, b, n)", 0,
      "cudaErrorInvalidValue" },
    { "/judge/message-then-own-call", "CUDA error: out of memory grow(n)", 0,
      "cudaErrorMemoryAllocation" },
    { "/judge/failed-call", "cudaMemcpy(a, b, n) failed with invalid argument", 0,
      "cudaErrorInvalidValue" },
    { "/judge/place-after-message", "out of memory in ../a.cu at line 7", 0,
      "cudaErrorMemoryAllocation" },
    { "/judge/pytorch", "RuntimeError: CUDA out of memory. Tried to allocate 2 GiB", 0,
      "cudaErrorMemoryAllocation" },
    { "/judge/coloured", "\033[31mCUDA: \033[1munknown error\033[0m", 0, "cudaErrorUnknown" },
    { "/judge/longest-message", "CUDA error: operation not permitted when stream is capturing", 0,
      "cudaErrorStreamCaptureUnsupported" },
    { "/judge/context-on-another-line", "CUDA 13.0\nerror: invalid argument\n", 0, "pass" },
    { "/judge/a-path-is-no-context", "/tmp/cudabisect-1/cuda/app: invalid argument", 0, "pass" },
    { "/judge/sentences-about-cuda",
      "CUDA: testing out of memory\nCUDA test: invalid argument handling works\n", 0, "pass" },
    { "/judge/success",
      "CUDA error: no error\nCUBLAS_STATUS_SUCCESS CUFFT_SUCCESS NPP_NO_ERROR ncclSuccess", 0,
      "pass" },
    { "/judge/library-names-that-are-no-errors",
      "CUFFT_FORWARD CUBLAS_OP_N CUDNN_STATUS_CHECK CUDA_ERROR_CHECK ncclAllReduce", 0, "pass" },
    { "/judge/driver-map-failed", "CUDA_ERROR_MAP_FAILED", 0, "cudaErrorMapBufferObjectFailed" },
    { "/judge/cublas", "gemm: CUBLAS_STATUS_EXECUTION_FAILED.", 0,
      "CUBLAS_STATUS_EXECUTION_FAILED" },
    { "/judge/cudnn", "CUDNN_STATUS_SUCCESS CUDNN_STATUS_BAD_PARAM", 0, "CUDNN_STATUS_BAD_PARAM" },
    { "/judge/cufft", "CUFFT_EXEC_FAILED", 0, "CUFFT_EXEC_FAILED" },
    { "/judge/nvrtc", "NVRTC_ERROR_COMPILATION", 0, "NVRTC_ERROR_COMPILATION" },
    { "/judge/npp", "NPP_SIZE_ERROR", 0, "NPP_SIZE_ERROR" },
    { "/judge/nccl", "ncclUnhandledCudaError", 0, "ncclUnhandledCudaError" },
    { "/judge/mps-name", "CUDA_ERROR_MPS_SERVER_NOT_READY", 1, "skipped" },
    { "/judge/mps-message",
      "MPS client failed to connect to the MPS control daemon or the MPS server", 1, "skipped" },
    { "/judge/system-not-ready", "Error 802: system not yet initialized", 1, "skipped" },
    { "/judge/another-system-not-ready",
      "subsystem not yet initialized\nlog system not yet initialized", 0, "pass" },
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
        g_autoptr(CbJudge) judge = cb_judge_new(c, (CbJudgeExtras){ 0 });
        cb_judge_watch(CB_STDERR, given->output, cut, judge);
        cb_judge_watch(CB_STDERR, given->output + cut, length - cut, judge);
        CbJudgement judgement = cb_judge_decide(judge, result);
        const char *ran = judgement.failure ? judgement.failure->signature : "pass";
        g_assert_cmpstr(judgement.reason ? "skipped" : ran, ==, given->verdict);
    }
}

typedef struct {
    const char *path, *out, *err, *shown;
} ComplaintCase;

#define USUAL "failed to load a plug-in"
#define RULE "--------------------------------------------------------------------------\n"

static const ComplaintCase complaint_cases[] = {
    { "/complaint/after-a-banner", "ADD: OK\nMUL: NMSE 0.4 FAIL\nDIV: OK\n2/3 passed\n",
      "found 1 device:\n  Device 0: H100\n", "MUL: NMSE 0.4 FAIL" },
    { "/complaint/in-colour", "a \033[31mFAIL\nb OK\n", "Device 0\n", "a \033[31mFAIL" },
    { "/complaint/mild-words", "sum 950, want 615\n", "Device 0\n", "sum 950, want 615" },
    { "/complaint/a-line-that-passes-have-too", "sum 950\n", USUAL "\n", "sum 950" },
    { "/complaint/after-a-usual-warning", "total is wrong\nbye\n", USUAL "\nrank 1 starts\n",
      "total is wrong" },
    { "/complaint/before-another-rank's-line", "total is wrong: 0\n\n rank 0 starts\n", "",
      "total is wrong: 0" },
    { "/complaint/only-usual-lines", "rank 0 starts\n", USUAL, "rank 0 starts" },
    { "/complaint/standard-error-first", "FAILED\n", "3 differ\n", "3 differ" },
    { "/complaint/none-failed", "0 failed\nfailures: 0\nno mismatch\nv[2] is wrong\nbye\n", "",
      "v[2] is wrong" },
    { "/complaint/traceback", "", "Traceback:\n  assert a, 'wrong'\nAssertionError: wrong\n",
      "AssertionError: wrong" },
    { "/complaint/first-in-a-row", "",
      "no config: open failed\nstarting\nFAILED: v[1]\nFAILED: v[2]\nERROR: not finalized\n",
      "FAILED: v[1]" },
    { "/complaint/before-a-farewell", "", "error: v[2] is 7\nclosing\n", "error: v[2] is 7" },
    { "/complaint/open-mpi", "", "v[2] is 7\n" RULE "Primary job  terminated normally\n" RULE,
      "v[2] is 7" },
    { "/complaint/mpich", "v[2] is 7\n\n=========\n=   BAD TERMINATION OF ONE\n=========\n", "",
      "v[2] is 7" },
    { "/complaint/srun", "v[2] is 7\n", "srun: error: n1: task 1: Exited\n", "v[2] is 7" },
    { "/complaint/make", "v[2] is 7\n", "make: *** [Makefile:2: check] Error 1\n", "v[2] is 7" },
    { "/complaint/ctest",
      "1/1 Test #1: t ...***Failed  0.1 sec\nv[2] is 7\n\n0% tests passed, 1 tests failed out of "
      "1\nThe following tests FAILED:\n\t  1 - t (Failed)\n",
      "Errors while running CTest\n", "v[2] is 7" },
    { "/complaint/cargo", "running 1 test\ntest sum ... FAILED\n\nfailures:\n",
      "Running unittests\nerror: test failed, to rerun pass `--lib`\n", "test sum ... FAILED" },
    { "/complaint/only-the-launcher's", "", "make: *** Error 1\n", "make: *** Error 1" },
};

static void test_complaint(const void *row)
{
    const ComplaintCase *given = row;
    g_autoptr(CbCase) c = cb_case_new(CB_CASE_SOURCES, "case", "/");
    g_autoptr(CbProcessResult) result = cb_process_result_new();
    result->exit_code = 1;
    g_string_append(result->out, given->out);
    g_string_append(result->err, given->err);
    g_autoptr(CbProcessResult) passing = cb_process_result_new();
    g_string_append(passing->err, USUAL "\nrank 0 starts\n");
    g_autoptr(GHashTable) usual = cb_complaint_list_lines(passing);
    g_autoptr(CbJudge) judge = cb_judge_new(c, (CbJudgeExtras){ .usual_lines = usual });
    cb_judge_watch(CB_STDOUT, given->out, strlen(given->out), judge);
    cb_judge_watch(CB_STDERR, given->err, strlen(given->err), judge);
    g_assert_cmpstr(cb_judge_decide(judge, result).detail, ==, given->shown);
}

static void test_every_message(void)
{
    for (const CbRuntimeError *error = cb_runtime_errors; error->name; error++) {
        g_autofree char *name = g_strconcat("cudaError", error->name, NULL);
        g_autofree char *line = g_strconcat("CUDA error: ", error->message, NULL);
        g_assert_cmpstr(cb_cuda_error_find(name, strlen(name)).name, ==, name);
        if (error->message)
            g_assert_cmpstr(cb_cuda_error_find(line, strlen(line)).name, ==, name);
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
    { "/compare/other-notation", "1.50 0.0", "15e-1 0", 0, 0, TRUE },
    { "/compare/sign-of-zero", "0.0", "-0.0", 0, 0, FALSE },
    { "/compare/sign-of-zero-within-rel", "0.0", "-0.0", 1e-6, 0, TRUE },
    { "/compare/leading-zeros", "mask 0011", "mask 11", 0, 0, FALSE },
    { "/compare/groups-of-digits", "1,000", "1,0", 0, 0, FALSE },
    { "/compare/large-integers", "9007199254740993", "9007199254740992", 0, 0, FALSE },
    { "/compare/long-integers", "340282366920938463463374607431768211455",
      "340282366920938463463374607431768211454", 0, 0, FALSE },
    { "/compare/long-fractions", "0.12345678901234567890123456", "0.12345678901234567890123457", 0,
      0, FALSE },
    { "/compare/long-and-equal", "1234567890123456789012345.0", "1.234567890123456789012345e+24", 0,
      0, TRUE },
    { "/compare/abs-below-rounding", "11111111111111111111111111111111",
      "11111111111111111111111111000000", 0, 0.5, FALSE },
    { "/compare/long-within-rel", "11111111111111111111111111111111",
      "11111111111111111111111111000000", 1e-06, 0, TRUE },
    { "/compare/checksums", "12e45678", "93e77777", 0, 0, FALSE },
    { "/compare/checksums-that-read-as-zero", "00e12345", "00000000", 0, 0, FALSE },
    { "/compare/checksums-have-no-tolerance", "id-12345678ab", "id-12345679ab", 0.001, 0, FALSE },
    { "/compare/exponents-are-no-checksums", "1e-09", "2e-09", 0, 1e-06, TRUE },
    { "/compare/units-are-no-checksums", "100bytes", "101bytes", 0.1, 0, TRUE },
    { "/compare/overflow", "1.2e+45678", "9.3e+77777", 0.1, 1, FALSE },
    { "/compare/overflow-is-not-infinity", "inf", "1e+99999", 0.1, 1, FALSE },
    { "/compare/underflow", "1e-45678", "2e-45678", 1e-06, 0, FALSE },
    { "/compare/huge-exponents", "1e+99999999999999999998", "1e+99999999999999999999", 0, 0,
      FALSE },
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
    { "/compare/masked-parts", "wall 1 e 2 wall 3", "wall 100 e 2", 0, 0, TRUE },
    { "/compare/beside-a-mask", "wall 1 e 2", "wall 1 e 3", 0, 0, FALSE },
    { "/compare/a-mask-joins-no-digits", "12", "1#2", 0, 0, FALSE },
    { "/compare/nothing-printed", "1", "", 0, 0, FALSE },
};

static CbText text_of(GBytes *bytes)
{
    return (CbText){ bytes, NULL };
}

static CbCase *new_comparing_case(const CompareCase *given)
{
    CbCase *c = cb_case_new(CB_CASE_SOURCES, "case", "/");
    c->compare.rel = given->rel;
    c->compare.abs = given->abs;
    g_ptr_array_add(c->compare.ignore, g_regex_new("^elapsed", G_REGEX_RAW, 0, NULL));
    g_ptr_array_add(c->compare.mask, g_regex_new("wall [0-9]+|#*", G_REGEX_RAW, 0, NULL));
    return c;
}

/* No zero byte follows either text, as none follows a mapped file. */
static void test_compare(const void *row)
{
    const CompareCase *given = row;
    g_autoptr(CbCase) c = new_comparing_case(given);
    g_autoptr(GBytes) wanted = g_bytes_new(given->wanted, strlen(given->wanted));
    g_autoptr(GBytes) got = g_bytes_new(given->got, strlen(given->got));
    g_autoptr(CbTextDifference) in_order =
        cb_compare_texts(&c->compare, text_of(wanted), text_of(got));
    g_autoptr(CbTextDifference) in_any =
        cb_compare_in_any_order(&c->compare, text_of(wanted), text_of(got));
    g_assert_cmpint(in_order == NULL, ==, given->same);
    g_assert_cmpint(in_any == NULL, ==, given->same);
    g_assert_false(cb_compare_is_reordered(&c->compare, text_of(wanted), text_of(got)));
}

/* These all differ in the order of their lines. */
static const CompareCase order_cases[] = {
    { "/compare/order/swapped", "a 1\nb 2\n", "b 2\na 1", 0, 0, TRUE },
    { "/compare/order/other-number", "a 1\nb 2\n", "b 3\na 1\n", 0, 0, FALSE },
    { "/compare/order/repeats-count", "a\na\nb\n", "b\nb\na\n", 0, 0, FALSE },
    { "/compare/order/a-line-more", "a\nb\n", "b\na\nc\n", 0, 0, FALSE },
    { "/compare/order/a-line-less", "a\nb\nc\n", "b\na\n", 0, 0, FALSE },
    { "/compare/order/near-numbers-sort-apart", "9.9999999 a\n5 b\n", "5 b\n10.0 a\n", 1e-6, 0,
      TRUE },
    { "/compare/order/masked", "wall 1 a\nwall 2 b\n", "wall 1 b\nelapsed\nwall 2 a\n", 0, 0,
      TRUE },
};

static void test_order(const void *row)
{
    const CompareCase *given = row;
    g_autoptr(CbCase) c = new_comparing_case(given);
    g_autoptr(GBytes) wanted = g_bytes_new(given->wanted, strlen(given->wanted));
    g_autoptr(GBytes) got = g_bytes_new(given->got, strlen(given->got));
    g_autoptr(CbTextDifference) in_any =
        cb_compare_in_any_order(&c->compare, text_of(wanted), text_of(got));
    g_assert_cmpint(in_any == NULL, ==, given->same);
    g_assert_cmpint(cb_compare_is_reordered(&c->compare, text_of(wanted), text_of(got)), ==,
                    given->same);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (guint i = 0; i < G_N_ELEMENTS(judge_cases); i++)
        g_test_add_data_func(judge_cases[i].path, &judge_cases[i], test_judge);
    for (guint i = 0; i < G_N_ELEMENTS(compare_cases); i++)
        g_test_add_data_func(compare_cases[i].path, &compare_cases[i], test_compare);
    for (guint i = 0; i < G_N_ELEMENTS(order_cases); i++)
        g_test_add_data_func(order_cases[i].path, &order_cases[i], test_order);
    for (guint i = 0; i < G_N_ELEMENTS(complaint_cases); i++)
        g_test_add_data_func(complaint_cases[i].path, &complaint_cases[i], test_complaint);
    g_test_add_func("/judge/every-runtime-error", test_every_message);
    return g_test_run();
}
