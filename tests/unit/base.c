/* Children, slots, paths and quoting. */
#include "cudabisect/base/error.h"
#include "cudabisect/base/path.h"
#include "cudabisect/base/process.h"
#include "cudabisect/base/slots.h"
#include "cudabisect/base/words.h"

#include <signal.h>
#include <string.h>

static CbProcessResult *run_shell(const char *script, CbCommand command)
{
    g_autoptr(GError) error = NULL;
    command.argv = (const char *[]){ "sh", "-c", script, NULL };
    CbProcessResult *result = cb_process_run(&command, &error);
    g_assert_no_error(error);
    return result;
}

static void test_streams_and_status(void)
{
    g_setenv("GONE", "here", TRUE);
    CbCommand command = { .dir = "/", .env = (const char *[]){ "SET=a=b", "GONE", NULL } };
    g_autoptr(CbProcessResult) result =
        run_shell("echo $PWD $SET ${GONE-unset}; echo oops >&2; exit 7", command);
    g_assert_cmpstr(result->out->str, ==, "/ a=b unset\n");
    g_assert_cmpstr(result->err->str, ==, "oops\n");
    g_assert_cmpint(result->exit_code, ==, 7);
}

static void test_signal(void)
{
    g_autoptr(CbProcessResult) result = run_shell("kill -USR1 $$", (CbCommand){ 0 });
    g_assert_cmpint(result->exit_code, ==, -1);
    g_assert_cmpint(result->signal, ==, SIGUSR1);
}

static void test_timeout_with_closed_pipes(void)
{
    g_autoptr(CbProcessResult) result =
        run_shell("exec sleep 600 >&- 2>&-", (CbCommand){ .timeout_s = 0.1 });
    g_assert_true(result->timed_out);
    g_assert_false(cb_process_succeeded(result));
}

static void test_keeps_both_ends(void)
{
    g_autoptr(CbProcessResult) result = run_shell(
        "printf head; head -c 1000000 /dev/zero; printf tail", (CbCommand){ .keep_bytes = 8 });
    g_assert_true(result->truncated);
    g_assert_cmpstr(result->out->str, ==, "head\n[1000000 bytes left out]\ntail");
}

static void test_missing_program(void)
{
    g_autoptr(GError) error = NULL;
    CbCommand command = { .argv = (const char *[]){ "/no/such/program", NULL } };
    g_assert_null(cb_process_run(&command, &error));
    g_assert_error(error, CB_ERROR, CB_ERROR_SYSTEM);
}

enum { N_SLOTS = 3, N_TAKERS = 12, N_TURNS = 200 };
static gint slots_in_use;

static gpointer take_turns(gpointer slots)
{
    for (guint turn = 0; turn < N_TURNS; turn++) {
        int count = (int)(turn % N_SLOTS) + 1;
        cb_slots_take(slots, (guint)count, (int)(turn % 5));
        g_assert_cmpint(g_atomic_int_add(&slots_in_use, count) + count, <=, N_SLOTS);
        g_thread_yield();
        g_atomic_int_add(&slots_in_use, -count);
        cb_slots_give(slots, (guint)count);
    }
    return NULL;
}

static void test_slots_are_never_overdrawn(void)
{
    g_autoptr(CbSlots) slots = cb_slots_new(N_SLOTS);
    GThread *takers[N_TAKERS];
    for (guint i = 0; i < N_TAKERS; i++)
        takers[i] = g_thread_new("taker", take_turns, slots);
    for (guint i = 0; i < N_TAKERS; i++)
        g_thread_join(takers[i]);
}

static void test_relate(void)
{
    static const char *const rows[][3] = {
        { "/a/b", "/a/b/c.cu", "c.cu" }, { "/a/b", "/a/bc/d.cu", "../bc/d.cu" },
        { "/", "/a/b.cu", "a/b.cu" },    { "/a/b", "/c.cu", "../../c.cu" },
        { "/a/b", "/a/b", "." },
    };
    for (guint i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *way = cb_path_relate(rows[i][0], rows[i][1]);
        g_assert_cmpstr(way, ==, rows[i][2]);
    }
}

