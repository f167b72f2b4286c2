#include "input_files.h"

#include "cudabisect/base/path.h"
#include "cudabisect/options/paths.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define SOURCE_NAME                                                                                \
    "(\\.(cuh?|c|cc|cpp|cxx|h|hh|hpp|hxx|inl|inc|ptx|cmake|mk|sh|py)"                              \
    "|^(GNUm|M|m)akefile|^CMakeLists\\.txt)$"

/* An #include, or a #define whose value is a header's name, which is there for an #include MACRO.
 * The first group is the name. */
#define INCLUDE_LINE                                                                               \
    "^(?:\\xEF\\xBB\\xBF)?[ \\t]*#[ \\t]*(?|include(?:_next)?[ \\t]*[\"<]([^\">\\n]+)"             \
    "|define[ \\t]+\\w+[ \\t]+[\"<]([^\">\\n]+\\.(?:cuh?|h|hh|hpp|hxx|in[cl]))[\">])"

struct CbFinder {
    const CbCase *c;
    const char *out_dir;
    const char *home; /* real path that names are relative to */
    CbPaths *paths;
    GRegex *source_name, *include_line;
    GHashTable *known; /* the real path of each of `files` */
    GPtrArray *files;  /* CbInputFile */
};

static void free_file(gpointer data)
{
    CbInputFile *file = data;
    g_free(file->path);
    g_free(file->name);
    g_free(file);
}

const CbInputFile *cb_finder_add_file(CbFinder *finder, const char *dir, const char *name,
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

static void add_header(CbFinder *finder, const char *dir, const char *name, CbInputRole role);

void cb_finder_add_source(CbFinder *finder, const char *dir, const char *name, CbInputRole role)
{
    const CbInputFile *file = cb_finder_add_file(finder, dir, name, role);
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
static void add_header(CbFinder *finder, const char *dir, const char *name, CbInputRole role)
{
    const GPtrArray *dirs = finder->paths->of[CB_PATH_INCLUDE_DIR];
    cb_finder_add_source(finder, dir, name, role);
    for (guint i = 0; i < dirs->len; i++)
        cb_finder_add_source(finder, dirs->pdata[i], name, role);
}

/* `name` is what follows -l. */
static void add_library(CbFinder *finder, const char *name, CbInputRole role)
{
    /* That is the driver, which a run records by its version, and in which shards may differ. */
    if (g_str_equal(name, "cuda"))
        return;
    g_autofree char *shared = g_strconcat("lib", name, ".so", NULL);
    g_autofree char *archive = g_strconcat("lib", name, ".a", NULL);
    const GPtrArray *dirs = finder->paths->of[CB_PATH_LIBRARY_DIR];
    CB_FOR_EACH (const char, dir, dirs) {
        cb_finder_add_file(finder, dir, name[0] == ':' ? name + 1 : shared, role);
        cb_finder_add_file(finder, dir, archive, role);
    }
}

void cb_finder_add_linked(CbFinder *finder, CbInputRole role)
{
    GPtrArray *const *of = finder->paths->of;
    CB_FOR_EACH (const char, file, of[CB_PATH_FILE])
        cb_finder_add_file(finder, NULL, file, role);
    CB_FOR_EACH (const char, library, of[CB_PATH_LIBRARY])
        add_library(finder, library, role);
}

void cb_finder_add_compiled(CbFinder *finder, CbInputRole role)
{
    const CbCase *c = finder->c;
    GPtrArray *const *of = finder->paths->of;
    for (char **source = c->sources; *source; source++)
        cb_finder_add_source(finder, c->dir, *source, role);
    CB_FOR_EACH (const char, source, of[CB_PATH_SOURCE])
        cb_finder_add_source(finder, NULL, source, role);
    CB_FOR_EACH (const char, file, of[CB_PATH_OPTIONS_FILE])
        cb_finder_add_file(finder, NULL, file, role);

    /* A header that a macro names is looked for beside the source that includes it. */
    CB_FOR_EACH (const char, header, of[CB_PATH_HEADER]) {
        add_header(finder, c->dir, header, role);
        for (char **source = c->sources; *source; source++) {
            g_autofree char *path = cb_path_resolve(c->dir, *source);
            g_autofree char *its_dir = g_path_get_dirname(path);
            cb_finder_add_source(finder, its_dir, header, role);
        }
    }
}

gboolean cb_finder_is_source(const CbFinder *finder, const char *name)
{
    return g_regex_match(finder->source_name, name, 0, NULL);
}

static gboolean is_generated(const char *dir, const char *out_dir)
{
    return g_strcmp0(dir, out_dir) == 0 || cb_path_exists(dir, "CMakeCache.txt");
}

static void add_tree(CbFinder *finder, const char *root, const char *out_dir)
{
    g_autoptr(GDir) dir = g_dir_open(root, 0, NULL);
    for (const char *name; dir && (name = g_dir_read_name(dir));) {
        g_autofree char *path = g_build_filename(root, name, NULL);
        struct stat status;
        if (*name == '.' || lstat(path, &status) < 0)
            continue;
        if (S_ISDIR(status.st_mode) && !is_generated(path, out_dir))
            add_tree(finder, path, out_dir);
        else if (cb_finder_is_source(finder, name))
            cb_finder_add_source(finder, root, name, CB_INPUT_FIXED);
    }
}

void cb_finder_add_project(CbFinder *finder)
{
    g_autofree char *real_out_dir = realpath(finder->out_dir, NULL);
    add_tree(finder, finder->home, real_out_dir);
}

void cb_finder_read_flags(CbFinder *finder, const char *dir, char **words)
{
    cb_paths_add_words(finder->paths, cb_words_of(words), dir);
}

char **cb_finder_split_command(const char *command)
{
    char **words;
    if (!command || !g_shell_parse_argv(command, NULL, &words, NULL))
        return g_new0(char *, 1);
    for (char **word = words; *word; word++)
        if (g_str_has_suffix(*word, ";"))
            (*word)[strlen(*word) - 1] = '\0';
    return words;
}

void cb_finder_add_arguments(CbFinder *finder, const char *dir, char **words)
{
    for (; words && *words; words++) {
        const char *equals = strchr(*words, '=');
        cb_finder_add_file(finder, dir, *words, CB_INPUT_UNWATCHED);
        if (equals)
            cb_finder_add_file(finder, dir, equals + 1, CB_INPUT_UNWATCHED);
    }
}

GPtrArray *cb_finder_collect(const CbCase *c, const CbOptions *options, const char *out_dir,
                             void (*find)(CbFinder *finder, const CbCase *c))
{
    const GRegexCompileFlags raw = G_REGEX_RAW | G_REGEX_MULTILINE | G_REGEX_OPTIMIZE;
    g_autoptr(GRegex) source_name = g_regex_new(SOURCE_NAME, raw, 0, NULL);
    g_autoptr(GRegex) include_line = g_regex_new(INCLUDE_LINE, raw, 0, NULL);
    g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree char *home = realpath(c->project ? c->project : c->dir, NULL);
    g_autoptr(CbPaths) paths = cb_paths_new();
    cb_paths_add_options(paths, options, c->dir);
    cb_paths_add_inherited(paths, c->dir);

    CbFinder finder = {
        .c = c,
        .out_dir = out_dir,
        .home = home ? home : c->dir,
        .paths = paths,
        .source_name = source_name,
        .include_line = include_line,
        .known = known,
        .files = g_ptr_array_new_with_free_func(free_file),
    };
    find(&finder, c);
    return finder.files;
}
