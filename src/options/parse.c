/* Flags strings: nvcc's own syntax, and beside it presets, NAME=value and nvcc=PATH. */
#include "checks.h"
#include "command.h"
#include "cudabisect/base/error.h"
#include "cudabisect/base/intern.h"
#include "cudabisect/base/nearest.h"
#include "cudabisect/base/path.h"
#include "option.h"

#include <string.h>

typedef struct {
    const char *name;
    const char *flags[4];
} Preset;

static const Preset presets[] = {
    { "Debug", { "-g" } },
    { "Release", { "-O3", "-DNDEBUG" } },
    { "RelWithDebInfo", { "-O2", "-g", "-DNDEBUG" } },
    { "MinSizeRel", { "-O1", "-DNDEBUG" } },
};

static const Preset *find_preset(const char *word)
{
    for (gsize i = 0; i < G_N_ELEMENTS(presets); i++) {
        if (g_ascii_strcasecmp(presets[i].name, word) == 0)
            return &presets[i];
    }
    return NULL;
}

static void add_preset(CbOptions *options, const Preset *preset)
{
    for (const char *const *flag = preset->flags; *flag; flag++)
        g_ptr_array_add(options, (void *)cb_option_from_text(*flag));
    g_ptr_array_add(options, (void *)cb_option_of_build_type(preset->name));
}

static gboolean is_env(const char *word)
{
    gsize length = strspn(word, G_CSET_A_2_Z G_CSET_DIGITS "_");
    return length && word[length] == '=' && !g_ascii_isdigit(word[0]);
}

static const CbOption *read_assignment(const char *word)
{
    const char *value = strchr(word, '=') + 1;
    g_autofree char *name = g_strndup(word, (gsize)(value - word - 1));
    if (g_str_equal(name, CB_BUILD_TYPE_NAME))
        return cb_option_of_build_type(value);
    return g_str_equal(name, "nvcc") ? cb_option_of_compiler(value) : cb_option_of_env(name, value);
}

static char *hint_at_bare_word(const char *word, const CbOptions *before)
{
    const char *names[G_N_ELEMENTS(presets) + 1] = { NULL };
    for (gsize i = 0; i < G_N_ELEMENTS(presets); i++)
        names[i] = presets[i].name;
    const char *preset = cb_nearest(word, names);
    if (preset)
        return g_strdup_printf("did you mean '%s'?", preset);

    g_autofree char *dashed = g_strconcat("-", word, NULL);
    const char *value;
    const CbFlag *flag = cb_flag_find(cb_nvcc_flags, dashed, &value);
    if (flag && (g_ascii_isupper(word[0]) || !(flag->syntax & CB_SYNTAX_JOINED)))
        return g_strdup_printf("did you mean '%s'?", dashed);
    if (g_str_has_prefix(word, "sm_") || g_str_has_prefix(word, "compute_"))
        return g_strdup_printf("did you mean '-arch=%s'?", word);
    if (strpbrk(word, "$`*") || word[0] == '~')
        return g_strdup("flags are never expanded; write them out in full");

    const CbOption *last = before->len ? cb_options_at(before, before->len - 1) : NULL;
    if (last && last->kind == CB_OPTION_FLAG && !last->value &&
        !cb_flag_find(cb_nvcc_flags, last->name, &value))
        return g_strdup_printf("if it is the value of %s, write %s=%s", last->name, last->name,
                               word);
    return g_strdup("a flag starts with '-', an environment variable is an upper-case NAME=value, "
                    "and \"\" means no options");
}

