/* A comparison of two runs, in words. */
#include "sentences.h"
#include "text.h"

enum { MAX_INPUTS = 8 };

static const struct {
    const char *title, *one, *many;
} kinds[] = {
    [CB_DIFF_BROKEN] = { "Newly failing", "cell newly fails", "cells newly fail" },
    [CB_DIFF_CHANGED] = { "Failing in another way", "cell fails in another way",
                          "cells fail in another way" },
    [CB_DIFF_UNJUDGED] = { "No longer judged", "cell could not be judged",
                           "cells could not be judged" },
    [CB_DIFF_FIXED] = { "Fixed", "cell is fixed", "cells are fixed" },
    [CB_DIFF_ADDED] = { "New cells that fail", "new cell fails", "new cells fail" },
};

const char *cb_say_diff_kind(CbDiffKind kind)
{
    return kinds[kind].title;
}

char *cb_say_diff(const CbDiff *diff)
{
    if (!diff)
        return g_strdup(
            "There was nothing to compare with: no earlier run of this matrix is stored.");
    g_autoptr(GPtrArray) parts = cb_words_new();
    for (guint kind = 0; kind < CB_DIFF_KINDS; kind++) {
        guint count = diff->changes[kind]->len;
        if (count > 0)
            cb_words_add_printf(parts, "%u %s", count,
                                count == 1 ? kinds[kind].one : kinds[kind].many);
    }
    const char *none = parts->len > 0 ? "nothing newly fails; " : "nothing newly fails";
    g_autofree char *list = cb_say_list(cb_words_view(parts), "and");
    return g_strdup_printf("Since %s: %s%s (%u compared).", diff->old->id,
                           diff->changes[CB_DIFF_BROKEN]->len == 0 ? none : "", list,
                           diff->n_compared);
}

static void append_options(GString *text, const char *preposition, CbWords *options)
{
    g_autofree char *list = cb_say_list(cb_words_view(options), "and");
    if (options->len > 0)
        g_string_append_printf(text, "%s%s %s", text->len > 0 ? ", " : "", preposition, list);
}

char *cb_say_diff_group(const CbDiffGroup *group)
{
    if (group->is_rest)
        return g_strdup_printf("in %u more cell%s, with no options in common", group->n_cells,
                               cb_text_plural(group->n_cells));
    GString *text = g_string_new(NULL);
    append_options(text, "with", group->flags);
    append_options(text, "without", group->without);
    if (text->len == 0)
        g_string_append(text, "as it is");

    const CbDiffCell *change = group->example;
    g_autofree char *old = change->old ? cb_say_outcome(change->old) : NULL;
    g_autofree char *new = change->new ? cb_say_outcome(change->new) : g_strdup("not reached");
    g_string_append_printf(text, " (%u cell%s): %s%s%s", group->n_cells,
                           cb_text_plural(group->n_cells), old ? old : "", old ? " -> " : "", new);
    return g_string_free(text, FALSE);
}

static void add_tool_note(GPtrArray *notes, const CbDiffTool *tool)
{
    static const char *const subjects[][2] = {
        { "nvcc", "nvcc" },
        { "host_compiler", "The host compiler" },
        { "driver", "The driver" },
        { "gpus", "The GPU" },
    };
    for (guint i = 0; i < G_N_ELEMENTS(subjects); i++)
        if (g_str_equal(tool->key, subjects[i][0]))
            cb_words_add_printf(notes, "%s changed from %s to %s.", subjects[i][1],
                                tool->old ? tool->old : "none", tool->new ? tool->new : "none");
}

static void add_inputs_note(GPtrArray *notes, const GPtrArray *inputs)
{
    GString *note = g_string_new("Inputs that changed: ");
    for (guint i = 0; i < MIN(inputs->len, MAX_INPUTS); i++)
        g_string_append_printf(note, "%s%s", i > 0 ? ", " : "", (const char *)inputs->pdata[i]);
    if (inputs->len > MAX_INPUTS)
        g_string_append_printf(note, " and %u more", inputs->len - MAX_INPUTS);
    g_ptr_array_add(notes, g_string_free(g_string_append_c(note, '.'), FALSE));
}

static void add_unjudged_cases(GPtrArray *notes, const CbRun *run)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    CB_FOR_EACH (const CbRunCase, c, run->cases)
        if (cb_run_case_is_unjudged(c))
            g_ptr_array_add(names, (char *)c->name);
    g_autofree char *list = cb_say_list(cb_words_view(names), "or");
    if (names->len > 0)
        cb_words_add_printf(notes, "The new run could not judge %s.", list);
}

GPtrArray *cb_say_diff_notes(const CbDiff *diff)
{
    GPtrArray *notes = cb_words_new();
    if (!diff)
        return notes;
    CB_FOR_EACH_STRUCT (const CbDiffTool, tool, diff->tools)
        add_tool_note(notes, tool);
    if (diff->inputs->len > 0)
        add_inputs_note(notes, diff->inputs);
    if (notes->len == 0)
        cb_words_add(notes, "The toolkit, driver, GPU and sources are the same.");
    if (diff->matrix_changed)
        cb_words_add(notes, "The matrix file changed.");
    if (diff->n_added > 0 || diff->n_removed > 0)
        cb_words_add_printf(notes,
                            "Not compared: %u cell%s only in the new run, and %u "
                            "only in the old.",
                            diff->n_added, cb_text_plural(diff->n_added), diff->n_removed);
    if (diff->n_flaky > 0)
        cb_words_add_printf(notes, "Not counted: %u cell%s known to be flaky.", diff->n_flaky,
                            cb_text_plural(diff->n_flaky));
    cb_say_diff_numbers(diff, notes);
    add_unjudged_cases(notes, diff->new);
    if (!diff->new->complete)
        cb_words_add(notes, "The new run is not complete.");
    if (!diff->old->complete)
        cb_words_add(notes, "The old run is not complete.");
    return notes;
}
