#include "cudabisect/ptx/ptx.h"

#include "cudabisect/base/words.h"

#include <string.h>

#define WORD "(?<![\\w$.%])[A-Za-z_$][\\w$]*"

/* A statement at the top of a module that declares or defines a name. */
static const char declaration_pattern[] =
    "^(?:\\.(?<linkage>\\w+)\\s+)??\\.(?|(?<code>entry|func)\\s*(?:\\([^)]*\\))?\\s*([\\w$]+)|"
    "(?<code>)(?:global|const|shared)\\s[^=;]*?\\s([\\w$]+)(?:\\[\\d*\\])*\\s*[=;])";

typedef struct {
    char *name, *text;
    gboolean is_code, is_extern, wanted;
} Statement;

static void clear_statement(void *data)
{
    Statement *statement = data;
    g_free(statement->name);
    g_free(statement->text);
}

static GArray *read_statements(const char *ptx)
{
    GArray *statements = cb_array_new(sizeof(Statement), clear_statement);
    g_autoptr(GRegex) declaration = g_regex_new(declaration_pattern, G_REGEX_RAW, 0, NULL);
    g_autoptr(GString) text = g_string_new(NULL);
    while (*ptx) {
        ptx = cb_ptx_take_statement(ptx, text);
        g_autoptr(GMatchInfo) match = NULL;
        if (!g_regex_match(declaration, text->str, 0, &match))
            continue;
        g_autofree char *code = g_match_info_fetch(match, 2);
        CB_APPEND(statements, Statement, g_match_info_fetch(match, 3), g_strdup(text->str),
                  *code != '\0', g_str_has_prefix(text->str, ".extern"), FALSE);
    }
    return statements;
}

static gboolean replace_word(const GMatchInfo *match, GString *out, void *new_names)
{
    g_autofree char *word = g_match_info_fetch(match, 0);
    const char *name = g_hash_table_lookup(new_names, word);
    g_string_append(out, name ? name : word);
    return FALSE;
}

static char *rename_words(const char *text, GHashTable *new_names)
{
    g_autoptr(GRegex) word = g_regex_new(WORD, G_REGEX_RAW, 0, NULL);
    return g_regex_replace_eval(word, text, -1, 0, 0, replace_word, new_names, NULL);
}

static void add_words(const char *text, GHashTable *words)
{
    g_autofree char **found = cb_words_extract(WORD, text, -1);
    for (char **word = found; *word; word++)
        g_hash_table_add(words, *word);
}

/* Marks the code in `names`, and all that it uses but the variables in `names`. */
static void mark_wanted(GArray *statements, GHashTable *names)
{
    g_autoptr(GHashTable) used = cb_table_new(NULL);
    for (gboolean more = TRUE; more;) {
        more = FALSE;
        for (guint i = statements->len; i-- > 0;) {
            Statement *next = &g_array_index(statements, Statement, i);
            gboolean wanted = g_hash_table_contains(names, next->name)
                                  ? next->is_code
                                  : g_hash_table_contains(used, next->name);
            if (wanted && !next->wanted) {
                add_words(next->text, used);
                next->wanted = more = TRUE;
            }
        }
    }
}

char *cb_ptx_extract(const char *donor, GHashTable *names)
{
    g_autoptr(GArray) statements = read_statements(donor);
    mark_wanted(statements, names);

    g_autoptr(GHashTable) new_names = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    g_autoptr(GString) text = g_string_new(NULL);
    CB_FOR_EACH_STRUCT (const Statement, next, statements) {
        const char *given = g_hash_table_lookup(names, next->name);
        /* Every extern array of shared memory is the same memory, whatever its name. */
        if (given || !next->is_extern || strstr(next->text, ".shared"))
            g_hash_table_insert(new_names, next->name,
                                given ? g_strdup(given) : g_strconcat(next->name, "$moved", NULL));
        if (next->wanted)
            g_string_append_printf(text, "%s\n", next->text);
    }
    return rename_words(text->str, new_names);
}

char *cb_ptx_transplant(const char *ptx, const char *donor, GHashTable *names)
{
    /* The old code stays, under another name, since debug records point into it. */
    g_autoptr(GArray) statements = read_statements(donor);
    g_autoptr(GHashTable) old_names = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    CB_FOR_EACH_STRUCT (const Statement, next, statements) {
        char *name = next->is_code ? g_hash_table_lookup(names, next->name) : NULL;
        if (name)
            g_hash_table_insert(old_names, name, g_strconcat(name, "$replaced", NULL));
    }
    g_autofree char *rest = rename_words(ptx, old_names);
    g_autofree char *moved = cb_ptx_extract(donor, names);
    return g_strconcat(rest, "\n", moved, NULL);
}
