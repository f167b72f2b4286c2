/* There is no parser here. The text is cut into statements at braces and semicolons, which is
 * enough to tell a function's body from a class. A wrong guess makes an edit that does not compile,
 * and that costs the experiment but never gives a wrong answer. */
#include "cudabisect/source/source.h"

#include "cudabisect/base/words.h"

#define FILL "__cudabisect_fill"

static const char fill_definition[] =
    "template <class T> __attribute__((host)) __attribute__((device)) inline void " FILL
    "(T &variable, int byte) { if (__is_trivially_constructible(T)) "
    "__builtin_memset((void *)&reinterpret_cast<const volatile char &>(variable), byte, "
    "sizeof(T)); "
    "}\n";

/* Tokens from `first` up to, not including, `end`. */
typedef struct {
    const CbToken *first, *end;
} Span;

typedef struct {
    const char *text;
    const CbToken *end;
    CbRepairKind kind;
    CbEdits *edits;    /* or NULL */
    GArray *functions; /* CbLineRange; or NULL */
} Finder;

static gboolean is_opening(const CbToken *token)
{
    return cb_token_is_one_of(token, CB_WORDS("(", "[", "{"));
}

/* The token after `token`, or after the bracket that matches it; at most `end`. */
static const CbToken *skip(const CbToken *token, const CbToken *end)
{
    int depth = 0;
    do {
        depth += is_opening(token) - cb_token_is_one_of(token, CB_WORDS(")", "]", "}"));
    } while (++token < end && depth > 0);
    return token;
}

static gboolean is_attribute(const CbToken *token)
{
    return cb_token_is_one_of(token, CB_WORDS("__attribute__", "alignas", "__declspec"));
}

/* The first of `words` in `span` outside any brackets, or NULL. */
static const CbToken *find_outer(Span span, const char *const *words)
{
    for (const CbToken *token = span.first; token < span.end; token = skip(token, span.end)) {
        if (cb_token_is_one_of(token, words))
            return token;
        if (is_attribute(token) && token + 1 < span.end)
            token++;
    }
    return NULL;
}

static char *text_of(const CbToken *token)
{
    return g_strndup(token->start, token->length);
}

/* Replaces `span`, which is not empty. Takes `text` and `subject`. */
static void add_edit(Finder *finder, Span span, const CbToken *about, char *text, char *subject)
{
    const CbToken *last = span.end - 1;
    CbEdit *edit = cb_edits_add(finder->edits, (gsize)(span.first->start - finder->text),
                                (gsize)(last->start + last->length - finder->text), text, subject);
    g_array_append_val(edit->lines, about->place);
}

static void find_restrict(Finder *finder, const CbToken *token)
{
    if (!cb_token_is_one_of(token, CB_WORDS("__restrict__", "__restrict")))
        return;
    const CbToken *name = token + 1;
    while (name < finder->end && cb_token_is_one_of(name, CB_WORDS("const", "volatile")))
        name++;
    add_edit(finder, (Span){ token, token + 1 }, token, g_strdup(""),
             text_of(name < finder->end && cb_token_is_name(name) ? name : token));
}

static void find_asm(Finder *finder, const CbToken *keyword)
{
    if (!cb_token_is_asm(keyword) || keyword + 3 >= finder->end)
        return;
    gboolean is_volatile = cb_token_is_one_of(keyword + 1, CB_WORDS("volatile", "__volatile__"));
    const CbToken *open = keyword + 1 + is_volatile;
    const CbToken *close = skip(open, finder->end) - 1;
    guint colons = 0;
    gboolean clobbers_memory = FALSE;
    g_autoptr(GString) template = g_string_new(NULL);
    for (const CbToken *token = open + 1; token < close; token = skip(token, close)) {
        colons += *token->start == ':' ? token->length : 0;
        clobbers_memory |= cb_token_is(token, "\"memory\"");
        if (colons == 0 && token->length >= 2)
            g_string_append_len(template, token->start + 1, (gssize)token->length - 2);
    }
    /* A statement with no colon is volatile already, and one would change what a '%' means. */
    if (!cb_token_is(open, "(") || colons == 0 || colons > 3 || (is_volatile && clobbers_memory))
        return;

    static const char *const clobbers[] = { NULL, " : : \"memory\"", " : \"memory\"",
                                            " \"memory\"" };
    const char *comma = colons == 3 && *close[-1].start != ':' ? "," : "";
    const char *rest = keyword->start + keyword->length;
    add_edit(finder, (Span){ keyword, close + 1 }, keyword,
             g_strdup_printf("asm%s%.*s%s%s)", is_volatile ? "" : " volatile",
                             (int)(close->start - rest), rest, clobbers_memory ? "" : comma,
                             clobbers_memory ? "" : clobbers[colons]),
             g_string_free(g_steal_pointer(&template), FALSE));
}

/* The token after the '>' that closes the '<' at `token`; or `end`. */
static const CbToken *skip_template_arguments(const CbToken *token, const CbToken *end)
{
    int depth = 0;
    do {
        depth += cb_token_is(token, "<") - cb_token_is(token, ">");
        token = skip(token, end);
    } while (token < end && depth > 0);
    return token;
}

