#include "cudabisect/ptx/ptx.h"

#include "cudabisect/base/words.h"

#include "cudabisect/base/containers.h"

#include <stdlib.h>
#include <string.h>

#define NAME "([A-Za-z_$][\\w$]*)"
#define LINKAGE "^(?:\\.(?:visible|weak|common)\\s+)?"

/* Its groups are in the order of CbPtxKind. */
static const char definition_pattern[] =
    LINKAGE "(?:\\.entry\\s+" NAME "|\\.func\\s*(?:\\([^)]*\\))?\\s*" NAME
            "|\\.(?:global|const)\\s[^=;]*?\\s" NAME "(?:\\[\\d*\\])*\\s*[=;])";

/* Read-only data that the compiler adds, of which any copy is as good as another. */
static const char literal_pattern[] = "\\$str|__unnamed_\\d|__cudart_|__const(ant)?_[\\d$]";

char *cb_ptx_target_name(const char *ptx)
{
    static const char directive[] = "\n.target sm_";
    const char *at = strstr(ptx, directive);
    at = at ? at + strlen(directive) : "";
    return g_strndup(at, strspn(at, G_CSET_DIGITS G_CSET_a_2_z));
}

guint cb_ptx_target(const char *ptx)
{
    g_autofree char *name = cb_ptx_target_name(ptx);
    return (guint)strtoul(name, NULL, 10);
}

gsize cb_ptx_header_length(const char *ptx)
{
    const char *last = strstr(ptx, "\n.address_size");
    last = last ? last : strstr(ptx, "\n.target");
    const char *end = last ? strchr(last + 1, '\n') : NULL;
    return end ? (gsize)(end + 1 - ptx) : 0;
}

char *cb_ptx_with_version_of(const char *ptx, const char *other)
{
    static const char directive[] = "\n.version ";
    const char *old = strstr(ptx, directive);
    const char *new = strstr(other, directive);
    if (!old || !new)
        return g_strdup(ptx);
    return g_strdup_printf("%.*s%.*s%s", (int)(old - ptx), ptx, (int)strcspn(new + 1, "\n") + 1,
                           new, strchrnul(old + 1, '\n'));
}

static void free_symbol(void *data)
{
    CbPtxSymbol *symbol = data;
    g_free(symbol->name);
    g_free(symbol->text);
    g_free(symbol);
}

/* The name that `statement` defines or declares, or NULL if it is none of ours. */
static char *read_name(const char *statement, CbPtxKind *kind)
{
    static GRegex *definition;
    static GRegex *literal;
    if (g_once_init_enter(&definition)) {
        literal = g_regex_new(literal_pattern, G_REGEX_RAW, 0, NULL);
        g_once_init_leave(&definition, g_regex_new(definition_pattern, G_REGEX_RAW, 0, NULL));
    }
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(definition, statement, 0, &match))
        return NULL;
    int group = g_match_info_get_match_count(match) - 1;
    *kind = (CbPtxKind)(group - 1);
    g_autofree char *name = g_match_info_fetch(match, group);
    return *kind == CB_PTX_VARIABLE && g_regex_match(literal, name, 0, NULL)
               ? NULL
               : g_steal_pointer(&name);
}

GPtrArray *cb_ptx_read(const char *ptx)
{
    GPtrArray *symbols = g_ptr_array_new_with_free_func(free_symbol);
    g_autoptr(GString) statement = g_string_new(NULL);
    while (*ptx) {
        ptx = cb_ptx_take_statement(ptx, statement);
        CbPtxKind kind;
        g_autofree char *name = read_name(statement->str, &kind);
        if (!name || (kind != CB_PTX_VARIABLE && !g_str_has_suffix(statement->str, "}")))
            continue;
        g_ptr_array_add(
            symbols, CB_NEW(CbPtxSymbol, kind, g_steal_pointer(&name), g_strdup(statement->str)));
    }
    return symbols;
}

char *cb_ptx_share(const char *ptx, GHashTable *names)
{
    GString *share = g_string_new(NULL);
    g_autoptr(GString) statement = g_string_new(NULL);
    while (*ptx) {
        ptx = cb_ptx_take_statement(ptx, statement);
        CbPtxKind kind;
        g_autofree char *name = read_name(statement->str, &kind);
        /* Debug records point into every kernel; lines point only into the table of strings. */
        if (g_str_has_prefix(statement->str, ".section") &&
            !g_regex_match_simple("^\\S+\\s+\\.debug_str", statement->str, G_REGEX_RAW, 0))
            continue;
        if (!name || kind != CB_PTX_KERNEL || g_hash_table_contains(names, name))
            g_string_append_printf(share, "%s\n", statement->str);
    }
    return g_string_free(share, FALSE);
}

