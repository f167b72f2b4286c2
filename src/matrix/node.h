/* Reads the nodes of a document as the values that a matrix wants. Where a function has `what`, it
 * is the key to name in a message. Errors are CB_ERROR_INPUT, and start with the node's place. */
#ifndef CUDABISECT_MATRIX_NODE_H
#define CUDABISECT_MATRIX_NODE_H

#include "cudabisect/matrix/matrix.h"

typedef enum { CB_NODE_SCALAR, CB_NODE_LIST, CB_NODE_MAP } CbNodeKind;

/* An alias is the node that it names, so a node may have several parents. */
typedef struct {
    CbNodeKind kind;
    guint line, column; /* from 1 */
    gboolean plain;     /* a scalar with no quotes */
    gboolean unspaced;  /* a plain scalar that follows another after a comma and no space */
    gboolean folded;    /* a plain scalar of several lines */
    gboolean joined;    /* in double quotes, where a backslash joins a flag to the line before */
    const char *file;
    char *text;          /* of a scalar */
    GPtrArray *children; /* a list's items; a map's keys and values in turn, with `<<` merged */
    guint n_expanded;    /* nodes in it, were every alias a copy */
    guint expanded_bytes;
} CbNode;

/* "FILE:LINE:COLUMN". The caller frees it. */
char *cb_node_place(const CbNode *node);

/* Each returns FALSE. The second puts the place before an error that is already set. */
gboolean cb_node_fail(const CbNode *node, GError **error, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
#define cb_node_fail_null(...) (cb_node_fail(__VA_ARGS__), NULL)
gboolean cb_node_prefix_error(const CbNode *node, GError **error);

/* Absent (NULL), empty, ~ or null. */
gboolean cb_node_is_null(const CbNode *node);

/* Any node as a list: a null one has no items, and a single value is its own one item. */
guint cb_node_n_items(const CbNode *node);
const CbNode *cb_node_item(const CbNode *node, guint i);

/* The pairs of a map. A null node has none. */
guint cb_node_n_pairs(const CbNode *map);
const CbNode *cb_node_key(const CbNode *map, guint i);
const CbNode *cb_node_value(const CbNode *map, guint i);

/* The value of `key`; NULL if it is absent or null. */
const CbNode *cb_node_get(const CbNode *map, const char *key);

/* That `node` is null or a map; and, unless `keys` is NULL, has no key but those. */
gboolean cb_node_check_map(const CbNode *node, const char *what, const char *const *keys,
                           GError **error);
gboolean cb_node_check_text(const CbNode *node, const char *what, GError **error);

/* Fails with "PROBLEM 'WORD'", and hints at the nearest of `known`, or else lists them. */
gboolean cb_node_fail_unknown(const CbNode *node, const char *problem, const char *word,
                              const char *const *known, GError **error);

/* The words of a scalar, split as a shell would. The caller frees them. */
char **cb_node_split(const CbNode *node, GError **error);

/* Each reads the value of `key`, and leaves `*result` alone if there is none. Numbers are from
 * `min`, or 0, to `max`. A list of words is taken as it is, and a string split as a shell would. */
gboolean cb_node_read_text(const CbNode *map, const char *key, char **result, GError **error);
gboolean cb_node_read_words(const CbNode *map, const char *key, char ***result, GError **error);
gboolean cb_node_read_bool(const CbNode *map, const char *key, gboolean *result, GError **error);
gboolean cb_node_read_double(const CbNode *map, const char *key, double max, double *result,
                             GError **error);
gboolean cb_node_read_uint(const CbNode *map, const char *key, guint min, guint max, guint *result,
                           GError **error);

/* ---- document.c: A YAML file as a tree whose nodes know their places. libyaml decodes and parses;
 * this adds aliases, merge keys and limits, and reads every scalar as text. */

enum { CB_DOCUMENT_MAX_BYTES = 4 << 20 };

/* Returns an array that owns all the nodes. `*root` is NULL if there is nothing but comments.
 * Borrows `file`, the name for messages. Errors are CB_ERROR_INPUT, and start with their place. */
GPtrArray *cb_document_parse(const char *file, const char *bytes, gsize length, const CbNode **root,
                             GError **error);

/* ---- values.c: Reads the options that a node of a matrix gives. `dir` is the matrix's folder.
 * Each options file that is read on the way is added to `files_read`. */

/* From a flags string or a list of them. A null node gives no options. */
CbOptions *cb_values_read_flags(const CbNode *node, const char *dir, CbOptions *files_read,
                                GError **error);

/* From the keys `flags`, `env` and `nvcc` of a map, whatever others it has. */
CbOptions *cb_values_read_keys(const CbNode *map, const char *dir, CbOptions *files_read,
                               GError **error);

/* Fails if YAML seems to have cut an item of `list` in two at a comma. */
gboolean cb_values_check_commas(const CbNode *list, const char *dir, GError **error);

/* ---- metrics.c: Reads the keys `metrics` and `limits`, which both a matrix and a case may have.
 */

/* Adds those of the matrix `root` to `set`, then those of the case `map`, which may be NULL. */
gboolean cb_metrics_read_keys(const CbNode *root, const CbNode *map, CbMetrics *set,
                              GError **error);

/* ---- cases.c: Reads the `cases` of a matrix. */

/* Adds a CbCase to `matrix` for each. `dir` is the matrix's folder, and is absolute. */
gboolean cb_cases_read(const CbNode *root, const char *dir, CbMatrix *matrix, GError **error);

/* That `root` has no key that only a case takes. */
gboolean cb_cases_check_outside(const CbNode *root, GError **error);

#endif
