/* Reads a matrix file and its axes. cases.c reads its cases. */
#include "cudabisect/base/error.h"
#include "cudabisect/base/path.h"
#include "node.h"
#include "rows.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_AXES = 256, MAX_OPTIONS = 100000, MAX_ENTRIES = 10000 };

typedef struct {
    const char *dir;
    CbMatrix *matrix;
    GPtrArray *indexes; /* for each axis, a hash table from a label to 1 + its index */
    guint n_options;    /* in all the values so far */
} Reader;

static CbOptions *read_value(const Reader *reader, const CbNode *node, GError **error)
{
    CbOptions *files_read = reader->matrix->options_files;
    if (node->kind != CB_NODE_MAP)
        return cb_values_read_flags(node, reader->dir, files_read, error);
    return cb_node_check_map(node, "a value", CB_WORDS("flags", "env", "nvcc"), error)
               ? cb_values_read_keys(node, reader->dir, files_read, error)
               : NULL;
}

/* The label of a value that has no name: its text, or its options if it is a map. */
static char *label_of(const CbNode *node, const CbOptions *options)
{
    if (node->kind == CB_NODE_MAP)
        return cb_options_join(options);
    GString *label = g_string_new(NULL);
    for (guint i = 0; i < cb_node_n_items(node); i++) {
        if (!cb_node_is_null(cb_node_item(node, i)))
            g_string_append_printf(label, label->len ? " %s" : "%s", cb_node_item(node, i)->text);
    }
    return g_strchomp(g_string_free(label, FALSE));
}

/* `name` is NULL for a value that has none. */
static gboolean add_value(Reader *reader, CbAxis *axis, const CbNode *name, const CbNode *node,
                          GError **error)
{
    g_autoptr(CbOptions) options = read_value(reader, node, error);
    if (!options)
        return FALSE;
    reader->n_options += MAX(options->len, 1);
    if (reader->n_options > MAX_OPTIONS)
        return cb_node_fail(
            node, error,
            "the axes hold more than %d options\n"
            "hint: split a long axis into several short ones, and use 'run --cover 2' or 'bisect'",
            MAX_OPTIONS);
    g_autofree char *label = name ? g_strdup(name->text) : label_of(node, options);
    GHashTable *index = reader->indexes->pdata[reader->indexes->len - 1];
    if (g_hash_table_contains(index, label))
        return cb_node_fail(node, error, "axis '%s' has the value '%s' twice\nhint: remove one",
                            axis->name, label);

    cb_axis_add_value(axis, label, options);
    CbAxisValue *value = axis->values->pdata[axis->values->len - 1];
    value->place = cb_node_place(node);
    g_hash_table_insert(index, value->label, GUINT_TO_POINTER(axis->values->len));
    return TRUE;
}

static gboolean read_axis(Reader *reader, const CbNode *name, const CbNode *values, GError **error)
{
    gboolean named = values->kind == CB_NODE_MAP;
    guint n = named ? cb_node_n_pairs(values) : cb_node_n_items(values);
    if (!n)
        return cb_node_fail(name, error,
                            "axis '%s' has no values\nhint: list at least one, or remove the axis",
                            name->text);
    if (values->folded)
        return cb_node_fail(values, error,
                            "YAML joins these lines into one value of axis '%s'\n"
                            "hint: start each value with a dash and a space, as in '- -G'",
                            name->text);
    if (!cb_values_check_commas(values, reader->dir, error))
        return FALSE;

    CbAxis *axis = cb_matrix_add_axis(reader->matrix, name->text);
    g_ptr_array_add(reader->indexes, g_hash_table_new(g_str_hash, g_str_equal));
    for (guint i = 0; i < n; i++) {
        if (!add_value(reader, axis, named ? cb_node_key(values, i) : NULL,
                       named ? cb_node_value(values, i) : cb_node_item(values, i), error))
            return FALSE;
    }
    return TRUE;
}

static gboolean find_axis(const Reader *reader, const CbNode *name, guint *axis, GError **error)
{
    const GPtrArray *axes = reader->matrix->axes;
    g_autofree const char **names = g_new0(const char *, axes->len + 1);
    for (*axis = 0; *axis < axes->len; ++*axis) {
        names[*axis] = ((const CbAxis *)axes->pdata[*axis])->name;
        if (g_str_equal(names[*axis], name->text))
            return TRUE;
    }
    return cb_node_fail_unknown(name, "there is no axis", name->text, names, error);
}

/* Adds to `rule` the value that `node` names, or else each whose options it spells in another way,
 * as "release" does those of "Release". */
