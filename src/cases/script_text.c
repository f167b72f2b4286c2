/* Reads as much of the shell's grammar as it takes to find a script's last command, and to see
 * whether the script uses its own arguments. */
#include "cudabisect/cases/script.h"

#include "cudabisect/base/words.h"

#include <string.h>

enum { MAX_DEPTH = 200 };

#define WORD_ENDS " \t\n;&|()<>"

/* Commands that can look at the flags, but start nothing with them. */
static const char *const inspectors[] = { "[", "test", ":", "echo", "printf", "set", NULL };

/* Commands that test nothing with more arguments, and those that fail on a compiler's flags. */
static const char *const ignorers[] = { "exit", "true", "false", ":", "echo", "printf", NULL };
static const char *const rejecters[] = { "[",    "test", "wait", "grep", "cmp",
                                         "diff", "head", "tail", "tee",  NULL };

/* Shell code that matches none of this cannot see its arguments: $1 and its kin, a loop over them,
 * and commands that read them or run other code. */
#define MAY_USE_ARGUMENTS                                                                          \
    "\\$\\{?[@*#!0-9]|\\bfor\\s+\\w+\\s*(;|do\\b)|\\b(getopts|eval|source)\\b|(^|[\\s;&|({'\"])"   \
    "\\.\\s"

/* How much of `sh -c TEXT NAME` a command has had so far. */
typedef enum { NO_SHELL, AFTER_SHELL, AFTER_DASH_C, AFTER_TEXT, AFTER_NAME } ShellPart;

typedef struct {
    const char *start, *end; /* in the text; `start` is NULL until it has a word */
    const char *name;        /* NULL if it is compound, or only assigns and redirects */
    gboolean compound;
    gboolean uses_flags;
    gboolean runs_program; /* it names what an earlier call of nvcc made */
    const char *previous;  /* the word before the one being read, or NULL */
    ShellPart shell;
    const char *shell_text; /* as written; set from AFTER_TEXT on */
} Command;

typedef struct {
    const char *delimiter;
    gboolean expands; /* the delimiter was not quoted */
} HereDocument;

typedef struct {
    const char *at;
    GStringChunk *words;
    GHashTable *functions;  /* the name of each that the script defines, to its text */
    const char *program;    /* the base name of what the last call of nvcc made, or NULL */
    GArray *here_documents; /* HereDocument: those whose text starts on the next line */
    guint depth;
    guint function_depth;  /* within a function, "$@" is that function's arguments */
    guint n_uses;          /* of the script's arguments */
    guint n_commands;      /* simple ones, outside functions */
    gboolean passes_flags; /* a command other than an inspector is given them */
    gboolean drops_flags;  /* one of them becomes the $0 of another shell */
    gboolean background;   /* the last command so far is followed by `&` */
} Reader;

static Command read_commands(Reader *reader, const char *closer);

static gboolean is_among(const char *word, const char *const *words)
{
    return word && g_strv_contains(words, word);
}

static gboolean matches(const char *pattern, const char *text)
{
    return g_regex_match_simple(pattern, text, G_REGEX_RAW, 0);
}

static void count_use(Reader *reader)
{
    reader->n_uses += reader->function_depth == 0;
}

/* Moves past one character, or one escape, or the start of one expansion. */
static void read_expandable(Reader *reader)
{
    const char *at = reader->at;
    if (g_str_has_prefix(at, "$(")) {
        reader->at += 2;
        read_commands(reader, ")");
    } else if (*at == '$') {
        const char *name = at + 1 + (at[1] == '{');
        gboolean counts = *name == '#' && (name == at + 1 || name[1] == '}');
        if (counts || (*name && strchr("@*123456789", *name)))
            count_use(reader);
        reader->at = name + (*name == '$');
    } else {
        reader->at += *at == '\\' && at[1] ? 2 : 1;
    }
}

static void read_expandable_until(Reader *reader, char end)
{
    while (*reader->at && *reader->at != end)
        read_expandable(reader);
    reader->at += *reader->at != '\0';
}

static void skip_past(Reader *reader, const char *end)
{
    reader->at += strcspn(reader->at, end);
    reader->at += *reader->at != '\0';
}

