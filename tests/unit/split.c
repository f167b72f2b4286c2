/* Where a flags string, or a command that a shell has split, breaks into words. */
#include "cudabisect/base/words.h"
#include "cudabisect/options/options.h"

typedef struct {
    const char *name, *text, *expected;
} Row;

static const Row rows[] = {
    { "no-break-space", "-DA\u00A0-DB", "-DA|-DB" },
    { "other-spaces", "-DA\u202F-DB\u2003-DC\u3000-DD\u200B-DE\u2028-DF",
      "-DA|-DB|-DC|-DD|-DE|-DF" },
    { "beside-a-space", "\uFEFF-DA\u00A0 \u00A0a.o\u00A0", "-DA|a.o" },
    { "before-a-value", "-D\u00A0A -I\u00A0inc", "-D|A|-I|inc" },
    { "before-a-word", "-DA\u00A0X=1\u00A0Release", "-DA|X=1|Release" },
    { "in-a-path", "-Ia\u3000b\u00A0-G c\u3000d.o", "-Ia\u3000b|-G|c\u3000d.o" },
    { "quoted", "'-DA\u00A0-B' \"\\\"\u00A0-C\" -DD\\\u00A0-E",
      "-DA\u00A0-B|\"\u00A0-C|-DD\u00A0-E" },
    { "after-a-comment", "-DA # it's\n-DB\u00A0-DC", "-DA|-DB|-DC" },
    { "not-utf-8", "-DA=\xA0\xC2", "-DA=\xA0\xC2" },
    { "continued-line", "-DA\\\n-DB \\\n  -DC\\ \r\n-DD\r\n", "-DA|-DB|-DC|-DD" },
    { "continued-word", "-DA=1\\\n2 -Xptxas=-O1,\\\n-v", "-DA=12|-Xptxas=-O1,-v" },
    { "escaped-space", "-Xcompiler -O2\\ -g", "-Xcompiler|-O2 -g" },
};

static void test_string(const void *data)
{
    const Row *row = data;
    g_auto(GStrv) words = cb_options_split(row->text, NULL);
    g_autofree char *joined = g_strjoinv("|", words);
    g_assert_cmpstr(joined, ==, row->expected);
}

static void test_shell_words(void)
{
    g_auto(GStrv) words = cb_split_shell_words(
        CB_WORDS("-DA\u00A0-DB\u00A0", "\u00A0", "", "-DS=\"a\u00A0-b\"", "\u00A0a\u3000b.cu"));
    g_autofree char *joined = g_strjoinv("|", words);
    g_assert_cmpstr(joined, ==, "-DA|-DB||-DS=\"a\u00A0-b\"|a\u3000b.cu");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *path = g_strconcat("/split/", rows[i].name, NULL);
        g_test_add_data_func(path, &rows[i], test_string);
    }
    g_test_add_func("/split/shell-words", test_shell_words);
    return g_test_run();
}
