#include "argv.h"

#include "cudabisect/error.h"

#include <string.h>

CbArgv *cb_argv_new(void)
{
    return g_ptr_array_new_with_free_func(g_free);
}

void cb_argv_add(CbArgv *words, const char *word)
{
    g_ptr_array_add(words, g_strdup(word));
}

void cb_argv_add_printf(CbArgv *words, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_ptr_array_add(words, g_strdup_vprintf(format, args));
    va_end(args);
}

void cb_argv_add_all(CbArgv *words, const char *const *more)
{
    for (; more && *more; more++)
        cb_argv_add(words, *more);
}

const char *const *cb_argv_view(CbArgv *words)
{
    /* The terminator stays in the array's spare room. */
    g_ptr_array_add(words, NULL);
    words->len--;
    return (const char *const *)words->pdata;
}

char **cb_argv_copy(CbArgv *words)
{
    return g_strdupv((char **)cb_argv_view(words));
}

static gboolean is_macro(const CbOption *option)
{
    return g_str_equal(option->name, "-D") || g_str_equal(option->name, "-U");
}

/* nvcc takes one backslash off, and its shell the other. Those that the user wrote before the
 * character are dropped, since an odd one out would undo ours. */
static char *escape_macro(const char *word)
{
    GString *escaped = g_string_new(NULL);
    for (const char *at = word; *at; at++) {
        if (*at == '$' || *at == '`') {
            while (escaped->len && escaped->str[escaped->len - 1] == '\\')
                g_string_truncate(escaped, escaped->len - 1);
            g_string_append(escaped, "\\\\");
        }
        g_string_append_c(escaped, *at);
    }
    return g_string_free(escaped, FALSE);
}

void cb_argv_add_options(CbArgv *words, const CbOptions *options)
{
    for (guint i = 0; options && i < options->len; i++) {
        const CbOption *option = cb_options_at(options, i);
        for (const char *const *word = option->words; *word; word++)
            g_ptr_array_add(words, is_macro(option) ? escape_macro(*word) : g_strdup(*word));
    }
}

/* The characters of its value that nvcc leaves to the shell. */
static const char *hazards_of(const CbOption *option)
{
    static const struct {
        const char *name, *hazards;
    } quoting[] = {
        { "-D", "" },
        { "-U", "" },
        { "-I", "`\"" },
        { "-L", "`\"" },
        { "-include", "`\"" },
        { "-isystem", "`\"" },
        { "-Xlinker", "`;&|<>()\n" },
    };
    for (guint i = 0; i < G_N_ELEMENTS(quoting); i++)
        if (g_str_equal(option->name, quoting[i].name))
            return quoting[i].hazards;
    return option->traits & CB_TRAIT_PATH ? "`$\"" : "`$;&|<>()\n";
}

gboolean cb_argv_check(const CbOptions *options, GError **error)
{
    for (guint i = 0; options && i < options->len; i++) {
        const CbOption *option = cb_options_at(options, i);
        if (option->kind != CB_OPTION_FLAG)
            continue;
        const char *hazard = strpbrk(option->text, hazards_of(option));
        if (hazard)
            return cb_fail(error, CB_ERROR_INPUT,
                           "cannot pass %s: nvcc would leave its '%c' for a shell to act on\n"
                           "hint: %s",
                           option->text, *hazard,
                           option->traits & CB_TRAIT_PATH ? "use a link with a plainer name"
                                                          : "put such a flag in a `script` case");
    }
    return TRUE;
}