/* Returns the word as it is written. */
static const char *read_word(Reader *reader)
{
    const char *start = reader->at;
    while (*reader->at && !strchr(WORD_ENDS, *reader->at)) {
        char first = *reader->at;
        if (first == '\'') {
            reader->at++;
            skip_past(reader, "'");
        } else if (first == '"' || first == '`') {
            reader->at++;
            read_expandable_until(reader, first);
        } else if (g_str_has_prefix(reader->at, "${")) {
            read_expandable_until(reader, '}');
        } else {
            read_expandable(reader);
        }
    }
    return g_string_chunk_insert_len(reader->words, start, reader->at - start);
}

static void skip_blanks(Reader *reader)
{
    reader->at += strspn(reader->at, " \t");
    while (g_str_has_prefix(reader->at, "\\\n") || g_str_equal(reader->at, "\\")) {
        reader->at += reader->at[1] ? 2 : 1;
        reader->at += strspn(reader->at, " \t");
    }
    if (*reader->at == '#')
        reader->at += strcspn(reader->at, "\n");
}

static void read_redirection(Reader *reader)
{
    gboolean here = g_str_has_prefix(reader->at, "<<");
    reader->at += strspn(reader->at, "<>");
    reader->at += *reader->at && strchr(here ? "-" : "&|", *reader->at);
    skip_blanks(reader);
    const char *word = read_word(reader);
    g_autofree char *delimiter = here ? g_shell_unquote(word, NULL) : NULL;
    if (delimiter)
        CB_APPEND(reader->here_documents, HereDocument,
                  g_string_chunk_insert(reader->words, delimiter), g_str_equal(word, delimiter));
}

static gboolean is_at_line(const Reader *reader, const char *line)
{
    const char *start = reader->at + strspn(reader->at, "\t");
    return strcspn(start, "\n") == strlen(line) && g_str_has_prefix(start, line);
}

static void read_here_documents(Reader *reader)
{
    g_autoptr(GArray) documents = reader->here_documents;
    reader->here_documents = g_array_new(FALSE, FALSE, sizeof(HereDocument));
    guint n_uses = reader->n_uses;
    CB_FOR_EACH_STRUCT (const HereDocument, document, documents) {
        while (*reader->at && !is_at_line(reader, document->delimiter)) {
            if (document->expands)
                read_expandable_until(reader, '\n');
            else
                skip_past(reader, "\n");
        }
        skip_past(reader, "\n");
    }
    reader->passes_flags |= reader->n_uses > n_uses;
}

/* The word that closes what `word` opens; or NULL. */
static const char *closer_of(const char *word)
{
    static const char *const pairs[][2] = {
        { "(", ")" },      { "{", "}" },        { "if", "fi" },      { "case", "esac" },
        { "for", "done" }, { "while", "done" }, { "until", "done" },
    };
    for (gsize i = 0; i < G_N_ELEMENTS(pairs); i++)
        if (g_str_equal(word, pairs[i][0]))
            return pairs[i][1];
    return NULL;
}

/* The words between `case` or `for` and the first command within. */
static void read_heading(Reader *reader, const char *opener)
{
    gboolean loop = g_str_equal(opener, "for"), has_list = FALSE;
    guint n_words = 0;
    for (skip_blanks(reader); *reader->at && !strchr(WORD_ENDS, *reader->at); skip_blanks(reader)) {
        const char *word = read_word(reader);
        has_list |= ++n_words == 2 && loop && g_str_equal(word, "in");
        if (n_words == 2 && !has_list)
            break;
    }
    if (loop && !has_list) /* It goes through the arguments. */
        count_use(reader);
}

static void read_compound(Reader *reader, const char *opener, Command *command)
{
    const char *closer = closer_of(opener);
    if (is_among(opener, CB_WORDS("case", "for")))
        read_heading(reader, opener);
    const char *inside = reader->at;
    read_commands(reader, closer);
    gsize closer_length = MIN(strlen(closer), (gsize)(reader->at - inside));
    *command = (Command){ .start = reader->at - closer_length, .compound = TRUE };
}

