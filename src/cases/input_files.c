/* Finds the files that a case is made of. */
#include "cudabisect/base/path.h"
#include "cudabisect/base/words.h"
#include "cudabisect/cases/inputs.h"
#include "cudabisect/options/paths.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define SOURCE_NAME                                                                                \
    "(\\.(cuh?|c|cc|cpp|cxx|h|hh|hpp|hxx|inl|inc|ptx|cmake|mk|sh|py)"                              \
    "|^(GNUm|M|m)akefile|^CMakeLists\\.txt)$"
#define INCLUDE_LINE "^(?:\\xEF\\xBB\\xBF)?[ \\t]*#[ \\t]*include(?:_next)?[ \\t]*[\"<]([^\">\\n]+)"

typedef struct {
    const CbCase *c;
    const char *home; /* real path that names are relative to */
    CbPaths *paths;
    GRegex *source_name, *include_line;
    GHashTable *known; /* the real path of each of `files` */
    GPtrArray *files;  /* CbInputFile */
} Finder;

static void free_file(gpointer data)
{
    CbInputFile *file = data;
    g_free(file->path);
    g_free(file->name);
    g_free(file);
}

/* Returns the file, unless there is none or it is listed already. */
static const CbInputFile *add_file(Finder *finder, const char *dir, const char *name,
                                   CbInputRole role)
{
    g_autofree char *path = cb_path_resolve(dir, name);
    g_autofree char *real = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? realpath(path, NULL) : NULL;
    if (!real || g_hash_table_contains(finder->known, real))
        return NULL;
    CbInputFile *file = g_new(CbInputFile, 1);
    *file = (CbInputFile){ g_steal_pointer(&path), cb_path_relate(finder->home, real), role };
    g_hash_table_add(finder->known, g_steal_pointer(&real));
    g_ptr_array_add(finder->files, file);
    return file;
}

static void add_header(Finder *finder, const char *dir, const char *name, CbInputRole role);

/* Adds a file, and the headers that it includes. */
static void add_source(Finder *finder, const char *dir, const char *name, CbInputRole role)
{
    const CbInputFile *file = add_file(finder, dir, name, role);
    g_autofree char *text = NULL;
    gsize length;
    if (!file || !g_file_get_contents(file->path, &text, &length, NULL))
        return;
    g_autofree char *its_dir = g_path_get_dirname(file->path);
    g_autoptr(GMatchInfo) match = NULL;
    g_regex_match_full(finder->include_line, text, (gssize)length, 0, 0, &match, NULL);
    for (; g_match_info_matches(match); g_match_info_next(match, NULL)) {
        g_autofree char *header = g_match_info_fetch(match, 1);
        add_header(finder, its_dir, header, role);
    }
}

/* Every match counts, and not only the first, since cells may differ in their search paths. */
static void add_header(Finder *finder, const char *dir, const char *name, CbInputRole role)
{
    const GPtrArray *dirs = finder->paths->of[CB_PATH_INCLUDE_DIR];
    add_source(finder, dir, name, role);
    for (guint i = 0; i < dirs->len; i++)
        add_source(finder, dirs->pdata[i], name, role);
}

/* `name` is what follows -l. */
static void add_library(Finder *finder, const char *name, CbInputRole role)
{
    /* That is the driver, which a run records by its version, and in which shards may differ. */
    if (g_str_equal(name, "cuda"))
        return;
    g_autofree char *shared = g_strconcat("lib", name, ".so", NULL);
    g_autofree char *archive = g_strconcat("lib", name, ".a", NULL);
    const GPtrArray *dirs = finder->paths->of[CB_PATH_LIBRARY_DIR];
    for (guint i = 0; i < dirs->len; i++) {
        add_file(finder, dirs->pdata[i], name[0] == ':' ? name + 1 : shared, role);
        add_file(finder, dirs->pdata[i], archive, role);
    }
}

static void add_linked_files(Finder *finder, CbInputRole role)
{
    GPtrArray *const *of = finder->paths->of;
    for (guint i = 0; i < of[CB_PATH_FILE]->len; i++)
        add_file(finder, NULL, of[CB_PATH_FILE]->pdata[i], role);
    for (guint i = 0; i < of[CB_PATH_LIBRARY]->len; i++)
        add_library(finder, of[CB_PATH_LIBRARY]->pdata[i], role);
}

static void add_compiled_files(Finder *finder, CbInputRole role)
{
    const CbCase *c = finder->c;
    GPtrArray *const *of = finder->paths->of;
    for (char **source = c->sources; *source; source++)
        add_source(finder, c->dir, *source, role);
    for (guint i = 0; i < of[CB_PATH_SOURCE]->len; i++)
        add_source(finder, NULL, of[CB_PATH_SOURCE]->pdata[i], role);
    for (guint i = 0; i < of[CB_PATH_OPTIONS_FILE]->len; i++)
        add_file(finder, NULL, of[CB_PATH_OPTIONS_FILE]->pdata[i], role);

    /* A header that a macro names is looked for beside the source that includes it. */
    for (guint i = 0; i < of[CB_PATH_HEADER]->len; i++) {
        add_header(finder, c->dir, of[CB_PATH_HEADER]->pdata[i], role);
        for (char **source = c->sources; *source; source++) {
            g_autofree char *path = cb_path_resolve(c->dir, *source);
            g_autofree char *its_dir = g_path_get_dirname(path);
            add_source(finder, its_dir, of[CB_PATH_HEADER]->pdata[i], role);
        }
    }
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
            add_source(finder, root, name, CB_INPUT_FIXED);
    }
}

