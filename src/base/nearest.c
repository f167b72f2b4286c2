#include "cudabisect/base/words.h"

#include <string.h>

enum { MAX_LENGTH = 63 };

static gboolean same_letter(char a, char b)
{
    return g_ascii_tolower(a) == g_ascii_tolower(b);
}

/* The edit distance, where swapping two neighbours is one edit; or at least `limit`. */
static gsize edit_distance(const char *a, const char *b, gsize limit)
{
    gsize n = strlen(a), m = strlen(b);
    if (MAX(n, m) > MAX_LENGTH || MAX(n, m) - MIN(n, m) >= limit)
        return limit;

    guint8 d[MAX_LENGTH + 1][MAX_LENGTH + 1] = { { 0 } };
    for (gsize i = 0; i <= n; i++) {
        for (gsize j = 0; j <= m; j++) {
            gsize best = i + j;
            if (i && j) {
                best = MIN(d[i - 1][j], d[i][j - 1]) + 1u;
                best = MIN(best, d[i - 1][j - 1] + (same_letter(a[i - 1], b[j - 1]) ? 0u : 1u));
            }
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                best = MIN(best, d[i - 2][j - 2] + 1u);
            d[i][j] = (guint8)best;
        }
    }
    return d[n][m];
}

const char *cb_nearest(const char *word, const char *const *known)
{
    const char *nearest = NULL;
    gsize fewest = strlen(word) / 3 + 2;
    for (; *known; known++) {
        gsize edits = edit_distance(word, *known, fewest);
        if (edits < fewest && edits < strlen(*known)) {
            nearest = *known;
            fewest = edits;
        }
    }
    return nearest;
}

char *cb_nearest_hint(const char *word, const char *const *known)
{
    enum { MAX_LISTED = 24 };
    const char *nearest = cb_nearest(word, known);
    if (nearest)
        return g_strdup_printf("did you mean '%s'?", nearest);
    if (!known[0])
        return g_strdup("there are none");

    GString *hint = g_string_new(known[1] ? "there are " : "there is only ");
    for (gsize i = 0; known[i] && i <= MAX_LISTED; i++) {
        if (i == MAX_LISTED)
            g_string_append(hint, " and more");
        else
            g_string_append_printf(hint, "%s'%s'", i ? ", " : "", known[i]);
    }
    return g_string_free(hint, FALSE);
}
