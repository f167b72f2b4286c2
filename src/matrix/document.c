#include "node.h"

#include <string.h>
#include <yaml.h>

enum { MAX_DEPTH = 32, MAX_NODES = 250000, MAX_EXPANDED_BYTES = 2 * CB_DOCUMENT_MAX_BYTES };

#define UTF8_MARK "\xEF\xBB\xBF"

/* libyaml slows down with the square of the depth, and a matrix this deep is refused anyway. */
enum { MAX_BRACKETS = 100, PAIR_BYTES = sizeof "\\uD83D\\uDE00" - 1 };

static GString *decode(const char *bytes, gsize length)
{
    gboolean utf16 =
        length >= 2 && (memcmp(bytes, "\xFF\xFE", 2) == 0 || memcmp(bytes, "\xFE\xFF", 2) == 0);
    gsize converted_length;
    g_autofree char *converted =
        utf16 ? g_convert(bytes, (gssize)length, "UTF-8", "UTF-16", NULL, &converted_length, NULL)
              : NULL;
    GString *text = converted ? g_string_new_len(converted, (gssize)converted_length)
                              : g_string_new_len(bytes, (gssize)length);
    return g_str_has_prefix(text->str, UTF8_MARK) ? g_string_erase(text, 0, strlen(UTF8_MARK))
                                                  : text;
}

/* The character of the surrogate pair at `text`. */
static gunichar read_pair(const char *text)
{
    g_autofree char *pair = g_strndup(text, PAIR_BYTES);
    guint64 high = g_ascii_strtoull(pair + strlen("\\u"), NULL, 16);
    guint64 low = g_ascii_strtoull(pair + strlen("\\uD83D\\u"), NULL, 16);
    return (gunichar)(0x10000 + ((high - 0xD800) << 10) + (low - 0xDC00));
}

/* Copies a double-quoted scalar. `masked` is the same one with its pairs masked. */
static void append_quoted(GString *out, const char *start, const char *end, const char *masked)
{
    for (const char *p = start; p < end;) {
        gboolean is_pair = *p != masked[p - start];
        if (is_pair)
            g_string_append_printf(out, "\\U%08X", read_pair(p));
        else
            g_string_append_c(out, *p);
        p += is_pair ? PAIR_BYTES : 1;
    }
}

/* Only between double quotes is a backslash an escape, and only libyaml knows where those are. */
static GString *join_pairs(const GString *text, const char *masked)
{
    yaml_parser_t scanner;
    if (!yaml_parser_initialize(&scanner))
        g_error("out of memory");
    yaml_parser_set_input_string(&scanner, (const guchar *)masked, text->len);
    yaml_parser_set_encoding(&scanner, YAML_UTF8_ENCODING);

    GString *out = g_string_new(NULL);
    const char *rest = text->str;
    gsize n_copied = 0; /* in characters, as libyaml counts */
    yaml_token_t token;
    while (scanner.flow_level < MAX_BRACKETS && yaml_parser_scan(&scanner, &token) &&
           token.type != YAML_STREAM_END_TOKEN) {
        if (token.type == YAML_SCALAR_TOKEN &&
            token.data.scalar.style == YAML_DOUBLE_QUOTED_SCALAR_STYLE) {
            gsize from = token.start_mark.index, to = token.end_mark.index;
            const char *start = g_utf8_offset_to_pointer(rest, (glong)(from - n_copied));
            g_string_append_len(out, rest, start - rest);
            rest = g_utf8_offset_to_pointer(start, (glong)(to - from));
            append_quoted(out, start, rest, masked + (start - text->str));
            n_copied = to;
        }
        yaml_token_delete(&token);
    }
    yaml_parser_delete(&scanner);
    return g_string_append_len(out, rest, text->str + text->len - rest);
}

/* `bytes` in UTF-8 with no byte-order mark, in which each of JSON's surrogate pairs, which libyaml
 * refuses, is YAML's escape for that character. A wrong encoding is left for libyaml to report. */
