#include "cudabisect/toolchain/toolkit.h"

#include "cudabisect/base/error.h"
#include "cudabisect/base/path.h"
#include "cudabisect/base/process.h"
#include "cudabisect/base/words.h"
#include "cudabisect/options/options.h"
#include "cudabisect/toolchain/installed.h"

enum { QUERY_TIMEOUT_S = 120 };

G_LOCK_DEFINE_STATIC(toolkits);
static GHashTable *toolkits; /* the name that was asked for, "" for the default, to CbToolkit */

/* What the command printed; NULL, with `error`, unless it succeeded. */
static char *output_of(const char *const *argv, GError **error)
{
    CbCommand command = { .argv = argv, .timeout_s = QUERY_TIMEOUT_S };
    g_autoptr(CbProcessResult) result = cb_process_run(&command, error);
    if (!result)
        return NULL;
    g_autofree char *text = cb_process_text(result);
    if (!cb_process_succeeded(result))
        return cb_fail_null(error, CB_ERROR_SYSTEM, "'%s %s' failed: %s", argv[0], argv[1],
                            g_strstrip(text));
    return g_steal_pointer(&text);
}

static int ascending(gconstpointer a, gconstpointer b)
{
    return (int)*(const guint *)a - (int)*(const guint *)b;
}

static GArray *list_targets(const char *nvcc)
{
    GArray *sms = g_array_new(FALSE, FALSE, sizeof(guint));
    g_autofree char *text = output_of(CB_WORDS(nvcc, "--list-gpu-code"), NULL);
    g_auto(GStrv) numbers = cb_words_extract("sm_(\\d+)", text, -1);
    for (char **number = numbers; *number; number++) {
        guint sm = (guint)g_ascii_strtoull(*number, NULL, 10);
        g_array_append_val(sms, sm);
    }
    g_array_sort(sms, ascending);
    return sms;
}

static char *describe_host_compiler(const char *dryrun)
{
    g_autofree char *line = cb_word_extract("^#\\$ (.* -E .*)$", dryrun);
    g_auto(GStrv) words = NULL;
    if (!line || !g_shell_parse_argv(line, NULL, &words, NULL))
        return NULL;
    g_autofree char *text = output_of(CB_WORDS(words[0], "--version"), NULL);
    g_autofree char *version = cb_word_extract("(?:\\) |version )(\\d+(?:\\.\\d+)+)", text);
    g_autofree char *name = g_path_get_basename(words[0]);
    return g_strjoin(" ", name, version, NULL);
}

static CbToolkit *examine(const char *nvcc, GError **error)
{
    g_autofree char *banner = output_of(CB_WORDS(nvcc, "--version"), error);
    if (!banner)
        return NULL;
    char *version = cb_word_extract("release .*, V([\\d.]+)", banner);
    if (!version && strstr(banner, "clang version"))
        return cb_fail_null(error, CB_ERROR_INPUT, CB_CLANG_REFUSAL);
    if (!version)
        return cb_fail_null(error, CB_ERROR_SYSTEM,
                            "%s is not nvcc: its --version names no release", nvcc);
    CbToolkit *toolkit = g_new0(CbToolkit, 1);
    toolkit->nvcc = g_strdup(nvcc);
    toolkit->version = version;
    toolkit->sms = list_targets(nvcc);

    /* The dry run fails if nvcc rejects the default host compiler, but -ccbin may fix that. */
    g_autofree char *dryrun = output_of(CB_WORDS(nvcc, "--dryrun", "-c", "x.cu"), NULL);
    g_autofree char *sm = cb_word_extract("-D__CUDA_ARCH__=(\\d+)0\\b", dryrun);
    toolkit->host_compiler = describe_host_compiler(dryrun);
    if (sm)
        toolkit->default_sm = (guint)g_ascii_strtoull(sm, NULL, 10);
    else if (toolkit->sms->len)
        toolkit->default_sm = g_array_index(toolkit->sms, guint, 0);
    return toolkit;
}

static char *find_program(const char *name)
{
    g_autofree char *found = g_find_program_in_path(name);
    return found ? cb_path_resolve(NULL, found) : NULL;
}

static char *find_nvcc(const char *name, GError **error)
{
    if (name && cb_is_version(name))
        return g_strdup(cb_installed_find(CB_TOOLKIT_NVCC, name, error));
    char *nvcc = find_program(name ? name : "nvcc");
    if (name && !nvcc)
        return cb_fail_null(error, CB_ERROR_INPUT,
                            "there is no compiler at '%s'\n"
                            "hint: name the program, as in /usr/local/cuda/bin/nvcc",
                            name);
    g_autofree char *own = g_build_filename(g_get_user_data_dir(), "cudabisect", "cuda", NULL);
    const char *homes[] = { g_getenv("CUDA_HOME"), g_getenv("CUDA_PATH"), "/usr/local/cuda", own };
    for (guint i = 0; !nvcc && i < G_N_ELEMENTS(homes); i++) {
        g_autofree char *path = homes[i] ? g_build_filename(homes[i], "bin", "nvcc", NULL) : NULL;
        nvcc = path ? find_program(path) : NULL;
    }
    if (!nvcc)
        cb_fail(error, CB_ERROR_SYSTEM,
                "nvcc is not on PATH\nhint: install the CUDA toolkit, or name nvcc with --nvcc");
    return nvcc;
}

const CbToolkit *cb_toolkit_get(const char *nvcc, GError **error)
{
    const char *key = cb_intern(nvcc ? nvcc : "");
    G_LOCK(toolkits);
    if (!toolkits)
        toolkits = g_hash_table_new(NULL, NULL);
    CbToolkit *toolkit = g_hash_table_lookup(toolkits, key);
    if (!toolkit) {
        g_autofree char *path = find_nvcc(nvcc, error);
        toolkit = path ? examine(path, error) : NULL;
        g_hash_table_insert(toolkits, (gpointer)key, toolkit);
    }
    G_UNLOCK(toolkits);
    return toolkit;
}

char *cb_toolkit_find_tool(const CbToolkit *toolkit, const char *name)
{
    g_autofree char *bin = g_path_get_dirname(toolkit->nvcc);
    g_autofree char *beside = g_build_filename(bin, name, NULL);
    char *found = find_program(beside);
    return found ? found : find_program(name);
}

gboolean cb_toolkit_accepts(const CbToolkit *toolkit, const char *const *words)
{
    g_auto(GStrv) argv = cb_words_concat(CB_WORDS(toolkit->nvcc, "--dryrun", "x.cu"), words);
    g_autofree char *dryrun = output_of(cb_words_of(argv), NULL);
    return dryrun != NULL;
}

char *cb_toolkit_top(const CbToolkit *toolkit)
{
    g_autofree char *bin = g_path_get_dirname(cb_path_real_once(toolkit->nvcc));
    return g_path_get_dirname(bin);
}

char *cb_demangle(const char *name, gboolean in_full, GError **error)
{
    CbCommand command = { .argv = in_full ? CB_WORDS("c++filt", name)
                                          : CB_WORDS("c++filt", "--no-params", name) };
    g_autoptr(CbProcessResult) result = cb_process_run(&command, error);
    if (!result)
        return NULL;
    return cb_process_succeeded(result) ? g_strchomp(g_strdup(result->out->str)) : g_strdup(name);
}
