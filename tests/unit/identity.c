/* Builds by way of the stage cache and by plain nvcc, and wants the same bytes.
 *
 * With `-m slow` it also covers every pair of the catalogue's options, over all the reproducers.
 * $NVCC names the toolkit. It is run from the top of the checkout. */
#include "cudabisect/base/path.h"
#include "cudabisect/base/shutdown.h"
#include "cudabisect/base/words.h"
#include "cudabisect/nvcc/compiler.h"
#include "cudabisect/options/options.h"
#include "cudabisect/toolchain/toolkit.h"

#include <glob.h>
#include <string.h>
#include <utime.h>

enum { TARGET_SM = 90, MAX_AXES = 32, MAX_VALUES = 8, CANDIDATES = 300, SEED = 1 };

static const CbToolkit *toolkit;
static CbCompiler *compiler;
static char *sources; /* the folder that has `files` */
static int cicc_runs;
static int links; /* runs of the stage that writes "app" */

static const char *const files[][2] = {
    { "main.cu", "#include \"a b.h\"\n"
                 "namespace { __global__ void k(float *v) { *v = *v / N + 1; } }\n"
                 "int main() { k<<<1, 1>>>(0); }\n" },
    { "a b.h", "#define N 3\n" },
    { "caller.cu", "__device__ int triple(int);\n"
                   "__global__ void k(int *v) { *v = triple(*v); }\n"
                   "int main() { k<<<1, 1>>>(0); }\n" },
    { "callee.cu", "__device__ int triple(int x) { return 3 * x; }\n" },
    { "host.cpp", "int twice(int x) { return 2 * x; }\n" },
    { "other.c", "int thrice(int x) { return 3 * x; }\n" },
};

static void count_stages(const char *domain, GLogLevelFlags level, const char *text, void *data)
{
    (void)domain, (void)level, (void)data;
    g_atomic_int_add(&links, g_pattern_match_simple("ran * for app in *", text));
    g_atomic_int_add(&cicc_runs, g_str_has_prefix(text, "ran cicc"));
    if (!g_str_has_prefix(text, "ran "))
        g_printerr("# %s\n", text);
}

static char *new_folder(void)
{
    char *folder = cb_folder_make_unique(cb_shutdown_scratch(), "test", NULL);
    g_assert_nonnull(folder);
    return folder;
}

static char *write_sources(void)
{
    char *folder = new_folder();
    for (gsize i = 0; i < G_N_ELEMENTS(files); i++) {
        g_autofree char *path = g_build_filename(folder, files[i][0], NULL);
        g_assert_true(g_file_set_contents(path, files[i][1], -1, NULL));
    }
    return folder;
}

static GBytes *read_file(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    char *content;
    gsize size;
    g_assert_true(g_file_get_contents(path, &content, &size, NULL));
    return g_bytes_new_take(content, size);
}

/* Tells whether it succeeded, which it must not do by falling back on plain nvcc. */
static gboolean run_nvcc(CbNvccCall call, const char *line, const char *const *more)
{
    g_auto(GStrv) words = NULL;
    g_assert_true(g_shell_parse_argv(line, NULL, &words, NULL));
    g_auto(GStrv) args = cb_words_concat((const char *const *)words, more);
    g_autofree char *scratch = new_folder();
    call.nvcc = toolkit->nvcc;
    call.args = (const char *const *)args;
    call.scratch = scratch;

    gboolean staged;
    g_autoptr(GError) error = NULL;
    g_autoptr(CbProcessResult) result = cb_compiler_run(compiler, &call, &staged, &error);
    g_assert_no_error(error);
    if (!cb_process_succeeded(result))
        g_printerr("# nvcc %s: exit %d\n", line, result->exit_code);
    else if (staged == call.plain)
        g_error("the cache had no part in: nvcc %s", line);
    return cb_process_succeeded(result);
}

/* With -g, the debug records name the work files, and the build id is a digest of those too. */
static void strip_debug_records(const char *path)
{
    CbCommand command = { .argv = CB_WORDS("objcopy", "--strip-debug", "--remove-section",
                                           ".note.gnu.build-id", path) };
    g_autoptr(CbProcessResult) result = cb_process_run(&command, NULL);
    g_assert_true(result && cb_process_succeeded(result));
}

