/* A pasted command is built as the real nvcc builds it, or is refused with the cause. */
#include "cudabisect/matrix/pasted.h"
#include "cudabisect/base/error.h"
#include "cudabisect/base/path.h"
#include "cudabisect/base/shutdown.h"
#include "cudabisect/base/words.h"
#include "cudabisect/cases/build.h"

#include <glib/gstdio.h>
#include <string.h>

enum { ROUNDS_PER_MODE = 3, MAX_FLAGS = 9 };

static char *folder;  /* holds the files that commands name */
static char *planner; /* the real nvcc, which with PLAN=1 only prints its plan */
static CbBuilder *builder;

static CbCase *read_line(const char *line, CbOptions **options, GError **error)
{
    return cb_pasted_read(CB_WORDS(line), folder, planner, options, error);
}

typedef struct {
    const char *name, *line, *expected;
} Row;

/* What is expected is the line that the tool prints for the case. */
static const Row readings[] = {
    { "cmake", "cd sub && nvcc -MD -MT s.o -MF s.o.d -x cu -c s.cuh -o s.o",
      "cd sub && nvcc -x=cu s.cuh -c" },
    { "ninja", ": && nvcc a.cu -o app && :", "nvcc a.cu && ./a.out" },
    { "own-line", "A='x y' nvcc a.cu && A='x y' ./a.out 'b && c' '$d'",
      "A='x y' nvcc a.cu && A='x y' ./a.out 'b && c' '$d'" },
    { "variable-of-the-run", "nvcc a.cu -o sub/p&&A=1 sub/p 2", "A=1 nvcc a.cu && A=1 ./a.out 2" },
    { "variable-of-nvcc", "CPATH=sub nvcc a.cu -odir sub && ./sub/a.out",
      "CPATH=sub nvcc a.cu && CPATH=sub ./a.out" },
    { "lines", "\nnvcc -g \\\n  a.cu &&\n./a.out # it's slow\n", "nvcc -g a.cu && ./a.out" },
    { "run", "nvcc --run a.cu -run-args -n,5 --run-args 'x y'", "nvcc a.cu && ./a.out -n 5 x y" },
    { "device-link", "nvcc -dlink x.o l.a -o d.o", "nvcc x.o l.a -dlink" },
};

static void test_reading(const void *data)
{
    const Row *row = data;
    g_autoptr(GError) error = NULL;
    g_autoptr(CbOptions) options = NULL;
    g_autoptr(CbCase) c = read_line(row->line, &options, &error);
    g_assert_no_error(error);

    g_autofree char *build = cb_build_command(c, options, NULL);
    g_autofree char *run = cb_build_run_command(c, options, NULL);
    g_autofree char *line = g_strconcat(g_str_has_suffix(c->dir, "/sub") ? "cd sub && " : "", build,
                                        run ? " && " : NULL, run, NULL);
    g_assert_cmpstr(line, ==, row->expected);
}

static const Row refusals[] = {
    { "pipe", "nvcc a.cu && ./a.out | grep PASS", "carry out: '|'" },
    { "semicolon", "nvcc a.cu; ./a.out", "carry out: ';'" },
    { "redirection", "nvcc a.cu 2>log", "carry out: '>log'" },
    { "variable", "nvcc \"-DX=$HOME\" a.cu", "carry out: '$HOME" },
    { "substitution", "nvcc `echo a.cu`", "carry out: '`echo'" },
    { "pattern", "nvcc *.cu", "carry out: '*.cu'" },
    { "braces", "nvcc {a,b}.cu", "carry out: '{a,b}.cu'" },
    { "second-line", "nvcc a.cu\n./a.out", "a second line" },
    { "open-quote", "nvcc 'a.cu", "quote is not closed" },
    { "half-a-chain", "nvcc a.cu &&", "a command is missing" },
    { "no-nvcc", "cd sub", "followed by an nvcc command" },
    { "no-folder", "cd none && nvcc a.cu", "no folder 'none'" },
    { "source-elsewhere", "cd sub && nvcc a.cu", "no source file 'a.cu'" },
    { "no-source", "nvcc x.o", "names no source file" },
    { "not-on-path", "PATH=sub nvcc a.cu", "no 'nvcc' on the PATH" },
    { "other-program", "nvcc a.cu -o app && ./a.out", "not './a.out'" },
    { "third-command", "nvcc a.cu && ./a.out && echo ok", "with 'echo'" },
    { "no-program", "nvcc -c a.cu && ./a.out", "with '-c' nvcc makes no program" },
    { "two-values", "A=1 nvcc a.cu && A=2 ./a.out", "'A=1' is set for only one" },
    { "variable-not-for-the-run", "A=1 nvcc a.cu && ./a.out", "'A=1' is set for only one" },
    { "variable-not-for-nvcc", "nvcc a.cu && CPATH=x ./a.out", "'CPATH=x' is set for only one" },
    { "shell-in-run-args", "nvcc -run a.cu -run-args '>x'", "acts on the '>'" },
    { "dry-run", "nvcc --dryrun a.cu", "builds nothing" },
    { "macro-twice", "nvcc -DA=1 -DA=2 -Xcompiler -Werror a.cu", "warnings are errors" },
    { "one-name-for-two", "nvcc -c a.cu b.cu -o a.o", "A single input file is required" },
    { "contradiction", "nvcc -dc -rdc=false a.cu", "is not compatible with" },
};

