/* cudabisect init: writes a commented matrix to start from. */
#include "cli.h"
#include "cudabisect/base/path.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

/* Comments and literals are matched too, so that what they hold is passed over. */
#define MAIN_PATTERN                                                                               \
    "(?://[^\\n]*|/\\*[\\s\\S]*?\\*/|\"(?:[^\"\\\\\\n]|\\\\.)*\"|'\\\\?.')(*SKIP)(*FAIL)|"         \
    "\\b(?:int|auto)\\s+main\\s*\\([^;{]*\\{"

static struct {
    char *output, *cmake, *build, *dir, *run;
} given;

static const char heading[] =
    "# A matrix for cudabisect. Paths are relative to this file.\n"
    "#   cudabisect plan FILE   lists the cells\n"
    "#   cudabisect run FILE    sweeps them, and names the flags that flip the verdict\n"
    "version: 1\n"
    "\n";

static const char flags_for_sources[] =
    "# In every cell, and never blamed: add the -I, -D, -l and -std that the program needs.\n"
    "# sm_native is the GPU in use. Without it, the driver's JIT may compile the program instead.\n"
    "flags: -arch=sm_native\n";

static const char flags_for_project[] = "# In every cell, over the project's own flags, and never "
                                        "blamed. sm_native is the GPU in use.\n"
                                        "# flags: -arch=sm_native\n";

static const char axes[] =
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
    "cases:\n";

