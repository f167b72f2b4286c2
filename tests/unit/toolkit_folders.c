/* Paths into one toolkit, taken to another. The toolkits are laid out as NVIDIA and conda do. */
#include "cudabisect/base/path.h"
#include "cudabisect/base/words.h"
#include "cudabisect/toolchain/toolkit.h"

#define NEW "@/new/targets/x86_64-linux"

static const char *const files[] = {
    "@/old/bin/nvcc",
    "@/old/include/crt/host_config.h",
    "@/old/include/cccl/version",
    "@/old/lib64/libcudart_static.a",
    "@/new/bin/nvcc",
    "@/new/lib/libcudart_static.a",
    NEW "/include/crt/host_config.h",
    NEW "/lib/libcudart_static.a",
    "@/project/include/cuda_runtime.h",
};

/* "@" stands for the folder that holds them. */
typedef struct {
    const char *path, *text, *expected;
} Row;

static const Row rows[] = {
    { "/redirect/headers", "-I@/old/bin/../include", "-I" NEW "/include" },
    { "/redirect/a-folder-among-the-headers", "-isystem=@/old/include/cccl",
      "-isystem=" NEW "/include/cccl" },
    { "/redirect/a-library", "@/old/lib64/libcudart_static.a", NEW "/lib/libcudart_static.a" },
    { "/redirect/within-a-list", "-Wl,-rpath,@/project:@/old/lib64",
      "-Wl,-rpath,@/project:" NEW "/lib" },
    { "/redirect/not-the-projects-headers", "-I@/project/include", "-I@/project/include" },
    { "/redirect/not-a-relative-path", "-Ia@/old/include", "-Ia@/old/include" },
};

static char *top;

static void test_redirect(const void *data)
{
    const Row *row = data;
    g_autofree char *nvcc = cb_word_replace("@/new/bin/nvcc", "@", top);
    g_autofree char *text = cb_word_replace(row->text, "@", top);
    g_autofree char *expected = cb_word_replace(row->expected, "@", top);
    g_autofree char *redirected = cb_toolkit_redirect_paths(nvcc, text);
    g_assert_cmpstr(redirected, ==, expected);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_autofree char *made = g_dir_make_tmp(NULL, NULL);
    top = cb_path_real(NULL, made);
    for (gsize i = 0; i < G_N_ELEMENTS(files); i++) {
        g_autofree char *path = cb_word_replace(files[i], "@", top);
        g_autofree char *folder = g_path_get_dirname(path);
        g_assert_true(cb_folder_make(folder, NULL) && g_file_set_contents(path, "", 0, NULL));
    }
    for (gsize i = 0; i < G_N_ELEMENTS(rows); i++)
        g_test_add_data_func(rows[i].path, &rows[i], test_redirect);
    int status = g_test_run();
    cb_folder_remove(top);
    g_free(top);
    return status;
}
