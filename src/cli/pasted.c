#include "pasted.h"

#include "cudabisect/error.h"
#include "cudabisect/words.h"

#include <string.h>

static const char *const launchers[] = { "env", "ccache", "sccache", "time", NULL };
static const char *const unlinked[] = { "-c",      "-cuda",     "-cubin", "-fatbin",
                                        "-ptx",    "-optix-ir", "-ltoir", "-lib",
                                        "-shared", "-dlink",    NULL };

/* Reads what comes before nvcc's arguments, and returns those. */
static char **read_prefix(char **words, CbOptions *options, GError **error)
{
    for (; *words; words++) {
        g_autofree char *name = g_path_get_basename(*words);
        if (g_regex_match_simple("^[A-Za-z_]\\w*=", *words, G_REGEX_RAW, 0)) {
            g_auto(GStrv) parts = g_strsplit(*words, "=", 2);
            g_ptr_array_add(options, (gpointer)cb_option_of_env(parts[0], parts[1]));
        } else if (strstr(name, "nvcc")) {
            if (!g_str_equal(*words, "nvcc"))
                g_ptr_array_add(options, (gpointer)cb_option_of_compiler(*words));
            return words + 1;
        } else if (!g_strv_contains(launchers, name)) {
            break;
        }
    }
    cb_fail(
        error, CB_ERROR_INPUT,
        "after '--' comes an nvcc command, not '%s'\nhint: for another, use --build or --script",
        *words ? *words : "");
    return NULL;
}

CbPasted *cb_pasted_read(char **words, const char *dir, GError **error)
{
    g_auto(GStrv) split =
        g_strv_length(words) == 1 ? cb_options_split(*words, error) : g_strdupv(words);
    g_autoptr(CbOptions) prefix = g_ptr_array_new();
    char **arguments = split ? read_prefix(split, prefix, error) : NULL;
    g_autoptr(CbOptions) all =
        arguments ? cb_options_parse_command((const char *const *)arguments, dir, error) : NULL;
    if (!all)
        return NULL;

    g_autoptr(CbPasted) pasted = g_new0(CbPasted, 1);
    g_autoptr(CbOptions) kept = g_ptr_array_new();
    GPtrArray *sources = g_ptr_array_new();
    for (guint i = 0; i < all->len; i++) {
        const CbOption *option = cb_options_at(all, i);
        if (option->traits & CB_TRAIT_OUTPUT)
            pasted->compile_only |= g_strv_contains(unlinked, option->name);
        else if (option->kind == CB_OPTION_FILE && !(option->traits & CB_TRAIT_LINK_INPUT))
            g_ptr_array_add(sources, g_strdup(option->value));
        else
            g_ptr_array_add(kept, (gpointer)option);
    }
    pasted->sources = cb_words_finish(sources);
    pasted->options = cb_options_layer(prefix, kept);
    if (!*pasted->sources) {
        cb_fail(error, CB_ERROR_INPUT,
                "the nvcc command names no source file, so no flag could change the program\n"
                "hint: for a build of several steps, use --build");
        return NULL;
    }
    return g_steal_pointer(&pasted);
}

void cb_pasted_free(CbPasted *pasted)
{
    g_strfreev(pasted->sources);
    g_clear_pointer(&pasted->options, g_ptr_array_unref);
    g_free(pasted);
}