static gboolean read_bare_word(CbCommandReader *reader, GError **error)
{
    const char *word = *reader->next;
    const Preset *preset = find_preset(word);
    g_autofree char *path = cb_path_resolve(reader->dir, word);
    if (preset) {
        add_preset(reader->options, preset);
    } else if (g_str_equal(word, "nvcc=")) {
        return cb_fail(error, CB_ERROR_INPUT, "'nvcc=' needs the path of a compiler");
    } else if (is_env(word) || g_str_has_prefix(word, "nvcc=") ||
               g_str_has_prefix(word, CB_BUILD_TYPE_NAME "=")) {
        g_ptr_array_add(reader->options, (void *)read_assignment(word));
    } else if (g_file_test(path, G_FILE_TEST_IS_REGULAR)) {
        return cb_check_passable(NULL, word, CB_SHELL_SPECIAL_IN_QUOTES, error) &&
               cb_command_read_file(reader, error);
    } else if (*word) {
        g_autofree char *hint = hint_at_bare_word(word, reader->options);
        return cb_check_one_line(word, error) && cb_check_look_alikes(word, error) &&
               cb_fail(error, CB_ERROR_INPUT, "'%s' is not a flag, a preset or a file\nhint: %s",
                       word, hint);
    }
    reader->next++;
    return TRUE;
}

static gboolean read_option(CbCommandReader *reader, GError **error)
{
    const char *word = *reader->next;
    if (word[0] != '-')
        return read_bare_word(reader, error);
    if (strspn(word, "-") == strlen(word))
        return cb_fail(error, CB_ERROR_INPUT,
                       "'%s' is not a flag\nhint: leave no space after a flag's dash", word);

    guint first = reader->options->len;
    if (!cb_command_read_flag(reader, error))
        return FALSE;
    for (guint i = first; i < reader->options->len; i++) {
        if (cb_options_at(reader->options, i)->traits & CB_TRAIT_OUTPUT)
            return cb_fail(error, CB_ERROR_INPUT,
                           "'%s' tells nvcc what to make or where, which cudabisect decides\n"
                           "hint: leave it out%s",
                           word, i > first ? ", or write -rdc=true for separate compilation" : "");
    }
    return TRUE;
}

CbOptions *cb_options_parse_words(const char *const *words, const char *dir, guint *culprit,
                                  GError **error)
{
    g_autoptr(CbOptions) options = g_ptr_array_new();
    CbCommandReader reader = { .next = words, .dir = dir, .options = options };
    while (*reader.next) {
        if (culprit)
            *culprit = (guint)(reader.next - words);
        if (!read_option(&reader, error))
            return NULL;
    }
    return cb_options_layer(NULL, options);
}

CbOptions *cb_options_parse(const char *text, const char *dir, GError **error)
{
    g_auto(GStrv) words = cb_options_split(text, error);
    return words ? cb_options_parse_words((const char *const *)words, dir, NULL, error) : NULL;
}

static const CbOption *flag_from_text(const char *text)
{
    g_auto(GStrv) apart = g_strsplit(text, " ", 2);
    const char *whole[] = { text, NULL };
    const char *value;
    const CbFlag *flag = cb_flag_find(cb_nvcc_flags, apart[0], &value);
    if (flag && g_str_equal(flag->name, "-optf"))
        return cb_option_of_unknown(text);

    gboolean is_apart = flag && (flag->syntax & CB_SYNTAX_APART);
    const char *const *words = is_apart ? (const char *const *)apart : whole;
    g_autoptr(CbOptions) options = cb_options_parse_command(words, NULL, NULL);
    return options && options->len == 1 ? cb_options_at(options, 0) : cb_option_of_unknown(text);
}

static const CbOption *parse_text(const char *text)
{
    if (text[0] == '-')
        return flag_from_text(text);
    return text[strcspn(text, "/=")] == '=' ? read_assignment(text) : cb_option_of_file(text);
}

/* A report asks for every flag of every cell, so the answers are kept. */
const CbOption *cb_option_from_text(const char *text)
{
    static GMutex mutex;
    static GHashTable *answers;

    g_mutex_lock(&mutex);
    if (!answers)
        answers = g_hash_table_new(g_str_hash, g_str_equal);
    const CbOption *option = g_hash_table_lookup(answers, text);
    if (!option) {
        option = parse_text(text);
        g_hash_table_insert(answers, (void *)cb_intern(text), (void *)option);
    }
    g_mutex_unlock(&mutex);
    return option;
}
