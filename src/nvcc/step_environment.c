#include "step_environment.h"

#include "cudabisect/base/path.h"
#include "cudabisect/base/words.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Search paths for headers, libraries and programs are not here: what they find is keyed. */
/* clang-format off */
static const char *const tool_variables[] = {
    "LANG=*", "LANGUAGE=*", "LC_ALL=*", "LC_CTYPE=*", "LC_MESSAGES=*", "SOURCE_DATE_EPOCH=*",
    "LD_LIBRARY_PATH=*", "LD_RUN_PATH=*", "LDEMULATION=*", "GNUTARGET=*", "GCC_*", "CCC_*",
    "CUDAFE_*", "CICC_*", "NVVM*", "LIBNVVM*", "NV_*", "PTX*", "NVLINK*", "FATBIN*", NULL,
};
/* clang-format on */

/* A call's own variables may be under test, so they all count, but for these. */
static const char *const idle_variables[] = { "CUDA_*", "TMPDIR=*", "PATH=*", "PWD=*", NULL };

static char **apply(char **env, const char *const *entries)
{
    for (; entries && *entries; entries++) {
        g_auto(GStrv) parts = g_strsplit(*entries, "=", 2);
        env = parts[1] ? g_environ_setenv(env, parts[0], parts[1], TRUE)
                       : g_environ_unsetenv(env, parts[0]);
    }
    return env;
}

static CbDigest digest_settings(char **env, const char *const *own)
{
    qsort(env, g_strv_length(env), sizeof *env, cb_words_compare);
    GChecksum *sum = cb_digest_start("settings");
    for (; *env; env++)
        if (cb_word_matches(*env, tool_variables) ||
            (own && g_strv_contains(own, *env) && !cb_word_matches(*env, idle_variables)))
            cb_digest_add(sum, *env);
    return cb_digest_finish(sum);
}

CbPlace *cb_place_new(const CbGraph *graph)
{
    const CbNvccCall *call = graph->call;
    CbPlace *place = g_new0(CbPlace, 1);
    place->env = apply(apply(g_get_environ(), call->env), (const char *const *)graph->dryrun->env);
    place->settings = digest_settings(place->env, call->env);
    place->dir = call->dir ? cb_path_resolve(NULL, call->dir) : g_get_current_dir();

    /* nvcc follows links in the path of a source, and the preprocessor does not. */
    g_autofree char *real_root = call->root ? realpath(call->root, NULL) : NULL;
    gboolean linked = real_root && !g_str_equal(real_root, call->root);
    place->roots = cb_words_concat(CB_WORDS(call->root, linked ? real_root : NULL), NULL);
    place->root_as = call->root_as;
    place->product = g_array_index(graph->products, CbProduct, 0).stage->product;
    return place;
}

void cb_place_free(CbPlace *place)
{
    g_strfreev(place->env);
    g_free(place->dir);
    g_strfreev(place->roots);
    g_free(place);
}

char *cb_place_disguise(const CbPlace *place, const char *word)
{
    for (char **root = place->roots; *root; root++) {
        const char *rest = g_str_has_prefix(word, *root) ? word + strlen(*root) : NULL;
        if (rest && (*rest == '/' || !*rest))
            return g_strconcat(place->root_as, rest, NULL);
    }
    return g_strdup(word);
}

gboolean cb_place_is_recorded(const CbStep *step)
{
    const char *const *argv = (const char *const *)step->argv;
    if (cb_step_runs(step, CB_NVCC_CICC))
        return cb_words_find(argv, CB_WORDS("-g", "*generate-line-info*")) != NULL;
    return cb_step_runs(step, CB_NVCC_COMPILE) && cb_words_find(argv, CB_WORDS("-g*"));
}

/* cicc has no option for the folder that it records, but then it reads nothing there either. */
char *cb_place_step_dir(const CbPlace *place, const CbStep *step)
{
    if (!cb_step_runs(step, CB_NVCC_CICC) || !cb_place_is_recorded(step))
        return g_strdup(place->dir);
    g_autofree char *dir = cb_place_disguise(place, place->dir);
    return g_strdup(g_file_test(dir, G_FILE_TEST_IS_DIR) ? dir : "/");
}

static char *disguise_source_name(const CbPlace *place, const char *before, const char *word)
{
    static const char ident[] = "--ident=";
    if (g_str_has_prefix(before, "--orig_src_"))
        return cb_place_disguise(place, word);
    if (!g_str_has_prefix(word, ident))
        return g_strdup(word);
    g_autofree char *name = cb_place_disguise(place, word + strlen(ident));
    return g_strconcat(ident, name, NULL);
}

char **cb_place_step_argv(const CbPlace *place, const CbStep *step)
{
    GPtrArray *words = g_ptr_array_new();
    g_ptr_array_add(words, g_strdup(step->argv[0]));
    if (cb_step_runs(step, CB_NVCC_COMPILE) && cb_place_is_recorded(step))
        for (char **root = place->roots; *root; root++)
            g_ptr_array_add(words,
                            g_strdup_printf("-fdebug-prefix-map=%s=%s", *root, place->root_as));
    for (char **word = step->argv + 1; *word; word++)
        g_ptr_array_add(words, disguise_source_name(place, word[-1], *word));
    return cb_words_finish(words);
}

char *cb_place_find_program(const CbPlace *place, const char *program)
{
    const char *path = g_environ_getenv(place->env, "PATH");
    g_auto(GStrv) folders = g_strsplit(path && !strchr(program, '/') ? path : "", ":", -1);
    for (char **folder = folders; *folder; folder++) {
        g_autofree char *relative = g_build_filename(*folder, program, NULL);
        g_autofree char *file = cb_path_resolve(place->dir, relative);
        if (access(file, X_OK) == 0 && g_file_test(file, G_FILE_TEST_IS_REGULAR))
            return g_steal_pointer(&file);
    }
    return g_strdup(program);
}
