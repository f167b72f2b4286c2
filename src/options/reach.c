#include "cudabisect/options/reach.h"

#include "cudabisect/base/path.h"
#include "quoting.h"

#include <string.h>

/* clang-format off */
static const char *const ptxas_takes[] = { "-Xptxas", "-maxrregcount", "-fmad", "-lineinfo", NULL };

static const char *const nvrtc_takes[] = {
    "-D", "-U", "-I", "-std", "-G", "-dopt", "-lineinfo", "-Ofc", "-use_fast_math", "-ftz",
    "-prec-div", "-prec-sqrt", "-fmad", "-restrict", "-extra-device-vectorization", NULL,
};

/* A front end links by itself, and would not know that the code needs a device link. */
static const char *const needs_device_link[] = { "-rdc", "-dlto", NULL };
/* clang-format on */

gboolean cb_option_reaches(const CbOption *option, CbTools tools)
{
    if (option->kind == CB_OPTION_COMPILER)
        return (tools & CB_TOOL_NVCC) != 0;
    if (option->kind == CB_OPTION_PTXAS)
        return (tools & (CB_TOOL_NVCC | CB_TOOL_PTXAS)) != 0;
    if (option->kind != CB_OPTION_FLAG)
        return option->kind != CB_OPTION_FILE;
    if ((tools & CB_TOOL_NVCC) && option->stage != CB_STAGE_LINK &&
        !g_strv_contains(needs_device_link, option->name))
        return TRUE;
    return ((tools & CB_TOOL_PTXAS) && g_strv_contains(ptxas_takes, option->name)) ||
           ((tools & CB_TOOL_NVRTC) && g_strv_contains(nvrtc_takes, option->name));
}

CbOptions *cb_options_reaching(const CbOptions *options, CbTools tools)
{
    CbOptions *reaching = cb_options_copy(NULL);
    CB_FOR_EACH (CbOption, option, options)
        if (cb_option_reaches(option, tools))
            g_ptr_array_add(reaching, option);
    return reaching;
}

CbOptions *cb_options_for_ptxas(const CbOptions *options)
{
    g_autoptr(CbOptions) forwarded = cb_options_copy(NULL);
    CB_FOR_EACH (const CbOption, option, options) {
        if (option->kind == CB_OPTION_REMOVAL)
            g_ptr_array_add(forwarded, (gpointer)option);
        if (option->kind != CB_OPTION_FLAG || !cb_option_reaches(option, CB_TOOL_PTXAS))
            continue;
        g_autofree char *text = g_str_equal(option->name, "-Xptxas")
                                    ? g_strdup(option->text)
                                    : g_strconcat("-Xptxas ", option->text, NULL);
        g_ptr_array_add(forwarded, (gpointer)cb_option_from_text(text));
    }
    return cb_options_layer(NULL, forwarded);
}

char *cb_tools_describe(CbTools tools)
{
    g_autoptr(CbWords) names = cb_words_new();
    if (tools & CB_TOOL_NVCC)
        cb_words_add(names, "nvcc");
    if (tools & CB_TOOL_NVRTC)
        cb_words_add(names, "NVRTC");
    if (tools & CB_TOOL_PTXAS)
        cb_words_add(names, "ptxas");
    return g_strjoinv(" and ", (char **)cb_words_view(names));
}

/* If `*words` starts with a flag of one of these names, sets `value` and moves to its last word. */
static gboolean take_value(const char *const **words, const char *const *names, const char **value)
{
    const char *word = **words;
    for (; *names; names++) {
        const char *rest = g_str_has_prefix(word, *names) ? word + strlen(*names) : NULL;
        if (rest && (*rest == '=' || (!*rest && (*words)[1]))) {
            *value = *rest ? rest + 1 : *++*words;
            return TRUE;
        }
    }
    return FALSE;
}

static gboolean is_input(const char *word, const char *before, const char *dir)
{
    g_autofree char *path = cb_path_resolve(dir, word);
    return *word && *word != '-' && g_file_test(path, G_FILE_TEST_EXISTS) &&
           !g_strv_contains(CB_WORDS("-optf", "--options-file", "-e", "--entry"), before);
}

CbPtxasCall *cb_ptxas_call_parse(const char *const *words, const char *dir)
{
    CbPtxasCall *call =
        CB_NEW(CbPtxasCall, .inputs = g_ptr_array_new(), .flags = g_ptr_array_new());
    for (const char *before = ""; *words; before = *words++)
        if (!take_value(&words, CB_WORDS("-o", "--output-file"), &call->output) &&
            !take_value(&words, CB_WORDS("-arch", "--gpu-name"), &call->target))
            g_ptr_array_add(is_input(*words, before, dir) ? call->inputs : call->flags,
                            (gpointer)*words);
    return call;
}

void cb_ptxas_call_free(CbPtxasCall *call)
{
    g_ptr_array_unref(call->inputs);
    g_ptr_array_unref(call->flags);
    g_free(call);
}

/* One list, so that a flag stays with a value that is a word of its own. */
CbWords *cb_ptxas_call_forward(const CbPtxasCall *call)
{
    g_autoptr(GString) list = g_string_new(NULL);
    CB_FOR_EACH (const char, flag, call->flags) {
        g_string_append(list, *flag && list->len ? "," : "");
        cb_quoting_write(&cb_quoting_device_tool, flag, FALSE, list);
    }
    CbWords *words = cb_words_new();
    if (list->len)
        cb_words_add_all(words, CB_WORDS("-Xptxas", list->str));
    return words;
}

void cb_words_add_ptxas_flags(CbWords *flags, const char *const *forwarded)
{
    for (; forwarded[0] && forwarded[1]; forwarded += 2)
        cb_quoting_read(&cb_quoting_device_tool, forwarded[1], flags);
}
