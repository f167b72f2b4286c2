#include "front_ends.h"

#include "cudabisect/base/error.h"
#include "cudabisect/base/json.h"
#include "cudabisect/base/path.h"
#include "cudabisect/toolchain/installed.h"

#include <unistd.h>

/* The front ends that have a workaround in their own terms. */
enum { CUPY, TRITON, EXTENSIONS };

static const struct {
    const char *folder, *variable;
    CbTools compilers; /* those that it may call */
} front_ends[] = {
    [CUPY] = { "cupy", "CUPY_CACHE_DIR", CB_TOOL_NVRTC },
    [TRITON] = { "triton", "TRITON_CACHE_DIR", CB_TOOL_PTXAS },
    [EXTENSIONS] = { "extensions", "TORCH_EXTENSIONS_DIR", CB_TOOL_NVCC },
    { "inductor", "TORCHINDUCTOR_CACHE_DIR", 0 },
    { "jiterator", "PYTORCH_KERNEL_CACHE_PATH", CB_TOOL_NVRTC },
    { "jax", "JAX_COMPILATION_CACHE_DIR", CB_TOOL_PTXAS },
    { "numba", "NUMBA_CACHE_DIR", 0 },
    { "pycuda", "PYCUDA_CACHE_DIR", CB_TOOL_NVCC },
    { "warp", "WARP_CACHE_PATH", CB_TOOL_NVRTC },
    { "deepgemm", "DG_JIT_CACHE_DIR", CB_TOOL_NVCC | CB_TOOL_NVRTC },
    { "flashinfer", "FLASHINFER_WORKSPACE_BASE", CB_TOOL_NVCC },
    { "tilelang", "TILELANG_CACHE_DIR", CB_TOOL_NVCC | CB_TOOL_NVRTC },
    { "vllm", "VLLM_CACHE_ROOT", 0 },
    { "driver", "CUDA_CACHE_PATH", 0 },
};

/* Caches that are not folders of ours. A bare name is unset. */
static const char *const other_caches_off[] = {
    "CCACHE_DISABLE=1",
    "TILELANG_TMP_DIR", /* Its files are renamed into the cache, and by default it is in there. */
    "TRITON_CACHE_MANAGER",
    "TORCHINDUCTOR_FX_GRAPH_REMOTE_CACHE=0",
    "TORCHINDUCTOR_AUTOGRAD_REMOTE_CACHE=0",
    "TORCHINDUCTOR_AUTOTUNE_REMOTE_CACHE=0",
    NULL,
};

/* ---- Caches */

/* Gives `to` the folders of `from`, with a link to each file that is not a lock. */
static gboolean link_files(const char *from, const char *to, GError **error)
{
    if (g_file_test(from, G_FILE_TEST_IS_SYMLINK) || !g_file_test(from, G_FILE_TEST_IS_DIR))
        return g_str_has_suffix(from, ".lock") || symlink(from, to) == 0 ||
               cb_fail_errno(error, "make", to);
    if (!cb_folder_make(to, error))
        return FALSE;
    g_autoptr(CbWords) sources = cb_folder_list(from, "*", NULL);
    CB_FOR_EACH (const char, source, sources) {
        g_autofree char *link = g_build_filename(to, basename(source), NULL);
        if (!link_files(source, link, error))
            return FALSE;
    }
    return TRUE;
}

/* FlashInfer keeps the prebuilt kernels that it downloads beside those that it compiles. Without
 * them, it would download them for every set, or fail on a node that has no network. It replaces a
 * file by renaming, so nothing is written through the links. */
static gboolean link_flashinfer_downloads(const char *folder, GError **error)
{
    static const char downloads[] = ".cache/flashinfer/cubins";
    const char *base = g_getenv("FLASHINFER_WORKSPACE_BASE");
    g_autofree char *from = cb_path_real(base ? base : g_get_home_dir(), downloads);
    g_autofree char *to = g_build_filename(folder, "flashinfer", downloads, NULL);
    return !g_file_test(from, G_FILE_TEST_IS_DIR) || link_files(from, to, error);
}

gboolean cb_front_ends_make_caches(const char *folder, CbWords *env, GError **error)
{
    for (guint i = 0; i < G_N_ELEMENTS(front_ends); i++) {
        g_autofree char *path = g_build_filename(folder, front_ends[i].folder, NULL);
        if (!cb_folder_make(path, error))
            return FALSE;
        cb_words_add_printf(env, "%s=%s", front_ends[i].variable, path);
    }
    cb_words_add_all(env, other_caches_off);
    return link_flashinfer_downloads(folder, error);
}