/* The name of the first variable, if `statement` declares local ones; or NULL. */
static const CbToken *find_first_variable(Span statement)
{
    const char *const *others = CB_WORDS(
        "static", "extern", "typedef", "using", "namespace", "constexpr", "thread_local", "return",
        "goto", "throw", "delete", "new", "case", "else", "do", "sizeof", "struct", "class", "asm");
    const CbToken *name = NULL;
    guint n_names = 0;
    const CbToken *token = statement.first;
    while (token < statement.end && !cb_token_is_one_of(token, CB_WORDS(",", "=", "[", "("))) {
        if (is_attribute(token) && token + 1 < statement.end) {
            const CbToken *after = skip(token + 1, statement.end);
            for (; token < after; token++)
                if (cb_token_is_one_of(token, CB_WORDS("shared", "constant", "device")))
                    return NULL;
        } else if (cb_token_is(token, "<")) {
            token = skip_template_arguments(token, statement.end);
        } else if (cb_token_is_name(token) && !cb_token_is_one_of(token, others)) {
            n_names += token == statement.first || !cb_token_is(token - 1, "::");
            name = token++;
        } else if (cb_token_is_one_of(token, CB_WORDS("*", "::")) ||
                   (cb_token_is(token, "struct") && token + 2 < statement.end)) {
            token++;
        } else {
            return NULL;
        }
    }
    return n_names >= 2 && name == token - 1 && !cb_token_is(name - 1, "::") ? name : NULL;
}

/* `statement` ends before its semicolon. */
static void find_locals(Finder *finder, Span statement)
{
    g_autoptr(GString) calls = g_string_new(";");
    g_autoptr(GString) names = g_string_new(NULL);
    const CbToken *first = find_first_variable(statement);
    if (!first)
        return;
    for (const CbToken *name = first; name < statement.end;) {
        const CbToken *comma = find_outer((Span){ name, statement.end }, CB_WORDS(","));
        const CbToken *end = comma ? comma : statement.end;
        while (name < end && cb_token_is(name, "*"))
            name++;
        const CbToken *after = name + 1;
        while (after < end && cb_token_is(after, "["))
            after = skip(after, end);
        if (after == end && cb_token_is_name(name)) {
            g_autofree char *text = text_of(name);
            g_string_append_printf(calls, " " FILL "(%s, %s);", text,
                                   finder->kind == CB_REPAIR_ZERO_LOCALS ? "0" : "0xfe");
            g_string_append_printf(names, "%s%s", names->len ? ", " : "", text);
        }
        name = end + 1;
    }
    if (names->len > 0)
        add_edit(finder, (Span){ statement.end, statement.end + 1 }, first, g_strdup(calls->str),
                 g_strdup(names->str));
}

/* Whether the brace after `head` opens a function's body or a block in one. */
static gboolean opens_code(Span head, gboolean in_code)
{
    if (in_code)
        return head.first == head.end ||
               !cb_token_is_one_of(head.first,
                                   CB_WORDS("struct", "class", "union", "enum", "typedef"));
    return find_outer(head, CB_WORDS("(")) != NULL;
}

static void find_at(Finder *finder, const CbToken *head, const CbToken *token, gboolean in_code,
                    gboolean in_parentheses)
{
    if (finder->kind == CB_REPAIR_RESTRICT)
        find_restrict(finder, token);
    else if (in_code && finder->kind == CB_REPAIR_ASM)
        find_asm(finder, token);
    else if (in_code && !in_parentheses && cb_token_is(token, ";"))
        find_locals(finder, (Span){ head, token });
}

/* Reads from `token` to the brace that closes its block, and returns that, or the end. */
static const CbToken *read_block(Finder *finder, const CbToken *token, gboolean in_code)
{
    const CbToken *head = token; /* the start of the current statement */
    for (int parentheses = 0; token < finder->end && !cb_token_is(token, "}"); token++) {
        parentheses += cb_token_is(token, "(") - cb_token_is(token, ")");
        if (finder->edits)
            find_at(finder, head, token, in_code, parentheses > 0);
        if (cb_token_is(token, "{")) {
            gboolean code = opens_code((Span){ head, token }, in_code);
            const char *file = token->place.file;
            guint first = head->place.file == file ? head->place.line : token->place.line;
            token = read_block(finder, token + 1, code);
            if (token == finder->end)
                break;
            CbLineRange range = { file, first, token->place.line };
            if (finder->functions && code && !in_code && token->place.file == file)
                g_array_append_val(finder->functions, range);
        }
        if (cb_token_is_one_of(token, CB_WORDS(";", "}")))
            head = token + 1;
    }
    return token;
}

static void read_all(Finder finder, const GArray *tokens)
{
    if (tokens->len == 0)
        return;
    const CbToken *token = &g_array_index(tokens, CbToken, 0);
    finder.end = token + tokens->len;
    while ((token = read_block(&finder, token, FALSE)) < finder.end)
        token++; /* This brace was opened in a header that is not the user's. */
}

CbEdits *cb_repairs_find(const char *text, CbRepairKind kind)
{
    g_autoptr(GArray) tokens = cb_tokens_read(text);
    CbEdits *edits = cb_edits_new();
    read_all((Finder){ .text = text, .kind = kind, .edits = edits }, tokens);
    if (kind == CB_REPAIR_ZERO_LOCALS || kind == CB_REPAIR_POISON_LOCALS)
        edits->prologue = g_strdup(fill_definition);
    return edits;
}

GArray *cb_source_functions(const GArray *tokens)
{
    GArray *functions = g_array_new(FALSE, FALSE, sizeof(CbLineRange));
    read_all((Finder){ .functions = functions }, tokens);
    return functions;
}
