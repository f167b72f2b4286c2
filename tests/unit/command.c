/* What a cell's options make of a project's compiler calls. */
#include "cudabisect/nvcc/command.h"
#include "cudabisect/capture/host.h"

typedef struct {
    const char *path, *call, *options, *expected;
} Row;

static const Row nvcc_rows[] = {
    { "/call/adds-options-last", "-c a.cu -o a.o", "-G", "-c a.cu -o a.o -G" },
    { "/call/keeps-the-projects-spelling", "--std c++17 -Xcompiler=-fPIC,-Wall -Wfoo -c a.cu", "",
      "--std c++17 -Xcompiler=-fPIC,-Wall -Wfoo -c a.cu" },
    { "/call/displaces-a-level", "--optimize 3 -c a.cu", "-O0", "-c a.cu -O0" },
    { "/call/displaces-a-level-in-a-list", "-Xcompiler -O3,-fPIC -c a.cu", "-O0",
      "-Xcompiler -fPIC -c a.cu -O0" },
    { "/call/displaces-a-level-among-spaces", "-Xcompiler '-O3 -fPIC' -c a.cu", "-O0",
      "-Xcompiler -fPIC -c a.cu -O0" },
    { "/call/displaces-line-info-by-debugging", "--generate-line-info -c a.cu", "-G",
      "-c a.cu -G" },
    { "/call/displaces-a-macro", "-D N=1 -DM -c a.cu", "-UN", "-DM -c a.cu -UN" },
    { "/call/displaces-every-target",
      "--generate-code=arch=compute_80,code=[compute_80,sm_80] -gencode arch=compute_90,code=sm_90 "
      "-c a.cu",
      "-arch=sm_86", "-c a.cu -arch=sm_86" },
    { "/call/displaces-half-of-dc", "-dc a.cu", "-rdc=false", "-c a.cu -rdc=false" },
    { "/call/displaces-the-runtime", "--cudart static a.o -o app", "-cudart shared",
      "a.o -o app -cudart=shared" },
    { "/call/removes-a-flag-however-it-is-spelt", "-O3 --use_fast_math -c a.cu",
      "without=-use_fast_math", "-O3 -c a.cu" },
    { "/call/removes-a-flag-from-a-list", "-Xptxas -v,-O1 -c a.cu", "'without=-Xptxas -O1'",
      "-Xptxas -v -c a.cu" },
    { "/call/removes-no-other-value", "-O2 -DN=1 -c a.cu", "without=-O3 without=-DN=2",
      "-O2 -DN=1 -c a.cu" },
    { "/call/spares-a-compile-the-libraries", "-c a.cu", "-lm -g", "-c a.cu -g" },
    { "/call/gives-a-device-link-the-libraries", "-dlink a.o -o d.o", "-lb -la",
      "-dlink a.o -o d.o -lb -la" },
    { "/call/passes-on-what-it-cannot-read", "--options-file missing.rsp -c a.cu", "-g",
      "--options-file missing.rsp -c a.cu -g" },
};

static const Row host_rows[] = {
    { "/host/gives-a-source-what-it-takes", "-O3 -DN=1 -c a.cpp",
      "-O1 -DN=2 -g -G -lm host_flags=true", "-O3 -DN=1 -c a.cpp -UN -O1 -DN=2 -g" },
    { "/host/unwraps-a-level", "-c a.cpp", "-Xcompiler -Os host_flags=true", "-c a.cpp -Os" },
    { "/host/gives-a-source-nothing-unless-asked", "-c a.cpp", "-O1 -DN=2", "-c a.cpp" },
    { "/host/always-gives-a-source-a-sanitizer", "-c a.cpp", "-O1 -Xcompiler -fsanitize=address",
      "-c a.cpp -fsanitize=address -g" },
    { "/host/removes-flags", "-O2 -D N=1 -ffast-math -Xlinker -O2 a.cpp",
      "without=-O2 without=-DN=1 without=-ffast-math", "-Xlinker -O2 a.cpp" },
    { "/host/gives-a-link-its-inputs", "a.o -o app",
      "-O1 -L/x -lb -la -Xlinker -z,now -Xcompiler -fopenmp",
      "a.o -o app -L/x -lb -la -Xlinker -z -Xlinker now -fopenmp" },
    { "/host/swaps-the-runtime", "a.o -lcudart_static /t/libcudart_static.a", "-cudart shared",
      "a.o -lcudart /t/libcudart.so" },
    { "/host/swaps-the-runtime-back", "a.o -lcudart", "-cudart static",
      "a.o -lcudart_static -lrt -lpthread -ldl" },
    { "/host/keeps-the-runtime-unless-asked", "a.o -lcudart_static /t/libcudart_static.a -lcudart",
      "-g", "a.o -lcudart_static /t/libcudart_static.a -lcudart" },
    { "/host/leaves-a-query", "--version", "-O1 -lm", "--version" },
};

