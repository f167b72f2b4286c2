#include "node.h"

/* A map from names to patterns, or a list of the names of built-in metrics. */
static gboolean read_metrics(const CbNode *node, CbMetrics *set, GError **error)
{
    gboolean is_map = node && node->kind == CB_NODE_MAP;
    for (guint i = 0; i < (is_map ? cb_node_n_pairs(node) : cb_node_n_items(node)); i++) {
        const CbNode *name = is_map ? cb_node_key(node, i) : cb_node_item(node, i);
        const CbNode *pattern = is_map ? cb_node_get(node, name->text) : NULL;
        if (!cb_node_check_text(name, "metrics", error) ||
            (pattern && !cb_node_check_text(pattern, name->text, error)))
            return FALSE;
        if (!cb_metrics_add(set, name->text, pattern ? pattern->text : NULL, error))
            return cb_node_prefix_error(name, error);
    }
    return TRUE;
}

static gboolean read_limits(const CbNode *list, CbMetrics *set, GError **error)
{
    for (guint i = 0; i < cb_node_n_items(list); i++) {
        const CbNode *limit = cb_node_item(list, i);
        if (limit->kind != CB_NODE_SCALAR)
            return cb_node_fail(limit, error,
                                "a limit is one line of text\n"
                                "hint: as in 'limits: [spills <= 0, time <= 1.2x]'");
        if (!cb_metrics_add_limit(set, limit->text, error))
            return cb_node_prefix_error(limit, error);
    }
    return TRUE;
}

gboolean cb_metrics_read_keys(const CbNode *root, const CbNode *map, CbMetrics *set, GError **error)
{
    return read_metrics(cb_node_get(root, "metrics"), set, error) &&
           read_metrics(cb_node_get(map, "metrics"), set, error) &&
           read_limits(cb_node_get(root, "limits"), set, error) &&
           read_limits(cb_node_get(map, "limits"), set, error);
}