static GString *normalise(const char *bytes, gsize length)
{
    g_autoptr(GString) text = decode(bytes, length);
    if (!g_utf8_validate(text->str, (gssize)text->len, NULL) || !strstr(text->str, "\\u"))
        return g_steal_pointer(&text);

    /* libyaml can scan the text once its pairs are masked. Escaped backslashes are skipped. */
    g_autoptr(GRegex) pair = g_regex_new("\\\\\\\\(*SKIP)(*FAIL)|\\\\u[dD][89abAB][[:xdigit:]]{2}"
                                         "\\\\u[dD][c-fC-F][[:xdigit:]]{2}",
                                         G_REGEX_RAW, 0, NULL);
    g_autofree char *mask = g_strnfill(PAIR_BYTES, 'x');
    g_autofree char *masked =
        g_regex_replace_literal(pair, text->str, (gssize)text->len, 0, mask, 0, NULL);
    return join_pairs(text, masked);
}

typedef struct {
    const char *file, *bytes;
    gsize length;
    const char *cursor; /* in `bytes`, at or before the current event */
    gsize cursor_index; /* the same place in characters, as libyaml counts */
    yaml_parser_t yaml;
    yaml_event_t event;
    yaml_mark_t plain_end; /* where the event before this one ended, if it was a plain scalar */
    GPtrArray *nodes;
    const CbNode *root;
    GHashTable *anchors; /* to nodes that are complete */
    guint n_expanded, expanded_bytes;
} Parser;

static CbNode place_of(const Parser *parser, yaml_mark_t mark)
{
    /* libyaml counts from 0; editors count from 1. */
    return (CbNode){
        .file = parser->file,
        .line = (guint)mark.line + 1,
        .column = (guint)mark.column + 1,
    };
}

/* For a fault in the encoding, libyaml gives only the offset. */
static yaml_mark_t mark_of_offset(const Parser *parser, gsize offset)
{
    yaml_mark_t mark = { 0 };
    for (gsize i = 0; i < MIN(offset, parser->length); i++) {
        mark.line += parser->bytes[i] == '\n';
        mark.column = parser->bytes[i] == '\n' ? 0 : mark.column + 1;
    }
    return mark;
}

/* Whether the line with the problem has the bytes of `text`. */
static gboolean line_has(const Parser *parser, const char *text)
{
    gsize line = parser->yaml.problem_mark.line, n = strlen(text);
    for (gsize i = 0, at = 0; i + n <= parser->length && at <= line; i++) {
        if (at == line && memcmp(parser->bytes + i, text, n) == 0)
            return TRUE;
        at += parser->bytes[i] == '\n';
    }
    return FALSE;
}

static const char *hint_at_syntax(const char *problem)
{
    static const char *const hints[][2] = {
        { "expected ',' or", "close the bracket, and quote each value that holds [ ] { } or ':'" },
        { "end of stream", "close the quote" },
        { "escape", "write it between single quotes, where a backslash is a backslash" },
        { "mapping values", "check the indentation, and quote a value that holds ': '" },
        { "alphabetic", "quote a value that starts with * or &, such as \"*.cu\"" },
        { "cannot start", "quote a value that starts with @, % or `" },
    };
    for (gsize i = 0; i < G_N_ELEMENTS(hints); i++) {
        if (strstr(problem, hints[i][0]))
            return hints[i][1];
    }
    return "items of one list or map must line up, and a quote must go around a whole value";
}

static gboolean fail_syntax(const Parser *parser, GError **error)
{
    const yaml_parser_t *yaml = &parser->yaml;
    const char *problem = yaml->problem ? yaml->problem : "out of memory";
    if (yaml->error == YAML_READER_ERROR) {
        CbNode at = place_of(parser, mark_of_offset(parser, yaml->problem_offset));
        return cb_node_fail(&at, error,
                            "%s\nhint: save the file as UTF-8, or as UTF-16 with a byte-order mark",
                            problem);
    }

    CbNode at = place_of(parser, yaml->problem_mark);
    if ((strstr(problem, "cannot start") || strstr(problem, "tab")) && line_has(parser, "\t"))
        return cb_node_fail(&at, error, "YAML does not allow a tab here\nhint: indent with spaces");
    if (line_has(parser, "```"))
        return cb_node_fail(
            &at, error,
            "this is a Markdown fence, not YAML\nhint: remove the lines that start with ```");
    if (memmem(parser->bytes, parser->length, ":\u00A0", strlen(":\u00A0")))
        return cb_node_fail(&at, error,
                            "%s\nhint: a colon in the file has a no-break space (U+00A0) after it; "
                            "type a space in its place",
                            problem);
    if (!yaml->context)
        return cb_node_fail(&at, error, "%s\nhint: %s", problem, hint_at_syntax(problem));
    return cb_node_fail(&at, error, "%s %s that starts on line %zu\nhint: %s", problem,
                        yaml->context, yaml->context_mark.line + 1, hint_at_syntax(problem));
}

