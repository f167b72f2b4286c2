/* Cells as rows of value indexes, and the rules of `exclude` and `include` that select rows. */
#ifndef CUDABISECT_MATRIX_ROWS_H
#define CUDABISECT_MATRIX_ROWS_H

#include "cudabisect/matrix/space.h"

struct CbRows {
    guint n_axes, count;
    GArray *values; /* guint, row after row */
};

CbRows *cb_rows_new(guint n_axes);
void cb_rows_add(CbRows *rows, const guint *row);

/* Puts them in matrix order, and drops repeats. */
void cb_rows_sort(CbRows *rows);

/* A row meets it if it has one of `values` on `axis`. */
typedef struct {
    guint axis;
    GArray *values; /* guint */
} CbTerm;

/* An entry of `exclude`: CbTerm, one for each axis that it names. It rules out the cells that meet
 * them all. */
typedef GArray CbRule;

/* Adds a rule with no terms to `excluded`, which owns it. */
CbRule *cb_rule_add(GPtrArray *excluded);

/* Adds `value` to the rule's last term if that is for `axis`, and else to a new one. */
void cb_rule_add_value(CbRule *rule, guint axis, guint value);

gboolean cb_term_has(const CbTerm *term, guint value);

/* The first of `excluded` that rules `row` out, or NULL. */
const CbRule *cb_rules_find(const GPtrArray *excluded, const guint *row);

/* Whether `row` is a cell of the matrix. */
gboolean cb_rules_allow(const CbMatrix *matrix, const guint *row);

/* ---- cover.c: Pairwise covering arrays. Pure: it knows axes only by their sizes. */

typedef struct {
    guint n_axes; /* at least 2 */
    const guint *sizes;
    const GPtrArray *excluded; /* CbRule */

    /* FALSE for a row that is allowed, but whose options conflict, so that it tests few pairs. */
    gboolean (*is_preferred)(const guint *row, void *data);
    void *data;
} CbCoverRequest;

/* Adds to `rows` until they hold every pair of values that some allowed row holds; in a preferred
 * one, where it finds one. The same request always adds the same rows. Too many pairs, or rules too
 * tangled to solve, are CB_ERROR_INPUT. */
gboolean cb_cover_extend(const CbCoverRequest *request, CbRows *rows, GError **error);

#endif
