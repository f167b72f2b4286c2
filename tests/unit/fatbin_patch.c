#include "../../src/nvcc/fatbin_patch.h"

#include <string.h>

#define LABEL "asm(\"fatbinData:\\n\"\n"
#define QUADS(text) "\".quad " text "\\n\"\n"
#define ABC QUADS("0x6867666564636261,0x706f6e6d6c6b6a69") QUADS("0x7877767574737271")
#define END(count) ");\nextern const unsigned long long fatbinData[" count "];\n"

static gboolean split_text(const char *text, const char *path, CbFatbinParts *split)
{
    g_autoptr(GBytes) bytes = g_bytes_new_static(text, strlen(text));
    return cb_fatbin_split(bytes, path, split);
}

static void clear_split(CbFatbinParts *split)
{
    g_bytes_unref(split->c_file);
    g_bytes_unref(split->fatbin);
    g_bytes_unref(split->placeholder);
}

static void assert_text(GBytes *bytes, const char *text)
{
    g_assert_cmpmem(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), text, strlen(text));
}

static void test_split(void)
{
    CbFatbinParts split;
    g_assert_true(split_text(LABEL ABC END("3"), "x.placeholder", &split));
    assert_text(split.c_file, LABEL "\".incbin \\\"x.placeholder\\\"\\n\"\n" END(""));
    assert_text(split.fatbin, "abcdefghijklmnopqrstuvwx");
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
    CbFatbinParts split;
    for (gsize i = 0; i < G_N_ELEMENTS(texts); i++)
        g_assert_false(split_text(texts[i], "x.placeholder", &split));
    g_assert_false(split_text(LABEL ABC END("3"), "x\".blank", &split));
}

static void append(GByteArray *file, GBytes *bytes)
{
    g_byte_array_append(file, g_bytes_get_data(bytes, NULL), (guint)g_bytes_get_size(bytes));
}

static void test_fill(void)
{
    CbFatbinParts mine;
    CbFatbinParts other;
    g_assert_true(split_text(LABEL ABC END("3"), "x.placeholder", &mine));
    g_assert_true(split_text(LABEL ABC END("3"), "y.placeholder", &other));
    g_autoptr(GByteArray) file = g_byte_array_new();

    append(file, other.placeholder);
    g_assert_false(cb_fatbin_patch(file, mine.placeholder, mine.fatbin));
    append(file, mine.placeholder);
    g_assert_true(cb_fatbin_patch(file, mine.placeholder, mine.fatbin));
    g_assert_cmpmem(file->data + 24, file->len - 24, "abcdefghijklmnopqrstuvwx", 24);
    append(file, other.placeholder);
    g_assert_false(cb_fatbin_patch(file, other.placeholder, other.fatbin));

    clear_split(&mine);
    clear_split(&other);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/fatbin-patch/takes-the-code-out", test_split);
    g_test_add_func("/fatbin-patch/leaves-other-forms-alone", test_other_forms);
    g_test_add_func("/fatbin-patch/patches-only-a-placeholder-that-is-there-once", test_fill);
    return g_test_run();
}
