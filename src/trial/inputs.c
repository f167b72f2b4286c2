#include "cudabisect/inputs.h"

#include "cudabisect/error.h"
#include "cudabisect/folder.h"
#include "cudabisect/intern.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define SOURCE_NAME                                                                                \
    "(\\.(cuh?|c|cc|cpp|cxx|h|hh|hpp|hxx|inl|inc|ptx|cmake|mk|sh|py)"                              \
    "|^(GNUm|M|m)akefile|^CMakeLists\\.txt)$"
#define INCLUDE_LINE "^(?:\\xEF\\xBB\\xBF)?[ \\t]*#[ \\t]*include[ \\t]*[\"<]([^\">\\n]+)"

typedef struct {
    const char *name, *digest; /* interned */
    struct stat seen;
} Input;

struct CbInputs {
    GMutex lock;
    GHashTable *files; /* real path to Input */
};

/* What it takes to find them. */
typedef struct {
    CbInputs *inputs;
    const char *home;        /* real path that names are relative to */
    GPtrArray *include_dirs; /* NULL if includes are not to be followed */
    GRegex *source_name, *include_line;
} Finder;

static GBytes *read_file(const char *path)
{
    char *content;
    gsize length;
    return g_file_get_contents(path, &content, &length, NULL) ? g_bytes_new_take(content, length)
                                                              : NULL;
}

static const char *digest_of(GBytes *bytes)
{
    g_autofree char *digest = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, bytes);
    return cb_intern(digest);
}

static void add_file(Finder *finder, const char *dir, const char *name);

static void follow_includes(Finder *finder, const char *path, GBytes *file)
{
    if (!finder->include_dirs || !g_bytes_get_size(file))
        return;
    g_autofree char *dir = g_path_get_dirname(path);
    g_autoptr(GMatchInfo) match = NULL;
    g_regex_match_full(finder->include_line, g_bytes_get_data(file, NULL),
                       (gssize)g_bytes_get_size(file), 0, 0, &match, NULL);
    for (; g_match_info_matches(match); g_match_info_next(match, NULL)) {
        g_autofree char *name = g_match_info_fetch(match, 1);
        add_file(finder, dir, name);
        for (guint i = 0; i < finder->include_dirs->len; i++)
            add_file(finder, finder->include_dirs->pdata[i], name);
    }
}

static void add_file(Finder *finder, const char *dir, const char *name)
{
    g_autofree char *path = cb_folder_resolve(dir, name);
    g_autofree char *real = realpath(path, NULL);
    struct stat seen;
    if (!real || g_hash_table_contains(finder->inputs->files, real) || stat(real, &seen) < 0 ||
        !S_ISREG(seen.st_mode))
        return;
    g_autoptr(GBytes) file = read_file(real);
    if (!file)
        return;

    g_autofree char *relative = cb_folder_relate(finder->home, real);
    Input *input = g_new(Input, 1);
    *input = (Input){ cb_intern(relative), digest_of(file), seen };
    g_hash_table_insert(finder->inputs->files, g_strdup(real), input);
    follow_includes(finder, path, file);
}

static gboolean is_generated(const char *dir, const char *out_dir)
{
    g_autofree char *cmake_cache = g_build_filename(dir, "CMakeCache.txt", NULL);
    return g_strcmp0(dir, out_dir) == 0 || g_file_test(cmake_cache, G_FILE_TEST_EXISTS);
}

static void add_tree(Finder *finder, const char *root, const char *out_dir)
{
    g_autoptr(GDir) dir = g_dir_open(root, 0, NULL);
    for (const char *name; dir && (name = g_dir_read_name(dir));) {
        g_autofree char *path = g_build_filename(root, name, NULL);
        struct stat status;
        if (*name == '.' || lstat(path, &status) < 0)
            continue;
        if (S_ISDIR(status.st_mode) && !is_generated(path, out_dir))
            add_tree(finder, path, out_dir);
        else if (g_regex_match(finder->source_name, name, 0, NULL))
            add_file(finder, root, name);
    }
}

