/* Picks the command, and turns its error into a message and an exit status. */
#include "cli.h"
#include "cudabisect/base/shutdown.h"
#include "cudabisect/capture/records.h"
#include "cudabisect/capture/watch.h"
#include "cudabisect/toolchain/gpu.h"

#include <fcntl.h>
#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static const struct {
    const char *name;
    CbCommandFunc *run;
    const char *summary;
} commands[] = {
    { "bisect", cb_cli_bisect, "find the fewest flags that make a program fail, or that cure it" },
    { "explain", cb_cli_explain, "do the same, then say whose bug it is and on which line" },
    { "ladder", cb_cli_ladder, "try every optimisation level of ptxas and cicc" },
    { "run", cb_cli_run, "try every combination of programs and flags in a matrix file" },
    { "plan", cb_cli_plan, "list those combinations and their commands, and build nothing" },
    { "init", cb_cli_init, "write a matrix file to start from" },
    { "cell", cb_cli_cell, "repeat one build from a report, and run it" },
    { "report", cb_cli_report, "show a stored run again, or write it as HTML, JUnit or CSV" },
    { "diff", cb_cli_diff, "show what changed between two stored runs" },
    { "doctor", cb_cli_doctor, "check the toolkit, the driver, the GPUs and the optional tools" },
    { "toolkit", cb_cli_toolkit, "list, download or remove CUDA toolkits" },
    { "cache", cb_cli_cache, "show the size of the build cache, or empty it" },
};

static void print_usage(FILE *to)
{
    g_autoptr(GString) text = g_string_new(
        "Usage:\n  cudabisect COMMAND [OPTION...]\n  cudabisect --version\n\n"
        "Find the nvcc and ptxas flags that make a CUDA program pass or fail.\n\nCommands:\n");
    for (guint i = 0; i < G_N_ELEMENTS(commands); i++)
        g_string_append_printf(text, "  %-9s %s\n", commands[i].name, commands[i].summary);
    g_string_append(text, "\nExamples:\n"
                          "  cudabisect explain -- nvcc -O3 -arch=sm_90 app.cu\n"
                          "  cudabisect explain --cmake . --run ./app --bad Release\n"
                          "  cudabisect explain -- python3 train.py\n\n"
                          "'cudabisect COMMAND --help' lists a command's options.\n");
    (void)fputs(text->str, to);
}

static CbExit dispatch(char **argv, GError **error)
{
    if (!argv[0]) {
        print_usage(stderr);
        return CB_EXIT_INPUT;
    }
    if (g_strv_contains(CB_WORDS("--help", "-h", "help"), argv[0])) {
        print_usage(stdout);
        return CB_EXIT_YES;
    }
    if (g_str_equal(argv[0], "--version")) {
        puts(CB_VERSION_LINE);
        return CB_EXIT_YES;
    }
    const char *names[G_N_ELEMENTS(commands) + 1] = { NULL };
    for (guint i = 0; i < G_N_ELEMENTS(commands); i++) {
        if (g_str_equal(argv[0], commands[i].name))
            return commands[i].run(argv, error);
        names[i] = commands[i].name;
    }
    const char *meant = cb_nearest(argv[0], names);
    g_autofree char *hint = meant ? g_strdup_printf("did you mean '%s'?", meant)
                                  : g_strdup("the command comes first; --help lists them");
    return cb_fail_usage(error, "'%s' is not a command\nhint: %s", argv[0], hint);
}

/* If a standard stream is closed, the next file to be opened would take its number, and a report
 * would be printed into the journal. /dev/null is opened read-only, so writes still fail. */
static void occupy_standard_streams(void)
{
    int fd;
    while ((fd = open("/dev/null", O_RDONLY)) >= 0 && fd <= STDERR_FILENO)
        continue;
    close(fd);
}

int main(int argc, char **argv)
{
    if (cb_wrapper_invoked(argc, argv))
        return cb_wrapper_main(argc, argv);
    if (argc > 1 && g_str_equal(argv[1], CB_GPU_COMMAND))
        return cb_gpu_main(argc, argv);

    occupy_standard_streams();
    cb_shutdown_set_clean_up(cb_leftovers_clean_up);
    (void)setlocale(LC_CTYPE, "");
    /* Whatever was inherited, failed writes must return errors and children must be waitable. */
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
    (void)signal(SIGCHLD, SIG_DFL);

    g_autoptr(GError) error = NULL;
    CbExit status = dispatch(argv + 1, &error);
    if ((fflush(stdout) != 0 || ferror(stdout)) && !error)
        cb_fail_errno(&error, "write to", "standard output");
    if (error) {
        (void)fprintf(stderr, "cudabisect: %s\n", error->message);
        status =
            g_error_matches(error, CB_ERROR, CB_ERROR_INPUT) ? CB_EXIT_INPUT : CB_EXIT_UNJUDGED;
    }
    cb_shutdown_finish();
    return (int)status;
}