static void test_refusal(const void *data)
{
    const Row *row = data;
    g_autoptr(GError) error = NULL;
    g_autoptr(CbOptions) options = NULL;
    g_assert_null(read_line(row->line, &options, &error));
    g_assert_error(error, CB_ERROR, CB_ERROR_INPUT);
    if (!strstr(error->message, row->expected))
        g_assert_cmpstr(error->message, ==, row->expected);
}

/* A mode, in each of its spellings, and inputs that it takes. */
typedef struct {
    const char *spellings[3], *inputs[4];
} Mode;

static const Mode modes[] = {
    { { "-link", "" }, { "x.o a.cu l.a c.cpp y.o", "l.a a.cu", "-x cu k.cuh" } },
    { { "-run", "--run" }, { "a.cu", "x.o c.cpp" } },
    { { "-c", "--compile" }, { "-x cu k.cuh", "a.cu c.cpp", "a.cu" } },
    { { "-dc", "--device-c" }, { "a.cu", "k.ptx", "k.cubin" } },
    { { "-dw", "--device-w" }, { "a.cu", "b.cu a.cu" } },
    { { "-cubin", "--cubin" }, { "k.ptx", "a.cu", "b.cu k.ptx" } },
    { { "-ptx", "--ptx" }, { "a.cu", "-x cu c.cpp", "b.cu a.cu" } },
    { { "-fatbin", "--fatbin" }, { "a.cu", "k.cubin", "k.ptx" } },
    { { "-cuda", "--cuda" }, { "a.cu", "a.cu b.cu" } },
    { { "-optix-ir", "--optix-ir" }, { "a.cu" } },
    { { "-ltoir -dlto -dc", "--ltoir -dlto -rdc=true" }, { "a.cu" } },
    { { "-lib", "--lib" }, { "x.o a.cu y.o", "c.cpp l.a a.cu" } },
    { { "-shared", "--shared" }, { "x.o a.cu l.a", "c.cpp" } },
    { { "-dlink", "--device-link" }, { "x.o k.cubin a.cu l.a k.ptx", "y.o x.o" } },
    { { "-cubin -dlink", "-dlink -fatbin" }, { "x.o a.cu" } },
    { { "-r", "--relocatable-link" }, { "x.o c.cpp" } },
    { { "-E", "--preprocess" }, { "a.cu", "c.cpp a.cu" } },
    { { "-M", "--generate-dependencies" }, { "a.cu", "c.cpp a.cu" } },
    { { "-MM", "--generate-nonsystem-dependencies" }, { "c.cpp" } },
    { { "-fdevice-syntax-only -c", "-c -shared" }, { "a.cu" } },
};

/* Each is drawn at most once for a command. No two set a macro or a level by the same flag, since
 * then the plan would lack the one that loses. */
