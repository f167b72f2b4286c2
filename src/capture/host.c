#include "cudabisect/capture/host.h"

#include "cudabisect/base/path.h"
#include "cudabisect/options/paths.h"

#include <string.h>

CbHostCall cb_host_parse(const char *const *words)
{
    static const char *const no_code[] = { "-E", "-M", "-MM", "-fsyntax-only", "-###", NULL };
    CbHostCall call = { .words = words, .kind = CB_HOST_LINK };
    gboolean any_input = FALSE;
    for (const char *const *word = words; *word; word += cb_host_argument(word).n_words) {
        if (g_str_equal(*word, "-o")) {
            call.output = word[1];
        } else if (**word != '-') {
            any_input = TRUE;
            if (!call.source && cb_path_is_source(*word))
                call.source = *word;
        } else if (g_strv_contains(no_code, *word)) {
            return (CbHostCall){ .words = words, .kind = CB_HOST_OTHER };
        } else if (g_str_equal(*word, "-c") || g_str_equal(*word, "-S")) {
            call.kind = CB_HOST_COMPILE;
        }
    }
    if (!any_input)
        call.kind = CB_HOST_OTHER;
    return call;
}

/* Adds each item of one of nvcc's lists, "a,b\,c", after the word `each` unless that is NULL. */
static void add_items(CbWords *args, const char *each, const char *list)
{
    g_autoptr(GString) item = g_string_new(NULL);
    for (const char *at = list;; at++) {
        if (*at && *at != ',') {
            g_string_append_c(item, *at == '\\' && at[1] ? *++at : *at);
            continue;
        }
        if (each)
            cb_words_add(args, each);
        cb_words_add(args, item->str);
        g_string_truncate(item, 0);
        if (!*at)
            return;
    }
}

static void add_option(CbWords *args, const CbOption *option)
{
    if (g_str_equal(option->name, "-Xcompiler"))
        add_items(args, NULL, option->value);
    else if (g_str_equal(option->name, "-Xlinker"))
        add_items(args, "-Xlinker", option->value);
    else if (strlen(option->name) <= strlen("-D") && option->value)
        cb_words_add_printf(args, "%s%s", option->name, option->value);
    else
        cb_words_add(args, option->text);
}

/* The last -O wins by itself, but a macro that is defined twice draws a warning. */
static void undefine_macros(CbWords *args, const CbOptions *options)
{
    CB_FOR_EACH (const CbOption, option, options)
        if (g_str_equal(option->name, "-D"))
            cb_words_add_printf(args, "-U%.*s", (int)strcspn(option->value, "=("), option->value);
}

static void add_link_options(CbWords *args, const CbOptions *options)
{
    CB_FOR_EACH (const CbOption, option, options) {
        /* Such as -Xcompiler -fopenmp, which needs its library. */
        if (option->traits & CB_TRAIT_LINK_INPUT ||
            (g_str_equal(option->name, "-Xcompiler") && option->stage == CB_STAGE_HOST &&
             !(option->traits & CB_TRAIT_HOST_LEVEL)))
            add_option(args, option);
    }
}

/* Makes -cudart choose the runtime library, as it does where nvcc links. */
static void add_link_word(CbWords *args, const char *word, const CbOptions *options)
{
    static const struct {
        const char *option, *from, *to[5];
    } swaps[] = {
        { "-cudart=shared", "-lcudart_static", { "-lcudart" } },
        { "-cudart=static", "-lcudart", { "-lcudart_static", "-lrt", "-lpthread", "-ldl" } },
    };
    for (guint i = 0; i < G_N_ELEMENTS(swaps); i++) {
        if (g_str_equal(word, swaps[i].from) &&
            cb_options_contain(options, cb_option_from_text(swaps[i].option))) {
            cb_words_add_all(args, swaps[i].to);
            return;
        }
    }
    if (g_str_has_suffix(word, "/libcudart_static.a") &&
        cb_options_contain(options, cb_option_from_text("-cudart=shared")))
        cb_words_add_printf(args, "%.*s.so", (int)(strlen(word) - strlen("_static.a")), word);
    else
        cb_words_add(args, word);
}

/* CMake's Makefiles put the libraries in a response file, "@FILE". Its words take its place only if
 * one of them changes, since the file may be there to keep the command short. */
