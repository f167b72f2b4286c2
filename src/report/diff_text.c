/* A comparison of two runs, in words. */
#include "sentences.h"
#include "text.h"

enum { MAX_SOURCES = 8 };

const char cb_say_nothing_to_compare[] = "There was nothing to compare with: no earlier run of "
                                         "this matrix is stored.";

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

const char *cb_say_news_kind(CbDiffKind kind)
{
    return kinds[kind].title;
}

char *cb_say_diff(const CbDiff *diff)
{
    g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func(g_free);
    for (guint kind = 0; kind < CB_DIFF_KINDS; kind++) {
        guint count = diff->news[kind]->len;
        if (count > 0)
            g_ptr_array_add(
                parts,
                g_strdup_printf("%u %s", count, count == 1 ? kinds[kind].one : kinds[kind].many));
    }
    GString *text = g_string_new(NULL);
    g_string_printf(text, "Since %s: ", diff->old->id);
    if (diff->news[CB_DIFF_BROKEN]->len == 0)
        g_string_append(text, parts->len > 0 ? "nothing newly fails; " : "nothing newly fails");
    cb_say_list(text, (const char *const *)parts->pdata, parts->len, "and");
    g_string_append_printf(text, " (%u compared).", diff->n_compared);
    return g_string_free(text, FALSE);
}

static void append_options(GString *text, const char *preposition, const GPtrArray *options)
{
    if (options->len == 0)
        return;
    g_string_append_printf(text, "%s%s ", text->len > 0 ? ", " : "", preposition);
    cb_say_list(text, (const char *const *)options->pdata, options->len, "and");
}

char *cb_say_news(const CbDiffGroup *group)
{
    if (group->scattered)
        return g_strdup_printf("in %u more cell%s, with no options in common", group->n_cells,
                               cb_text_plural(group->n_cells));
    GString *text = g_string_new(NULL);
    append_options(text, "with", group->flags);
    append_options(text, "without", group->without);
    if (text->len == 0)
        g_string_append(text, "as it is");

    const CbDiffCell *news = group->example;
    g_autofree char *old = news->old ? cb_say_outcome(news->old) : NULL;
    g_autofree char *new = news->new ? cb_say_outcome(news->new) : g_strdup("not reached");
    g_string_append_printf(text, " (%u cell%s): %s%s%s", group->n_cells,
                           cb_text_plural(group->n_cells), old ? old : "", old ? " -> " : "", new);
    return g_string_free(text, FALSE);
}

static void add_shift(GPtrArray *notes, const CbDiffSetting *shift)
{
    static const char *const subjects[][2] = {
        { "nvcc", "nvcc" },
        { "host_compiler", "The host compiler" },
        { "driver", "The driver" },
        { "gpus", "The GPU" },
    };
    for (guint i = 0; i < G_N_ELEMENTS(subjects); i++)
        if (g_str_equal(shift->key, subjects[i][0]))
            g_ptr_array_add(notes, g_strdup_printf("%s changed from %s to %s.", subjects[i][1],
                                                   shift->old ? shift->old : "none",
                                                   shift->new ? shift->new : "none"));
}

static void add_sources(GPtrArray *notes, const GPtrArray *sources)
{
    GString *note = g_string_new("Inputs that changed: ");
    for (guint i = 0; i < MIN(sources->len, MAX_SOURCES); i++)
        g_string_append_printf(note, "%s%s", i > 0 ? ", " : "", (const char *)sources->pdata[i]);
    if (sources->len > MAX_SOURCES)
        g_string_append_printf(note, " and %u more", sources->len - MAX_SOURCES);
    g_ptr_array_add(notes, g_string_free(g_string_append_c(note, '.'), FALSE));
}

static void add_unjudged_cases(GPtrArray *notes, const CbRun *run)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (guint i = 0; i < run->cases->len; i++) {
        const CbRunCase *c = run->cases->pdata[i];
        if (cb_run_case_is_unjudged(c))
            g_ptr_array_add(names, (char *)c->name);
    }
    if (names->len == 0)
        return;
    GString *note = g_string_new("The new run could not judge ");
    cb_say_list(note, (const char *const *)names->pdata, names->len, "or");
    g_ptr_array_add(notes, g_string_free(g_string_append_c(note, '.'), FALSE));
}

GPtrArray *cb_say_diff_notes(const CbDiff *diff)
{
    GPtrArray *notes = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < diff->settings_changed->len; i++)
        add_shift(notes, &g_array_index(diff->settings_changed, CbDiffSetting, i));
    if (diff->sources->len > 0)
        add_sources(notes, diff->sources);
    if (notes->len == 0)
        g_ptr_array_add(notes, g_strdup("The toolkit, driver, GPU and sources are the same."));
    if (diff->matrix_changed)
        g_ptr_array_add(notes, g_strdup("The matrix file changed."));
    if (diff->n_added > 0 || diff->n_removed > 0)
        g_ptr_array_add(
            notes, g_strdup_printf("Not compared: %u cell%s only in the new run, and %u "
                                   "only in the old.",
                                   diff->n_added, cb_text_plural(diff->n_added), diff->n_removed));
    if (diff->n_flaky > 0)
        g_ptr_array_add(notes, g_strdup_printf("Not counted: %u cell%s known to be flaky.",
                                               diff->n_flaky, cb_text_plural(diff->n_flaky)));
    add_unjudged_cases(notes, diff->new);
    if (!diff->new->complete)
        g_ptr_array_add(notes, g_strdup("The new run is not complete."));
    if (!diff->old->complete)
        g_ptr_array_add(notes, g_strdup("The old run is not complete."));
    return notes;
}
