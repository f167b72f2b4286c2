#include "inline_headers.h"

#include "cudabisect/base/path.h"
#include "cudabisect/base/words.h"

#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Ends a header that includes itself with no guard. */
enum { MAX_DEPTH = 40 };

typedef struct {
    const char *const *folders;
    GString *text;

    /* The numbers of the #if branches that the next line is in, as "3/7/". A guarded header is
     * needless wherever an earlier copy is sure to have been read: where this starts as it did. */
    GString *branches;
    guint n_branches;
    GHashTable *copies; /* from a guarded header's path to the `branches` of each copy; CbWords */
    guint depth;
} Inliner;

typedef struct {
    const char *path;
    char **lines;
    char **directives;          /* for each line, what follows its "#"; "" if it is no directive */
    int guard_start, guard_end; /* the lines of the #ifndef and #endif around it all; or -1 */
    gboolean once;              /* it has "#pragma once" */
} Source;

static void clear_source(Source *source)
{
    g_strfreev(source->lines);
    g_strfreev(source->directives);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Source, clear_source)

static gboolean matches(const char *directive, const char *pattern)
{
    return *directive &&
           g_regex_match_simple(pattern, directive, G_REGEX_RAW, G_REGEX_MATCH_ANCHORED);
}

/* Whether `line` ends inside a block comment. */
static gboolean ends_in_comment(const char *line, gboolean in_comment)
{
    gboolean in_string = FALSE;
    for (const char *c = line; *c; c++) {
        if (!in_string && g_str_has_prefix(c, in_comment ? "*/" : "/*")) {
            in_comment = !in_comment;
            c++;
        } else if (in_comment) {
            continue;
        } else if (!in_string && g_str_has_prefix(c, "//")) {
            break;
        } else if (*c == '\\' && c[1]) {
            c++;
        } else if (*c == '"') {
            in_string = !in_string;
        }
    }
    return in_comment;
}

static char **find_directives(char **lines)
{
    CbWords *directives = cb_words_new();
    gboolean in_comment = FALSE;
    for (; *lines; lines++) {
        const char *start = *lines + strspn(*lines, " \t");
        cb_words_add(directives,
                     !in_comment && *start == '#' ? start + 1 + strspn(start + 1, " \t") : "");
        in_comment = ends_in_comment(*lines, in_comment);
    }
    return cb_words_finish(directives);
}

/* A guard is "#ifndef X" and "#define X" as the first directives, with its #endif as the last. */
static void find_guard(Source *source)
{
    g_autoptr(GArray) places = g_array_new(FALSE, FALSE, sizeof(int));
    for (int i = 0; source->lines[i]; i++) {
        if (matches(source->directives[i], "pragma\\s+once\\b"))
            source->once = TRUE;
        else if (*source->directives[i])
            g_array_append_val(places, i);
    }
    source->guard_start = source->guard_end = -1;
    const int *at = &g_array_index(places, int, 0);
    if (places->len < 3)
        return;
    g_autofree char *start =
        g_strjoin("\n", source->directives[at[0]], source->directives[at[1]], NULL);
    if (!matches(start, "ifndef\\s+(\\w+)\\b[^\\n]*\\ndefine\\s+\\1\\b"))
        return;
    int depth = 0;
    for (guint i = 0; i < places->len; i++) {
        const char *directive = source->directives[at[i]];
        depth += matches(directive, "if") - matches(directive, "endif");
        if ((depth == 0) != (i + 1 == places->len) || (depth == 1 && matches(directive, "el")))
            return;
    }
    source->guard_start = at[0];
    source->guard_end = at[places->len - 1];
}

