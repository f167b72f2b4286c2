/* The parts that sentences of every kind have. */
#include "sentences.h"

char *cb_say_list(const char *const *items, const char *conjunction)
{
    GString *text = g_string_new(items[0]);
    for (guint i = 1; items[0] && items[i]; i++) {
        if (items[i + 1])
            g_string_append_printf(text, ", %s", items[i]);
        else
            g_string_append_printf(text, " %s %s", conjunction, items[i]);
    }
    return g_string_free(text, FALSE);
}

const char *cb_say_label(const char *label)
{
    return *label ? label : "(none)";
}

char *cb_say_cell(const CbRunCase *c, const CbCell *cell)
{
    if (c->axes->len == 0) {
        g_autofree char *flags = g_strjoinv(" ", (char **)cell->outcome->flags);
        return g_strdup(*flags ? flags : "(no flags)");
    }
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < c->axes->len; i++)
        g_string_append_printf(text, "%s%s=%s", i > 0 ? ", " : "",
                               g_array_index(c->axes, CbRunAxis, i).name,
                               cb_say_label(cb_run_case_label(c, cell, i)));
    return g_string_free(text, FALSE);
}
