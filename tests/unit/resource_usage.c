/* Reading what ptxas and nvlink 13.0 print under -v. */
#include "cudabisect/nvcc/diagnosis.h"

#include "cudabisect/base/containers.h"

typedef struct {
    const char *path, *printed, *wanted;
} Row;

static const Row rows[] = {
    { "/resource-usage/takes-the-most-of-each",
      "ptxas info    : Compiling entry function '_Z1av' for 'sm_90'\n"
      "ptxas info    : Function properties for _Z1av\n"
      "    8 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads\n"
      "ptxas info    : Used 40 registers, used 0 barriers, 400 bytes cumulative stack size\n"
      "ptxas info    : Function properties for _Z1bv\n"
      "    288 bytes stack frame, 552 bytes spill stores, 588 bytes spill loads\n"
      "ptxas info    : Used 32 registers, used 0 barriers\n",
      "registers 40 _Z1av;spills 552 _Z1bv;stack 400 _Z1av;" },
    { "/resource-usage/counts-what-a-linked-kernel-calls",
      "ptxas info    : Function properties for k\n"
      "    0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads\n"
      "ptxas info    : Used 24 registers, used 0 barriers\n"
      "nvlink info    : Function properties for 'k':\n"
      "nvlink info    : used 54 registers, used 0 barriers, 168 stack, 0 bytes smem\n",
      "registers 54 k;spills 0 k;stack 168 k;" },
    { "/resource-usage/has-nothing-without-a-kernel", "ptxas info    : 0 bytes gmem\n", "" },
};

static void test_read(const void *data)
{
    const Row *row = data;
    g_autoptr(GArray) uses = cb_resource_usage_read(row->printed);
    g_autoptr(GString) got = g_string_new(NULL);
    CB_FOR_EACH_STRUCT (const CbResourceUse, use, uses)
        g_string_append_printf(got, "%s %u %s;", use->metric, use->amount, use->function);
    g_assert_cmpstr(got->str, ==, row->wanted);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (guint i = 0; i < G_N_ELEMENTS(rows); i++)
        g_test_add_data_func(rows[i].path, &rows[i], test_read);
    return g_test_run();
}
