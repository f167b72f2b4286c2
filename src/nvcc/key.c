#include "key.h"

#include "cudabisect/base/path.h"
#include "cudabisect/base/words.h"

#include <string.h>
#include <sys/stat.h>

/* Change it whenever an old entry would be misread, or was made by a rule that has been mended. */
#define KEY_VERSION "stages 1"

typedef struct {
    GChecksum *sum;
    const CbStep *step;
    const CbPlace *place;
    CbPrints *prints;
} Key;

static void add_file(const Key *key, const char *path)
{
    cb_prints_add(key->prints, key->sum, key->place->dir, path);
}

static void add_file_under(const Key *key, const char *folder, const char *name)
{
    g_autofree char *path = folder ? g_build_filename(folder, name, NULL) : NULL;
    if (path)
        add_file(key, path);
}

/* An option that is passed through may name a file to read: a linker script, a list of controls. */
static void add_named_files(const Key *key, const char *word)
{
    g_auto(GStrv) pieces = g_strsplit_set(word, ",=", -1);
    for (char **piece = pieces; *piece; piece++)
        if (**piece && **piece != '-' && !strstr(*piece, CB_WORK))
            add_file(key, *piece);
}

/* Where a host compile looks for headers does not matter: what it finds is one of its inputs. */
static gboolean is_search_path(char *const *word)
{
    return cb_word_matches(*word, CB_WORDS("-I*", "-isystem*", "-iquote*", "-idirafter*")) ||
           cb_word_matches(word[-1], CB_WORDS("-I", "-isystem", "-iquote", "-idirafter"));
}

static void add_compile_command(const Key *key)
{
    for (char **word = key->step->argv + 1; *word; word++) {
        g_autofree char *disguised = cb_place_disguise(key->place, *word);
        if (!is_search_path(word))
            cb_digest_add(key->sum, disguised);
    }
}

static void add_command(const Key *key)
{
    g_auto(GStrv) argv = cb_place_step_argv(key->place, key->step);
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
    static const char directive[] = "\t.file\t";
    gsize size;
    const char *at = g_bytes_get_data(ptx, &size);
    const char *end = size ? at + size : at;
    while (at != end && (at = memmem(at, (gsize)(end - at), directive, strlen(directive)))) {
        const char *newline = memchr(at, '\n', (gsize)(end - at));
        g_autofree char *line = g_strndup(at, (gsize)((newline ? newline : end) - at));
        at += strlen(directive);
        char *open = strchr(line, '"');
        char *close = strrchr(line, '"');
        if (open == close)
            continue;
        *close = '\0';
        g_autofree char *name = g_strcompress(open + 1);
        g_autofree char *path = cb_path_resolve(key->place->dir, name);
        struct stat status;
        gboolean found = stat(path, &status) == 0;
        cb_digest_add_number(key->sum, found ? status.st_mtime : -1);
        cb_digest_add_number(key->sum, found ? status.st_size : -1);
    }
}

/* nvlink takes libX.a even where the host's linker, whose libraries are an input, takes libX.so. */
static void add_device_libraries(const Key *key)
{
    const char *variable = g_environ_getenv(key->place->env, "LIBRARY_PATH");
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

/* What a tool reads with no word about it. For the host's tools, other steps find that out. */
static void add_hidden_inputs(const Key *key)
{
    const CbStep *step = key->step;
    const char *libdevice = g_environ_getenv(key->place->env, "NVVMIR_LIBRARY_DIR");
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
    if (!g_strv_contains((const char *const *)key->step->argv, "--device-c"))
        return;
    g_autofree char *path = cb_path_resolve(key->place->dir, key->place->product);
    g_autofree char *disguised = cb_place_disguise(key->place, path);
    cb_digest_add(key->sum, disguised);
}

static void add_stage(const Key *key)
{
    g_autofree char *tool = cb_place_find_program(key->place, key->step->argv[0]);
    cb_digest_add(key->sum, tool);
    add_file(key, tool);
    if (cb_step_runs(key->step, CB_NVCC_COMPILE))
        add_compile_command(key);
    else
        add_command(key);
    add_hidden_inputs(key);
    if (cb_step_runs(key->step, CB_NVCC_CUDAFE) && *key->place->roots)
        add_object_path(key);
    if (cb_place_is_recorded(key->step)) {
        g_autofree char *dir = cb_place_step_dir(key->place, key->step);
        g_autofree char *recorded = cb_place_disguise(key->place, dir);
        cb_digest_add(key->sum, recorded);
    }
}

static void add_look(const Key *key)
{
    cb_digest_add_all(key->sum, (const char *const *)key->step->argv);
    cb_digest_add(key->sum, key->place->dir);
    cb_digest_add(key->sum, g_environ_getenv(key->place->env, "PATH"));
    cb_digest_add_all(key->sum, (const char *const *)key->place->roots);
    cb_digest_add(key->sum, key->place->root_as);
}

CbDigest cb_key_of(const CbStep *step, const CbPlace *place, CbPrints *prints)
{
    Key key = { cb_digest_start(KEY_VERSION), step, place, prints };
    cb_digest_add_number(key.sum, step->kind);
    cb_digest_add_number(key.sum, step->shortcut);
    cb_digest_add(key.sum, place->settings.hex);
    cb_digest_add_number(key.sum, step->inputs->len);
    for (guint i = 0; i < step->inputs->len; i++) {
        const CbFile *input = step->inputs->pdata[i];
        cb_digest_add(key.sum, input->name);
        cb_digest_add(key.sum, input->blob->digest.hex);
    }
    cb_digest_add_number(key.sum, step->outputs->len);
    for (guint i = 0; i < step->outputs->len; i++)
        cb_digest_add(key.sum, ((const CbFile *)step->outputs->pdata[i])->name);

    if (step->kind == CB_STEP_STAGE)
        add_stage(&key);
    else if (step->argv)
        add_look(&key);
    return cb_digest_finish(key.sum);
}
