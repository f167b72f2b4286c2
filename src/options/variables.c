#include "cudabisect/options/options.h"

#include <string.h>

/* nvcc splits at white space outside double quotes, and leaves the quotes in the word. */
void cb_variable_add_words(CbWords *words, const char *value)
{
    g_auto(GStrv) found = cb_words_extract("((?:\"[^\"]*\"|\\S)+)", value ? value : "", -1);
    cb_words_add_all(words, cb_words_of(found));
}

static void append_word(GString *value, const char *word)
{
    g_autofree char *quoted = cb_word_replace(word, " ", "\" \"");
    g_string_append_printf(value, "%s%s", value->len ? " " : "", strchr(word, '"') ? word : quoted);
}

const CbOption *cb_variable_trim(const char *name, const CbOptions *options, const char *dir)
{
    if (!options || !g_getenv(name) || cb_options_find(options, name))
        return NULL;
    g_autoptr(CbWords) words = cb_words_new();
    cb_variable_add_words(words, g_getenv(name));
    /* What cannot be read as options is left for nvcc to complain of. */
    g_autoptr(CbOptions) parsed = cb_options_parse_command(cb_words_view(words), dir, NULL);
    g_autoptr(CbOptions) flags = cb_options_layer(parsed, NULL);
    g_autoptr(CbOptions) together = cb_options_layer(flags, options);

    gboolean trimmed = FALSE;
    g_autoptr(GString) value = g_string_new(NULL);
    CB_FOR_EACH (const CbOption, flag, flags) {
        gboolean kept = cb_options_contain(together, flag);
        trimmed |= !kept;
        for (const char *const *word = flag->words; kept && *word; word++)
            append_word(value, *word);
    }
    return trimmed ? cb_option_of_env(name, value->str) : NULL;
}

CbOptions *cb_options_trim_variables(const CbOptions *options, const char *dir)
{
    CbOptions *all = cb_options_copy(options);
    for (const char *const *name = CB_FLAG_VARIABLES; *name; name++) {
        const CbOption *variable = cb_variable_trim(*name, options, dir);
        if (variable)
            g_ptr_array_add(all, (void *)variable);
    }
    return all;
}
