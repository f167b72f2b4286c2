/* From a file to a checked matrix. */
#include "axes.h"
#include "cases.h"
#include "cudabisect/base/error.h"
#include "cudabisect/base/path.h"
#include "values.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

static gboolean check_version(const CbNode *root, GError **error)
{
    const CbNode *node = cb_node_get(root, "version");
    guint version;
    if (!node || cb_node_read_whole(root, "version", 1, 1, &version, NULL))
        return TRUE;
    return cb_node_fail(node, error,
                        "this cudabisect reads only version 1 of the matrix\n"
                        "hint: write 'version: 1', or get a newer cudabisect");
}

static gboolean read_root(const CbNode *root, const char *dir, CbMatrix *matrix, GError **error)
{
    static const char *const keys[] = {
        "version", "flags", "axes", "exclude", "include", "cases", NULL,
    };
    if (root->kind != CB_NODE_MAP)
        return cb_node_fail(root, error,
                            "this is not a matrix, which is a map with 'axes' and 'cases'\n"
                            "hint: 'cudabisect init SOURCE' writes one to start from");
    if (!check_version(root, error) || !cb_cases_check_outside(root, error) ||
        !cb_node_check_map(root, "a matrix", keys, error))
        return FALSE;

    CbOptions *flags =
        cb_values_read_flags(cb_node_get(root, "flags"), dir, matrix->options_files, error);
    if (!flags)
        return FALSE;
    g_ptr_array_unref(matrix->flags);
    matrix->flags = flags;
    matrix->flags_place = flags->len ? cb_node_place(cb_node_get(root, "flags")) : NULL;

    const CbNode *cases = cb_node_get(root, "cases");
    if (!cb_axes_read(root, dir, matrix, error) || !cb_cases_read(cases, dir, matrix, error))
        return FALSE;
    return matrix->cases->len ||
           cb_node_fail(cases ? cases : root, error,
                        "the matrix has no cases\nhint: list one, as in 'cases: [main.cu]'");
}

CbMatrix *cb_matrix_parse(const char *name, const char *dir, const char *bytes, gsize length,
                          GError **error)
{
    const CbNode start = { .file = name, .line = 1, .column = 1 };
    if (length > CB_DOCUMENT_MAX_BYTES) {
        cb_node_fail(&start, error,
                     "the file is larger than %d MiB, the limit for a matrix\n"
                     "hint: list each axis's values, not the cells; for very many cells, use "
                     "'run --cover 2' or 'bisect'",
                     CB_DOCUMENT_MAX_BYTES >> 20);
        return NULL;
    }
    g_autoptr(CbDocument) document = cb_document_parse(name, bytes, length, error);
    if (!document)
        return NULL;
    if (!document->root) {
        cb_node_fail(
            &start, error,
            "the matrix is empty\nhint: 'cudabisect init SOURCE' writes one to start from");
        return NULL;
    }

    g_autoptr(CbMatrix) matrix = cb_matrix_new();
    matrix->digest = g_compute_checksum_for_data(G_CHECKSUM_SHA256, (const guchar *)bytes, length);
    return read_root(document->root, dir, matrix, error) ? g_steal_pointer(&matrix) : NULL;
}

/* Reads no more than it takes to see that the file is too large. */
static char *read_file(const char *path, gsize *length, GError **error)
{
    g_autofree char *bytes = g_malloc(CB_DOCUMENT_MAX_BYTES + 1);
    FILE *file = fopen(path, "rbe");
    *length = file ? fread(bytes, 1, CB_DOCUMENT_MAX_BYTES + 1, file) : 0;
    gboolean ok =
        (file && !ferror(file)) ||
        cb_fail(error, CB_ERROR_INPUT, "%s: cannot read the matrix: %s", path, g_strerror(errno));
    if (file)
        (void)fclose(file);
    return ok ? g_steal_pointer(&bytes) : NULL;
}

CbMatrix *cb_matrix_load(const char *path, GError **error)
{
    if (g_regex_match_simple("\\.(cu|c|cc|cpp|cxx)$", path, G_REGEX_RAW, 0)) {
        cb_fail(error, CB_ERROR_INPUT,
                "%s is a source, not a matrix\n"
                "hint: 'cudabisect bisect SOURCE' needs no matrix, and 'cudabisect init SOURCE -o "
                "matrix.yaml' writes one",
                path);
        return NULL;
    }
    gsize length;
    g_autofree char *bytes = read_file(path, &length, error);
    if (!bytes)
        return NULL;

    /* A pipe has no folder of its own, so its paths are relative to the current one. */
    char *real = realpath(path, NULL);
    g_autofree char *absolute = real ? g_strdup(real) : cb_path_resolve(NULL, path);
    g_autofree char *dir = real ? g_path_get_dirname(real) : g_get_current_dir();
    free(real);

    CbMatrix *matrix = cb_matrix_parse(path, dir, bytes, length, error);
    if (matrix)
        matrix->path = g_steal_pointer(&absolute);
    return matrix;
}