static const char *const flags[] = {
    "-O3",
    "-Xcompiler -O1",
    "-DA=1 --undefine-macro B",
    "-Xcompiler=-UA,-DB=2",
    "-g",
    "-Xcompiler -g0",
    "--std c++17",
    "-Isub -I. -Isub",
    "-include k.cuh -include k.cuh",
    "--generate-code=arch=compute_80,code=[sm_80]",
    "--use_fast_math",
    "-maxrregcount 32",
    "-Xptxas -maxrregcount=64",
    "-Xcompiler -fPIC,-Wall -Xcompiler -fPIC",
    "-Xcompiler --param -Xcompiler a=1 -Xcompiler --param -Xcompiler b=1",
    "-Xcompiler -lhost -Xcompiler -fopenmp",
    "-Xcompiler -Xassembler -w -Xcompiler -a -Xcompiler -Xassembler -lineinfo -Xcompiler -b",
    "-Xcudafe --diag_suppress -Xcudafe 177 -Xcudafe --diag_suppress -Xcudafe 550",
    "-Xcudafe --diag_warning -restrict -Xcudafe 1 -Xcudafe=--diag_warning -noeh -Xcudafe=2",
    "-Xlinker -rpath -Xlinker /a -Xlinker -rpath -Xlinker /b",
    "-Xlinker --as-needed -lm -Lsub -Xlinker --no-as-needed -lm",
    "-Xptxas -O1,-v",
    "-Xptxas --knob -Xptxas a=1 -Xptxas --knob -Xptxas a=2",
    "-Xcicc --diag_suppress=1 -Xcicc --diag_suppress=2",
    "-Xcicc --Xopt -Xcicc -a=1 -Xcicc --Xopt -Xcicc -a=2",
    "-Xnvlink --use -Xnvlink a -Xnvlink -lz -Xnvlink --use -Xnvlink a",
    "-Xfatbin --ident -Xfatbin a -Xfatbin --ident -Xfatbin b",
    "-forward-unknown-to-host-compiler -Wl,-z,now -fno-plt -Wl,-z,now",
};

static void insert_somewhere(GRand *rand, GPtrArray *parts, const char *part)
{
    g_ptr_array_insert(parts, g_rand_int_range(rand, 0, (int)parts->len + 1), (void *)part);
}

static char *generate(GRand *rand, const Mode *mode, guint round)
{
    const char *inputs = mode->inputs[round % g_strv_length((char **)mode->inputs)];
    g_autoptr(GPtrArray) parts = g_ptr_array_new();
    for (int n = g_rand_int_range(rand, 0, MAX_FLAGS) + 1; n > 0; n--) {
        const char *flag = flags[g_rand_int_range(rand, 0, G_N_ELEMENTS(flags))];
        gboolean refused = strstr(flag, "--generate-code") && strstr(mode->spellings[0], "-dlto");
        if (!refused && !g_ptr_array_find(parts, flag, NULL))
            g_ptr_array_add(parts, (void *)flag);
    }
    insert_somewhere(rand, parts, mode->spellings[round % 2]);
    insert_somewhere(rand, parts, inputs);
    if (!strchr(inputs, ' ') && g_rand_boolean(rand))
        insert_somewhere(rand, parts, "-o made");
    g_ptr_array_add(parts, NULL);
    g_autofree char *arguments = g_strjoinv(" ", (char **)parts->pdata);
    return g_strconcat("nvcc ", arguments, NULL);
}

/* The commands of a plan, without the names of temporary files and of what is made. */
static char *steps_of(const char *plan)
{
    static const char *const unstable[] = {
        "(?m)^(#\\$ (\\w+=|rm |\\./\")|nvcc warning).*\n", /* variables, rm, -run and warnings */
        "[^ \"=]*tmpxft_\\w+-\\d+(_\\w*)?",
        " (-o|>|cr|--create=|--embedded-fatbin=) ?\\S+",
        "-D__NV_MODULE_ID=\\S+",
        " (?= |$)",
    };
    char *steps = g_strdup(plan);
    for (gsize i = 0; i < G_N_ELEMENTS(unstable); i++) {
        g_autoptr(GRegex) regex = g_regex_new(unstable[i], G_REGEX_MULTILINE, 0, NULL);
        g_autofree char *before = steps;
        steps = g_regex_replace_literal(regex, before, -1, 0, "", 0, NULL);
    }
    return steps;
}

/* The plan of a shell line that starts with "nvcc". */
static char *plan_of_line(const char *line)
{
    g_autofree char *script = g_strconcat("\"$0\" --dryrun", line + strlen("nvcc"), NULL);
    CbCommand command = { .argv = CB_WORDS("sh", "-c", script, planner), .dir = folder };
    g_autoptr(CbProcessResult) result = cb_process_run(&command, NULL);
    if (!cb_process_succeeded(result))
        g_error("%s: %s", line, result->err->str);
    return steps_of(result->err->str);
}

