#include "rules.h"

CbRules *cb_rules_new(void)
{
    CbRules *rules = g_new0(CbRules, 1);
    rules->excluded = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    return rules;
}

void cb_rules_free(CbRules *rules)
{
    g_ptr_array_unref(rules->excluded);
    cb_rows_free(rules->included);
    g_free(rules->place);
    g_free(rules);
}

static void clear_term(void *term)
{
    g_array_unref(((CbTerm *)term)->values);
}

CbRule *cb_rule_add(GPtrArray *excluded)
{
    CbRule *rule = g_array_new(FALSE, FALSE, sizeof(CbTerm));
    g_array_set_clear_func(rule, clear_term);
    g_ptr_array_add(excluded, rule);
    return rule;
}

void cb_rule_add_value(CbRule *rule, guint axis, guint value)
{
    if (!rule->len || g_array_index(rule, CbTerm, rule->len - 1).axis != axis) {
        CbTerm term = { axis, g_array_new(FALSE, FALSE, sizeof(guint)) };
        g_array_append_val(rule, term);
    }
    g_array_append_val(g_array_index(rule, CbTerm, rule->len - 1).values, value);
}

gboolean cb_term_has(const CbTerm *term, guint value)
{
    for (guint i = 0; i < term->values->len; i++) {
        if (g_array_index(term->values, guint, i) == value)
            return TRUE;
    }
    return FALSE;
}

gboolean cb_rule_matches(const CbRule *rule, const guint *row)
{
    for (guint i = 0; i < rule->len; i++) {
        const CbTerm *term = &g_array_index(rule, CbTerm, i);
        if (!cb_term_has(term, row[term->axis]))
            return FALSE;
    }
    return TRUE;
}

const CbRule *cb_rules_find(const GPtrArray *excluded, const guint *row)
{
    for (guint i = 0; i < excluded->len; i++) {
        if (cb_rule_matches(excluded->pdata[i], row))
            return excluded->pdata[i];
    }
    return NULL;
}

gboolean cb_rules_allow(const CbRules *rules, const guint *row)
{
    return !cb_rules_find(rules->excluded, row) ||
           (rules->included && cb_rows_contain(rules->included, row));
}