/* The program, or NULL. --keep is what fixes the names of nvcc's temporary files. */
static GBytes *build(const char *line, gboolean plain)
{
    g_autofree char *folder = new_folder();
    g_autofree char *path = g_build_filename(folder, "app", NULL);
    gboolean built = run_nvcc((CbNvccCall){ .dir = sources, .plain = plain }, line,
                              CB_WORDS("-o", path, plain ? "--keep" : NULL, "--keep-dir", folder));
    if (built && strstr(line, " -g "))
        strip_debug_records(path);
    GBytes *program = built ? read_file(folder, "app") : NULL;
    cb_folder_remove(folder);
    return program;
}

/* Fails the test if the two paths differ. FALSE if there is nothing to compare: neither builds, or
 * nvcc differs from itself, as it does where a module id holds its process id. */
static gboolean compare(const char *line)
{
    g_autoptr(GBytes) staged = build(line, FALSE);
    g_autoptr(GBytes) plain = build(line, TRUE);
    g_assert_true(!staged == !plain);
    if (!plain || g_bytes_equal(staged, plain))
        return plain != NULL;
    g_autoptr(GBytes) again = build(line, TRUE);
    if (g_bytes_equal(plain, again))
        g_error("the programs differ: nvcc %s", line);
    g_printerr("# nvcc %s: differs from itself\n", line);
    return FALSE;
}

typedef struct {
    const char *path, *line;
    gboolean links_twice; /* the device code cannot be patched into the first link's program */
    const char *needs;    /* a program, or NULL */
} Row;

static const Row rows[] = {
    { "/identity/machine-code", "-arch=sm_90 main.cu", FALSE, NULL },
    { "/identity/ptx-only", "-arch=compute_90 -Xptxas -O1 main.cu", FALSE, NULL },
    { "/identity/debug", "-arch=sm_90 -G -g main.cu", FALSE, NULL },
    { "/identity/device-link", "-rdc=true -O2 caller.cu callee.cu host.cpp other.c -lm", FALSE,
      NULL },
    { "/identity/two-targets",
      "-rdc=true -gencode arch=compute_80,code=sm_80 "
      "-gencode arch=compute_90,code=[sm_90,compute_90] caller.cu callee.cu",
      FALSE, NULL },
    { "/identity/suffixed-target", "-arch=sm_90a main.cu", FALSE, NULL },
    { "/identity/object", "-lineinfo -c main.cu", FALSE, NULL },
    { "/identity/shared-library", "-shared -Xcompiler -fPIC main.cu", FALSE, NULL },
    { "/identity/stripped", "-Xlinker -s,--build-id=none main.cu", FALSE, NULL },
    { "/identity/dropped-sections", "-Xlinker --gc-sections main.cu", TRUE, NULL },
    { "/identity/another-build-id", "-Xlinker --build-id=md5 main.cu", TRUE, NULL },
    { "/identity/gold", "-Xcompiler -fuse-ld=gold -Xlinker --build-id main.cu", TRUE, "ld.gold" },
    { "/identity/lld", "-Xcompiler -fuse-ld=lld -Xlinker --build-id main.cu", TRUE, "ld.lld" },
    { "/identity/clang", "-ccbin clang++ -allow-unsupported-compiler main.cu", FALSE, "clang++" },
};

static gboolean can_run(const char *needs)
{
    g_autofree char *found = needs ? g_find_program_in_path(needs) : NULL;
    if (!toolkit)
        g_test_skip("there is no nvcc");
    else if (needs && !found)
        g_test_skip("a program that it needs is not installed");
    g_log_set_handler(NULL, G_LOG_LEVEL_INFO, count_stages, NULL);
    links = cicc_runs = 0;
    return toolkit && (!needs || found);
}

static void test_row(const void *data)
{
    const Row *row = data;
    if (!can_run(row->needs))
        return;
    g_assert_true(compare(row->line));
    g_assert_cmpint(links > 1, ==, row->links_twice);
}

