/* Reads the options that commands share. */
#include "cli.h"
#include "cudabisect/base/path.h"
#include "cudabisect/base/slots.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_JOBS = 1024, MAX_REPEAT = 1000000, MAX_TIMEOUT_S = 100000000 };

/* The options that are checked or converted before they go into CbArgs. */
static struct {
    char *out, *cache_dir, *jobs, *timeout, *build_timeout, *repeat;
    gboolean help, version;
} typed;

static void add_shared_options(GArray *entries, CbOptionGroups takes, CbArgs *args)
{
    const GOptionArg none = G_OPTION_ARG_NONE;
    const GOptionArg text = G_OPTION_ARG_FILENAME;
    const int if_executing = takes & CB_TAKES_EXECUTION ? 0 : G_OPTION_FLAG_HIDDEN;
    const struct {
        CbOptionGroups group;
        GOptionEntry entry;
    } shared[] = {
        { CB_TAKES_CASE,
          { "case", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &args->cases,
            "Use only this case of the matrix; may be repeated", "NAME" } },
        { CB_TAKES_EXECUTION,
          { "jobs", 'j', 0, text, &typed.jobs,
            "Run N builds or host programs at once (default: all cores)", "N" } },
        { CB_TAKES_EXECUTION,
          { "timeout", 0, 0, text, &typed.timeout,
            "Stop a run after S seconds (0: never). A search learns it if not given", "S" } },
        { CB_TAKES_EXECUTION,
          { "build-timeout", 0, 0, text, &typed.build_timeout,
            "Stop a build after S seconds (default 1800; 0 for no limit)", "S" } },
        { CB_TAKES_EXECUTION,
          { "repeat", 0, 0, text, &typed.repeat, "Run each build at least N times (default 1)",
            "N" } },
        { CB_TAKES_LIMITS,
          { "limit", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &args->limits,
            "Also fail on a number, as in 'spills<=0' or 'time<=1.2x'", "LIMIT" } },
        { CB_TAKES_LIMITS,
          { "metric", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &args->metrics,
            "Measure a number that the program prints, for --limit", "NAME=REGEX" } },
        { CB_TAKES_MACHINE, { "nvcc", 0, 0, text, &args->nvcc, "Use this nvcc", "PATH" } },
        { CB_TAKES_MACHINE,
          { "gpus", 0, 0, text, &args->gpus, "Use only these GPUs, as in 0,2", "LIST" } },
        { CB_TAKES_OUT,
          { "out", 0, 0, text, &typed.out, "The folder of stored runs (default: out)", "DIR" } },
        { CB_TAKES_CACHE,
          { "cache-dir", 0, 0, text, &typed.cache_dir,
            "The build cache (default: ~/.cache/cudabisect)", "DIR" } },
        { CB_TAKES_EXECUTION,
          { "no-cache", 0, 0, none, &args->no_cache, "Build everything with plain nvcc", NULL } },
        { CB_TAKES_JSON, { "json", 0, 0, none, &args->json, "Print the answer as JSON", NULL } },
        { 0, { "quiet", 'q', 0, none, &args->quiet, "Show no progress", NULL } },
        { 0,
          { "verbose", 'v', if_executing, none, &args->verbose, "Show every build and run",
            NULL } },
        /* Only `cudabisect --help` names these two. */
        { 0, { "help", 'h', G_OPTION_FLAG_HIDDEN, none, &typed.help, NULL, NULL } },
        { 0, { "version", 0, G_OPTION_FLAG_HIDDEN, none, &typed.version, NULL, NULL } },
    };
    for (guint i = 0; i < G_N_ELEMENTS(shared); i++)
        if ((shared[i].group & takes) == shared[i].group)
            g_array_append_val(entries, shared[i].entry);
}

gboolean cb_args_read_count(const char *option, const char *text, guint max, guint *count,
                            GError **error)
{
    guint64 value = *count;
    if (text && !g_ascii_string_to_unsigned(text, 10, 1, max, &value, NULL))
        return cb_fail(error, CB_ERROR_INPUT, "%s takes a whole number from 1 to %u, not '%s'",
                       option, max, text);
    *count = (guint)value;
    return TRUE;
}

gboolean cb_args_parse_number(const char *text, double max, double *number)
{
    char *end;
    *number = g_ascii_strtod(text, &end);
    return end != text && !*end && *number >= 0 && *number <= max;
}

gboolean cb_args_read_seconds(const char *option, const char *text, double *seconds, GError **error)
{
    return !text || cb_args_parse_number(text, MAX_TIMEOUT_S, seconds) ||
           cb_fail(error, CB_ERROR_INPUT, "%s takes a number of seconds, or 0 for none, not '%s'",
                   option, text);
}