static gboolean advance(Parser *parser, GError **error)
{
    const yaml_event_t *last = &parser->event;
    gboolean was_plain =
        last->type == YAML_SCALAR_EVENT && last->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    parser->plain_end = was_plain ? last->end_mark : (yaml_mark_t){ .line = G_MAXSIZE };
    yaml_event_delete(&parser->event);
    return yaml_parser_parse(&parser->yaml, &parser->event) || fail_syntax(parser, error);
}

static void free_node(void *data)
{
    CbNode *node = data;
    g_free(node->text);
    if (node->children)
        g_ptr_array_unref(node->children);
    g_free(node);
}

static CbNode *new_node(Parser *parser, CbNodeKind kind)
{
    CbNode *node = g_new(CbNode, 1);
    *node = place_of(parser, parser->event.start_mark);
    node->kind = kind;
    node->n_expanded = 1;
    node->children = kind == CB_NODE_SCALAR ? NULL : g_ptr_array_new();
    g_ptr_array_add(parser->nodes, node);
    return node;
}

/* Counts one more use of `node`, and fails if the expanded document is then too large. */
static gboolean count_use(Parser *parser, const CbNode *node, GError **error)
{
    parser->n_expanded += node->n_expanded;
    parser->expanded_bytes += node->expanded_bytes;
    if (parser->n_expanded <= MAX_NODES && parser->expanded_bytes <= MAX_EXPANDED_BYTES)
        return TRUE;
    CbNode at = place_of(parser, parser->event.start_mark);
    return cb_node_fail(&at, error,
                        "the matrix is too large: with its aliases expanded, it has more than %d "
                        "values or %d MiB\n"
                        "hint: look for aliases that name one another, or split the matrix",
                        MAX_NODES, MAX_EXPANDED_BYTES >> 20);
}

/* YAML would drop the ! of `script: ! grep x log` in silence. */
static gboolean check_tag(const CbNode *node, const yaml_char_t *tag, GError **error)
{
    if (!tag || g_str_has_prefix((const char *)tag, "tag:yaml.org,2002:"))
        return TRUE;
    return cb_node_fail(node, error, "YAML reads '%s' as a tag\nhint: quote the whole value",
                        (const char *)tag);
}

/* The current event as it stands in the file. */
static char *source_of_event(Parser *parser)
{
    gsize from = parser->event.start_mark.index, to = parser->event.end_mark.index;
    parser->cursor = g_utf8_offset_to_pointer(parser->cursor, (glong)(from - parser->cursor_index));
    parser->cursor_index = from;
    return g_utf8_substring(parser->cursor, 0, (glong)(to - from));
}

/* YAML folds a line break into a space. After the backslash that continues a shell's line, that
 * would be an escaped space, which joins two words; so such backslashes are dropped from `text`.
 * `source` is the same scalar before folding, and has the same backslashes. */
static void drop_continuations(char *text, const char *source)
{
    char *out = text;
    gboolean escapes = FALSE;
    for (const char *p = text; *p; p++) {
        escapes = *p == '\\' && !escapes;
        if (*p == '\\') {
            source = strchrnul(source, '\\');
            source += *source != '\0';
        }
        if (!escapes || p[1] != ' ' || !strchr("\r\n", source[strspn(source, " \t")]))
            *out++ = *p;
    }
    *out = '\0';
}

static void read_continued_lines(Parser *parser, CbNode *node)
{
    yaml_scalar_style_t style = parser->event.data.scalar.style;
    g_autofree char *source = source_of_event(parser);
    if (style == YAML_DOUBLE_QUOTED_SCALAR_STYLE)
        node->joined =
            g_regex_match_simple("[^\\s\\\\=,\"]\\\\[\\r\\n]\\s*-", source, G_REGEX_RAW, 0);
    else if (style == YAML_FOLDED_SCALAR_STYLE) /* Its first line is the > and a comment. */
        drop_continuations(node->text, source + strcspn(source, "\r\n"));
    else if (style != YAML_LITERAL_SCALAR_STYLE)
        drop_continuations(node->text, source);
}