static gboolean find_value(const Reader *reader, guint axis_index, const CbNode *node, CbRule *rule,
                           GError **error)
{
    const CbAxis *axis = reader->matrix->axes->pdata[axis_index];
    if (!cb_node_check_text(node, axis->name, error))
        return FALSE;
    guint found =
        GPOINTER_TO_UINT(g_hash_table_lookup(reader->indexes->pdata[axis_index], node->text));
    if (found) {
        cb_rule_add_value(rule, axis_index, found - 1);
        return TRUE;
    }

    g_autoptr(CbOptions) options =
        cb_values_read_flags(node, reader->dir, reader->matrix->options_files, NULL);
    g_autofree char *key = options ? cb_options_key(options) : NULL;
    g_autofree const char **labels = g_new0(const char *, axis->values->len + 1);
    for (guint i = 0; i < axis->values->len; i++) {
        const CbAxisValue *value = axis->values->pdata[i];
        g_autofree char *value_key = cb_options_key(value->options);
        labels[i] = value->label;
        if (g_strcmp0(key, value_key) == 0) {
            cb_rule_add_value(rule, axis_index, i);
            found++;
        }
    }
    g_autofree char *problem = g_strdup_printf("axis '%s' has no value", axis->name);
    return found || cb_node_fail_unknown(node, problem, node->text, labels, error);
}

static gboolean read_term(const Reader *reader, const CbNode *name, const CbNode *values,
                          CbRule *rule, GError **error)
{
    guint axis;
    if (!find_axis(reader, name, &axis, error))
        return FALSE;
    if (values->kind != CB_NODE_LIST)
        return find_value(reader, axis, values, rule, error);
    if (!cb_node_n_items(values))
        return cb_node_fail(values, error,
                            "the list names no value of axis '%s'\nhint: \"\" is the value that "
                            "has no options",
                            name->text);
    for (guint i = 0; i < cb_node_n_items(values); i++) {
        if (!find_value(reader, axis, cb_node_item(values, i), rule, error))
            return FALSE;
    }
    return TRUE;
}

/* Adds a CbRule to `rules` for each entry of `list`. */
static gboolean read_entries(const Reader *reader, const CbNode *list, const char *key,
                             GPtrArray *rules, GError **error)
{
    if (cb_node_n_items(list) > MAX_ENTRIES)
        return cb_node_fail(list, error,
                            "'%s' has more than %d entries\nhint: an entry can list several values "
                            "of an axis",
                            key, MAX_ENTRIES);
    for (guint i = 0; i < cb_node_n_items(list); i++) {
        const CbNode *entry = cb_node_item(list, i);
        if (!cb_node_n_pairs(entry) && (entry->kind != CB_NODE_MAP || g_str_equal(key, "exclude")))
            return cb_node_fail(entry, error,
                                "an entry of '%s' names no value\n"
                                "hint: it is a map from axes to values, as in {debug: -G}",
                                key);
        CbRule *rule = cb_rule_add(rules);
        for (guint k = 0; k < cb_node_n_pairs(entry); k++) {
            if (!read_term(reader, cb_node_key(entry, k), cb_node_value(entry, k), rule, error))
                return FALSE;
        }
    }
    return TRUE;
}

/* Adds every combination of the terms of `entry` from `first` on. FALSE if there are too many. */
static gboolean add_included(const CbRule *entry, guint first, guint *row, CbRows *included)
{
    if (first == entry->len) {
        cb_rows_add(included, row);
        return included->count <= MAX_ENTRIES;
    }
    const CbTerm *term = &g_array_index(entry, CbTerm, first);
    for (guint i = 0; i < term->values->len; i++) {
        row[term->axis] = g_array_index(term->values, guint, i);
        if (!add_included(entry, first + 1, row, included))
            return FALSE;
    }
    row[term->axis] = 0;
    return TRUE;
}

static gboolean read_include(const Reader *reader, const CbNode *list, GError **error)
{
    g_autoptr(GPtrArray) entries = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    if (!read_entries(reader, list, "include", entries, error))
        return FALSE;
    CbRows *included = reader->matrix->included = cb_rows_new(reader->matrix->axes->len);
    guint row[MAX_AXES] = { 0 };
    for (guint i = 0; i < entries->len; i++) {
        if (!add_included(entries->pdata[i], 0, row, included))
            return cb_node_fail(cb_node_item(list, i), error,
                                "'include' names more than %d cells\n"
                                "hint: narrow the entries of 'exclude' instead",
                                MAX_ENTRIES);
    }
    cb_rows_sort(included);
    return TRUE;
}

static gboolean read_exclude(const Reader *reader, const CbNode *list, GError **error)
{
    static const guint baseline[MAX_AXES] = { 0 };
    const CbMatrix *matrix = reader->matrix;
    if (!read_entries(reader, list, "exclude", matrix->excluded, error))
        return FALSE;
    if (cb_rules_allow(matrix, baseline))
        return TRUE;

    guint bad_index = 0;
    g_ptr_array_find(matrix->excluded, cb_rules_find(matrix->excluded, baseline), &bad_index);
    return cb_node_fail(cb_node_item(list, bad_index), error,
                        "this excludes the baseline, which every other cell is compared with\n"
                        "hint: the baseline is the first value of each axis; put another first");
}