static gboolean convert_typed(CbArgs *args, GError **error)
{
    args->out_dir = cb_path_resolve(NULL, typed.out ? typed.out : "out");
    args->cache_dir = typed.cache_dir
                          ? cb_path_resolve(NULL, typed.cache_dir)
                          : g_build_filename(g_get_user_cache_dir(), "cudabisect", NULL);
    if (args->nvcc && strchr(args->nvcc, '/')) {
        g_autofree char *relative = args->nvcc;
        args->nvcc = cb_path_resolve(NULL, relative);
    }
    args->jobs = cb_cores_usable();
    args->jobs_given = typed.jobs != NULL;
    args->timeout_s = args->build_timeout_s = -1;
    return cb_args_read_count("-j", typed.jobs, MAX_JOBS, &args->jobs, error) &&
           cb_args_read_count("--repeat", typed.repeat, MAX_REPEAT, &args->repeat, error) &&
           cb_args_read_seconds("--timeout", typed.timeout, &args->timeout_s, error) &&
           cb_args_read_seconds("--build-timeout", typed.build_timeout, &args->build_timeout_s,
                                error);
}

/* The words before "--", with "-j4", which GLib does not read, as "--jobs=4". */
static char **split_at_dashes(char **argv, char ***after)
{
    GPtrArray *before = g_ptr_array_new();
    for (; *argv && !g_str_equal(*argv, "--"); argv++) {
        gboolean joined = g_regex_match_simple("^-j\\d+$", *argv, G_REGEX_RAW, 0);
        g_ptr_array_add(before, joined ? g_strconcat("--jobs=", *argv + 2, NULL) : g_strdup(*argv));
    }
    *after = *argv ? cb_split_shell_words(cb_words_of(argv) + 1) : NULL;
    return cb_words_finish(before);
}

static GOptionContext *new_context(const char *command, const CbUsage *usage, CbArgs *args)
{
    g_autofree char *name = g_strconcat("cudabisect ", command, NULL);
    g_autofree char *example = g_strconcat("Example:\n  ", usage->example, NULL);
    g_set_prgname(name);
    GOptionContext *context = g_option_context_new(usage->operands);
    g_option_context_set_help_enabled(context,
                                      FALSE); /* GLib's help options would add a section. */
    g_option_context_set_summary(context, usage->summary);
    g_option_context_set_description(context, example);

    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(GOptionEntry));
    for (guint i = 0; i < G_N_ELEMENTS(usage->entries); i++)
        for (const GOptionEntry *entry = usage->entries[i]; entry && entry->long_name; entry++)
            g_array_append_vals(entries, entry, 1);
    add_shared_options(entries, usage->takes, args);
    CB_FOR_EACH_STRUCT (GOptionEntry, entry, entries)
        if (g_strv_contains(usage->unlisted, entry->long_name))
            entry->flags |= G_OPTION_FLAG_HIDDEN;
    cb_help_add_options(context, entries);
    return context;
}

CbArgs *cb_args_parse(char **argv, const CbUsage *usage, GError **error)
{
    g_autoptr(CbArgs) args = g_new0(CbArgs, 1);
    g_autoptr(GOptionContext) context = new_context(argv[0], usage, args);

    g_auto(GStrv) words = split_at_dashes(argv, &args->after_dashes);
    g_autoptr(GError) misuse = NULL;
    if (!g_option_context_parse_strv(context, &words, &misuse)) {
        gboolean for_nvcc = misuse->code == G_OPTION_ERROR_UNKNOWN_OPTION && usage->operands &&
                            strstr(usage->operands, "nvcc");
        return cb_fail_null(
            error, CB_ERROR_INPUT, "%s\nhint: %s'cudabisect %s --help' lists the options",
            misuse->message,
            for_nvcc ? "nvcc's flags go in --flags '...', or after '-- nvcc'; " : "", argv[0]);
    }
    if (typed.help || typed.version) {
        g_autofree char *help = g_option_context_get_help(context, FALSE, NULL);
        puts(typed.help ? g_strchomp(help) : CB_VERSION_LINE);
        exit(EXIT_SUCCESS);
    }
    args->operands = g_strdupv(words + 1);
    cb_progress_setup(args->quiet, args->verbose);
    return convert_typed(args, error) ? g_steal_pointer(&args) : NULL;
}

void cb_args_free(CbArgs *args)
{
    g_strfreev(args->operands);
    g_strfreev(args->after_dashes);
    g_strfreev(args->cases);
    g_strfreev(args->metrics);
    g_strfreev(args->limits);
    g_free(args->out_dir);
    g_free(args->cache_dir);
    g_free(args->nvcc);
    g_free(args->gpus);
    g_free(args);
}
