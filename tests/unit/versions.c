/* Which versions a list that a user typed stands for. */
#include "cudabisect/toolchain/installed.h"

#include "cudabisect/base/error.h"

typedef struct {
    const char *path, *text;
    gboolean newest_patches;
    const char *chosen; /* NULL if the text is refused */
} Selection;

static const Selection selections[] = {
    { "/versions/minor-is-its-newest-patch", "12.4", FALSE, "12.4.131" },
    { "/versions/minor-is-no-prefix-of-digits", "12.1", FALSE, "12.1.105" },
    { "/versions/major-is-its-newest", "12", FALSE, "12.10.3" },
    { "/versions/patch-is-exact", "12.4.99", FALSE, "12.4.99" },
    { "/versions/missing-patch", "12.4.13", FALSE, "none" },
    { "/versions/list-is-sorted-once", "13.0, 12.4,13.0.88,", FALSE, "12.4.131, 13.0.88" },
    { "/versions/range-holds-both-ends", "12.4..12.10", FALSE, "12.4.99, 12.4.131, 12.10.3" },
    { "/versions/range-by-release", "12.4..12.10", TRUE, "12.4.131, 12.10.3" },
    { "/versions/range-ends-at-a-patch", "..12.4.99", TRUE, "12.1.105, 12.4.99" },
    { "/versions/open-range", "12.5..", FALSE, "12.10.3, 13.0.88" },
    { "/versions/all", "all", TRUE, "12.1.105, 12.4.131, 12.10.3, 13.0.88" },
    { "/versions/refuses-nothing", " , ", FALSE, NULL },
    { "/versions/refuses-a-word", "12.4,newest", FALSE, NULL },
    { "/versions/refuses-a-backward-range", "13..12.4", FALSE, NULL },
    { "/versions/refuses-three-dots", "12.0...13.2", FALSE, NULL },
};

static void test_selection(const void *row)
{
    const Selection *selection = row;
    g_autoptr(GError) error = NULL;
    g_auto(GStrv) terms = cb_versions_parse(selection->text, &error);
    if (!selection->chosen) {
        g_assert_error(error, CB_ERROR, CB_ERROR_INPUT);
        return;
    }
    g_assert_no_error(error);
    g_autoptr(CbWords) known = cb_words_new();
    cb_words_add_all(known, CB_WORDS("13.0.88", "12.10.3", "12.4.131", "12.4.99", "12.1.105"));
    g_autoptr(CbWords) chosen = cb_words_new();
    for (char **term = terms; *term; term++)
        cb_versions_select(known, *term, selection->newest_patches, chosen);
    g_autofree char *text = cb_versions_join(chosen);
    g_assert_cmpstr(text, ==, selection->chosen);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (guint i = 0; i < G_N_ELEMENTS(selections); i++)
        g_test_add_data_func(selections[i].path, &selections[i], test_selection);
    return g_test_run();
}