static gboolean add_response_file(CbWords *args, const char *word, const CbOptions *options)
{
    g_autofree char *text = NULL;
    g_auto(GStrv) words = NULL;
    if (*word != '@' || !g_file_get_contents(word + 1, &text, NULL, NULL) ||
        !g_shell_parse_argv(text, NULL, &words, NULL))
        return FALSE;
    g_autoptr(CbWords) swapped = cb_words_new();
    gboolean changed = FALSE;
    for (guint i = 0; words[i]; i++) {
        add_link_word(swapped, words[i], options);
        changed = changed || !g_str_equal(words[i], swapped->pdata[i]);
    }
    if (changed)
        cb_words_add_all(args, cb_words_view(swapped));
    return changed;
}

CbOptions *cb_host_taken_options(const CbOptions *options)
{
    static const char *const for_undefined_behaviour[] = { "-Xcompiler -fwrapv",
                                                           "-Xcompiler -fno-strict-aliasing",
                                                           "-Xcompiler -Wstrict-aliasing*",
                                                           "-Xcompiler -ftrivial-auto-var-init=*",
                                                           "-Xcompiler -Wuninitialized",
                                                           "-Xcompiler -fsanitize-recover=*",
                                                           NULL };
    gboolean host_flags = cb_options_value_of(options, CB_OPTION_HOST_FLAGS) != NULL;
    CbOptions *taken =
        cb_options_with(options, host_flags ? CB_TRAIT_ANY_LANGUAGE | CB_TRAIT_HOST_LEVEL : 0);
    guint n_plain = taken->len;
    CB_FOR_EACH (const CbOption, option, options)
        if (g_str_has_prefix(option->text, "-Xcompiler -fsanitize="))
            g_ptr_array_add(taken, (void *)option);
    if (taken->len > n_plain) /* so that its reports name lines */
        g_ptr_array_add(taken, (void *)cb_option_from_text("-g"));
    CB_FOR_EACH (const CbOption, option, options)
        if (cb_word_matches(option->text, for_undefined_behaviour))
            g_ptr_array_add(taken, (void *)option);
    return taken;
}

/* The argument that starts at `words`, if it tunes the code; or NULL. */
static const CbOption *read_tuning(const char *const *words)
{
    if (!cb_word_matches(*words, CB_WORDS("-[DUOgfm]*", "-Werror*")) ||
        g_str_equal(*words, "-mllvm"))
        return NULL;
    g_autofree char *text =
        g_strconcat(*words, cb_host_argument(words).n_words > 1 ? words[1] : NULL, NULL);
    return cb_option_from_text(text);
}

static gboolean is_removed(const CbOption *flag, const CbOptions *options)
{
    return flag && cb_options_contain(options, cb_option_of_removal(flag));
}

static CbOptions *list_flags(const CbHostCall *call)
{
    CbOptions *flags = cb_options_copy(NULL);
    for (const char *const *word = call->words; *word; word += cb_host_argument(word).n_words)
        if (read_tuning(word))
            g_ptr_array_add(flags, (void *)read_tuning(word));
    return flags;
}

CbOptions *cb_host_own_flags(const CbHostCall *call, const CbOptions *options)
{
    g_autoptr(CbOptions) flags = list_flags(call);
    g_autoptr(CbOptions) taken = cb_host_taken_options(call->source ? options : NULL);
    CbOptions *own = cb_options_copy(NULL);
    CB_FOR_EACH (const CbOption, flag, flags)
        if (!is_removed(flag, options) && !cb_options_displace(taken, flag))
            g_ptr_array_add(own, (void *)flag);
    return own;
}

gboolean cb_host_is_reached(const CbHostCall *call, const CbOptions *options)
{
    g_autoptr(CbOptions) flags = list_flags(call);
    gboolean reached = cb_options_value_of(options, CB_OPTION_HOST_FLAGS) != NULL;
    CB_FOR_EACH (const CbOption, flag, flags)
        reached |= is_removed(flag, options);
    return reached && call->source;
}

CbWords *cb_host_rewrite(const CbHostCall *call, const CbOptions *options)
{
    CbWords *args = cb_words_new();
    for (const char *const *word = call->words; *word;) {
        const CbOption *flag = read_tuning(word);
        for (guint left = cb_host_argument(word).n_words; left > 0; left--, word++)
            if (!is_removed(flag, options) && !add_response_file(args, *word, options))
                add_link_word(args, *word, options);
    }
    g_autoptr(CbOptions) taken = cb_host_taken_options(call->source ? options : NULL);
    undefine_macros(args, taken);
    CB_FOR_EACH (const CbOption, option, taken)
        add_option(args, option);
    if (call->kind == CB_HOST_LINK)
        add_link_options(args, options);
    return args;
}
