#include "command.h"

#include "checks.h"
#include "cudabisect/base/error.h"
#include "cudabisect/base/path.h"
#include "option.h"

#include <string.h>

/* An options file can name others, or itself. */
enum { MAX_OPTIONS_FILES = 100 };

static gboolean read_words(CbCommandReader *reader, const char *const *words, GError **error);

static gboolean add(CbCommandReader *reader, const CbOption *option)
{
    g_ptr_array_add(reader->options, (void *)option);
    return TRUE;
}

/* Moves past the next word, which spells `flag`, and past its value. */
static const char *take_value(CbCommandReader *reader, const char *within, GError **error)
{
    const char *word = *reader->next++;
    const char *value = within;
    if (!value && *reader->next)
        value = *reader->next++;
    if (!value) {
        cb_fail(error, CB_ERROR_INPUT, "'%s' needs a value", word);
        return NULL;
    }
    return cb_check_one_line(value, error) ? value : NULL;
}

/* How many of `literals` make the next option, and so are added as one. */
static guint add_tool_option(CbCommandReader *reader, const CbFlag *flag,
                             const char *const *literals)
{
    const char *value;
    const CbFlag *tool_flag = cb_flag_find(cb_flag_carrier(flag)->tool_flags, literals[0], &value);
    guint n = 1;
    if (tool_flag && (tool_flag->syntax & CB_SYNTAX_VALUE) && !value && literals[1] &&
        (literals[1][0] != '-' || !(tool_flag->syntax & CB_SYNTAX_JOINED)))
        value = literals[n++];

    guint n_known = n;
    while (literals[n] && !strchr("-@", literals[n][0]))
        n++;
    /* The value of a flag that has none here may follow in a later -Xtool. A bare -O is whole. */
    gboolean whole = value ? *value != '\0'
                           : tool_flag && (!(tool_flag->syntax & CB_SYNTAX_VALUE) ||
                                           (tool_flag->traits & CB_TRAIT_HOST_LEVEL));
    if (tool_flag && n == n_known && whole)
        add(reader, cb_option_of_tool_flag(flag, tool_flag, value));
    else
        add(reader, cb_option_of_tool_words(flag, literals, n));
    return n;
}

/* Whether `next`, the value of another `flag`, is the value of the tool's flag that ends
 * `literals`. A linker takes files among its flags, so there only its table can tell. */
static gboolean completes(const CbFlag *flag, const GPtrArray *literals, const char *next)
{
    if (!literals->len)
        return FALSE;
    const char *last = literals->pdata[literals->len - 1], *value = NULL;
    if (flag->traits & CB_TRAIT_LINK_INPUT)
        return cb_flag_find(cb_flag_carrier(flag)->tool_flags, last, &value) && !value;
    return last[0] == '-' && !strchr(last, '=') && next && next[0] != '-';
}

static gboolean check_tool_word(const CbFlag *flag, const char *literal, GError **error)
{
    g_autofree char *head = g_strndup(literal, strcspn(literal, "=/."));
    return cb_check_look_alikes(head, error) &&
           cb_check_passable(flag->name, literal, cb_flag_carrier(flag)->quoting->refused, error);
}

/* A flag of the tool and its value can be in two -Xtool, as in "-Xlinker -z -Xlinker now". */
static gboolean read_tool(CbCommandReader *reader, const CbFlag *flag, const char *within,
                          GError **error)
{
    const CbCarrier *carrier = cb_flag_carrier(flag);
    gboolean splits = (flag->syntax & CB_SYNTAX_LIST) != 0;
    g_autoptr(GPtrArray) list = g_ptr_array_new_with_free_func(g_free);
    do {
        const char *value = take_value(reader, within, error);
        if (!value)
            return FALSE;
        cb_quoting_read(carrier->quoting, value, list);
    } while (*reader->next && cb_flag_find(cb_nvcc_flags, *reader->next, &within) == flag &&
             (splits || completes(flag, list, within ? within : reader->next[1])));

    guint n = list->len;
    g_ptr_array_add(list, NULL);
    const char *const *literals = (const char *const *)list->pdata;
    for (guint i = 0; i < n; i++) {
        if (!check_tool_word(flag, literals[i], error))
            return FALSE;
    }
    if (!splits)
        return !n || add(reader, cb_option_of_tool_words(flag, literals, n));
    while (*literals)
        literals += add_tool_option(reader, flag, literals);
    return TRUE;
}

