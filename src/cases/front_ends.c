#include "front_ends.h"

#include "cudabisect/base/folder.h"
#include "cudabisect/base/shell.h"

typedef enum { AS_ARGUMENTS, AS_VARIABLE } Form;

static const struct {
    const char *folder, *variable;

    /* For those that take options: the compiler that they call, and where the options go. */
    CbTools tool;
    Form form;
    const char *setting, *place;
} front_ends[] = {
    { "cupy", "CUPY_CACHE_DIR", CB_TOOL_NVRTC, AS_ARGUMENTS, "options",
      "to its cupy.RawKernel, RawModule or ElementwiseKernel" },
    { "triton", "TRITON_CACHE_DIR", CB_TOOL_PTXAS, AS_VARIABLE, "PTXAS_OPTIONS",
      "to Triton or torch.compile, and empty their caches" },
    { "extensions", "TORCH_EXTENSIONS_DIR", CB_TOOL_NVCC, AS_ARGUMENTS, "extra_cuda_cflags",
      "to torch.utils.cpp_extension.load or load_inline" },
    { .folder = "inductor", "TORCHINDUCTOR_CACHE_DIR" },
    { .folder = "jiterator", "PYTORCH_KERNEL_CACHE_PATH" },
    { .folder = "jax", "JAX_COMPILATION_CACHE_DIR" },
    { .folder = "numba", "NUMBA_CACHE_DIR" },
    { .folder = "pycuda", "PYCUDA_CACHE_DIR" },
    { .folder = "warp", "WARP_CACHE_PATH" },
    { .folder = "driver", "CUDA_CACHE_PATH" },
};

/* Caches that are not folders of ours. A bare name is unset. */
static const char *const other_caches_off[] = {
    "CCACHE_DISABLE=1",
    "TRITON_CACHE_MANAGER",
    "TORCHINDUCTOR_FX_GRAPH_REMOTE_CACHE=0",
    "TORCHINDUCTOR_AUTOGRAD_REMOTE_CACHE=0",
    "TORCHINDUCTOR_AUTOTUNE_REMOTE_CACHE=0",
    NULL,
};

gboolean cb_front_ends_make_caches(const char *folder, CbWords *env, GError **error)
{
    for (guint i = 0; i < G_N_ELEMENTS(front_ends); i++) {
        g_autofree char *path = g_build_filename(folder, front_ends[i].folder, NULL);
        if (!cb_folder_make(path, error))
            return FALSE;
        cb_words_add_printf(env, "%s=%s", front_ends[i].variable, path);
    }
    cb_words_add_all(env, other_caches_off);
    return TRUE;
}

guint cb_front_ends_in_use(const char *folder)
{
    guint in_use = 0;
    for (guint i = 0; i < G_N_ELEMENTS(front_ends); i++) {
        g_autofree char *path = g_build_filename(folder, front_ends[i].folder, NULL);
        g_autoptr(GDir) dir = g_dir_open(path, 0, NULL);
        if (dir && g_dir_read_name(dir))
            in_use |= 1u << i;
    }
    return in_use;
}

/* The words that give `options` to `tool`. CuPy sorts its options, so each must be one word. */
static CbWords *words_for(CbTools tool, const CbOptions *options)
{
    CbWords *words = cb_words_new();
    if (tool == CB_TOOL_PTXAS) {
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

static char *as_arguments(const char *name, CbTools tool, CbWords *words)
{
    GString *line = g_string_new(NULL);
    g_string_printf(line, "%s=%c", name, tool == CB_TOOL_NVRTC ? '(' : '[');
    CB_FOR_EACH (const char, word, words) {
        g_autofree char *escaped = g_strescape(word, NULL);
        g_string_append_printf(line, "%s\"%s\",", word_index ? " " : "", escaped);
    }
    return g_string_free(g_string_append_c(line, tool == CB_TOOL_NVRTC ? ')' : ']'), FALSE);
}

static char *as_variable(const char *name, CbWords *words)
{
    g_autofree char *value = g_strjoinv(" ", (char **)cb_words_view(words));
    g_autofree char *assignment = g_strconcat(name, "=", value, NULL);
    g_autofree char *quoted = cb_shell_join(CB_WORDS(assignment), NULL);
    return g_strconcat("export ", quoted, NULL);
}

char *cb_front_ends_workaround(guint in_use, CbTools tools, const char *const *units,
                               const CbOptions *options)
{
    CbTools tool = tools & CB_TOOL_NVRTC ? CB_TOOL_NVRTC : tools;
    g_autoptr(CbWords) words = words_for(tool, options);
    if (words->len == 0)
        return NULL;
    g_autofree char *names = g_strjoinv(", ", (char **)units);
    for (guint i = 0; i < G_N_ELEMENTS(front_ends); i++) {
        if (!(in_use & 1u << i) || front_ends[i].tool != tool)
            continue;
        g_autofree char *line = front_ends[i].form == AS_VARIABLE
                                    ? as_variable(front_ends[i].setting, words)
                                    : as_arguments(front_ends[i].setting, tool, words);
        return g_strdup_printf("# For %s, give this %s:\n%s\n", names, front_ends[i].place, line);
    }
    g_autofree char *compiler = cb_tools_describe(tool);
    g_autofree char *flags = cb_shell_join(NULL, cb_words_view(words));
    return g_strdup_printf("# Where the program compiles %s, give %s:\n%s\n", names, compiler,
                           flags);
}
