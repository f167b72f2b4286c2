#include "cudabisect/replay/replayer.h"
#include "cudabisect/base/bytes.h"
#include "cudabisect/base/error.h"
#include "hooked.h"

#define PASSING "indirect; total; bias"
#define FAILING PASSING "; wrong"

/* Of the third launch, which reaches its results through pointers and uses both variables. */
static const char *record(void)
{
    static CbHookReport *report; /* The recording lasts as long as this. */
    static const char *path;
    if (!path) {
        const char *output;
        report = run_setup(
            &(Setup){ CB_HOOK_COMPARE, { FAILING, PASSING }, "indirect", .launch = 3 }, &output);
        g_autofree char *found = cb_hook_recording(report, find_kernel(report, "step"));
        path = cb_intern(found);
    }
    return path;
}

static CbReplay expect_image(CbReplayer *replayer, GBytes *module, CbReplayOutcome outcome)
{
    g_autoptr(GError) error = NULL;
    CbReplay result;
    cb_replayer_run(replayer, module, &result, &error);
    g_assert_no_error(error);
    g_assert_cmpint(result.outcome, ==, outcome);
    return result;
}

static CbReplay expect(CbReplayer *replayer, const char *body, CbReplayOutcome outcome)
{
    g_autoptr(GBytes) module = module_image(body);
    return expect_image(replayer, module, outcome);
}

static void test_results(const void *taken)
{
    g_autoptr(CbReplayer) replayer = cb_replayer_new(record(), CB_WORDS(taken), NULL);
    g_assert_cmpint(expect(replayer, PASSING, CB_REPLAY_SAME).is_moved, ==, taken != NULL);

    CbReplay wrong = expect(replayer, FAILING, CB_REPLAY_DIFFERS);
    g_assert_cmpuint(wrong.difference.offset, ==, 24);
    g_assert_cmpuint(wrong.difference.passing, ==, 203);
    g_assert_cmpuint(wrong.difference.failing, ==, 303);
    g_assert_cmpuint(expect(replayer, FAILING, CB_REPLAY_DIFFERS).digest, ==, wrong.digest);

    CbReplay twice = expect(replayer, PASSING "; twice", CB_REPLAY_DIFFERS);
    g_assert_cmpstr(twice.difference.variable, ==, "total");
    g_assert_cmpuint(twice.difference.failing, ==, 4);
    g_assert_cmpuint(twice.digest, !=, wrong.digest);
    expect(replayer, PASSING, CB_REPLAY_SAME);
}

/* A kernel that `varies` gives a result that counts its runs in that process. */
static guint count_runs(CbReplayer *replayer)
{
    CbDifference first = expect(replayer, PASSING "; varies", CB_REPLAY_DIFFERS).difference;
    return first.failing - first.passing;
}

static void test_restarts(void)
{
    g_autoptr(CbReplayer) replayer = cb_replayer_new(record(), NULL, NULL);
    g_autoptr(GBytes) junk = g_bytes_new_static("junk", 4);
    g_assert_cmpuint(count_runs(replayer), ==, 1);
    expect(replayer, PASSING "; refused", CB_REPLAY_REFUSED);
    expect_image(replayer, junk, CB_REPLAY_UNUSABLE);
    g_assert_cmpuint(count_runs(replayer), ==, 2);

    CbReplay fault = expect(replayer, PASSING "; faults", CB_REPLAY_FAULTS);
    g_assert_cmpstr(fault.error, ==, "CUDA_ERROR_ILLEGAL_ADDRESS");
    g_assert_cmpuint(count_runs(replayer), ==, 1);
    expect(replayer, PASSING "; hangs", CB_REPLAY_HANGS);
    g_assert_cmpuint(count_runs(replayer), ==, 1);
}

static void test_output(void)
{
    g_autoptr(CbReplayer) replayer = cb_replayer_new(record(), NULL, NULL);
    for (int i = 0; i < 2; i++) {
        expect(replayer, PASSING "; prints", CB_REPLAY_SAME);
        g_assert_cmpstr(cb_replayer_output(replayer), ==, "kernel 3\n");
    }
}

static void test_no_gpu(void)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(CbReplayer) replayer = cb_replayer_new(record(), CB_WORDS("FAKE_GPUS="), NULL);
    g_autoptr(GBytes) module = module_image(PASSING);
    g_assert_false(cb_replayer_run(replayer, module, &(CbReplay){ 0 }, &error));
    g_assert_error(error, CB_ERROR, CB_ERROR_SYSTEM);
    g_assert_true(
        g_str_has_suffix(error->message, "cannot start the driver: CUDA_ERROR_NO_DEVICE"));
}

