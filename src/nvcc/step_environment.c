#include "steps.h"

#include "cudabisect/base/path.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The variables that are part of keys. Search paths for headers, libraries and programs are not:
 * the files found there are. */
/* clang-format off */
static const char *const tool_variables[] = {
    "LANG=*", "LANGUAGE=*", "LC_ALL=*", "LC_CTYPE=*", "LC_MESSAGES=*", "SOURCE_DATE_EPOCH=*",
    "LD_LIBRARY_PATH=*", "LD_RUN_PATH=*", "LDEMULATION=*", "GNUTARGET=*", "GCC_*", "CCC_*",
    "CUDAFE_*", "CICC_*", "NVVM*", "LIBNVVM*", "NV_*", "PTX*", "NVLINK*", "FATBIN*", NULL,
};
/* clang-format on */

/* A call's own variables may be under test, so they all count, but for these. */
static const char *const ignored_variables[] = { "CUDA_*", "TMPDIR=*", "PATH=*", "PWD=*", NULL };

static CbDigest digest_settings(char **env, const char *const *own)
{
    qsort(env, g_strv_length(env), sizeof *env, cb_words_compare);
    GChecksum *sum = cb_digest_start("settings");
    for (; *env; env++)
        if (cb_word_matches(*env, tool_variables) ||
            (own && g_strv_contains(own, *env) && !cb_word_matches(*env, ignored_variables)))
            cb_digest_add(sum, *env);
    return cb_digest_finish(sum);
}

CbStepEnv *cb_step_env_new(const CbGraph *graph, CbSlots *slots, CbFingerprints *fingerprints)
{
    const CbNvccCall *call = graph->call;
    CbStepEnv *env =
        CB_NEW(CbStepEnv, .graph = graph, .slots = slots, .fingerprints = fingerprints);
    env->variables = cb_words_apply_env(cb_words_apply_env(g_get_environ(), call->env),
                                        cb_words_of(graph->dryrun->env));
    env->settings = digest_settings(env->variables, call->env);
    env->dir = call->dir ? cb_path_resolve(NULL, call->dir) : g_get_current_dir();

    /* nvcc follows links in the path of a source, and the preprocessor does not. */
    g_autofree char *real_root = call->root ? realpath(call->root, NULL) : NULL;
    gboolean linked = real_root && !g_str_equal(real_root, call->root);
    env->roots = cb_words_concat(CB_WORDS(call->root, linked ? real_root : NULL), NULL);
    return env;
}

void cb_step_env_free(CbStepEnv *env)
{
    g_strfreev(env->variables);
    g_free(env->dir);
    g_strfreev(env->roots);
    g_free(env);
}

void cb_step_env_add_file(const CbStepEnv *env, GChecksum *sum, const char *path)
{
    g_autofree char *absolute = cb_path_resolve(env->dir, path);
    cb_fingerprints_add(env->fingerprints, sum, absolute);
}

char *cb_step_env_map(const CbStepEnv *env, const char *word)
{
    for (char **root = env->roots; *root; root++) {
        const char *rest = g_str_has_prefix(word, *root) ? word + strlen(*root) : NULL;
        if (rest && (*rest == '/' || !*rest))
            return g_strconcat(env->graph->call->root_as, rest, NULL);
    }
    return g_strdup(word);
}

gboolean cb_step_records_dir(const CbStep *step)
{
    const char *const *argv = cb_words_of(step->argv);
    if (cb_step_runs(step, CB_NVCC_CICC))
        return cb_words_find(argv, CB_WORDS("-g", "*generate-line-info*")) != NULL;
    return cb_step_runs(step, CB_NVCC_COMPILE) && cb_words_find(argv, CB_WORDS("-g*"));
}

/* cicc has no -fdebug-prefix-map, but it reads nothing in its folder, so it can run in another. */
char *cb_step_env_dir(const CbStepEnv *env, const CbStep *step)
{
    if (!cb_step_runs(step, CB_NVCC_CICC) || !cb_step_records_dir(step))
        return g_strdup(env->dir);
    g_autofree char *dir = cb_step_env_map(env, env->dir);
    return g_strdup(g_file_test(dir, G_FILE_TEST_IS_DIR) ? dir : "/");
}

static char *map_source_name(const CbStepEnv *env, const char *before, const char *word)
{
    static const char ident[] = "--ident=";
    if (g_str_has_prefix(before, "--orig_src_"))
        return cb_step_env_map(env, word);
    if (!g_str_has_prefix(word, ident))
        return g_strdup(word);
    g_autofree char *name = cb_step_env_map(env, word + strlen(ident));
    return g_strconcat(ident, name, NULL);
}

char **cb_step_env_argv(const CbStepEnv *env, const CbStep *step, const char *const *more)
{
    CbWords *words = cb_words_from(CB_WORDS(step->argv[0]));
    if (cb_step_runs(step, CB_NVCC_COMPILE) && cb_step_records_dir(step))
        for (char **root = env->roots; *root; root++)
            cb_words_add_printf(words, "-fdebug-prefix-map=%s=%s", *root,
                                env->graph->call->root_as);
    for (char **word = step->argv + 1; *word; word++)
        g_ptr_array_add(words, map_source_name(env, word[-1], *word));
    cb_words_add_all(words, more);
    return cb_words_finish(words);
}

char *cb_step_env_which(const CbStepEnv *env, const char *program)
{
    const char *path = g_environ_getenv(env->variables, "PATH");
    g_auto(GStrv) folders = g_strsplit(path && !strchr(program, '/') ? path : "", ":", -1);
    for (char **folder = folders; *folder; folder++) {
        g_autofree char *relative = g_build_filename(*folder, program, NULL);
        g_autofree char *file = cb_path_resolve(env->dir, relative);
        if (access(file, X_OK) == 0 && g_file_test(file, G_FILE_TEST_IS_REGULAR))
            return g_steal_pointer(&file);
    }
    return g_strdup(program);
}
