/* cudabisect init: writes a commented matrix to start from. */
#include "cli.h"
#include "cudabisect/base/error.h"
#include "cudabisect/base/path.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

static const char before_sources[] =
    "# A matrix for cudabisect. Paths are relative to this file.\n"
    "#   cudabisect plan FILE   lists the cells\n"
    "#   cudabisect run FILE    sweeps them, and names the flags that flip the verdict\n"
    "version: 1\n"
    "\n"
    "# In every cell, and never blamed: add the -I, -D, -l and -std that the program needs.\n"
    "# sm_native is the GPU in use. Without it, the driver's JIT may compile the program instead.\n"
    "flags: -arch=sm_native\n"
    "\n"
    "# A cell takes one value of each axis. The first value is the baseline; \"\" adds nothing.\n"
    "axes:\n"
    "  device: [\"\", -Xptxas -O1, -Xptxas -O0, -Xcicc -O1, -G]\n"
    "  math: [\"\", -fmad=false, -use_fast_math]\n"
    "  # A preset of CMake's: -O3 -DNDEBUG. nvcc's -O levels optimise only the host code.\n"
    "  build: [\"\", Release]\n"
    "  # target:\n"
    "  #   offline: \"\"\n"
    "  #   jit: {env: {CUDA_FORCE_PTX_JIT: 1}}\n"
    "\n"
    "# Combinations to leave out.\n"
    "# exclude:\n"
    "#   - {device: -G, build: Release}\n"
    "\n"
    "# A case passes if it builds, exits 0 and prints no CUDA error.\n"
    "cases:\n"
    "  - sources: [";

static const char after_sources[] =
    "]\n"
    "    # args: [--size, 64]\n"
    "    # timeout: 60                  # seconds for one run\n"
    "    # repeat: 10                   # if it fails only now and then\n"
    "    # gpu: false                   # if it runs without a GPU\n"
    "    # expect: {stdout: \"^PASS\"}    # a line that it must print\n"
    "    # compare: {rel: 1e-6}         # if it prints wrong numbers and exits 0\n";

static char *real_folder_of(const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path);
    return realpath(folder, NULL);
}

/* `path` relative to the real folder `from`. If the file itself is a link, it keeps its name. */
static char *make_relative(const char *path, const char *from)
{
    g_autofree char *folder = real_folder_of(path);
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *absolute = g_build_filename("/", folder ? folder : "", name, NULL);
    return cb_path_relate(from, absolute);
}

/* `text` is UTF-8. */
static void append_scalar(GString *yaml, const char *text)
{
    if (g_regex_match_simple("^[\\w./][\\w./+-]*\\.\\w+\\z", text, G_REGEX_RAW, 0)) {
        g_string_append(yaml, text);
        return;
    }
    g_string_append_c(yaml, '"');
    for (const char *p = text; *p; p = g_utf8_next_char(p)) {
        gunichar c = g_utf8_get_char(p);
        if (c == '"' || c == '\\')
            g_string_append_printf(yaml, "\\%c", *p);
        else if (c == ' ' || g_unichar_isgraph(c))
            g_string_append_unichar(yaml, c);
        else
            g_string_append_printf(yaml, "\\U%08X", c);
    }
    g_string_append_c(yaml, '"');
}

/* With no `folder` for the matrix, paths stay as typed. */
static gboolean append_sources(GString *yaml, char **sources, const char *folder, GError **error)
{
    for (; sources && *sources; sources++) {
        if (g_str_has_suffix(*sources, ".yaml") || g_str_has_suffix(*sources, ".yml"))
            return cb_fail(error, CB_ERROR_INPUT,
                           "'%s' is not a source\nhint: name the matrix to write with -o, as in "
                           "'cudabisect init main.cu -o matrix.yaml'",
                           *sources);
        if (!g_file_test(*sources, G_FILE_TEST_IS_REGULAR))
            return cb_fail(error, CB_ERROR_INPUT, "there is no source file '%s'", *sources);
        g_autofree char *path = folder ? make_relative(*sources, folder) : g_strdup(*sources);
        if (!g_utf8_validate(path, -1, NULL))
            return cb_fail(error, CB_ERROR_INPUT,
                           "a matrix cannot hold the name '%s', which is not UTF-8\n"
                           "hint: rename the file",
                           path);
        if (yaml->str[yaml->len - 1] != '[')
            g_string_append(yaml, ", ");
        append_scalar(yaml, path);
    }
    return TRUE;
}

static gboolean write_new_file(const char *path, const char *text, GError **error)
{
    FILE *file = fopen(path, "wxe");
    if (!file && errno == EEXIST)
        return cb_fail(error, CB_ERROR_INPUT,
                       "%s exists, and init never overwrites\nhint: choose another name", path);
    if (!file)
        return cb_fail_errno(error, "create", path);
    gboolean written = fputs(text, file) != EOF;
    if (fclose(file) == 0 && written)
        return TRUE;
    cb_fail_errno(error, "write", path);
    (void)remove(path);
    return FALSE;
}

static gboolean init(const CbArgs *args, const char *output, GError **error)
{
    if (!*args->operands && !(args->after_dashes && *args->after_dashes))
        return cb_fail(error, CB_ERROR_INPUT,
                       "init needs the sources of a program\n"
                       "hint: as in 'cudabisect init main.cu -o matrix.yaml'");
    g_autofree char *folder = output ? real_folder_of(output) : NULL;
    if (output && !folder)
        return cb_fail(error, CB_ERROR_INPUT, "cannot create %s: %s", output, g_strerror(errno));

    g_autoptr(GString) yaml = g_string_new(before_sources);
    if (!append_sources(yaml, args->operands, folder, error) ||
        !append_sources(yaml, args->after_dashes, folder, error))
        return FALSE;
    g_string_append(yaml, after_sources);

    if (!output) {
        (void)fputs(yaml->str, stdout);
        return TRUE;
    }
    if (!write_new_file(output, yaml->str, error))
        return FALSE;
    g_message("wrote %s", output);
    return TRUE;
}

CbExit cb_cli_init(char **argv, GError **error)
{
    g_autofree char *output = NULL;
    const GOptionEntry entries[] = {
        { "output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
          "Write to this new file, with paths relative to it", "FILE" },
        { 0 },
    };
    const CbUsage usage = {
        .operands = "SOURCE...",
        .summary = "Print a commented matrix for the program that the sources make.",
        .example = "cudabisect init main.cu kernels.cu -o matrix.yaml",
        .entries = { entries },
    };
    g_autoptr(CbArgs) args = cb_args_parse(argv, &usage, error);
    if (g_strcmp0(output, "-") == 0)
        g_clear_pointer(&output, g_free);
    return args && init(args, output, error) ? CB_EXIT_YES : CB_EXIT_INPUT;
}