static const Row obstacle_rows[] = {
    { "/obstacle/debugging-against-a-level", "-O2 -G -c a.cu", "-Xptxas -O2", "-G" },
    { "/obstacle/none-once-displaced", "-Xptxas -O2 -c a.cu", "-G -Xptxas -O0", NULL },
    { "/obstacle/none-in-line-info", "-lineinfo -c a.cu", "-G", NULL },
    { "/obstacle/none-once-removed", "-G -c a.cu", "-Xptxas -O2 without=-G", NULL },
    { "/obstacle/none-of-the-projects-making", "-G -lineinfo -c a.cu", "-O2", NULL },
};

static char **split(const char *line)
{
    char **words = NULL;
    g_assert_true(g_shell_parse_argv(line, NULL, &words, NULL));
    return words;
}

static CbNvccCommand *call_of(const char *line)
{
    g_auto(GStrv) words = split(line);
    return cb_nvcc_command_parse((const char *const *)words, "/");
}

static void assert_words(CbWords *taken, const char *expected)
{
    g_autoptr(CbWords) words = taken;
    g_autofree char *line = g_strjoinv(" ", (char **)cb_words_view(words));
    g_assert_cmpstr(line, ==, expected);
}

static void test_nvcc(const void *data)
{
    const Row *row = data;
    g_autoptr(CbNvccCommand) call = call_of(row->call);
    g_autoptr(CbOptions) options = cb_options_parse(row->options, "/", NULL);
    assert_words(cb_nvcc_command_rewrite(call, options), row->expected);
}

static void test_host(const void *data)
{
    const Row *row = data;
    g_auto(GStrv) words = split(row->call);
    CbHostCall call = cb_host_parse((const char *const *)words);
    g_autoptr(CbOptions) options = cb_options_parse(row->options, "/", NULL);
    assert_words(cb_host_rewrite(&call, options), row->expected);
}

static void test_obstacle(const void *data)
{
    const Row *row = data;
    g_autoptr(CbNvccCommand) call = call_of(row->call);
    g_autoptr(CbOptions) options = cb_options_parse(row->options, "/", NULL);
    const CbOption *obstacle = cb_nvcc_command_obstacle(call, options);
    g_assert_cmpstr(obstacle ? obstacle->text : NULL, ==, row->expected);
}

static void test_taking_apart(void)
{
    g_autoptr(CbNvccCommand) call = call_of("-x cu -Iinc a.cpp b.cpp -lm -shared -o lib.so");
    g_autoptr(CbOptions) options = cb_options_parse("-g -lz", "/", NULL);
    g_assert_cmpint(call->mode, ==, CB_MODE_LINK);
    assert_words(cb_nvcc_command_rewrite_source(call, options, "b.cpp", "1.o"),
                 "-x cu -Iinc b.cpp -g -c -o 1.o");
    assert_words(cb_nvcc_command_rewrite_link(call, options, CB_WORDS("0.o", "1.o")),
                 "-Iinc 0.o 1.o -lm -shared -o lib.so -g -lz");
}

static void add_rows(const Row *rows, gsize count, GTestDataFunc test)
{
    for (gsize i = 0; i < count; i++)
        g_test_add_data_func(rows[i].path, &rows[i], test);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_rows(nvcc_rows, G_N_ELEMENTS(nvcc_rows), test_nvcc);
    add_rows(host_rows, G_N_ELEMENTS(host_rows), test_host);
    add_rows(obstacle_rows, G_N_ELEMENTS(obstacle_rows), test_obstacle);
    g_test_add_func("/call/takes-a-link-apart", test_taking_apart);
    return g_test_run();
}
