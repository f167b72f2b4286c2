#include "run_time.h"

#include "cudabisect/base/path.h"
#include "cudabisect/capture/watch_format.h"
#include "cudabisect/options/paths.h"
#include "cudabisect/ptx/ptx.h"

/* The name is on screen and in JSON; kernels of generated code can have very long ones. */
#define UNIT_NAME "%.48s-%.8s%s"
#define INCLUDED_NAME "(?m)^[ \\t]*#[ \\t]*include[ \\t]*[<\"]([^>\"\\n]+)"

typedef struct {
    GChecksum *sum;
    const char *work;
    const CbWords *folders; /* where headers are looked for */
    GHashTable *seen;       /* real paths */
} Walk;

static void add_text(const Walk *walk, const char *text)
{
    g_autofree char *lasting = cb_word_replace(text, walk->work, "");
    cb_digest_add(walk->sum, lasting);
}

static char *find_header(const Walk *walk, const char *beside, const char *name)
{
    char *path = cb_path_resolve(beside, name);
    for (guint i = 0; i < walk->folders->len && !g_file_test(path, G_FILE_TEST_IS_REGULAR); i++) {
        g_free(path);
        path = cb_path_resolve(walk->folders->pdata[i], name);
    }
    return path;
}

/* The name is needed before the compiler starts, so it cannot be asked what it reads. To follow
 * every #include, whatever #if it is under, can only tell more compiles apart. */
static void add_file(const Walk *walk, const char *path)
{
    char *real = cb_path_real(NULL, path);
    g_autofree char *folder = g_path_get_dirname(real);
    g_autofree char *text = NULL;
    if (!g_hash_table_add(walk->seen, real) || !g_file_get_contents(path, &text, NULL, NULL))
        return;
    add_text(walk, text);
    g_auto(GStrv) names = cb_words_extract(INCLUDED_NAME, text, -1);
    for (char **name = names; *name; name++) {
        g_autofree char *header = find_header(walk, folder, *name);
        if (!cb_watch_is_installed(header))
            add_file(walk, header);
    }
}

CbDigest cb_unit_digest(const CbNvccCommand *call, const char *const *sources, const char *dir,
                        const char *work)
{
    g_autoptr(CbPaths) paths = cb_paths_new();
    cb_paths_add_options(paths, call->options, dir);
    g_autoptr(CbWords) folders = cb_words_new();
    CB_FOR_EACH (const char, folder, paths->of[CB_PATH_INCLUDE_DIR])
        if (!cb_path_exists(folder, "cuda_runtime.h")) /* The toolkit's are many, and all alike. */
            cb_words_add(folders, folder);
    g_autoptr(GHashTable) seen = cb_table_new(NULL);
    Walk walk = { cb_digest_start("source"), work, folders, seen };

    g_autoptr(CbOptions) flags = cb_nvcc_command_tuning(call, NULL);
    CB_FOR_EACH (const CbOption, flag, flags)
        if (flag->kind != CB_OPTION_FILE)
            add_text(&walk, flag->text);
    CB_FOR_EACH (const char, name, paths->of[CB_PATH_HEADER]) {
        g_autofree char *header = find_header(&walk, dir, name);
        add_file(&walk, header);
    }
    for (; *sources; sources++) {
        g_autofree char *source = cb_path_resolve(dir, *sources);
        add_file(&walk, source);
    }
    return cb_digest_finish(walk.sum);
}

char *cb_unit_name_source(const char *text, CbDigest digest)
{
    g_autofree char *kernel = cb_word_extract("__global__[^;{]*?\\b(?!__)(\\w+)\\s*\\(", text);
    return g_strdup_printf(UNIT_NAME, kernel ? kernel : "source", digest.hex, ".cu");
}

/* Only the code counts. The comments and debug records name temporary files. */
char *cb_unit_name_ptx(const char *ptx, const char *target, const char *const *flags)
{
    GChecksum *sum = cb_digest_start("ptx");
    const char *kernel = NULL;
    guint n_kernels = 0;
    g_autoptr(GPtrArray) symbols = cb_ptx_read(ptx);
    CB_FOR_EACH (const CbPtxSymbol, symbol, symbols) {
        cb_digest_add(sum, symbol->text);
        if (symbol->kind == CB_PTX_KERNEL && n_kernels++ == 0)
            kernel = symbol->name;
    }
    cb_digest_add(sum, target);
    cb_digest_add_all(sum, flags);
    CbDigest digest = cb_digest_finish(sum);
    /* The first of several kernels would look guilty. Its hash still pairs the sides' modules. */
    if (n_kernels > 1)
        return g_strdup_printf("module-%04x-%.8s.ptx", g_str_hash(kernel) & 0xffff, digest.hex);
    return g_strdup_printf(UNIT_NAME, kernel ? kernel : "module", digest.hex, ".ptx");
}
