#include "../../src/nvcc/fatbin_patch.h"

#include <string.h>

#define LABEL "asm(\"fatbinData:\\n\"\n"
#define QUADS(text) "\".quad " text "\\n\"\n"
#define ABC QUADS("0x6867666564636261,0x706f6e6d6c6b6a69") QUADS("0x7877767574737271")
#define END(count) ");\nextern const unsigned long long fatbinData[" count "];\n"

static gboolean split_text(const char *text, const char *path, CbSplit *split)
{
    g_autoptr(GBytes) bytes = g_bytes_new_static(text, strlen(text));
    return cb_splice_split(bytes, path, split);
}

static void clear_split(CbSplit *split)
{
    g_bytes_unref(split->frame);
    g_bytes_unref(split->code);
    g_bytes_unref(split->blank);
}

static void assert_text(GBytes *bytes, const char *text)
{
    g_assert_cmpmem(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), text, strlen(text));
}

static void test_split(void)
{
    CbSplit split;
    g_assert_true(split_text(LABEL ABC END("3"), "x.blank", &split));
    assert_text(split.frame, LABEL "\".incbin \\\"x.blank\\\"\\n\"\n" END(""));
    assert_text(split.code, "abcdefghijklmnopqrstuvwx");
    clear_split(&split);
}

static void test_other_forms(void)
{
    static const char *const texts[] = {
        "",
        LABEL END("0"),
        ABC END("3"),
        LABEL ABC END("4"),
        LABEL ABC "\".byte 1\\n\"\n" ABC END("6"),
        LABEL QUADS("0x1,0x2") END("2"),
        LABEL ABC,
    };
    CbSplit split;
    for (gsize i = 0; i < G_N_ELEMENTS(texts); i++)
        g_assert_false(split_text(texts[i], "x.blank", &split));
    g_assert_false(split_text(LABEL ABC END("3"), "x\".blank", &split));
}

static void append(GByteArray *file, GBytes *bytes)
{
    g_byte_array_append(file, g_bytes_get_data(bytes, NULL), (guint)g_bytes_get_size(bytes));
}

static void test_fill(void)
{
    CbSplit mine;
    CbSplit other;
    g_assert_true(split_text(LABEL ABC END("3"), "x.blank", &mine));
    g_assert_true(split_text(LABEL ABC END("3"), "y.blank", &other));
    g_autoptr(GByteArray) file = g_byte_array_new();

    append(file, other.blank);
    g_assert_false(cb_splice_fill(file, mine.blank, mine.code));
    append(file, mine.blank);
    g_assert_true(cb_splice_fill(file, mine.blank, mine.code));
    g_assert_cmpmem(file->data + 24, file->len - 24, "abcdefghijklmnopqrstuvwx", 24);
    append(file, other.blank);
    g_assert_false(cb_splice_fill(file, other.blank, other.code));

    clear_split(&mine);
    clear_split(&other);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/splice/takes-the-code-out", test_split);
    g_test_add_func("/splice/leaves-other-forms-alone", test_other_forms);
    g_test_add_func("/splice/fills-only-a-blank-that-is-there-once", test_fill);
    return g_test_run();
}
