/* Runs a fuzz target on each file of a folder as a test of its own, with no need of libFuzzer. */
#include <glib.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerInitialize(int *argc, char ***argv) __attribute__((weak));

static void test_input(const void *path)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *text = NULL;
    gsize size = 0;
    g_file_get_contents(path, &text, &size, &error);
    g_assert_no_error(error);

    /* Without the NUL that GLib adds, so that ASan sees a read past the end. */
    text = g_realloc(text, MAX(size, 1));
    LLVMFuzzerTestOneInput((const uint8_t *)text, size);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    if (argc != 2) {
        g_printerr("usage: %s CORPUS\n", argv[0]);
        return 2;
    }
    g_autoptr(GError) error = NULL;
    g_autoptr(GDir) corpus = g_dir_open(argv[1], 0, &error);
    g_assert_no_error(error);

    for (const char *name; (name = g_dir_read_name(corpus));) {
        g_autofree char *test = g_strconcat("/corpus/", name, NULL);
        g_test_add_data_func_full(test, g_build_filename(argv[1], name, NULL), test_input, g_free);
    }
    if (LLVMFuzzerInitialize)
        LLVMFuzzerInitialize(&argc, &argv);
    return g_test_run();
}