/* A name, and the names that its definitions mention. */
typedef struct Node {
    const CbPtxSymbol *symbol;
    GHashTable *uses; /* Node */
} Node;

static void free_node(void *data)
{
    Node *node = data;
    g_hash_table_unref(node->uses);
    g_free(node);
}

static void add_uses(GHashTable *graph, Node *node, const char *text)
{
    static const char letters[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_$%.";
    g_autoptr(GString) word = g_string_new(NULL);
    for (text += strcspn(text, letters); *text; text += strcspn(text, letters)) {
        gssize length = (gssize)strspn(text, letters);
        g_string_append_len(g_string_truncate(word, 0), text, length);
        text += length;
        Node *used = g_hash_table_lookup(graph, word->str);
        if (used && used != node)
            g_hash_table_add(node->uses, used);
    }
}

/* Maps each name to its Node. */
static GHashTable *make_graph(const GPtrArray *symbols)
{
    GHashTable *graph = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_node);
    CB_FOR_EACH (const CbPtxSymbol, symbol, symbols) {
        if (g_hash_table_contains(graph, symbol->name))
            continue;
        Node *node = CB_NEW(Node, symbol, g_hash_table_new(NULL, NULL));
        g_hash_table_insert(graph, symbol->name, node);
    }
    CB_FOR_EACH (const CbPtxSymbol, symbol, symbols)
        add_uses(graph, g_hash_table_lookup(graph, symbol->name), symbol->text);
    return graph;
}

static void reach(Node *node, GHashTable *reached)
{
    if (!g_hash_table_add(reached, node))
        return;
    CB_FOR_EACH_ENTRY (used, unused, node->uses)
        reach(used, reached);
}

static GHashTable *reach_names(GHashTable *graph, void *const *kernels, guint n_kernels)
{
    g_autoptr(GHashTable) reached = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < n_kernels; i++)
        if (g_hash_table_contains(graph, kernels[i]))
            reach(g_hash_table_lookup(graph, kernels[i]), reached);

    GHashTable *names = g_hash_table_new(g_str_hash, g_str_equal);
    CB_FOR_EACH_ENTRY (node, unused, reached)
        g_hash_table_add(names, ((Node *)node)->symbol->name);
    return names;
}

GHashTable *cb_ptx_reachable(const GPtrArray *symbols, const GPtrArray *kernels)
{
    g_autoptr(GHashTable) graph = make_graph(symbols);
    return reach_names(graph, kernels->pdata, kernels->len);
}

GHashTable *cb_ptx_reachable_by_kernel(const GPtrArray *symbols)
{
    g_autoptr(GHashTable) graph = make_graph(symbols);
    GHashTable *sets =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_hash_table_unref);
    CB_FOR_EACH (const CbPtxSymbol, symbol, symbols)
        if (symbol->kind == CB_PTX_KERNEL)
            g_hash_table_insert(sets, symbol->name,
                                reach_names(graph, (void *[]){ symbol->name }, 1));
    return sets;
}

static void append_code(GString *listing, const char *text)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++) {
        const char *start = g_strchomp(*line) + strspn(*line, " \t");
        gboolean for_debugger = g_str_has_prefix(start, ".loc\t") ||
                                g_str_has_prefix(start, "$L__tmp") ||
                                g_str_has_prefix(start, "$L__func_");
        if (*start && !for_debugger)
            g_string_append_printf(listing, "%s\n", g_strdelimit(*line, "\t", ' '));
    }
}

char *cb_ptx_listing(const GPtrArray *symbols, const char *kernel)
{
    g_autoptr(GHashTable) graph = make_graph(symbols);
    Node *root = g_hash_table_lookup(graph, kernel);
    GString *listing = g_string_new(NULL);
    if (!root)
        return g_string_free(listing, FALSE);

    g_autoptr(GHashTable) reached = g_hash_table_new(NULL, NULL);
    reach(root, reached);
    append_code(listing, root->symbol->text);
    CB_FOR_EACH (const CbPtxSymbol, symbol, symbols)
        if (symbol->kind == CB_PTX_FUNCTION &&
            g_hash_table_remove(reached, g_hash_table_lookup(graph, symbol->name)))
            append_code(listing, symbol->text);
    return g_string_free(listing, FALSE);
}

char *cb_ptx_kernel_at(const char *ptx, gsize offset)
{
    g_auto(GStrv) names = cb_words_extract(
        "^[ \\t]*(?:\\.\\w+\\s+)*(?:\\.entry\\s+([\\w$]+)|(\\.func)\\b)", ptx, (gssize)offset);
    const char *last = *names ? names[g_strv_length(names) - 1] : ".func";
    return g_str_equal(last, ".func") ? NULL : g_strdup(last);
}