/* nvcc's rules, which are not a shell's: it takes off one level of backslashes, and then all double
 * quotes that are not still escaped. */
static char **split_options_file(const char *text)
{
    GPtrArray *words = g_ptr_array_new();
    g_autoptr(GString) word = g_string_new(NULL);
    gboolean quoted = FALSE;
    for (const char *p = text;; p++) {
        if (!*p || (g_ascii_isspace(*p) && !quoted)) {
            if (word->len)
                g_ptr_array_add(words, g_strdup(word->str));
            g_string_truncate(word, 0);
            if (!*p)
                break;
            continue;
        }
        if (*p == '\\' && p[1])
            p++;
        if (*p == '"' && !(word->len && word->str[word->len - 1] == '\\'))
            quoted = !quoted;
        else
            g_string_append_c(word, *p);
    }
    g_ptr_array_add(words, NULL);
    return (char **)g_ptr_array_free(words, FALSE);
}

static gboolean read_options_file(CbCommandReader *reader, const char *name, GError **error)
{
    if (++reader->files_read > MAX_OPTIONS_FILES)
        return cb_fail(error, CB_ERROR_INPUT,
                       "more than %d options files\nhint: does '%s' name itself?",
                       MAX_OPTIONS_FILES, name);

    g_autofree char *path = cb_path_resolve(reader->dir, name);
    g_autofree char *text = NULL;
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR) || !g_file_get_contents(path, &text, NULL, NULL))
        return cb_fail(error, CB_ERROR_INPUT, "cannot read the options file '%s'", path);
    g_auto(GStrv) words = split_options_file(text);
    return read_words(reader, (const char *const *)words, error);
}

static gboolean read_literals(CbCommandReader *reader, const CbFlag *flag, const char *value,
                              GError **error)
{
    const CbQuoting *quoting = cb_flag_carrier(flag)->quoting;
    g_autoptr(GPtrArray) literals = g_ptr_array_new_with_free_func(g_free);
    cb_quoting_read(quoting, value, literals);

    /* A search path can go around nvcc; a header would then be included in the wrong place. */
    const char *refused = g_str_equal(flag->name, "-include") ? quoting->refused : "";
    if (quoting == &cb_quoting_path && !*refused)
        refused = "\"";
    for (guint i = 0; i < literals->len; i++) {
        const char *literal = literals->pdata[i];
        gboolean ok = g_str_equal(flag->name, "-optf")
                          ? read_options_file(reader, literal, error)
                          : cb_check_passable(flag->name, literal, refused, error) &&
                                add(reader, cb_option_of_flag(flag, literal));
        if (!ok)
            return FALSE;
    }
    return TRUE;
}

/* "arch=A,code=C", or "arch=A,code=[C,D]", however it was ordered and quoted. */
static char *respell_gencode(const char *value, GError **error)
{
    g_auto(GStrv) parts = g_strsplit_set(value, ",[]\"\\ ", -1);
    const char *arch = NULL;
    g_autoptr(GString) codes = g_string_new(NULL);
    gboolean in_code = FALSE, understood = TRUE;
    for (char **part = parts; *part; part++) {
        const char *code = *part;
        if (g_str_has_prefix(*part, "arch=") && !arch) {
            arch = *part;
            in_code = FALSE;
            continue;
        }
        if (g_str_has_prefix(*part, "code=")) {
            code += strlen("code=");
            in_code = TRUE;
        }
        if (*code) {
            understood = understood && in_code && !strchr(code, '=');
            g_string_append_printf(codes, codes->len ? ",%s" : "%s", code);
        }
    }
    if (!understood || !arch || !codes->len) {
        cb_fail(error, CB_ERROR_INPUT,
                "'-gencode %s' needs one arch= and a code=\n"
                "hint: as in -gencode arch=compute_90,code=sm_90",
                value);
        return NULL;
    }
    return g_strdup_printf(strchr(codes->str, ',') ? "%s,code=[%s]" : "%s,code=%s", arch,
                           codes->str);
}

