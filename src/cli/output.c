#include "output.h"

#include "cudabisect/base/path.h"
#include "cudabisect/report/report.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MIN_WIDTH = 60, MAX_WIDTH = 120 };

static struct {
    const char *option;
    CbReportFunc *write;
    char *path;
} formats[] = {
    { "--html", cb_report_html, NULL },
    { "--junit", cb_report_junit, NULL },
    { "--markdown", cb_report_markdown, NULL },
    { "--csv", cb_report_csv, NULL },
};

const GOptionEntry cb_output_entries[] = {
    { "html", 0, 0, G_OPTION_ARG_FILENAME, &formats[0].path, "Write the report as one web page",
      "FILE" },
    { "junit", 0, 0, G_OPTION_ARG_FILENAME, &formats[1].path,
      "Write JUnit XML, with a test for each cell", "FILE" },
    { "markdown", 0, 0, G_OPTION_ARG_FILENAME, &formats[2].path, "Write a summary for a CI job",
      "FILE" },
    { "csv", 0, 0, G_OPTION_ARG_FILENAME, &formats[3].path,
      "Write a table with a row for each cell", "FILE" },
    { 0 },
};

/* A report is written to `temporary`, then renamed to `target`. A pipe or device has neither. */
typedef struct {
    char *target, *temporary;
    FILE *out;
} ReportFile;

static void clear_report_file(ReportFile *file)
{
    if (file->out)
        (void)fclose(file->out);
    if (file->temporary)
        unlink(file->temporary);
    g_free(file->target);
    g_free(file->temporary);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ReportFile, clear_report_file)

static gboolean is_special(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode);
}

static gboolean open_report_file(ReportFile *file, const char *path, GError **error)
{
    if (cb_path_same_file(path, "/proc/self/fd/1") || is_special(path)) {
        file->out = cb_path_same_file(path, "/proc/self/fd/1") ? fdopen(dup(STDOUT_FILENO), "w")
                                                               : fopen(path, "we");
        return file->out || cb_fail_errno(error, "write", path);
    }
    if (g_str_equal(path, "-"))
        return cb_fail(
            error, CB_ERROR_INPUT,
            "a report cannot be written to '-', since the results are printed on standard output\n"
            "hint: name a file, or /dev/stdout to print the report there too");
    if (!*path || g_str_has_suffix(path, "/") || g_file_test(path, G_FILE_TEST_IS_DIR))
        return cb_fail(error, CB_ERROR_INPUT, "'%s' is a folder, not a file", path);

    /* A link is written through, not replaced. */
    file->target = cb_overwrite_target(path);
    g_autofree char *folder = g_path_get_dirname(file->target);
    g_autofree char *temporary = g_build_filename(folder, ".cudabisect-XXXXXX", NULL);
    if (!cb_folder_make(folder, error))
        return FALSE;
    int fd = g_mkstemp_full(temporary, O_WRONLY | O_CLOEXEC, 0666);
    if (fd < 0)
        return cb_fail_errno(error, "write", path);
    file->temporary = g_steal_pointer(&temporary);
    file->out = fdopen(fd, "w");
    return file->out || cb_fail_errno(error, "write", path);
}

static gboolean write_file(const char *path, CbReportFunc *write, const CbReport *report,
                           GError **error)
{
    g_auto(ReportFile) file = { 0 };
    if (!open_report_file(&file, path, error))
        return FALSE;
    write(file.out, report);
    if (fflush(file.out) != 0 || ferror(file.out) || fclose(g_steal_pointer(&file.out)) != 0 ||
        (file.temporary && rename(file.temporary, file.target) != 0))
        return cb_fail_errno(error, "write", path);
    g_clear_pointer(&file.temporary, g_free);
    return TRUE;
}

static gboolean fail_overwrite(guint format, const char *what, GError **error)
{
    return cb_fail(error, CB_ERROR_INPUT,
                   "%s %s would overwrite %s\nhint: name another file for the report",
                   formats[format].option, formats[format].path, what);
}

