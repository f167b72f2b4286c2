#include "graph.h"

#include "cudabisect/base/error.h"
#include "cudabisect/base/path.h"

#include <string.h>

typedef struct {
    CbWords *compile;      /* the command without -o and the flags that list dependencies */
    CbWords *dependencies; /* those flags */
    const char *source, *output;
    guint n_inputs;
} Call;

static void sort_words(Call *call, const char *const *args)
{
    static const char *const valued[] = { "-[DIUx]", "-include",   "-imacros", "-isystem",
                                          "-iquote", "-idirafter", "--param",  NULL };
    for (const char *const *word = args; *word; word++) {
        if (g_str_equal(*word, "-o") && word[1]) {
            call->output = *++word;
        } else if (cb_word_matches(*word, CB_WORDS("-M[FQT]")) && word[1]) {
            cb_words_add_all(call->dependencies, CB_WORDS(word[0], word[1]));
            word++;
        } else if (cb_word_matches(*word, CB_WORDS("-MD", "-MMD", "-MP", "-M[FQT]?*"))) {
            cb_words_add(call->dependencies, *word);
        } else if (cb_word_matches(*word, valued) && word[1]) {
            cb_words_add_all(call->compile, CB_WORDS(word[0], word[1]));
            word++;
        } else {
            cb_words_add(call->compile, *word);
            call->n_inputs += **word != '-';
            call->source = **word != '-' ? *word : call->source;
        }
    }
}

/* The compiler would name the file and its target after -o, which the header scan changes. */
static void name_dependencies(CbWords *flags, const char *output)
{
    if (!cb_words_find(cb_words_view(flags), CB_WORDS("-MD", "-MMD")))
        return;
    if (!cb_words_find(cb_words_view(flags), CB_WORDS("-M[QT]*")))
        cb_words_add_all(flags, CB_WORDS("-MQ", output));
    if (!cb_words_find(cb_words_view(flags), CB_WORDS("-MF*")))
        cb_words_add_printf(flags, "-MF%.*s.d",
                            (int)(strlen(output) - strlen(cb_path_suffix(output))), output);
}

static CbNvccStage *new_stage(CbWords *compile, const char *output)
{
    return CB_NEW(CbNvccStage, .kind = CB_NVCC_COMPILE,
                  .argv = cb_words_concat(cb_words_view(compile), CB_WORDS("-o", output)),
                  .inputs = cb_words_new(), .outputs = cb_words_new(), .product = g_strdup(output));
}

CbDryrun *cb_host_stage_read(const CbNvccCall *nvcc_call, GError **error)
{
    g_autoptr(CbWords) compile = cb_words_new();
    g_autoptr(CbWords) dependencies = cb_words_new();
    Call call = { .compile = compile, .dependencies = dependencies };
    cb_words_add(compile, nvcc_call->nvcc);
    sort_words(&call, nvcc_call->args);
    const char *language = cb_words_value(nvcc_call->args, "-x");
    if (call.n_inputs != 1 || !g_strv_contains(nvcc_call->args, "-c") ||
        !cb_path_is_source(call.source) || g_str_has_suffix(call.source, ".cu") ||
        cb_words_find(nvcc_call->args, CB_WORDS("-x?*")) ||
        (language && !g_strv_contains(CB_WORDS("c", "c++"), language)))
        return cb_fail_null(error, CB_ERROR_INPUT, "it does not compile one C or C++ source");

    g_autofree char *stem = cb_path_stem(call.source);
    g_autofree char *object = g_strconcat(stem, ".o", NULL);
    const char *output = call.output ? call.output : object;
    if (!cb_word_matches(output, CB_WORDS("*.o", "*.obj")))
        return cb_fail_null(error, CB_ERROR_INPUT, "the output %s does not end in .o or .obj",
                            output);
    /* The key has the compiler proper of the language that -x names, or else that of C++. */
    if (!language && g_str_has_suffix(call.source, ".c") &&
        !strstr(basename(nvcc_call->nvcc), "++")) {
        g_ptr_array_insert(compile, 1, g_strdup("-x"));
        g_ptr_array_insert(compile, 2, g_strdup("c"));
    }
    name_dependencies(dependencies, output);

    CbDryrun *dryrun = cb_dryrun_new();
    g_ptr_array_add(dryrun->stages, new_stage(compile, output));
    dryrun->scan_flags = cb_words_copy(dependencies);
    return dryrun;
}
