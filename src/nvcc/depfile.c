#include "depfile.h"

#include "cudabisect/base/bytes.h"
#include "cudabisect/base/error.h"
#include "cudabisect/base/path.h"
#include "cudabisect/base/words.h"
#include "markers.h"

#include <string.h>

static const char *find_target(const char *const *args, const char *target)
{
    for (; *args; args++) {
        if (cb_word_matches(*args, CB_WORDS("-MT", "--dependency-target-name")) && args[1])
            target = args[1];
        else if (cb_word_matches(*args, CB_WORDS("-MT=*", "--dependency-target-name=*")))
            target = strchr(*args, '=') + 1;
    }
    return target;
}

/* nvcc escapes spaces and nothing else, and those only in what is depended on. */
static void append_path(GString *text, const char *before, const char *path, const char *after)
{
    g_autofree char *escaped = cb_word_replace(path, " ", "\\ ");
    g_string_append_printf(text, "%s%s%s", before, escaped, after);
}

gboolean cb_depfile_write(const CbGraph *graph, GError **error)
{
    const char *const *args = graph->call->args;
    gboolean all = !!cb_words_find(args, CB_WORDS("-MD", "--generate-dependencies-with-compile"));
    gboolean own =
        !!cb_words_find(args, CB_WORDS("-MMD", "--generate-nonsystem-dependencies-with-compile"));
    if (all == own || cb_words_find(args, CB_WORDS("-odir*", "--output-directory*")))
        return cb_fail(error, CB_ERROR_INPUT,
                       "it is not clear which dependencies are to be listed");
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < graph->steps->len; i++) {
        const CbStep *step = graph->steps->pdata[i];
        if (step->kind == CB_STEP_PREPROCESS)
            cb_markers_list(((const CbFile *)step->outputs->pdata[1])->blob->bytes, own, paths);
    }

    GString *text = g_string_new(find_target(args, graph->output));
    for (guint i = 0; i < paths->len; i++)
        append_path(text, i == 0 ? " : " : " \\\n    ", paths->pdata[i], "");
    g_string_append_c(text, '\n');
    if (cb_words_find(args, CB_WORDS("-MP", "--generate-dependency-targets")))
        for (guint i = 1; i < paths->len; i++)
            append_path(text, "\n", paths->pdata[i], ":\n");
    g_autoptr(GBytes) bytes = g_string_free_to_bytes(text);
    g_autofree char *path = cb_path_resolve(graph->call->dir, graph->dryrun->depfile);
    return cb_bytes_write(path, bytes, FALSE, error);
}