/* Device code of the same size is patched into the program that was linked before. */
static void test_shared_link(void)
{
    if (!can_run(NULL))
        return;
    g_autoptr(GBytes) first = build("-arch=sm_90 -Xlinker -O1 -Xptxas -O1 main.cu", FALSE);
    g_autoptr(GBytes) second = build("-arch=sm_90 -Xlinker -O1 -Xptxas -O2 main.cu", FALSE);
    g_assert_false(g_bytes_equal(first, second));
    g_assert_cmpint(links, ==, 1);
}

/* Two copies of a project share their stages, and give what nvcc gives in the original. */
static void test_copies(void)
{
    if (!can_run(NULL))
        return;
    const char *line = "-rdc=true -lineinfo -MD -MP -MT target -MF main.d -c main.cu -o main.o";
    g_autofree char *keep = new_folder();
    g_assert_true(run_nvcc((CbNvccCall){ .dir = sources, .plain = TRUE }, line,
                           CB_WORDS("--keep", "--keep-dir", keep)));
    for (guint i = 0; i < 2; i++) {
        g_autofree char *copy = write_sources();
        CbNvccCall call = { .dir = copy, .root = copy, .root_as = sources };
        g_assert_true(run_nvcc(call, line, NULL));
        for (const char *const *name = CB_WORDS("main.o", "main.d"); *name; name++) {
            g_autoptr(GBytes) staged = read_file(copy, *name);
            g_autoptr(GBytes) plain = read_file(sources, *name);
            g_assert_true(g_bytes_equal(staged, plain));
        }
    }
    g_assert_cmpint(cicc_runs, ==, 1);
}

/* Line tables record when each source was last modified. */
static void test_touched(void)
{
    if (!can_run(NULL))
        return;
    g_autoptr(GBytes) before = build("-lineinfo -c main.cu", FALSE);
    g_autofree char *path = g_build_filename(sources, "main.cu", NULL);
    g_assert_cmpint(utime(path, &(struct utimbuf){ .modtime = 1000 }), ==, 0);
    g_assert_true(compare("-lineinfo -c main.cu"));
}

/* The values of each setting that reach nvcc, after the empty one. */
typedef struct {
    guint count;
    GPtrArray *values[MAX_AXES];
    gboolean met[MAX_AXES][MAX_VALUES][MAX_AXES][MAX_VALUES];
} Cover;

/* Some toolkits are installed without the library that -dlto needs. */
static gboolean links_with_lto(void)
{
    CbCommand command = { .argv = CB_WORDS(toolkit->nvcc, "-dlto", "-arch=sm_90", "main.cu"),
                          .dir = sources };
    g_autoptr(CbProcessResult) result = cb_process_run(&command, NULL);
    return result && cb_process_succeeded(result);
}

static void add_axis(Cover *cover, const char *const *texts)
{
    GPtrArray *values = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(values, g_strdup(""));
    for (; *texts; texts++) {
        g_autoptr(CbOptions) parsed = cb_options_parse(*texts, ".", NULL);
        g_autoptr(CbOptions) options = cb_options_resolve_native(parsed, TARGET_SM);
        g_autofree const char **words = cb_options_words(options);
        if (words[0] && cb_toolkit_accepts(toolkit, words) &&
            (!g_str_equal(*texts, "-dlto") || links_with_lto()))
            g_ptr_array_add(values, g_strjoinv(" ", (char **)words));
        else if (words[0])
            g_test_message("this toolkit has no %s", *texts);
    }
    g_assert_true(cover->count < MAX_AXES && values->len <= MAX_VALUES);
    cover->values[cover->count++] = values;
}

static char *flags_of(const Cover *cover, const guint *row)
{
    GString *flags = g_string_new(" ");
    for (guint i = 0; i < cover->count; i++)
        if (row[i] > 0)
            g_string_append_printf(flags, "%s ", (char *)cover->values[i]->pdata[row[i]]);
    return g_string_free(flags, FALSE);
}

/* What the toolchain refuses whatever the source. */
static gboolean is_refused(const Cover *cover, const guint *row)
{
    g_autofree char *flags = flags_of(cover, row);
    return (!strstr(flags, "-dopt") &&
            cb_word_matches(flags, CB_WORDS("*-Xcicc* -G *", "*-Xptxas -O[123]* -G *"))) ||
           cb_word_matches(flags, CB_WORDS("*-dlto*compute_*", "*-dlto* -G *"));
}

