/* cb_step_key(): what goes into the key of a step. */
#include "steps.h"

#include "cudabisect/base/path.h"

#include <string.h>
#include <sys/stat.h>

/* Change it whenever an old entry would be misread, or was made by a rule that has been fixed. */
#define KEY_VERSION "stages 1"

typedef struct {
    GChecksum *sum;
    const CbStep *step;
    const CbStepEnv *env;
} Key;

static void add_file_under(const Key *key, const char *folder, const char *name)
{
    g_autofree char *path = folder ? g_build_filename(folder, name, NULL) : NULL;
    if (path)
        cb_step_env_add_file(key->env, key->sum, path);
}

static void add_mapped(const Key *key, const char *word)
{
    g_autofree char *mapped = cb_step_env_map(key->env, word);
    cb_digest_add(key->sum, mapped);
}

/* An option that is passed through may name a file to read: a linker script, a list of controls. */
static void add_named_files(const Key *key, const char *word)
{
    g_auto(GStrv) pieces = g_strsplit_set(word, ",=", -1);
    for (char **piece = pieces; *piece; piece++)
        if (**piece && **piece != '-' && !strstr(*piece, CB_STAGE_DIR))
            cb_step_env_add_file(key->env, key->sum, *piece);
}

/* Where a host compile looks for headers does not matter: what it finds is one of its inputs. */
static gboolean is_search_path(char *const *word)
{
    return cb_word_matches(*word, CB_WORDS("-I*", "-isystem*", "-iquote*", "-idirafter*")) ||
           cb_word_matches(word[-1], CB_WORDS("-I", "-isystem", "-iquote", "-idirafter"));
}

static void add_compile_command(const Key *key)
{
    for (char **word = key->step->argv + 1; *word; word++)
        if (!is_search_path(word))
            add_mapped(key, *word);
}

static void add_command(const Key *key)
{
    g_auto(GStrv) argv = cb_step_env_argv(key->env, key->step, NULL);
    for (char **word = argv + 1; *word; word++) {
        cb_digest_add(key->sum, *word);
        gboolean only_a_name =
            cb_word_matches(word[-1], CB_WORDS("--*_file_name", "--orig_src_*")) ||
            g_str_has_prefix(*word, "--ident=");
        if (!only_a_name)
            add_named_files(key, *word);
    }
}

/* ptxas records the time and size of each source that the PTX names. */
static void add_source_times(const Key *key, GBytes *ptx)
{
    g_auto(GStrv) names =
        cb_words_extract("\t\\.file\t[^\"\n]*\"([^\n]*)\"", g_bytes_get_data(ptx, NULL),
                         (gssize)g_bytes_get_size(ptx));
    for (char **escaped = names; *escaped; escaped++) {
        g_autofree char *name = g_strcompress(*escaped);
        g_autofree char *path = cb_path_resolve(key->env->dir, name);
        struct stat status;
        gboolean found = stat(path, &status) == 0;
        cb_digest_add_number(key->sum, found ? status.st_mtime : -1);
        cb_digest_add_number(key->sum, found ? status.st_size : -1);
    }
}

/* nvlink takes libX.a even where the host's linker, whose libraries are an input, takes libX.so. */
static void add_device_libraries(const Key *key)
{
    const char *variable = g_environ_getenv(key->env->variables, "LIBRARY_PATH");
    g_auto(GStrv) folders = g_strsplit(variable ? variable : "", ":", -1);
    char **argv = key->step->argv;
    for (char **library = argv; *library; library++) {
        if (!g_str_has_prefix(*library, "-l"))
            continue;
        g_autofree char *name = g_strconcat("lib", *library + 2, ".a", NULL);
        for (char **word = argv; *word; word++)
            if (g_str_has_prefix(*word, "-L"))
                add_file_under(key, *word + 2, name);
        for (char **folder = folders; *folder; folder++)
            add_file_under(key, *folder, name);
    }
}

/* Files that a CUDA tool reads though no argument names them. The host's tools have scan steps. */
static void add_hidden_inputs(const Key *key)
{
    const CbStep *step = key->step;
    const char *libdevice = g_environ_getenv(key->env->variables, "NVVMIR_LIBRARY_DIR");
    if (cb_step_runs(step, CB_NVCC_CICC) || cb_step_runs(step, CB_NVCC_NVLINK)) {
        add_file_under(key, libdevice, "libdevice.10.bc");
        add_file_under(key, libdevice, "../lib64/libnvvm.so");
    }
    if (cb_step_runs(step, CB_NVCC_NVLINK))
        add_device_libraries(key);
    for (guint i = 0; cb_step_runs(step, CB_NVCC_PTXAS) && i < step->inputs->len; i++)
        add_source_times(key, ((const CbFile *)step->inputs->pdata[i])->blob->bytes);
}

/* A source that defines no external symbol gets a new module id each time, and with -rdc a project
 * may count on that to link two objects that are made from it. */
static void add_object_path(const Key *key)
{
    if (!g_strv_contains(cb_words_of(key->step->argv), "--device-c") || !key->env->graph->output)
        return;
    g_autofree char *path = cb_path_resolve(key->env->dir, key->env->graph->output);
    add_mapped(key, path);
}

static void add_stage(const Key *key)
{
    g_autofree char *tool = cb_step_env_which(key->env, key->step->argv[0]);
    cb_digest_add(key->sum, tool);
    cb_step_env_add_file(key->env, key->sum, tool);
    if (cb_step_runs(key->step, CB_NVCC_COMPILE))
        add_compile_command(key);
    else
        add_command(key);
    add_hidden_inputs(key);
    if (cb_step_runs(key->step, CB_NVCC_CUDAFE) && *key->env->roots)
        add_object_path(key);
    if (cb_step_records_dir(key->step)) {
        g_autofree char *dir = cb_step_env_dir(key->env, key->step);
        add_mapped(key, dir);
    }
}

static void add_scan(const Key *key)
{
    cb_digest_add_all(key->sum, cb_words_of(key->step->argv));
    cb_digest_add(key->sum, key->env->dir);
    cb_digest_add(key->sum, g_environ_getenv(key->env->variables, "PATH"));
    cb_digest_add_all(key->sum, cb_words_of(key->env->roots));
    cb_digest_add(key->sum, key->env->graph->call->root_as);
}

CbDigest cb_step_key(const CbStepEnv *env, const CbStep *step)
{
    Key key = { cb_digest_start(KEY_VERSION), step, env };
    cb_digest_add_number(key.sum, step->kind);
    cb_digest_add_number(key.sum, step->shortcut);
    cb_digest_add(key.sum, env->settings.hex);
    cb_digest_add_number(key.sum, step->inputs->len);
    CB_FOR_EACH (const CbFile, input, step->inputs) {
        cb_digest_add(key.sum, input->name);
        cb_digest_add(key.sum, input->blob->digest.hex);
    }
    cb_digest_add_number(key.sum, step->outputs->len);
    CB_FOR_EACH (const CbFile, file, step->outputs)
        cb_digest_add(key.sum, file->name);

    if (step->kind == CB_STEP_STAGE)
        add_stage(&key);
    else if (step->argv)
        add_scan(&key);
    return cb_digest_finish(key.sum);
}