/* Values that nvcc checks by itself, or pastes with no way to escape them. */
static gboolean read_plain(CbCommandReader *reader, const CbFlag *flag, const char *value,
                           GError **error)
{
    if (flag->traits & (CB_TRAIT_PATH | CB_TRAIT_OUTPUT))
        return cb_check_passable(flag->name, value, CB_SHELL_SPECIAL_IN_QUOTES, error) &&
               add(reader, cb_option_of_flag(flag, value));

    const char *refused = flag->traits & CB_TRAIT_TARGET ? "'$`;&|<>()" : CB_SHELL_SPECIAL;
    if (!cb_check_look_alikes(value, error) ||
        !cb_check_passable(flag->name, value, refused, error))
        return FALSE;
    if (g_str_equal(flag->name, "-gencode")) {
        g_autofree char *respelt = respell_gencode(value, error);
        return respelt && add(reader, cb_option_of_flag(flag, respelt));
    }

    g_auto(GStrv) items = g_strsplit(value, ",", flag->syntax & CB_SYNTAX_LIST ? -1 : 1);
    for (char **item = items; *item; item++) {
        if (**item)
            add(reader, cb_option_of_flag(flag, *item));
    }
    return TRUE;
}

static gboolean read_valued(CbCommandReader *reader, const CbFlag *flag, const char *within,
                            GError **error)
{
    const CbCarrier *carrier = cb_flag_carrier(flag);
    if (carrier && carrier->tool_flags)
        return read_tool(reader, flag, within, error);

    /* nvcc would swallow the next flag, and complain of something else or of nothing. */
    const char *word = reader->next[0], *after = reader->next[1];
    if (!within && after && after[0] == '-' && after[1] && !(flag->traits & CB_TRAIT_OUTPUT))
        return cb_fail(error, CB_ERROR_INPUT, "'%s' needs a value, but '%s' follows", word, after);

    const char *value = take_value(reader, within, error);
    if (!value)
        return FALSE;
    if (!*value)
        return cb_fail(error, CB_ERROR_INPUT, "'%s' needs a value", word);
    return carrier ? read_literals(reader, flag, value, error)
                   : read_plain(reader, flag, value, error);
}

gboolean cb_command_read_flag(CbCommandReader *reader, GError **error)
{
    const char *word = *reader->next;
    const char *alias = cb_flag_alias(word);
    if (alias) {
        g_auto(GStrv) words = g_strsplit(alias, " ", -1);
        reader->next++;
        return read_words(reader, (const char *const *)words, error);
    }

    const char *within;
    const CbFlag *flag = cb_flag_find(cb_nvcc_flags, word, &within);
    if (flag && (flag->syntax & CB_SYNTAX_VALUE))
        return read_valued(reader, flag, within, error);

    reader->next++;
    if (flag)
        return add(reader, cb_option_of_flag(flag, NULL));
    g_autofree char *head = g_strndup(word, strcspn(word, "=/,"));
    if (strpbrk(head, " \t"))
        return cb_fail(error, CB_ERROR_INPUT,
                       "'%s' is one word, and no flag has a space in its name\nhint: take away the "
                       "quotes around it",
                       word);
    return cb_check_one_line(word, error) && cb_check_look_alikes(head, error) &&
           add(reader, cb_option_of_unknown(word));
}

gboolean cb_command_read_file(CbCommandReader *reader, GError **error)
{
    const char *name = *reader->next++;
    g_autofree char *path = cb_path_resolve(reader->dir, name);
    if (!g_file_test(path, G_FILE_TEST_EXISTS)) {
        g_autofree char *head = g_strndup(name, strcspn(name, "=/."));
        if (!cb_check_look_alikes(head, error))
            return FALSE;
    }
    return cb_check_one_line(name, error) && add(reader, cb_option_of_file(name));
}

/* Reads all of `words`, and goes back to where it was. */
static gboolean read_words(CbCommandReader *reader, const char *const *words, GError **error)
{
    const char *const *resume = reader->next;
    gboolean ok = TRUE;
    for (reader->next = words; ok && *reader->next;) {
        if (**reader->next == '-')
            ok = cb_command_read_flag(reader, error);
        else if (**reader->next)
            ok = cb_command_read_file(reader, error);
        else
            reader->next++;
    }
    reader->next = resume;
    return ok;
}

CbOptions *cb_options_parse_command(const char *const *words, const char *dir, GError **error)
{
    g_autoptr(CbOptions) options = g_ptr_array_new();
    CbCommandReader reader = { .dir = dir, .options = options };
    return read_words(&reader, words, error) ? g_steal_pointer(&options) : NULL;
}
