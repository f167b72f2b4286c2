#include "checks.h"

#include "cudabisect/base/error.h"

#include <string.h>

static const struct {
    const char *character, *name, *instead;
} look_alikes[] = {
    { "\u2010", "a typographic dash (U+2010)", "-" },
    { "\u2011", "a typographic dash (U+2011)", "-" },
    { "\u2012", "a typographic dash (U+2012)", "-" },
    { "\u2013", "a typographic dash (U+2013)", "- or --" },
    { "\u2014", "a typographic dash (U+2014)", "- or --" },
    { "\u2015", "a typographic dash (U+2015)", "- or --" },
    { "\u2212", "a typographic dash (U+2212)", "-" },
    { "\uFF0D", "a typographic dash (U+FF0D)", "-" },
    { "\u2018", "a typographic quote (U+2018)", "'" },
    { "\u201C", "a typographic quote (U+201C)", "\"" },
    { "\u00A0", "a no-break space (U+00A0)", "a space" },
    { "\u202F", "a no-break space (U+202F)", "a space" },
    { "\u200B", "a zero-width space (U+200B)", "nothing" },
};

gboolean cb_check_one_line(const char *word, GError **error)
{
    for (const char *p = word; *p; p++) {
        if (g_ascii_iscntrl(*p) && *p != '\t') {
            g_autofree char *shown = g_strescape(word, "\"\\");
            return cb_fail(error, CB_ERROR_INPUT,
                           "'%s' has a control character, which nvcc cannot pass on", shown);
        }
    }
    return TRUE;
}

gboolean cb_check_look_alikes(const char *word, GError **error)
{
    for (gsize i = 0; i < G_N_ELEMENTS(look_alikes); i++) {
        if (strstr(word, look_alikes[i].character))
            return cb_fail(error, CB_ERROR_INPUT,
                           "'%s' has %s\n"
                           "hint: text from a web page or a document often does; type %s in its "
                           "place",
                           word, look_alikes[i].name, look_alikes[i].instead);
    }
    return TRUE;
}

gboolean cb_check_passable(const char *name, const char *text, const char *refused, GError **error)
{
    const char *at = strpbrk(text, refused);
    if (!at)
        return TRUE;
    if (!name)
        return cb_fail(error, CB_ERROR_INPUT,
                       "nvcc cannot build '%s': it hands file names to a shell, which acts on the "
                       "%c\nhint: rename the file, or name a link to it",
                       text, *at);
    return cb_fail(error, CB_ERROR_INPUT,
                   "nvcc cannot take '%s' for %s: it hands the value to a shell, which acts on "
                   "the '%c'\nhint: flags are never expanded; write the value out in full",
                   text, name, *at);
}
