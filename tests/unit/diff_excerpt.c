#include "../../src/explain/experiment.h"

#define HEADER "--- good\n+++ bad\n"
#define EARLIER "[... earlier lines differ only in their registers or order]\n"
#define CONTEXT " a\n b\n c\n d\n"

enum { MAX_LINES = 6 };

typedef struct {
    const char *path, *diff, *excerpt;
} Row;

static const Row rows[] = {
    { "/diff-excerpt/keeps-a-short-diff", HEADER "@@\n a\n-b\n+c\n", HEADER "@@\n a\n-b\n+c\n" },
    { "/diff-excerpt/passes-over-sass-registers",
      HEADER "@@\n-MOV R1, UR4\n+MOV R20, UR5\n" CONTEXT "-FMUL R1\n+FFMA R2\n",
      HEADER EARLIER CONTEXT "-FMUL R1\n+FFMA R2\n" },
    { "/diff-excerpt/passes-over-ptx-registers-but-not-constants",
      HEADER "@@\n-mov %rd1\n+mov %rd2\n" CONTEXT "-add %r1, 1\n+add %r1, 2\n",
      HEADER EARLIER CONTEXT "-add %r1, 1\n+add %r1, 2\n" },
    { "/diff-excerpt/shows-registers-if-nothing-else-differs", HEADER "@@\n-MOV R1\n+MOV R2\n",
      HEADER "@@\n-MOV R1\n+MOV R2\n" },
    { "/diff-excerpt/cuts-the-end", HEADER "@@\n-x\n" CONTEXT "+y\n",
      HEADER "@@\n-x\n" CONTEXT "[... a bundle has all 9 lines, in sass.diff]\n" },
    { "/diff-excerpt/keeps-what-is-no-diff", "", "" },
};

static void test_excerpt(const void *data)
{
    const Row *row = data;
    g_autofree char *excerpt = cb_diff_excerpt(row->diff, MAX_LINES, "sass.diff");
    g_assert_cmpstr(excerpt, ==, row->excerpt);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (guint i = 0; i < G_N_ELEMENTS(rows); i++)
        g_test_add_data_func(rows[i].path, &rows[i], test_excerpt);
    return g_test_run();
}
