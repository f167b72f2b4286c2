#include "argv.h"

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

void cb_argv_add_options(CbArgv *words, const CbOptions *options)
{
    g_autofree const char **more = cb_options_words(options);
    cb_argv_add_all(words, more);
}