static CbNode *read_scalar(Parser *parser, GError **error)
{
    const yaml_event_t *event = &parser->event;
    CbNode *node = new_node(parser, CB_NODE_SCALAR);
    node->text = g_strdup((const char *)event->data.scalar.value);
    node->expanded_bytes = (guint)event->data.scalar.length;
    node->plain = event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    node->folded = node->plain && event->end_mark.line > event->start_mark.line;
    node->unspaced = node->plain && event->start_mark.line == parser->plain_end.line &&
                     event->start_mark.column == parser->plain_end.column + 1;
    if (strlen(node->text) != event->data.scalar.length)
        return cb_node_fail_null(node, error,
                                 "a value cannot hold a zero byte\nhint: take out the \\0");
    if (event->end_mark.line > event->start_mark.line)
        read_continued_lines(parser, node);
    return check_tag(node, event->data.scalar.tag, error) && count_use(parser, node, error) ? node
                                                                                            : NULL;
}

static CbNode *read_alias(Parser *parser, GError **error)
{
    const char *name = (const char *)parser->event.data.alias.anchor;
    CbNode *node = g_hash_table_lookup(parser->anchors, name);
    if (node)
        return count_use(parser, node, error) ? node : NULL;
    CbNode at = place_of(parser, parser->event.start_mark);
    cb_node_fail(
        &at, error,
        "the alias '*%s' names no anchor\n"
        "hint: mark a value with &%s earlier in the file; the alias cannot be inside that value",
        name, name);
    return NULL;
}

static gboolean is_merge_key(const CbNode *key)
{
    return key->plain && g_str_equal(key->text, "<<");
}

/* Fills `keys` with the map's own: from their text to where they stand among its children. */
static gboolean collect_keys(const CbNode *map, GHashTable *keys, GError **error)
{
    for (guint i = 0; i < cb_node_n_pairs(map); i++) {
        const CbNode *key = cb_node_key(map, i);
        if (key->kind != CB_NODE_SCALAR)
            return cb_node_fail(key, error,
                                "a key must be text\nhint: quote it if it starts with a bracket");
        const CbNode *const *first = g_hash_table_lookup(keys, key->text);
        if (first)
            return cb_node_fail(key, error,
                                "the key '%s' is repeated; it is first on line %u\n"
                                "hint: give it once, with all of its values",
                                key->text, (*first)->line);
        if (!is_merge_key(key))
            g_hash_table_insert(keys, key->text, map->children->pdata + 2 * (gsize)i);
    }
    return TRUE;
}

static void add_pair(const CbNode *map, guint i, GHashTable *seen, GPtrArray *pairs)
{
    if (!g_hash_table_add(seen, cb_node_key(map, i)->text))
        return;
    g_ptr_array_add(pairs, (void *)cb_node_key(map, i));
    g_ptr_array_add(pairs, (void *)cb_node_value(map, i));
}

static gboolean merge(const CbNode *key, const CbNode *sources, GHashTable *seen, GPtrArray *pairs,
                      GError **error)
{
    for (guint i = 0; i < cb_node_n_items(sources); i++) {
        const CbNode *source = cb_node_item(sources, i);
        if (source->kind != CB_NODE_MAP)
            return cb_node_fail(key, error, "'<<' merges maps only\nhint: as in <<: *defaults");
        for (guint k = 0; k < cb_node_n_pairs(source); k++)
            add_pair(source, k, seen, pairs);
    }
    return TRUE;
}

