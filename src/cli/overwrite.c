#include "output.h"

#include "cudabisect/base/path.h"
#include "cudabisect/capture/watch.h"
#include "cudabisect/cases/inputs.h"

#include <stdlib.h>
#include <sys/stat.h>

enum { MAX_LINKS = 40 };

/* `path` is absolute. Unlike realpath(), this follows a link to a file that does not exist. */
static char *resolve(const char *path, guint *links_left)
{
    char *real = realpath(path, NULL);
    if (real)
        return real;
    g_autofree char *typed_dir = g_path_get_dirname(path);
    g_autofree char *dir = resolve(typed_dir, links_left);
    g_autofree char *name = g_path_get_basename(path);
    if (g_str_equal(name, ".."))
        return g_path_get_dirname(dir);

    g_autofree char *joined = cb_path_resolve(dir, name);
    g_autofree char *link = *links_left ? g_file_read_link(joined, NULL) : NULL;
    if (!link)
        return g_steal_pointer(&joined);
    --*links_left;
    g_autofree char *linked = cb_path_resolve(dir, link);
    return resolve(linked, links_left);
}

char *cb_overwrite_target(const char *path)
{
    guint links_left = MAX_LINKS;
    g_autofree char *absolute = cb_path_resolve(NULL, path);
    return resolve(absolute, &links_left);
}

gboolean cb_overwrite_same_file(const char *a, const char *b)
{
    g_autofree char *first = cb_overwrite_target(a);
    g_autofree char *second = cb_overwrite_target(b);
    return g_str_equal(first, second) || cb_path_same_file(first, second);
}

gboolean cb_overwrite_hits_stored_run(const char *path)
{
    g_autofree char *target = cb_overwrite_target(path);
    g_autofree char *dir = g_path_get_dirname(target);
    return g_str_has_suffix(target, "/journal.jsonl") ||
           (g_str_has_suffix(dir, "/logs") && cb_path_exists(dir, "../journal.jsonl"));
}

static char *describe_input(const char *name, const char *case_name)
{
    return g_strdup_printf("%s, an input of case '%s'", name, case_name);
}

static char *find_in_matrix(const char *target, const CbMatrix *matrix, const char *out_dir)
{
    if (matrix->path && cb_path_same_file(target, matrix->path))
        return g_strdup("the matrix");
    CB_FOR_EACH (const CbCase, c, matrix->cases) {
        g_autoptr(CbOptions) options = cb_matrix_possible_options(matrix, c);
        g_autoptr(CbWords) paths = cb_inputs_named(c, options, out_dir);
        cb_words_add_all(paths, cb_words_of(c->args));
        CB_FOR_EACH (const char, name, paths) {
            g_autofree char *path = cb_path_resolve(cb_case_home(c), name);
            if (cb_path_same_file(target, path))
                return describe_input(basename(path), c->name);
        }
    }
    return NULL;
}

/* A run does not record where a project is, and a checkout may have moved, so the end of the path
 * counts too. */
static gboolean is_stored_name(const char *target, const char *dir, const char *name)
{
    g_autofree char *path = cb_path_resolve(dir, name);
    g_autofree char *ending = g_strconcat("/", name, NULL);
    return cb_path_same_file(target, path) || g_str_has_suffix(target, ending);
}

static char *find_in_stored_matrix(const char *target, const char *file, const char *out_dir)
{
    g_autofree char *dir = g_path_get_dirname(file);
    g_autofree char *name = g_path_get_basename(file);
    if (is_stored_name(target, dir, name))
        return g_strdup("the matrix");
    g_autoptr(CbMatrix) matrix =
        g_file_test(file, G_FILE_TEST_IS_REGULAR) ? cb_matrix_load(file, NULL) : NULL;
    return matrix ? find_in_matrix(target, matrix, out_dir) : NULL;
}

static const char *find_in_table(const char *target, const char *dir, GHashTable *inputs)
{
    CB_FOR_EACH_ENTRY (name, digest, inputs)
        if (!g_str_equal(digest, CB_INPUT_ABSENT) && is_stored_name(target, dir, name))
            return name;
    return NULL;
}

static char *find_in_run(const char *target, const CbRun *run, const char *out_dir)
{
    CB_FOR_EACH (const CbRunCase, c, run->cases) {
        const char *name = find_in_table(target, c->dir, c->inputs);
        if (name || (name = find_in_table(target, c->dir, c->opened)))
            return describe_input(name, c->name);
    }
    return run->header.matrix ? find_in_stored_matrix(target, run->header.matrix, out_dir) : NULL;
}

char *cb_overwrite_find_input(const char *path, const CbMatrix *matrix, const CbRun *run,
                              const char *out_dir)
{
    g_autofree char *target = cb_overwrite_target(path);
    if (!g_file_test(target, G_FILE_TEST_IS_REGULAR))
        return NULL;
    char *input =
        matrix ? find_in_matrix(target, matrix, out_dir) : find_in_run(target, run, out_dir);
    /* A case that was not run has not shown which of these it uses. */
    gboolean is_code =
        cb_path_is_source(target) ||
        cb_word_matches(target, CB_WORDS("*.h", "*.hh", "*.hpp", "*.hxx", "*.cuh", "*.in[cl]"));
    if (!input && cb_code_kind_of(target))
        return g_strdup("compiled code");
    return !input && is_code ? g_strdup("a source or header") : input;
}