static gboolean is_assignment(const char *word)
{
    gsize length = strspn(word, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_");
    return length > 0 && word[length] == '=';
}

/* Reads a word, or an opening parenthesis. */
static const char *read_token(Reader *reader)
{
    if (*reader->at != '(')
        return read_word(reader);
    reader->at++;
    return "(";
}

/* From the parentheses that follow the name. */
static void read_function(Reader *reader, Command *command)
{
    const char *name = command->name, *start = reader->at;
    skip_past(reader, ")");
    for (skip_blanks(reader); *reader->at == '\n'; skip_blanks(reader))
        reader->at++;
    reader->function_depth++;
    const char *opener = read_token(reader);
    if (closer_of(opener))
        read_compound(reader, opener, command);
    reader->function_depth--;
    g_hash_table_insert(reader->functions, (char *)name,
                        g_string_chunk_insert_len(reader->words, start, reader->at - start));
}

/* Follows `sh -c TEXT NAME ARGUMENT...`. `splits` says that `word` becomes a word for each flag. */
static void follow_shell(Reader *reader, Command *command, const char *word, gboolean splits)
{
    switch (command->shell) {
    case NO_SHELL:
        command->shell = matches("(^|/)(ba|da|k|z)?sh$", word) ? AFTER_SHELL : NO_SHELL;
        break;
    case AFTER_SHELL:
        if (matches("^-[a-z]*c[a-z]*$", word))
            command->shell = AFTER_DASH_C;
        else if (*word != '-' && !matches("^-[a-z]*o$", command->previous))
            command->shell = NO_SHELL;
        break;
    case AFTER_DASH_C:
        command->shell = AFTER_TEXT;
        command->shell_text = word;
        reader->drops_flags |= splits;
        break;
    case AFTER_TEXT:
        command->shell = AFTER_NAME;
        reader->drops_flags |= splits && !matches("\\$\\{?0", command->shell_text);
        break;
    case AFTER_NAME:
        break;
    }
}

/* Notes what a call of nvcc makes, and whether another command names that. */
static void follow_program(Reader *reader, Command *command, const char *word)
{
    const char *slash = strrchr(word, '/');
    const char *base = slash ? slash + 1 : word + strspn(word, "\"'");
    const char *name = g_string_chunk_insert_len(reader->words, base, (gssize)strcspn(base, "\"'"));
    if (!command->name || !matches("(?i)(^|[/${])nvcc[}\"]*$", command->name))
        command->runs_program |= g_strcmp0(name, reader->program) == 0;
    else if (word == command->name)
        reader->program = "a.out";
    else if (g_strcmp0(command->previous, "-o") == 0)
        reader->program = name;
}

/* Takes a word of a simple command. `expands` says that the script's arguments are in it. */
static void add_word(Reader *reader, Command *command, const char *word, gboolean expands)
{
    if (!command->name && !is_assignment(word))
        command->name = word;
    if (g_strcmp0(command->name, "eval") == 0 && matches("\\$\\{?[@*1-9]", word))
        count_use(reader);
    follow_shell(reader, command, word, expands && matches("\\$\\{?@", word));
    follow_program(reader, command, word);
    command->previous = word;
}

/* Reads the next word or redirection of `command`, or all of it if it is compound. Returns FALSE if
 * that is `closer` instead. */
static gboolean read_part(Reader *reader, const char *closer, Command *command)
{
    const char *start = reader->at;
    const char *after_digits = start + strspn(start, G_CSET_DIGITS);
    if (*after_digits == '<' || *after_digits == '>') {
        reader->at = after_digits;
        read_redirection(reader);
    } else if (*start == '(' && command->name) {
        read_function(reader, command);
    } else {
        guint n_uses = reader->n_uses;
        const char *word = read_token(reader);
        gboolean reserved = !command->start || command->compound;
        if (reserved && g_strcmp0(word, closer) == 0)
            return FALSE;
        if (reserved && is_among(word, CB_WORDS("!", "then", "elif", "else", "do")))
            return TRUE;
        if (command->compound) /* That was a pattern of a `case`, in parentheses. */
            *command = (Command){ 0 };
        if (reserved && closer_of(word))
            read_compound(reader, word, command);
        else
            add_word(reader, command, word, reader->n_uses > n_uses);
    }
    command->start = command->start ? command->start : start;
    command->end = reader->at;
    return TRUE;
}

/* What a command writes into a pipe reaches another, so even `echo` passes the flags on there. */
static void end_command(Reader *reader, const Command *command, gboolean piped)
{
    if (g_strcmp0(command->name, "getopts") == 0)
        count_use(reader);
    gboolean only_looks = command->compound || is_among(command->name, inspectors);
    reader->passes_flags |= command->uses_flags && (piped || !only_looks);
    reader->n_commands += !command->compound && reader->function_depth == 0;
    reader->background = *reader->at == '&' && reader->at[1] != '&';
}

/* Reads up to and past `closer`, or to the end of the text. Returns the last command. */
static Command read_commands(Reader *reader, const char *closer)
{
    Command last = { 0 }, command = { 0 };
    if (++reader->depth > MAX_DEPTH)
        reader->at += strlen(reader->at);
    for (gboolean more = TRUE; more;) {
        skip_blanks(reader);
        char next = *reader->at;
        if (next && !strchr("\n;&|)", next)) {
            guint n_uses = reader->n_uses;
            more = read_part(reader, closer, &command);
            command.uses_flags |= reader->n_uses > n_uses;
            continue;
        }
        if (command.start) {
            end_command(reader, &command, next == '|' && reader->at[1] != '|');
            last = command;
        }
        command = (Command){ 0 };
        more = next && !(next == ')' && g_strcmp0(closer, ")") == 0);
        reader->at += next != '\0';
        if (next == '\n')
            read_here_documents(reader);
    }
    reader->depth--;
    return last;
}

/* What becomes of flags that are added to `sh -c TEXT`, or to `sh -c TEXT NAME`. */
static CbScriptUse decide_shell_use(const Command *last)
{
    gboolean is_variable = matches("^\"?\\$[{(]?\\w+[})]?\"?$", last->shell_text);
    if (!is_variable && !matches(MAY_USE_ARGUMENTS, last->shell_text))
        return CB_SCRIPT_IGNORES_FLAGS;
    gboolean keeps_first = last->shell == AFTER_NAME || matches("\\$\\{?0", last->shell_text);
    return keeps_first ? CB_SCRIPT_GETS_FLAGS : CB_SCRIPT_DROPS_FLAGS;
}

static CbScriptUse decide_use(const Reader *reader, const Command *last)
{
    if (reader->drops_flags)
        return CB_SCRIPT_DROPS_FLAGS;
    if (last->uses_flags)
        return CB_SCRIPT_USES_FLAGS;
    const char *function = last->name ? g_hash_table_lookup(reader->functions, last->name) : NULL;
    if (function && matches(MAY_USE_ARGUMENTS, function))
        return CB_SCRIPT_GETS_FLAGS;
    gboolean rejects = !last->name || is_among(last->name, rejecters);
    gboolean ignores = function || (reader->n_commands > 1 && is_among(last->name, ignorers));
    if (reader->passes_flags || (reader->n_uses > 0 && (rejects || ignores)))
        return CB_SCRIPT_USES_FLAGS;
    if (rejects)
        return CB_SCRIPT_REJECTS_FLAGS;
    if (ignores)
        return CB_SCRIPT_IGNORES_FLAGS;
    if (last->shell_text)
        return decide_shell_use(last);
    return last->runs_program ? CB_SCRIPT_RUNS_FLAGS : CB_SCRIPT_GETS_FLAGS;
}

CbScript *cb_script_read(const char *text)
{
    g_autofree char *trimmed = g_strchomp(g_strdup(text));
    g_autoptr(GStringChunk) words = g_string_chunk_new(strlen(text) + 1);
    g_autoptr(GHashTable) functions = g_hash_table_new(g_str_hash, g_str_equal);
    Reader reader = { .at = trimmed,
                      .words = words,
                      .functions = functions,
                      .here_documents = g_array_new(FALSE, FALSE, sizeof(HereDocument)) };
    Command last = read_commands(&reader, NULL);
    g_array_unref(reader.here_documents);

    CbScript *script = g_new0(CbScript, 1);
    script->use = decide_use(&reader, &last);
    script->last =
        last.start ? g_strndup(last.start, (gsize)(last.end - last.start)) : g_strdup("");
    script->several = reader.n_commands > 1;
    script->background = reader.background;
    GString *code = g_string_new(trimmed);
    if (script->use == CB_SCRIPT_GETS_FLAGS)
        g_string_insert(code, last.end - trimmed, " \"$@\"");
    script->text = g_string_free(code, FALSE);
    return script;
}

void cb_script_free(CbScript *script)
{
    g_free(script->text);
    g_free(script->last);
    g_free(script);
}