static char *plan_of_build(const CbCase *c, const CbOptions *options)
{
    g_autoptr(CbOptions) planning = cb_options_copy(options);
    g_ptr_array_add(planning, (void *)cb_option_of_env("PLAN", "1"));
    g_autofree char *private = cb_folder_make_unique(folder, "build", NULL);
    CbBuildRequest request = { .c = c, .options = planning, .folder = private };
    g_autoptr(GError) error = NULL;
    g_autoptr(CbBuild) build = cb_builder_build(builder, &request, &error);
    g_assert_no_error(error);
    g_assert_cmpstr(build->reason, ==, NULL);
    g_assert_cmpint(build->argv == NULL, ==, c->mode->len > 0);
    return steps_of(build->log);
}

static void test_plans(const void *data)
{
    const Mode *mode = data;
    g_autoptr(GRand) rand = g_rand_new_with_seed((guint32)(mode - modes));
    for (guint round = 0; round < (g_test_thorough() ? 20 : ROUNDS_PER_MODE); round++) {
        g_autofree char *line = generate(rand, mode, round);
        g_test_message("%s", line);
        g_autoptr(GError) error = NULL;
        g_autoptr(CbOptions) options = NULL;
        g_autoptr(CbCase) c = read_line(line, &options, &error);
        g_assert_no_error(error);

        g_autofree char *original = plan_of_line(line);
        g_autofree char *built = plan_of_build(c, options);
        g_assert_true(g_str_has_prefix(original, "#$ "));
        g_assert_cmpstr(built, ==, original);

        g_autofree char *printed = cb_build_command(c, options, NULL);
        g_autofree char *shown = plan_of_line(printed);
        g_assert_cmpstr(shown, ==, original);
    }
}

static char *write_file(const char *name, const char *text)
{
    char *path = g_build_filename(folder, name, NULL);
    g_assert_true(g_file_set_contents(path, text, -1, NULL));
    return path;
}

static void make_files(void)
{
    g_autofree char *sub = g_build_filename(folder, "sub", NULL);
    g_assert_true(cb_folder_make(sub, NULL));
    static const char *const names[] = { "a.cu", "b.cu", "c.cpp", "k.cuh",     "k.ptx",
                                         "x.o",  "y.o",  "l.a",   "sub/s.cuh", "k.cubin" };
    for (gsize i = 0; i < G_N_ELEMENTS(names); i++)
        g_free(write_file(names[i], ""));

    g_autoptr(GError) error = NULL;
    const CbToolkit *toolkit = cb_toolkit_get(NULL, &error);
    g_assert_no_error(error);
    g_autofree char *nvcc = g_shell_quote(toolkit->nvcc);
    g_autofree char *script =
        g_strdup_printf("#!/bin/sh\n"
                        "[ \"$PLAN\" ] || exec %s \"$@\"\n"
                        "for word; do [ \"$last\" = -o ] && : >\"$word\"; last=$word; done\n"
                        "exec %s --dryrun \"$@\"\n",
                        nvcc, nvcc);
    planner = write_file("planner", script);
    g_assert_cmpint(g_chmod(planner, 0700), ==, 0);
}

static void add_test(const char *group, const char *name, const void *row, GTestDataFunc test)
{
    g_autofree char *path = g_strdup_printf("/pasted/%s/%s", group, name);
    g_test_add_data_func(g_strdelimit(path, " ", '_'), row, test);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_assert_true(cb_shutdown_prepare(NULL));
    folder = cb_folder_make_unique(cb_shutdown_scratch(), "pasted", NULL);
    make_files();
    g_autoptr(CbSlots) slots = cb_slots_new(1);
    CbBuilderSettings settings = { .slots = slots, .nvcc = planner, .out_dir = folder };
    builder = cb_builder_new(&settings, NULL);

    for (gsize i = 0; i < G_N_ELEMENTS(readings); i++)
        add_test("reads", readings[i].name, &readings[i], test_reading);
    for (gsize i = 0; i < G_N_ELEMENTS(refusals); i++)
        add_test("refuses", refusals[i].name, &refusals[i], test_refusal);
    for (gsize i = 0; i < G_N_ELEMENTS(modes); i++)
        add_test("plans-as-nvcc-does", modes[i].spellings[0] + 1, &modes[i], test_plans);
    int status = g_test_run();

    cb_builder_free(builder);
    g_free(planner);
    g_free(folder);
    cb_shutdown_finish();
    return status;
}