static void test_quoting_survives_a_shell(void)
{
    const char *odd = "a b'\"$(false) `false` *~\\\n#é";
    g_autofree char *entry = g_strconcat("ODD=", odd, NULL);
    g_autofree char *line = cb_shell_join(
        (const char *[]){ entry, NULL },
        (const char *[]){ "sh", "-c", "printf '%s|' \"$ODD\" \"$@\"", "sh", odd, "", NULL });
    g_autoptr(CbProcessResult) result = run_shell(line, (CbCommand){ 0 });
    g_autofree char *wanted = g_strconcat(odd, "|", odd, "||", NULL);
    g_assert_cmpstr(result->out->str, ==, wanted);
}

static void test_cpu_quota(void)
{
    static const char *const files[][2] = {
        { "pod/cpu.max", "250000 100000\n" },        { "pod/app/cpu.max", "max 100000\n" },
        { "pod/small/cpu.max", "5000 100000\n" },    { "cpu/cpu.cfs_quota_us", "400000\n" },
        { "cpu/cpu.cfs_period_us", "100000\n" },     { "cpu/job/cpu.cfs_quota_us", "-1\n" },
        { "cpu/job/cpu.cfs_period_us", "100000\n" },
    };
    g_autofree char *mounts = g_dir_make_tmp(NULL, NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(files); i++) {
        g_autofree char *path = g_build_filename(mounts, files[i][0], NULL);
        g_autofree char *dir = g_path_get_dirname(path);
        g_assert_true(cb_folder_make(dir, NULL) &&
                      g_file_set_contents(path, files[i][1], -1, NULL));
    }
    g_assert_cmpuint(cb_cores_quota("0::/pod/app\n", mounts), ==, 3);
    g_assert_cmpuint(cb_cores_quota("0::/pod/small\n", mounts), ==, 1);
    g_assert_cmpuint(cb_cores_quota("4:cpu,cpuacct:/job\n0::/\n", mounts), ==, 4);
    g_assert_cmpuint(cb_cores_quota("4:cpu:/docker/seen-from-the-host\n", mounts), ==, 4);
    g_assert_cmpuint(cb_cores_quota("3:cpuset:/job\n0::/\n", mounts), ==, G_MAXUINT);
    cb_folder_remove(mounts);
}

static void test_cores_under_slurm(void)
{
    g_unsetenv("SLURM_CPUS_PER_TASK");
    guint all = cb_cores_usable();
    for (const char *const *value = (const char *[]){ "100000", "0", "", NULL }; *value; value++) {
        g_setenv("SLURM_CPUS_PER_TASK", *value, TRUE);
        g_assert_cmpuint(cb_cores_usable(), ==, all);
    }
    g_setenv("SLURM_CPUS_PER_TASK", "1", TRUE);
    g_assert_cmpuint(cb_cores_usable(), ==, 1);
}

/* The second byte of "\xc3\x85", an A with a ring, is a line break in Latin-1. */
static void test_extract(void)
{
    g_auto(GStrv) found =
        cb_words_extract("^open (.*)$|^read (.*)$", "open /\xc3\x85/libx.a\nskip y\nread z", -1);
    g_assert_cmpuint(g_strv_length(found), ==, 2);
    g_assert_cmpstr(found[0], ==, "/\xc3\x85/libx.a");
    g_assert_cmpstr(found[1], ==, "z");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/words/extracts-whole-lines", test_extract);
    g_test_add_func("/process/streams-and-status", test_streams_and_status);
    g_test_add_func("/process/signal", test_signal);
    g_test_add_func("/process/timeout-with-closed-pipes", test_timeout_with_closed_pipes);
    g_test_add_func("/process/keeps-both-ends", test_keeps_both_ends);
    g_test_add_func("/process/missing-program", test_missing_program);
    g_test_add_func("/slots/are-never-overdrawn", test_slots_are_never_overdrawn);
    g_test_add_func("/cores/cpu-quota", test_cpu_quota);
    g_test_add_func("/cores/under-slurm", test_cores_under_slurm);
    g_test_add_func("/folder/relate", test_relate);
    g_test_add_func("/shell/quoting-survives-a-shell", test_quoting_survives_a_shell);
    return g_test_run();
}