/* The words of a shell command, which may be NULL, without the semicolons that end them. */
static char **split_command(const char *command)
{
    char **words;
    if (!command || !g_shell_parse_argv(command, NULL, &words, NULL))
        return g_new0(char *, 1);
    for (char **word = words; *word; word++)
        if (g_str_has_suffix(*word, ";"))
            (*word)[strlen(*word) - 1] = '\0';
    return words;
}

/* Adds the files that are only named: no more is known of them. It must come last. */
static void add_arguments(Finder *finder, const char *dir, char **words)
{
    for (; words && *words; words++) {
        const char *equals = strchr(*words, '=');
        add_file(finder, dir, *words, CB_INPUT_UNWATCHED);
        if (equals)
            add_file(finder, dir, equals + 1, CB_INPUT_UNWATCHED);
    }
}

static void find_for_sources(Finder *finder)
{
    add_compiled_files(finder, CB_INPUT_FIXED);
    add_linked_files(finder, CB_INPUT_FIXED);
    add_arguments(finder, finder->c->dir, finder->c->args);
}

/* A project is built in a copy, so its build writes none of these files. */
static void find_for_project(Finder *finder, const char *out_dir)
{
    const CbCase *c = finder->c;
    g_auto(GStrv) build = split_command(c->build);
    g_auto(GStrv) run = split_command(c->run);
    g_autofree char *real_out_dir = realpath(out_dir, NULL);
    cb_paths_add_words(finder->paths, (const char *const *)build, c->project);
    add_tree(finder, finder->home, real_out_dir);
    if (*build)
        add_file(finder, c->project, *build, CB_INPUT_FIXED);
    add_compiled_files(finder, CB_INPUT_FIXED);
    add_linked_files(finder, CB_INPUT_FIXED);
    add_arguments(finder, c->project, build);
    add_arguments(finder, c->project, run);
    add_arguments(finder, c->project, c->args);
}

static void find_for_script(Finder *finder)
{
    const char *dir = finder->c->dir;
    g_auto(GStrv) words = split_command(finder->c->script);
    for (char **word = words; *word; word++)
        if (word[1] && g_strv_contains(CB_WORDS("-o", ">", ">>"), *word) &&
            g_regex_match(finder->source_name, word[1], 0, NULL))
            add_file(finder, dir, word[1], CB_INPUT_MAYBE_OUTPUT);

    /* The libraries that only the script names, it may also make, and not on every run. */
    add_linked_files(finder, CB_INPUT_UNDECIDED);
    cb_paths_add_words(finder->paths, (const char *const *)words, dir);
    add_linked_files(finder, CB_INPUT_MAYBE_OUTPUT);

    for (char **word = words; *word; word++) {
        if (word == words || cb_word_matches(*word, CB_WORDS("*.sh", "*.py")))
            add_file(finder, dir, *word, CB_INPUT_FIXED);
        else if (g_str_has_suffix(*word, ".ptx"))
            add_file(finder, dir, *word, CB_INPUT_MAYBE_OUTPUT);
        else if (g_regex_match(finder->source_name, *word, 0, NULL))
            add_source(finder, dir, *word, CB_INPUT_UNDECIDED);
    }
    add_compiled_files(finder, CB_INPUT_UNDECIDED);
    add_arguments(finder, dir, words);
}

GPtrArray *cb_inputs_find(const CbCase *c, const CbOptions *options, const char *out_dir)
{
    const GRegexCompileFlags raw = G_REGEX_RAW | G_REGEX_MULTILINE | G_REGEX_OPTIMIZE;
    g_autoptr(GRegex) source_name = g_regex_new(SOURCE_NAME, raw, 0, NULL);
    g_autoptr(GRegex) include_line = g_regex_new(INCLUDE_LINE, raw, 0, NULL);
    g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree char *home = realpath(c->project ? c->project : c->dir, NULL);
    g_autoptr(CbPaths) paths = cb_paths_new();
    cb_paths_add_options(paths, options, c->dir);
    cb_paths_add_inherited(paths, c->dir);

    Finder finder = {
        .c = c,
        .home = home ? home : c->dir,
        .paths = paths,
        .source_name = source_name,
        .include_line = include_line,
        .known = known,
        .files = g_ptr_array_new_with_free_func(free_file),
    };
    if (c->project)
        find_for_project(&finder, out_dir);
    else if (c->script)
        find_for_script(&finder);
    else
        find_for_sources(&finder);
    return finder.files;
}