/* Triton describes each kernel in a JSON file, which has had Triton's version since 3.3. */
static CbTriton read_triton_kernel(const char *path)
{
    g_autofree char *text = NULL;
    if (!g_str_has_suffix(path, ".json") || !g_file_get_contents(path, &text, NULL, NULL))
        return CB_TRITON_UNKNOWN;
    g_autoptr(cJSON) kernel = cJSON_Parse(text);
    const cJSON *version = cJSON_GetObjectItem(kernel, "triton_version");
    if (cJSON_IsString(version) && cb_version_compare(version->valuestring, "3.6") >= 0)
        return CB_TRITON_FROM_3_6;
    return cJSON_GetObjectItem(kernel, "backend_name") ? CB_TRITON_BEFORE_3_6 : CB_TRITON_UNKNOWN;
}

/* By the first kernel at or under `path`. */
static CbTriton find_triton(const char *path)
{
    g_autoptr(CbWords) entries = cb_folder_list(path, "*", NULL);
    CbTriton triton = entries ? CB_TRITON_UNKNOWN : read_triton_kernel(path);
    CB_FOR_EACH (const char, entry, entries)
        if (triton == CB_TRITON_UNKNOWN)
            triton = find_triton(entry);
    return triton;
}

void cb_front_ends_note_use(CbFrontEnds *seen, const char *folder)
{
    for (guint i = 0; i < G_N_ELEMENTS(front_ends); i++) {
        g_autofree char *path = g_build_filename(folder, front_ends[i].folder, NULL);
        g_autoptr(GDir) dir = g_dir_open(path, 0, NULL);
        if (dir && g_dir_read_name(dir))
            seen->in_use |= 1u << i;
        if (i == TRITON && seen->triton == CB_TRITON_UNKNOWN)
            seen->triton = find_triton(path);
    }
}

/* ---- Workarounds */

/* Whether `front_end` is the only one in use that may call `compiler`. */
static gboolean is_only_caller(const CbFrontEnds *seen, guint front_end, CbTools compiler)
{
    guint callers = 0;
    for (guint i = 0; i < G_N_ELEMENTS(front_ends); i++)
        if (front_ends[i].compilers & compiler)
            callers |= 1u << i;
    return (seen->in_use & callers) == 1u << front_end;
}

/* The words that give `options` to `compiler`. For NVRTC and nvcc, each option is one word. */
static CbWords *words_for(CbTools compiler, const CbOptions *options)
{
    CbWords *words = cb_words_new();
    if (compiler == CB_TOOL_PTXAS) {
        g_autoptr(CbOptions) forwarded = cb_options_for_ptxas(options);
        g_autofree const char **pairs = cb_options_plain_words(forwarded);
        cb_words_add_ptxas_flags(words, pairs);
        return words;
    }
    CB_FOR_EACH (const CbOption, option, options)
        if (*option->plain_words)
            g_ptr_array_add(words, g_strjoinv("=", (char **)option->plain_words));
    return words;
}

/* Appends a Python argument: `opening`, then `words` as strings, then `closing`. */
static void append_argument(GString *lines, const char *opening, CbWords *words, char closing)
{
    g_string_append(lines, opening);
    CB_FOR_EACH (const char, word, words) {
        g_autofree char *escaped = g_strescape(word, NULL);
        g_string_append_printf(lines, "%s\"%s\",", word_index ? " " : "", escaped);
    }
    g_string_append_printf(lines, "%c\n", closing);
}

/* Triton gives ptxas these after its own flags, and the last wins. The user's stay before them. */
static void append_ptxas_options(GString *lines, const char *flags)
{
    const char *own = g_getenv("PTXAS_OPTIONS");
    g_autofree char *assignment = own && *own ? g_strdup_printf("PTXAS_OPTIONS=%s %s", own, flags)
                                              : g_strconcat("PTXAS_OPTIONS=", flags, NULL);
    g_autofree char *quoted = cb_shell_join(CB_WORDS(assignment), NULL);
    g_string_append_printf(lines, "export %s\n", quoted);
}

/* torch.compile leaves the calls of ptxas to Triton, but has a cache of their results. */
static void append_for_triton(GString *lines, CbTriton triton, const char *names, CbWords *words)
{
    g_autofree char *flags = g_strjoinv(" ", (char **)cb_words_view(words));
    gboolean is_level_0 = g_str_equal(flags, "-O0");
    if (triton == CB_TRITON_BEFORE_3_6 && !is_level_0) {
        g_string_append_printf(lines,
                               "# None is known for %s: this Triton has no variable that gives\n"
                               "# ptxas %s. Triton 3.6 and later have one.\n",
                               names, flags);
        return;
    }
    g_string_append_printf(lines,
                           "# For %s, set this and empty the caches of Triton and torch.compile.\n"
                           "# It acts on all of Triton's kernels%s:\n",
                           names, triton == CB_TRITON_UNKNOWN ? ", from Triton 3.6 on" : "");
    if (triton != CB_TRITON_BEFORE_3_6)
        append_ptxas_options(lines, flags);
    if (triton == CB_TRITON_UNKNOWN && is_level_0)
        g_string_append(lines, "# With Triton 3.1 to 3.5, set this instead:\n");
    if (triton != CB_TRITON_FROM_3_6 && is_level_0)
        g_string_append(lines, "export DISABLE_PTXAS_OPT=1\n");
}

