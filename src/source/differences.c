#include "cudabisect/source/source.h"

#include <string.h>

typedef struct {
    const CbToken *first, *last;
    const char *key; /* its place, and how often the file had been through it before */
} Line;

typedef struct {
    GArray *tokens;
    GArray *lines;    /* Line */
    GHashTable *keys; /* owns those of the lines */
    guint next;       /* the first line that is not yet compared */
} Side;

static void clear_side(Side *side)
{
    g_array_unref(side->tokens);
    g_array_unref(side->lines);
    g_hash_table_unref(side->keys);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Side, clear_side)

static const char *add_key(GHashTable *keys, CbFileLine place)
{
    for (guint visit = 0;; visit++) {
        g_autofree char *key = g_strdup_printf("%u %u %s", visit, place.line, place.file);
        if (!g_hash_table_contains(keys, key)) {
            g_hash_table_add(keys, key);
            return g_steal_pointer(&key);
        }
    }
}

static Side read_side(const char *text)
{
    Side side = { .tokens = cb_tokens_read(text),
                  .lines = g_array_new(FALSE, FALSE, sizeof(Line)),
                  .keys = cb_table_new(NULL) };
    Line *line = NULL;
    CB_FOR_EACH_STRUCT (const CbToken, token, side.tokens) {
        if (!line || line->first->place.file != token->place.file ||
            line->first->place.line != token->place.line) {
            Line added = { .first = token, .key = add_key(side.keys, token->place) };
            g_array_append_val(side.lines, added);
            line = &g_array_index(side.lines, Line, side.lines->len - 1);
        }
        line->last = token;
    }
    return side;
}

static const Line *next_line(const Side *side)
{
    return side->next < side->lines->len ? &g_array_index(side->lines, Line, side->next) : NULL;
}

/* Takes the next lines that `other` lacks, as one; its `first` is NULL if there are none. */
static Line take_unmatched(Side *side, const Side *other)
{
    Line taken = { 0 };
    for (const Line *line; (line = next_line(side)); side->next++) {
        if (g_hash_table_contains(other->keys, line->key))
            break;
        taken.first = taken.first ? taken.first : line->first;
        taken.last = line->last;
    }
    return taken;
}

static gboolean have_same_tokens(const Line *old, const Line *new)
{
    gboolean same = old->last - old->first == new->last - new->first;
    for (const CbToken *a = old->first, *b = new->first; same &&a <= old->last; a++, b++)
        same = a->length == b->length && memcmp(a->start, b->start, a->length) == 0;
    return same;
}

static const char *end_of(const Line *line)
{
    return line->last->start + line->last->length;
}

/* Replaces `old` by `new`, either of which may be empty. An empty `old` is at the offset `at`. */
static void add_edit(CbEdits *edits, const char *text, gsize at, const Line *old, const Line *new)
{
    if (!old->first && !new->first)
        return;
    char *words = new->first ? g_strdup_printf(" %.*s ", (int)(end_of(new) - new->first->start),
                                               new->first->start)
                             : g_strdup("");
    CbEdit *edit = old->first ? cb_edits_add(edits, (gsize)(old->first->start - text),
                                             (gsize)(end_of(old) - text), words, NULL)
                              : cb_edits_add(edits, at, at, words, NULL);
    g_array_append_val(edit->lines, (old->first ? old : new)->first->place);
}

CbEdits *cb_differences_find(const char *text, const char *other)
{
    g_auto(Side) from = read_side(text);
    g_auto(Side) to = read_side(other);
    CbEdits *edits = cb_edits_new();
    for (;; from.next++, to.next++) {
        Line only_old = take_unmatched(&from, &to);
        Line only_new = take_unmatched(&to, &from);
        const Line *old = next_line(&from);
        const Line *new = next_line(&to);
        add_edit(edits, text, old ? (gsize)(old->first->start - text) : strlen(text), &only_old,
                 &only_new);
        if (!old || !new)
            return edits;
        if (!have_same_tokens(old, new))
            add_edit(edits, text, 0, old, new);
    }
}
