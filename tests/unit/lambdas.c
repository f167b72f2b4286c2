#include "cudabisect/source/source.h"

#define BOTH "__attribute__((host)) __attribute__((device))"
#define FILE_START "# 1 \"k.cu\"\n"
#define BEFORE "({ void *cudabisect_data = 0; "
#define AFTER "(void)cudabisect_data; }; })"

typedef struct {
    const char *path, *text, *padded;
} Row;

static const Row rows[] = {
    { "/lambdas/default-capture", "f([=] " BOTH " (int i) { a[i] = {1}; });",
      "f(" BEFORE "[=] " BOTH " (int i) { a[i] = {1}; " AFTER ");" },
    { "/lambdas/listed-captures", "f([a, b] " BOTH " (int i = int{}) mutable { g(); });",
      "f(" BEFORE "[a, b, cudabisect_data] " BOTH " (int i = int{}) mutable { g(); " AFTER ");" },
    { "/lambdas/no-capture", "f([] " BOTH " { g(); });",
      "f(" BEFORE "[cudabisect_data] " BOTH " { g(); " AFTER ");" },
    { "/lambdas/only-the-outer", "f([=] " BOTH " { [=] " BOTH " {}; });",
      "f(" BEFORE "[=] " BOTH " { [=] " BOTH " {}; " AFTER ");" },
    { "/lambdas/an-attribute-is-none", "[[noreturn]] " BOTH " void stop() { trap(); }", NULL },
    { "/lambdas/device-alone-has-no-pointer", "f([=] __attribute__((device)) { a[0] = 1; });",
      NULL },
};

static void test_row(const void *data)
{
    const Row *row = data;
    g_autofree char *text = g_strconcat(FILE_START, row->text, NULL);
    g_autofree char *wanted = row->padded ? g_strconcat(FILE_START, row->padded, NULL) : NULL;
    g_autofree char *padded = cb_lambdas_pad(text);
    g_assert_cmpstr(padded, ==, wanted);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (const Row *row = rows; row < rows + G_N_ELEMENTS(rows); row++)
        g_test_add_data_func(row->path, row, test_row);
    return g_test_run();
}
