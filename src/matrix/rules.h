/* Which cells `exclude` rules out, and which `include` brings back. */
#ifndef CUDABISECT_MATRIX_RULES_H
#define CUDABISECT_MATRIX_RULES_H

#include "rows.h"

/* One of some values on one axis. */
typedef struct {
    guint axis;
    GArray *values; /* guint */
} CbTerm;

/* An entry of `exclude`: CbTerm, one for each axis that it names. It rules out the cells that meet
 * them all. */
typedef GArray CbRule;

typedef struct CbRules {
    GPtrArray *excluded; /* CbRule */
    CbRows *included;    /* sorted; or NULL */
    char *place;         /* of the axes; or NULL */
} CbRules;

CbRules *cb_rules_new(void);
void cb_rules_free(CbRules *rules);

/* Adds a rule with no terms to a list that owns it, such as `excluded`. */
CbRule *cb_rule_add(GPtrArray *excluded);

/* Adds `value` to the rule's last term if that is for `axis`, and else to a new one. */
void cb_rule_add_value(CbRule *rule, guint axis, guint value);

gboolean cb_term_has(const CbTerm *term, guint value);
gboolean cb_rule_matches(const CbRule *rule, const guint *row);

/* The first of `excluded` that rules `row` out, or NULL. */
const CbRule *cb_rules_find(const GPtrArray *excluded, const guint *row);

/* Whether `row` is a cell of the matrix. */
gboolean cb_rules_allow(const CbRules *rules, const guint *row);

#endif