/* Its other words may well name files that it writes. */
static void add_script(Finder *finder, const CbCase *c)
{
    g_auto(GStrv) words = NULL;
    if (!g_shell_parse_argv(c->script, NULL, &words, NULL))
        return;
    for (char **word = words; *word; word++)
        if (word == words || g_regex_match(finder->source_name, *word, 0, NULL))
            add_file(finder, c->dir, *word);
}

static GPtrArray *list_include_dirs(const CbCase *c, const CbOptions *options)
{
    GPtrArray *dirs = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < options->len; i++)
        if (g_str_equal(cb_options_at(options, i)->name, "-I"))
            g_ptr_array_add(dirs, cb_folder_resolve(c->dir, cb_options_at(options, i)->value));
    return dirs;
}

CbInputs *cb_inputs_new(const CbCase *c, const CbOptions *options, const char *out_dir)
{
    CbInputs *inputs = g_new0(CbInputs, 1);
    g_mutex_init(&inputs->lock);
    inputs->files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);

    const GRegexCompileFlags raw = G_REGEX_RAW | G_REGEX_MULTILINE | G_REGEX_OPTIMIZE;
    g_autoptr(GRegex) source_name = g_regex_new(SOURCE_NAME, raw, 0, NULL);
    g_autoptr(GRegex) include_line = g_regex_new(INCLUDE_LINE, raw, 0, NULL);
    g_autoptr(GPtrArray) include_dirs = c->project ? NULL : list_include_dirs(c, options);
    g_autofree char *home = realpath(c->project ? c->project : c->dir, NULL);
    g_autofree char *real_out_dir = realpath(out_dir, NULL);
    Finder finder = { inputs, home ? home : c->dir, include_dirs, source_name, include_line };

    if (c->project)
        add_tree(&finder, finder.home, real_out_dir);
    if (c->script)
        add_script(&finder, c);
    for (char **source = c->sources; *source; source++)
        add_file(&finder, c->dir, *source);
    for (guint i = 0; i < options->len; i++) {
        const CbOption *option = cb_options_at(options, i);
        if (option->kind == CB_OPTION_FILE || g_str_equal(option->name, "-include"))
            add_file(&finder, c->dir, option->value);
    }
    return inputs;
}

void cb_inputs_free(CbInputs *inputs)
{
    g_hash_table_unref(inputs->files);
    g_mutex_clear(&inputs->lock);
    g_free(inputs);
}

GHashTable *cb_inputs_digests(const CbInputs *inputs)
{
    GHashTable *digests = g_hash_table_new(g_str_hash, g_str_equal);
    GHashTableIter files;
    g_hash_table_iter_init(&files, inputs->files);
    for (Input *input; g_hash_table_iter_next(&files, NULL, (gpointer *)&input);)
        g_hash_table_insert(digests, (gpointer)input->name, (gpointer)input->digest);
    return digests;
}

/* No write leaves the change time as it was. A file that was only touched is still the same. */
static gboolean is_unchanged(const char *path, Input *input)
{
    struct stat now;
    if (stat(path, &now) < 0)
        return FALSE;
    if (now.st_ino == input->seen.st_ino && now.st_size == input->seen.st_size &&
        now.st_ctim.tv_sec == input->seen.st_ctim.tv_sec &&
        now.st_ctim.tv_nsec == input->seen.st_ctim.tv_nsec)
        return TRUE;
    g_autoptr(GBytes) file = read_file(path);
    if (!file || digest_of(file) != input->digest)
        return FALSE;
    input->seen = now;
    return TRUE;
}

gboolean cb_inputs_check(CbInputs *inputs, GError **error)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&inputs->lock);
    GHashTableIter files;
    g_hash_table_iter_init(&files, inputs->files);
    for (gpointer path, input; g_hash_table_iter_next(&files, &path, &input);)
        if (!is_unchanged(path, input))
            return cb_fail(error, CB_ERROR_SYSTEM,
                           "%s changed during the run, so results from here on could not be "
                           "compared with those so far\nhint: start again, and leave it as it is",
                           (const char *)path);
    return TRUE;
}