static gboolean finish_map(CbNode *map, GError **error)
{
    g_autoptr(GHashTable) own = g_hash_table_new(g_str_hash, g_str_equal);
    if (!collect_keys(map, own, error))
        return FALSE;

    /* Order matters, for axes and for baselines: each key stands where it is first seen, with the
     * map's own value for it if there is one. */
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) pairs = g_ptr_array_new();
    for (guint i = 0; i < cb_node_n_pairs(map); i++) {
        const CbNode *key = cb_node_key(map, i);
        if (!is_merge_key(key))
            add_pair(map, i, seen, pairs);
        else if (!merge(key, cb_node_value(map, i), seen, pairs, error))
            return FALSE;
    }
    for (guint i = 0; i < pairs->len; i += 2) {
        void **pair = g_hash_table_lookup(own, ((const CbNode *)pairs->pdata[i])->text);
        if (pair)
            memcpy(&pairs->pdata[i], pair, 2 * sizeof *pair);
    }
    g_ptr_array_unref(map->children);
    map->children = g_steal_pointer(&pairs);
    return TRUE;
}

static CbNode *read_node(Parser *parser, guint depth, GError **error);

static gboolean read_children(Parser *parser, CbNode *node, guint depth, GError **error)
{
    if (depth == MAX_DEPTH)
        return cb_node_fail(node, error,
                            "lists and maps are nested more than %d deep\n"
                            "hint: no matrix needs that; look for brackets that are not closed",
                            MAX_DEPTH);
    if (!count_use(parser, node, error))
        return FALSE;
    while (advance(parser, error)) {
        if (parser->event.type == YAML_SEQUENCE_END_EVENT)
            return TRUE;
        if (parser->event.type == YAML_MAPPING_END_EVENT)
            return finish_map(node, error);
        CbNode *child = read_node(parser, depth + 1, error);
        if (!child)
            return FALSE;
        g_ptr_array_add(node->children, child);
        node->n_expanded += child->n_expanded;
        node->expanded_bytes += child->expanded_bytes;
    }
    return FALSE;
}

/* Reads the node that the current event starts. */
static CbNode *read_node(Parser *parser, guint depth, GError **error)
{
    const yaml_event_t *event = &parser->event;
    if (event->type == YAML_ALIAS_EVENT)
        return read_alias(parser, error);

    g_autofree char *anchor = NULL;
    CbNode *node;
    if (event->type == YAML_SCALAR_EVENT) {
        anchor = g_strdup((const char *)event->data.scalar.anchor);
        node = read_scalar(parser, error);
    } else {
        gboolean is_map = event->type == YAML_MAPPING_START_EVENT;
        anchor = g_strdup((const char *)(is_map ? event->data.mapping_start.anchor
                                                : event->data.sequence_start.anchor));
        node = new_node(parser, is_map ? CB_NODE_MAP : CB_NODE_LIST);
        if (!read_children(parser, node, depth, error))
            return NULL;
    }
    if (node && anchor)
        g_hash_table_insert(parser->anchors, g_steal_pointer(&anchor), node);
    return node;
}

/* Empty documents, such as a closing --- leaves, are passed over. */
static gboolean read_stream(Parser *parser, GError **error)
{
    while (advance(parser, error)) {
        if (parser->event.type == YAML_STREAM_END_EVENT)
            return TRUE;
        if (parser->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        const CbNode *root = advance(parser, error) ? read_node(parser, 0, error) : NULL;
        if (!root)
            return FALSE;
        if (cb_node_is_null(root))
            continue;
        if (parser->root)
            return cb_node_fail(root, error,
                                "a second document starts here\nhint: a file holds one matrix");
        parser->root = root;
    }
    return FALSE;
}

GPtrArray *cb_document_parse(const char *file, const char *bytes, gsize length, const CbNode **root,
                             GError **error)
{
    g_autoptr(GPtrArray) nodes = g_ptr_array_new_with_free_func(free_node);
    g_autoptr(GHashTable) anchors = cb_table_new(NULL);
    g_autoptr(GString) text = normalise(bytes, length);
    Parser parser = {
        .file = file,
        .bytes = text->str,
        .length = text->len,
        .cursor = text->str,
        .nodes = nodes,
        .anchors = anchors,
    };
    if (!yaml_parser_initialize(&parser.yaml))
        g_error("out of memory");
    yaml_parser_set_input_string(&parser.yaml, (const unsigned char *)text->str, text->len);
    yaml_parser_set_encoding(&parser.yaml, YAML_UTF8_ENCODING);

    gboolean ok = read_stream(&parser, error);
    yaml_event_delete(&parser.event);
    yaml_parser_delete(&parser.yaml);
    *root = parser.root;
    return ok ? g_steal_pointer(&nodes) : NULL;
}