static void test_wrapper(void)
{
    g_autoptr(CbReplayer) replayer = cb_replayer_new(record(), NULL, NULL);
    g_autoptr(GBytes) module = module_image(FAILING);
    const char *const *wrapper = CB_WORDS("sh", "-c", "echo wrapped; exec \"$@\"", "sh");
    g_autoptr(CbProcessResult) result = cb_replayer_run_under(replayer, module, wrapper, 0, NULL);
    g_assert_cmpint(result->exit_code, ==, 1);
    g_assert_true(g_str_has_prefix(result->out->str, "wrapped\n"));
    g_assert_nonnull(strstr(result->out->str, "0x0000012f, where 0x000000cb was recorded"));
}

static void test_source(void)
{
    const char *folder = cb_shutdown_scratch();
    g_autofree char *source = g_build_filename(folder, "replay.c", NULL);
    g_assert_true(g_file_set_contents(source, cb_replayer_source(), -1, NULL));
    const char *script = "echo \"$1\" >good; echo \"$2\" >bad; cc replay.c -o replay -ldl -lm && "
                         "./replay \"$0\" good bad";
    CbCommand command = { CB_WORDS("sh", "-c", script, record(), module_text(PASSING),
                                   module_text(FAILING)),
                          .dir = folder };
    g_autoptr(CbProcessResult) result = cb_process_run(&command, NULL);
    g_assert_cmpstr(result->err->str, ==, "");
    g_assert_true(g_str_has_prefix(
        result->out->str, "good: the result is the recorded one\nbad: the result differs\n"));
    g_assert_cmpint(result->exit_code, ==, 1);
}

static void test_damage(void)
{
    gsize size;
    g_autofree char *bytes = NULL;
    g_assert_true(g_file_get_contents(record(), &bytes, &size, NULL));
    g_assert_null(cb_recording_check(bytes, size));
    for (gsize at = 0; at < size; at += at < 128 || at + 1024 > size ? 1 : 97) {
        g_assert_nonnull(cb_recording_check(bytes, at));
        bytes[at] ^= 1;
        g_assert_nonnull(cb_recording_check(bytes, size));
        bytes[at] ^= 1;
    }

    g_autoptr(GError) error = NULL;
    g_autofree char *path = g_build_filename(cb_shutdown_scratch(), "damaged", NULL);
    g_assert_true(g_file_set_contents(path, bytes, (gssize)size - 1, NULL));
    g_assert_null(cb_replayer_new(path, NULL, &error));
    g_assert_error(error, CB_ERROR, CB_ERROR_INPUT);
    g_assert_true(g_str_has_suffix(error->message, "/damaged: it is cut short"));
}

/* With a checksum to fit, a file is either refused or has all its regions inside it. */
static void test_false_layouts(void)
{
    g_autoptr(GBytes) whole = cb_bytes_load(record(), NULL);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    gsize size = g_bytes_get_size(whole);
    guint n_refused = 0;
    for (int i = 0; i < 500; i++) {
        g_autofree CbRecording *recording =
            memcpy(g_malloc(size), g_bytes_get_data(whole, NULL), size);
        CbRegion *changed =
            &recording->regions[g_rand_int_range(random, 0, (int)recording->n_regions)];
        uint64_t *fields[] = { &recording->n_regions, &changed->address, &changed->size,
                               &changed->at };
        *fields[i % 4] ^= (uint64_t)1 << g_rand_int_range(random, 0, 64);
        recording->checksum =
            cb_checksum((char *)recording + CB_CHECKSUM_START, size - CB_CHECKSUM_START);
        if (cb_recording_check(recording, size)) {
            n_refused++;
            continue;
        }
        for (const CbRegion *region = recording->regions;
             region < recording->regions + recording->n_regions; region++)
            g_assert_true(cb_region_passing(recording, region) + region->size <=
                          (char *)recording + size);
    }
    g_assert_cmpuint(n_refused, >=, 500 * 3 / 4);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    set_up_stand_ins();
    g_test_add_data_func("/replay/at-the-same-addresses", NULL, test_results);
    g_test_add_data_func("/replay/at-other-addresses", "FAKE_OTHER_ADDRESS=1", test_results);
    g_test_add_func("/replay/restarts", test_restarts);
    g_test_add_func("/replay/output", test_output);
    g_test_add_func("/replay/no-gpu", test_no_gpu);
    g_test_add_func("/replay/under-a-wrapper", test_wrapper);
    g_test_add_func("/replay/from-its-source", test_source);
    g_test_add_func("/recording/damaged", test_damage);
    g_test_add_func("/recording/false-layouts", test_false_layouts);
    int status = g_test_run();
    cb_shutdown_finish();
    return status;
}