gboolean cb_output_check_inputs(const CbArgs *args, const CbMatrix *matrix, const CbRun *run,
                                GError **error)
{
    for (guint i = 0; i < G_N_ELEMENTS(formats); i++) {
        const char *path = formats[i].path;
        g_autofree char *input =
            path ? cb_overwrite_find_input(path, matrix, run, args->out_dir) : NULL;
        if (input)
            return fail_overwrite(i, input, error);
    }
    return TRUE;
}

gboolean cb_output_check(GError **error)
{
    for (guint i = 0; i < G_N_ELEMENTS(formats); i++) {
        const char *path = formats[i].path;
        g_auto(ReportFile) file = { 0 };
        g_autoptr(GError) cause = NULL;
        if (!path || is_special(path))
            continue;
        if (cb_overwrite_hits_stored_run(path))
            return fail_overwrite(i, "a file of a stored run", error);
        for (guint j = 0; j < i; j++)
            if (formats[j].path && cb_overwrite_same_file(path, formats[j].path))
                return cb_fail(error, CB_ERROR_INPUT, "%s and %s both name %s", formats[j].option,
                               formats[i].option, path);
        if (!open_report_file(&file, path, &cause))
            return cb_fail(error, CB_ERROR_INPUT, "%s: %s", formats[i].option, cause->message);
    }
    return TRUE;
}

static gboolean print(CbReportFunc *write, CbReport report, GError **error)
{
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0) {
        const char *no_colour = g_getenv("NO_COLOR");
        report.colour = !(no_colour && *no_colour) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
        report.width = size.ws_col > 0 ? CLAMP(size.ws_col, MIN_WIDTH, MAX_WIDTH) : 0;
    }
    write(stdout, &report);
    return (fflush(stdout) == 0 && !ferror(stdout)) ||
           cb_fail_errno(error, "write to", "standard output");
}

/* If one destination fails, the others are still written. The first error is the one reported. */
static gboolean show(const CbArgs *args, const CbReport *report, GError **error)
{
    /* Only now is it known which files the run has opened. */
    gboolean may_write = !report->run || cb_output_check_inputs(args, NULL, report->run, error);
    gboolean ok = may_write;
    for (guint i = 0; i < G_N_ELEMENTS(formats); i++)
        if (formats[i].path && may_write)
            ok &= write_file(formats[i].path, formats[i].write, report, ok ? error : NULL);
    return print(args->json ? cb_report_json : cb_report_terminal, *report, ok ? error : NULL) &&
           ok;
}

gboolean cb_output_run(const CbArgs *args, const CbRun *run, GError **error)
{
    return show(args, &(CbReport){ .run = run, .out_dir = args->out_dir }, error);
}

static CbExit status_of(const CbDiff *diff)
{
    if (diff && diff->changes[CB_DIFF_BROKEN]->len > 0)
        return CB_EXIT_NO;
    if (diff && (diff->changes[CB_DIFF_UNJUDGED]->len > 0 || cb_run_has_unjudged_case(diff->new)))
        return CB_EXIT_UNJUDGED;
    return CB_EXIT_YES;
}

gboolean cb_output_run_against(const CbArgs *args, const CbRun *run, const CbRun *old,
                               const char *const *earlier, CbExit *status, GError **error)
{
    g_autoptr(CbDiff) diff = old ? cb_diff_new_with_earlier(old, earlier, run, error) : NULL;
    if (old && !diff)
        return FALSE;
    *status = status_of(diff);
    CbReport report = { .run = run, .against = TRUE, .diff = diff, .out_dir = args->out_dir };
    return show(args, &report, error);
}

gboolean cb_output_diff(const CbArgs *args, const CbRun *old, const CbRun *new, CbExit *status,
                        GError **error)
{
    g_autoptr(CbDiff) diff = cb_diff_new(old, new, error);
    if (!diff)
        return FALSE;
    *status = status_of(diff);
    return print(args->json ? cb_report_diff_json : cb_report_diff_terminal,
                 (CbReport){ .run = new, .against = TRUE, .diff = diff }, error);
}