/* Whether CuPy may have compiled the units, and would undo `options`. It can call nvcc too. */
static gboolean is_undone_by_cupy(const CbFrontEnds *seen, CbTools compiler,
                                  const CbOptions *options)
{
    return (seen->in_use & 1u << CUPY) && compiler != CB_TOOL_PTXAS &&
           !is_only_caller(seen, EXTENSIONS, compiler) &&
           cb_options_displace(options, cb_option_from_text("-ftz=true"));
}

/* Whether each of `options` is a flag that can be added to a front end's own. A GPU target would
 * not replace the front end's. */
static gboolean can_be_added(const CbOptions *options)
{
    CB_FOR_EACH (const CbOption, option, options)
        if (option->kind != CB_OPTION_FLAG || (option->traits & CB_TRAIT_TARGET))
            return FALSE;
    return options->len > 0;
}

/* Appends what gives `options` to the units `names`. FALSE if there is nothing to say. */
static gboolean append_workaround(GString *lines, const CbFrontEnds *seen, CbTools compiler,
                                  const char *names, const CbOptions *options)
{
    if (is_undone_by_cupy(seen, compiler, options)) {
        g_string_append_printf(lines,
                               "# None is known for %s: CuPy puts -ftz=true after your options,\n"
                               "# and the last wins.\n",
                               names);
        return TRUE;
    }
    if (!can_be_added(options))
        return FALSE;

    g_autoptr(CbWords) words = words_for(compiler, options);
    if (is_only_caller(seen, TRITON, compiler)) {
        append_for_triton(lines, seen->triton, names, words);
        return TRUE;
    }
    g_string_append_printf(lines, "# For %s, in place of any flag for the same setting,\n", names);
    if (is_only_caller(seen, CUPY, compiler)) {
        g_string_append(lines,
                        "# give this to its cupy.RawKernel, RawModule or ElementwiseKernel:\n");
        append_argument(lines, "options=(", words, ')');
    } else if (is_only_caller(seen, EXTENSIONS, compiler)) {
        g_string_append(lines, "# give this to torch.utils.cpp_extension.load or load_inline:\n");
        append_argument(lines, "extra_cuda_cflags=[", words, ']');
    } else {
        g_autofree char *name = cb_tools_describe(compiler);
        g_autofree char *flags = cb_shell_join(NULL, cb_words_view(words));
        g_string_append_printf(lines, "# give this to %s where the program calls it:\n%s\n", name,
                               flags);
    }
    return TRUE;
}

/* Those of `units` that `tools` compiled, as a list for people; NULL if there is none. */
static char *name_units(const char *const *units, GHashTable *tools_by_unit, CbTools tools)
{
    g_autoptr(CbWords) names = cb_words_new();
    for (; *units; units++)
        if (GPOINTER_TO_UINT(g_hash_table_lookup(tools_by_unit, *units)) == tools)
            cb_words_add(names, *units);
    return names->len ? g_strjoinv(", ", (char **)cb_words_view(names)) : NULL;
}

char *cb_front_ends_workaround(const CbFrontEnds *seen, GHashTable *tools_by_unit,
                               const char *const *units, const CbOptions *options)
{
    static const CbTools kinds[] = { CB_TOOL_NVCC, CB_TOOL_NVRTC | CB_TOOL_PTXAS, CB_TOOL_NVRTC,
                                     CB_TOOL_PTXAS };
    g_autoptr(GString) lines = g_string_new(NULL);
    for (guint i = 0; i < G_N_ELEMENTS(kinds); i++) {
        g_autofree char *names = name_units(units, tools_by_unit, kinds[i]);
        g_autoptr(CbOptions) reaching = cb_options_reaching(options, kinds[i]);
        CbTools compiler = kinds[i] & CB_TOOL_NVRTC ? CB_TOOL_NVRTC : kinds[i];
        if (names && !append_workaround(lines, seen, compiler, names, reaching))
            return NULL;
    }
    return lines->len ? g_strdup(lines->str) : NULL;
}
