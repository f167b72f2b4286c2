#include "cudabisect/toolchain/installed.h"

#include "cudabisect/base/error.h"
#include "cudabisect/options/options.h"

#include <string.h>

#define RANGE_MARK ".."
#define ALL "all"

enum { MINOR_PARTS = 2, ALL_PARTS = 3 };

static int compare_parts(const char *a, const char *b, guint n_parts)
{
    for (; n_parts > 0 && *a && *b; n_parts--) {
        char *a_end, *b_end;
        guint64 a_number = g_ascii_strtoull(a, &a_end, 10);
        guint64 b_number = g_ascii_strtoull(b, &b_end, 10);
        if (a_number != b_number)
            return a_number < b_number ? -1 : 1;
        a = a_end + (*a_end == '.');
        b = b_end + (*b_end == '.');
    }
    return 0;
}

int cb_version_compare(const char *a, const char *b)
{
    return compare_parts(a, b, ALL_PARTS);
}

gboolean cb_version_matches(const char *version, const char *wanted)
{
    return g_str_has_prefix(version, wanted) && strchr(".", version[strlen(wanted)]);
}

static int oldest_first(const void *a, const void *b)
{
    return cb_version_compare(*(const char *const *)a, *(const char *const *)b);
}

void cb_versions_sort(CbWords *versions)
{
    g_ptr_array_sort(versions, oldest_first);
}

char *cb_versions_join(const CbWords *versions)
{
    GString *text = g_string_new(versions->len ? NULL : "none");
    CB_FOR_EACH (const char, version, versions)
        g_string_append_printf(text, "%s%s", text->len ? ", " : "", version);
    return g_string_free(text, FALSE);
}

/* The two ends of a range, each empty if it is open; NULL if `term` is no range. */
static char **split_range(const char *term)
{
    if (g_str_equal(term, ALL))
        term = RANGE_MARK;
    return strstr(term, RANGE_MARK) ? g_strsplit(term, RANGE_MARK, 2) : NULL;
}

static gboolean check_term(const char *term, GError **error)
{
    g_auto(GStrv) ends = split_range(term);
    gboolean valid =
        ends ? (!*ends[0] || cb_is_version(ends[0])) && (!*ends[1] || cb_is_version(ends[1]))
             : cb_is_version(term);
    if (!valid || g_str_equal(term, RANGE_MARK))
        return cb_fail(
            error, CB_ERROR_INPUT,
            "'%s' is not a version\n"
            "hint: write a version (12.8), a list (12.4,12.8), a range (12.0..13.2) or all",
            term);
    return !ends || cb_version_compare(ends[0], ends[1]) <= 0 ||
           cb_fail(error, CB_ERROR_INPUT,
                   "the range '%s' is empty, since it starts with the newer version\n"
                   "hint: write %s..%s",
                   term, ends[1], ends[0]);
}

char **cb_versions_parse(const char *text, GError **error)
{
    g_auto(GStrv) terms = cb_words_extract("([^,\\s]+)", text, -1);
    if (!terms[0] && !check_term(text, error))
        return NULL;
    for (char **term = terms; *term; term++)
        if (!check_term(*term, error))
            return NULL;
    return g_steal_pointer(&terms);
}

static gboolean is_within(const char *version, const char *term)
{
    g_auto(GStrv) ends = split_range(term);
    if (!ends)
        return cb_version_matches(version, term);
    return cb_version_compare(version, ends[0]) >= 0 && cb_version_compare(version, ends[1]) <= 0;
}

/* Whether `term` also holds a newer one of `known` that shares the first `n_parts` numbers. */
static gboolean has_newer(const CbWords *known, const char *term, const char *version,
                          guint n_parts)
{
    CB_FOR_EACH (const char, other, known)
        if (is_within(other, term) && compare_parts(other, version, n_parts) == 0 &&
            cb_version_compare(other, version) > 0)
            return TRUE;
    return FALSE;
}

gboolean cb_versions_select(const CbWords *known, const char *term, gboolean newest_patches,
                            CbWords *chosen)
{
    guint n_parts = newest_patches ? MINOR_PARTS : ALL_PARTS;
    if (cb_is_version(term))
        n_parts = 0;
    gboolean found = FALSE;
    CB_FOR_EACH (const char, version, known) {
        if (is_within(version, term) && !has_newer(known, term, version, n_parts)) {
            cb_words_add_once(chosen, version);
            found = TRUE;
        }
    }
    cb_versions_sort(chosen);
    return found;
}