static guint meet(Cover *cover, const guint *row, gboolean remember)
{
    guint fresh = 0;
    for (guint i = 0; i < cover->count; i++) {
        for (guint j = 0; j < i; j++) {
            gboolean *met = &cover->met[i][row[i]][j][row[j]];
            fresh += !*met;
            *met |= remember;
        }
    }
    return fresh;
}

/* The best of many random rows, or NULL once none of them has a pair that is new. */
static char *next_flags(Cover *cover, GRand *random)
{
    guint best[MAX_AXES];
    guint most = 0;
    for (guint tries = 0; tries < (most ? CANDIDATES : CANDIDATES * CANDIDATES); tries++) {
        guint row[MAX_AXES] = { 0 };
        for (guint i = 0; i < cover->count; i++)
            row[i] = (guint)g_rand_int_range(random, 0, (int)cover->values[i]->len);
        guint fresh = meet(cover, row, FALSE);
        if (fresh > most && !is_refused(cover, row)) {
            most = fresh;
            memcpy(best, row, sizeof best);
        }
    }
    return most && meet(cover, best, TRUE) ? flags_of(cover, best) : NULL;
}

/* Takes the reproducers in turn, and the next one if that leaves nothing to compare. */
static void check_flags(void *flags, void *data)
{
    static int turn;
    const glob_t *found = data;
    gsize first = (gsize)g_atomic_int_add(&turn, 1);
    for (gsize tries = 0;; tries++) {
        g_assert_cmpuint(tries, <, found->gl_pathc);
        gsize index = (first + tries) % found->gl_pathc;
        g_autofree char *path = cb_path_resolve(NULL, found->gl_pathv[index]);
        g_autofree char *quoted = g_shell_quote(path);
        g_autofree char *line = g_strconcat(flags, quoted, NULL);
        if (compare(line))
            break;
    }
    g_free(flags);
}

static void test_catalogue(void)
{
    if (!can_run(NULL))
        return;
    g_autofree Cover *cover = g_new0(Cover, 1);
    for (const CbCatalogueEntry *entry = cb_catalogue; entry->name; entry++)
        add_axis(cover, entry->values);
    add_axis(cover, CB_WORDS("-g"));

    glob_t found;
    g_assert_cmpint(glob("reproducers/*.cu", 0, NULL, &found), ==, 0);
    GThreadPool *pool =
        g_thread_pool_new(check_flags, &found, (int)g_get_num_processors(), TRUE, NULL);
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    gsize sets = 0;
    for (char *flags; (flags = next_flags(cover, random)); sets++)
        g_thread_pool_push(pool, flags, NULL);
    g_thread_pool_free(pool, FALSE, TRUE);

    g_assert_cmpuint(sets, >=, found.gl_pathc);
    g_test_message("nvcc %s: %zu sets of options over %zu reproducers", toolkit->version, sets,
                   found.gl_pathc);
    globfree(&found);
    for (guint i = 0; i < cover->count; i++)
        g_ptr_array_unref(cover->values[i]);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_assert_true(cb_shutdown_prepare(NULL));
    toolkit = cb_toolkit_get(g_getenv("NVCC"), NULL);
    sources = write_sources();
    g_autofree char *cache = new_folder();
    g_autoptr(CbSlots) slots = cb_slots_new(g_get_num_processors());
    compiler = cb_compiler_new(slots, cache, NULL);

    for (gsize i = 0; i < G_N_ELEMENTS(rows); i++)
        g_test_add_data_func(rows[i].path, &rows[i], test_row);
    g_test_add_func("/identity/shared-link", test_shared_link);
    g_test_add_func("/identity/copies-of-a-project", test_copies);
    g_test_add_func("/identity/touched-source", test_touched);
    if (g_test_slow())
        g_test_add_func("/identity/catalogue", test_catalogue);
    int status = g_test_run();

    cb_compiler_free(compiler);
    g_free(sources);
    cb_shutdown_finish();
    return status;
}