static const char case_settings[] =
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
    if (g_regex_match_simple("^[\\w./][\\w./+-]*\\.[A-Za-z]\\w*\\z", text, G_REGEX_RAW, 0)) {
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

static gboolean check_text(const char *text, GError **error)
{
    return g_utf8_validate(text, -1, NULL) ||
           cb_fail(error, CB_ERROR_INPUT,
                   "a matrix cannot hold '%s', which is not UTF-8\nhint: rename the file", text);
}

/* Appends the line "KEY: TEXT", where `key` has its indentation. */
static gboolean append_setting(GString *yaml, const char *key, const char *text, GError **error)
{
    if (!check_text(text, error))
        return FALSE;
    g_string_append_printf(yaml, "%s: ", key);
    append_scalar(yaml, text);
    g_string_append_c(yaml, '\n');
    return TRUE;
}

static gboolean check_source(const char *source, GError **error)
{
    if (g_str_has_suffix(source, ".yaml") || g_str_has_suffix(source, ".yml"))
        return cb_fail(error, CB_ERROR_INPUT,
                       "'%s' is not a source\nhint: name the matrix to write with -o, as in "
                       "'cudabisect init main.cu -o matrix.yaml'",
                       source);
    return g_file_test(source, G_FILE_TEST_IS_REGULAR) ||
           cb_fail(error, CB_ERROR_INPUT, "there is no source file '%s'", source);
}

static gboolean defines_main(const char *source)
{
    g_autofree char *text = NULL;
    return cb_path_is_source(source) && g_file_get_contents(source, &text, NULL, NULL) &&
           g_regex_match_simple(MAIN_PATTERN, text, G_REGEX_RAW, 0);
}

/* With no `folder` for the matrix, paths stay as typed. */
static gboolean append_sources(GString *yaml, const char *const *sources, const char *folder,
                               GError **error)
{
    g_string_append(yaml, "  - sources: [");
    for (; *sources; sources++) {
        g_autofree char *path = folder ? make_relative(*sources, folder) : g_strdup(*sources);
        if (!check_text(path, error))
            return FALSE;
        append_scalar(yaml, path);
        g_string_append(yaml, sources[1] ? ", " : "]\n");
    }
    return TRUE;
}

/* A case is named after its first source, which will not do for a/main.cu and b/main.cu. */
static gboolean shares_stem(const char *source, const CbWords *sources)
{
    g_autofree char *stem = cb_path_stem(source);
    CB_FOR_EACH (const char, other, sources) {
        g_autofree char *other_stem = cb_path_stem(other);
        if (other != source && g_str_equal(stem, other_stem))
            return TRUE;
    }
    return FALSE;
}

/* A case for each source that defines main(), with all those that do not. */
static gboolean append_programs(GString *yaml, char **sources, const char *folder, GError **error)
{
    g_autoptr(CbWords) mains = cb_words_new();
    g_autoptr(CbWords) shared = cb_words_new();
    for (char **source = sources; *source; source++) {
        if (!check_source(*source, error))
            return FALSE;
        cb_words_add_once(defines_main(*source) ? mains : shared, *source);
    }
    if (mains->len < 2)
        return append_sources(yaml, cb_words_of(sources), folder, error);
    CB_FOR_EACH (const char, source, mains) {
        g_auto(GStrv) own = cb_words_concat(CB_WORDS(source), cb_words_view(shared));
        if (!append_sources(yaml, cb_words_of(own), folder, error) ||
            (shares_stem(source, mains) && !append_setting(yaml, "    name", source, error)))
            return FALSE;
    }
    return TRUE;
}

/* Sets `build` to the usual command for the build file in `dir`, or to NULL for CMake. */
static gboolean find_build(const char *dir, const char **build, GError **error)
{
    static const struct {
        const char *file, *build;
    } systems[] = {
        { "CMakeLists.txt", NULL },
        { "GNUmakefile", "make" },
        { "makefile", "make" },
        { "Makefile", "make" },
        { "meson.build", "meson setup cudabisect-build && ninja -C cudabisect-build" },
        { "build.ninja", "ninja" },
    };
    for (guint i = 0; i < G_N_ELEMENTS(systems); i++) {
        *build = systems[i].build;
        if (cb_path_exists(dir, systems[i].file))
            return TRUE;
    }
    return cb_fail(error, CB_ERROR_INPUT,
                   "'%s' has no CMakeLists.txt, Makefile, meson.build or build.ninja\n"
                   "hint: give its build command with --build, and the folder with --dir",
                   dir);
}

static gboolean append_project(GString *yaml, const char *dir, const char *folder, GError **error)
{
    const char *build = given.build;
    if (!g_file_test(dir, G_FILE_TEST_IS_DIR))
        return cb_fail(error, CB_ERROR_INPUT, "there is no folder '%s'", dir);
    if (given.cmake && !cb_path_exists(dir, "CMakeLists.txt"))
        return cb_fail(error, CB_ERROR_INPUT, "--cmake: there is no CMakeLists.txt in '%s'", dir);
    if (!build && !find_build(dir, &build, error))
        return FALSE;

    g_autofree char *real = cb_path_real(NULL, dir);
    g_autofree char *name = g_path_get_basename(real);
    g_autofree char *path = folder ? cb_path_relate(folder, real) : g_strdup(dir);
    if (!append_setting(yaml, "  - name", name, error) ||
        !append_setting(yaml, build ? "    dir" : "    cmake", *path ? path : ".", error) ||
        (build && !append_setting(yaml, "    build", build, error)) ||
        (given.run && !append_setting(yaml, "    run", given.run, error)))
        return FALSE;
    if (!given.run)
        g_string_append(yaml, "    # run: ./app                   # without it, building is the "
                              "test\n");
    if (!build)
        g_string_append(yaml, "    # configure: [-DWITH_MPI=OFF]  # more arguments for cmake\n");
    return TRUE;
}

/* Sets `dir` to the folder of the project, or to NULL if the operands are sources. */
static gboolean find_project(char **operands, const char **dir, GError **error)
{
    gboolean is_folder = *operands && !operands[1] && g_file_test(*operands, G_FILE_TEST_IS_DIR);
    if (!!*operands + !!given.cmake + !!given.build != 1)
        return cb_fail(error, CB_ERROR_INPUT,
                       "init needs one of: the sources of a program, a project's folder, --cmake "
                       "or --build\nhint: as in 'cudabisect init main.cu -o matrix.yaml'");
    if (given.dir && !given.build)
        return cb_fail(error, CB_ERROR_INPUT, "--dir goes with --build");
    *dir = is_folder ? *operands : given.cmake;
    if (given.build)
        *dir = given.dir ? given.dir : ".";
    return *dir || !given.run || cb_fail(error, CB_ERROR_INPUT, "--run goes with a project");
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
    g_auto(GStrv) operands =
        cb_words_concat(cb_words_of(args->operands), cb_words_of(args->after_dashes));
    const char *project = NULL;
    if (!find_project(operands, &project, error))
        return FALSE;
    g_autofree char *folder = output ? real_folder_of(output) : NULL;
    if (output && !folder)
        return cb_fail(error, CB_ERROR_INPUT, "cannot create %s: %s", output, g_strerror(errno));

    g_autoptr(GString) yaml = g_string_new(heading);
    g_string_append(yaml, project ? flags_for_project : flags_for_sources);
    g_string_append(yaml, axes);
    if (!(project ? append_project(yaml, project, folder, error)
                  : append_programs(yaml, operands, folder, error)))
        return FALSE;
    g_string_append(yaml, case_settings);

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
    const GOptionArg text = G_OPTION_ARG_FILENAME;
    const GOptionEntry entries[] = {
        { "output", 'o', 0, text, &given.output,
          "Write the matrix to this new file instead of printing it", "FILE" },
        { "cmake", 0, 0, text, &given.cmake, "Describe the CMake project in DIR", "DIR" },
        { "build", 0, 0, text, &given.build, "Describe the project that CMD builds", "CMD" },
        { "dir", 0, 0, text, &given.dir, "With --build: the project's folder (default: .)", "DIR" },
        { "run", 0, 0, text, &given.run, "The command that tests the project once it is built",
          "CMD" },
        { 0 },
    };
    const CbUsage usage = {
        .operands = "SOURCE... | DIR",
        .summary = "Write a matrix file to start from, for your sources or your project.",
        .example = "cudabisect init main.cu kernels.cu -o matrix.yaml\n"
                   "  cudabisect init . --run ./app -o matrix.yaml",
        .entries = { entries },
    };
    g_autoptr(CbArgs) args = cb_args_parse(argv, &usage, error);
    const char *output = g_strcmp0(given.output, "-") == 0 ? NULL : given.output;
    return args && init(args, output, error) ? CB_EXIT_YES : CB_EXIT_INPUT;
}
