/* There is no parser here. The text is cut into statements at braces and semicolons, which is
 * enough to tell a function's body from a class. A wrong guess makes an edit that does not compile,
 * and that costs the experiment but never gives a wrong answer. */
#include "cudabisect/source/source.h"

#include "cudabisect/base/words.h"

#define FILL "__cudabisect_fill"
#define WIDEN "__cudabisect_widen"
#define EVERYWHERE "__attribute__((host)) __attribute__((device)) inline"

static const char fill_definition[] =
    "template <class T> " EVERYWHERE " void " FILL
    "(T &variable, int byte) { if (__is_trivially_constructible(T)) "
    "__builtin_memset((void *)&reinterpret_cast<const volatile char &>(variable), byte, "
    "sizeof(T)); "
    "}\n";

static const char widen_definition[] =
    "template <class T> " EVERYWHERE " T " WIDEN "(T x) { return x; } " EVERYWHERE " double " WIDEN
    "(float x) { return x; }\n";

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

static gboolean is_attribute(const CbToken *token)
{
    return cb_token_is_one_of(token, CB_WORDS("__attribute__", "alignas", "__declspec"));
}

/* The first of `words` in `span` outside any brackets, or NULL. */
static const CbToken *find_outer(Span span, const char *const *words)
{
    for (const CbToken *token = span.first; token < span.end;
         token = cb_token_skip(token, span.end)) {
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
    const CbToken *open =
        keyword + 1 +
        cb_token_is_one_of(keyword + 1, CB_WORDS("volatile", "__volatile__", "__volatile"));
    const CbToken *close = cb_token_skip(open, finder->end) - 1;
    g_autofree char *template = NULL;
    char *text = cb_token_is(open, "(")
                     ? cb_asm_repair(keyword, open, close, finder->kind, &template)
                     : NULL;
    if (text)
        add_edit(finder, (Span){ keyword, close + 1 }, keyword, text, g_steal_pointer(&template));
}

/* Fast math makes each of these out of several instructions, which no edit of one makes exact. The
 * edit replaces the name alone, since the arguments may hold other calls. */
static void find_math_call(Finder *finder, const CbToken *head, const CbToken *name)
{
    const char *const *of_floats = CB_WORDS("powf", "expf", "exp10f", "logf", "log10f", "tanf");
    gboolean takes_floats = cb_token_is_one_of(name, of_floats);
    if (!takes_floats &&
        !cb_token_is_one_of(name, CB_WORDS("pow", "exp", "exp10", "log", "log10", "tan")))
        return;
    const CbToken *first = name;
    first -= first > head && cb_token_is(first - 1, "::");
    first -= first > head && cb_token_is(first - 1, "std");
    const CbToken *before = first - 1; /* Code starts with a brace, so there is one. */
    if (name + 1 == finder->end || !cb_token_is(name + 1, "(") || cb_token_is(before, ".") ||
        g_str_has_prefix(before->start - 1, "->") || cb_token_is(before, "::") ||
        (cb_token_is_name(before) && !cb_token_is(before, "return")))
        return;
    g_autofree char *callee =
        g_strndup(first->start, (gsize)(name->start - first->start) + name->length);
    add_edit(finder, (Span){ first, name + 1 }, name,
             g_strdup_printf(
                 "[&](auto... x) { return decltype(%s(x...))(%.*s(" WIDEN "(%s(x))...)); }", callee,
                 (int)strlen(callee) - takes_floats, callee, takes_floats ? "float" : ""),
             text_of(name));
}

/* The token after the '>' that closes the '<' at `token`; or `end`. */
static const CbToken *skip_template_arguments(const CbToken *token, const CbToken *end)
{
    int depth = 0;
    do {
        depth += cb_token_is(token, "<") - cb_token_is(token, ">");
        token = cb_token_skip(token, end);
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
            const CbToken *after = cb_token_skip(token + 1, statement.end);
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
            after = cb_token_skip(after, end);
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

/* `statement` ends before its semicolon. With a comma it stays one, as the body of an `if` must. */
static void find_assignment(Finder *finder, Span statement)
{
    const CbToken *sign = find_outer(statement, CB_WORDS("="));
    if (!sign || find_first_variable(statement) ||
        find_outer(statement, CB_WORDS("return", "using", "constexpr", "auto", "const", "static")))
        return;
    g_autofree char *text =
        g_strndup(statement.first->start, (gsize)(statement.end->start - statement.first->start));
    add_edit(finder, (Span){ statement.end, statement.end + 1 }, sign,
             g_strdup(", __syncwarp(__activemask());"),
             cb_word_substitute(text, "\\s*\\n(?:#.*\\n|\\s)*", " "));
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
    gboolean ends_statement = in_code && !in_parentheses && cb_token_is(token, ";");
    if (finder->kind == CB_REPAIR_RESTRICT)
        find_restrict(finder, token);
    else if (in_code && finder->kind == CB_REPAIR_MATH_CALLS)
        find_math_call(finder, head, token);
    else if (in_code && finder->kind >= CB_REPAIR_ASM)
        find_asm(finder, token);
    else if (ends_statement && finder->kind == CB_REPAIR_WAIT_FOR_WARP)
        find_assignment(finder, (Span){ head, token });
    else if (ends_statement)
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
        if (cb_token_is(token, "}") || (cb_token_is(token, ";") && parentheses <= 0))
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
    if (kind == CB_REPAIR_MATH_CALLS)
        edits->prologue = g_strdup(widen_definition);
    return edits;
}

GArray *cb_source_functions(const GArray *tokens)
{
    GArray *functions = g_array_new(FALSE, FALSE, sizeof(CbLineRange));
    read_all((Finder){ .functions = functions }, tokens);
    return functions;
}