static gboolean read_axes(const CbNode *root, const char *dir, CbMatrix *matrix, GError **error)
{
    const CbNode *axes = cb_node_get(root, "axes");
    if (!cb_node_check_map(axes, "'axes'", NULL, error))
        return FALSE;
    if (cb_node_n_pairs(axes) > MAX_AXES)
        return cb_node_fail(cb_node_key(axes, MAX_AXES), error,
                            "more than %d axes\n"
                            "hint: to search among many flags, give them to bisect with --bad",
                            MAX_AXES);
    matrix->axes_place = cb_node_place(axes ? axes : root);

    g_autoptr(GPtrArray) indexes =
        g_ptr_array_new_with_free_func((GDestroyNotify)g_hash_table_unref);
    Reader reader = { .dir = dir, .matrix = matrix, .indexes = indexes };
    for (guint i = 0; i < cb_node_n_pairs(axes); i++) {
        if (!read_axis(&reader, cb_node_key(axes, i), cb_node_value(axes, i), error))
            return FALSE;
    }
    return read_include(&reader, cb_node_get(root, "include"), error) &&
           read_exclude(&reader, cb_node_get(root, "exclude"), error);
}

static gboolean check_version(const CbNode *root, GError **error)
{
    const CbNode *node = cb_node_get(root, "version");
    guint version;
    if (!node || cb_node_read_uint(root, "version", 1, 1, &version, NULL))
        return TRUE;
    return cb_node_fail(node, error,
                        "this cudabisect reads only version 1 of the matrix\n"
                        "hint: write 'version: 1', or get a newer cudabisect");
}

static gboolean read_root(const CbNode *root, const char *dir, CbMatrix *matrix, GError **error)
{
    const char *const *keys =
        CB_WORDS("version", "flags", "axes", "exclude", "include", "cases", "metrics", "limits");
    if (root->kind != CB_NODE_MAP)
        return cb_node_fail(root, error,
                            "this is not a matrix, which is a map with 'axes' and 'cases'\n"
                            "hint: 'cudabisect init SOURCE' writes one to start from");
    if (!check_version(root, error) || !cb_cases_check_outside(root, error) ||
        !cb_node_check_map(root, "a matrix", keys, error))
        return FALSE;

    g_autoptr(CbOptions) flags =
        cb_values_read_flags(cb_node_get(root, "flags"), dir, matrix->options_files, error);
    if (!flags)
        return FALSE;
    cb_options_append(matrix->flags, flags);
    matrix->flags_place = flags->len ? cb_node_place(cb_node_get(root, "flags")) : NULL;

    const CbNode *cases = cb_node_get(root, "cases");
    if (!read_axes(root, dir, matrix, error) || !cb_cases_read(root, dir, matrix, error))
        return FALSE;
    return matrix->cases->len ||
           cb_node_fail(cases ? cases : root, error,
                        "the matrix has no cases\nhint: list one, as in 'cases: [main.cu]'");
}

CbMatrix *cb_matrix_parse(const char *name, const char *dir, const char *bytes, gsize length,
                          GError **error)
{
    const CbNode start = { .file = name, .line = 1, .column = 1 };
    if (length > CB_DOCUMENT_MAX_BYTES)
        return cb_node_fail_null(
            &start, error,
            "the file is larger than %d MiB, the limit for a matrix\n"
            "hint: list each axis's values, not the cells; for very many cells, use "
            "'run --cover 2' or 'bisect'",
            CB_DOCUMENT_MAX_BYTES >> 20);
    const CbNode *root;
    g_autoptr(GPtrArray) nodes = cb_document_parse(name, bytes, length, &root, error);
    if (!nodes)
        return NULL;
    if (!root)
        return cb_node_fail_null(
            &start, error,
            "the matrix is empty\nhint: 'cudabisect init SOURCE' writes one to start from");

    g_autoptr(CbMatrix) matrix = cb_matrix_new();
    matrix->digest = g_compute_checksum_for_data(G_CHECKSUM_SHA256, (const guchar *)bytes, length);
    return read_root(root, dir, matrix, error) ? g_steal_pointer(&matrix) : NULL;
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
    if (g_regex_match_simple("\\.(cu|c|cc|cpp|cxx)$", path, G_REGEX_RAW, 0))
        return cb_fail_null(
            error, CB_ERROR_INPUT,
            "%s is a source, not a matrix\n"
            "hint: 'cudabisect bisect SOURCE' needs no matrix, and 'cudabisect init SOURCE -o "
            "matrix.yaml' writes one",
            path);
    gsize length;
    g_autofree char *bytes = read_file(path, &length, error);
    if (!bytes)
        return NULL;

    /* A pipe has no folder of its own, so its paths are relative to the current one. */
    g_autofree char *real = realpath(path, NULL);
    g_autofree char *dir = real ? g_path_get_dirname(real) : g_get_current_dir();

    CbMatrix *matrix = cb_matrix_parse(path, dir, bytes, length, error);
    if (matrix)
        matrix->path = cb_path_resolve(NULL, real ? real : path);
    return matrix;
}