static gboolean read_source(Source *source, GError **error)
{
    g_autofree char *text = NULL;
    if (!g_file_get_contents(source->path, &text, NULL, error))
        return FALSE;
    gsize skipped = g_str_has_prefix(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    source->lines = g_strsplit(g_strchomp(text + skipped), "\n", -1);
    source->directives = find_directives(source->lines);
    find_guard(source);
    return TRUE;
}

static char *find_in(const char *folder, const char *name)
{
    g_autofree char *path = cb_path_real(folder, name);
    return g_file_test(path, G_FILE_TEST_IS_REGULAR) ? g_steal_pointer(&path) : NULL;
}

/* The file that `directive` includes, if it is one to be inlined; or NULL. */
static char *find_header(const Inliner *inliner, const char *includer, const char *directive)
{
    g_autofree char *name = cb_word_extract("^include\\s*([<\"][^>\"]+)[>\"]", directive);
    if (!name)
        return NULL;
    g_autofree char *beside = g_path_get_dirname(includer);
    char *path = *name == '"' ? find_in(beside, name + 1) : NULL;
    for (const char *const *folder = inliner->folders; !path && *folder; folder++)
        path = find_in(*folder, name + 1);
    return path;
}

static void follow_branches(Inliner *inliner, const char *directive)
{
    GString *branches = inliner->branches;
    if (matches(directive, "endif|el") && branches->len) {
        const char *before = g_strrstr_len(branches->str, (gssize)branches->len - 1, "/");
        g_string_truncate(branches, before ? (gsize)(before + 1 - branches->str) : 0);
    }
    if (matches(directive, "if|el"))
        g_string_append_printf(branches, "%u/", inliner->n_branches++);
}

static gboolean is_needless(const Inliner *inliner, const char *path)
{
    const CbWords *copies = g_hash_table_lookup(inliner->copies, path);
    for (guint i = 0; copies && i < copies->len; i++)
        if (g_str_has_prefix(inliner->branches->str, copies->pdata[i]))
            return TRUE;
    return FALSE;
}

static void note_copy(Inliner *inliner, const char *path)
{
    if (!g_hash_table_contains(inliner->copies, path))
        g_hash_table_insert(inliner->copies, g_strdup(path), cb_words_new());
    cb_words_add(g_hash_table_lookup(inliner->copies, path), inliner->branches->str);
}

static gboolean append_file(Inliner *inliner, const char *path, GError **error);

static gboolean append_line(Inliner *inliner, const Source *source, int index, GError **error)
{
    const char *line = source->lines[index];
    const char *directive = source->directives[index];
    if (index != source->guard_start && index != source->guard_end)
        follow_branches(inliner, directive);
    g_autofree char *header = *directive && inliner->depth < MAX_DEPTH
                                  ? find_header(inliner, source->path, directive)
                                  : NULL;
    if (!header && !matches(directive, "pragma\\s+once\\b")) {
        g_string_append_printf(inliner->text, "%s\n", line);
        return TRUE;
    }
    if (header && !is_needless(inliner, header)) {
        g_string_append_printf(inliner->text, "/* Start of %s */\n", basename(header));
        if (!append_file(inliner, header, error))
            return FALSE;
        g_string_append_printf(inliner->text, "/* End of %s */\n", basename(header));
    }
    if (ends_in_comment(line, FALSE))
        g_string_append(inliner->text, "/*\n");
    return TRUE;
}

static gboolean append_file(Inliner *inliner, const char *path, GError **error)
{
    g_auto(Source) source = { .path = path };
    if (!read_source(&source, error))
        return FALSE;
    if (source.once || source.guard_start >= 0)
        note_copy(inliner, path);
    gboolean needs_guard = source.once && source.guard_start < 0;
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA1, path, -1);
    if (needs_guard)
        g_string_append_printf(inliner->text, "#ifndef ONCE_%.12s\n#define ONCE_%.12s\n", digest,
                               digest);
    inliner->depth++;
    for (int i = 0; source.lines[i]; i++)
        if (!append_line(inliner, &source, i, error))
            return FALSE;
    inliner->depth--;
    if (needs_guard)
        g_string_append(inliner->text, "#endif\n");
    return TRUE;
}

char *cb_inline_headers(const char *source, const char *const *folders, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GString) branches = g_string_new(NULL);
    g_autoptr(GHashTable) copies =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    Inliner inliner = { .folders = folders, .text = text, .branches = branches, .copies = copies };
    return append_file(&inliner, source, error) ? g_strdup(text->str) : NULL;
}
