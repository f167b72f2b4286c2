/* A YAML file as a tree whose nodes know their places. libyaml decodes and parses; this adds
 * aliases, merge keys and limits, and reads every scalar as text. */
#ifndef CUDABISECT_MATRIX_DOCUMENT_H
#define CUDABISECT_MATRIX_DOCUMENT_H

#include <glib.h>

enum { CB_DOCUMENT_MAX_BYTES = 4 << 20 };

typedef enum { CB_NODE_SCALAR, CB_NODE_LIST, CB_NODE_MAP } CbNodeKind;

/* An alias is the node that it names, so a node may have several parents. */
typedef struct {
    CbNodeKind kind;
    guint line, column; /* from 1 */
    gboolean plain;     /* a scalar with no quotes */
    gboolean tight;     /* a plain scalar that follows another after a comma and no space */
    gboolean folded;    /* a plain scalar of several lines */
    gboolean joined;    /* in double quotes, where a backslash joins a flag to the line before */
    const char *file;
    char *text;          /* of a scalar */
    GPtrArray *children; /* a list's items; a map's keys and values in turn, with `<<` merged */
    guint n_expanded;    /* nodes in it, were every alias a copy */
    guint expanded_bytes;
} CbNode;

typedef struct {
    const CbNode *root; /* NULL if there is nothing but comments */
    GPtrArray *nodes;
} CbDocument;

/* Borrows `file`, the name for messages. Errors are CB_ERROR_INPUT, and start with their place. */
CbDocument *cb_document_parse(const char *file, const char *bytes, gsize length, GError **error);
void cb_document_free(CbDocument *document);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CbDocument, cb_document_free)

#endif
