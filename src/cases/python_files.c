/* Finds the files of a Python program by reading its text. It is never run for that. */
#include "input_files.h"

#include "cudabisect/base/path.h"

#include <string.h>

#define IMPORT "^[ \\t]*(?:from|import)[ \\t]+\\.?(\\w[\\w.]*)"
#define NAMED_SOURCE "[\"']([\\w./-]+\\.(?:cu|cuh|ptx))[\"']"

/* Adds the module `name` under `dir`, and what it imports and names. The program runs in
 * `run_dir`. Its first run may generate a module, and any run may write a source that it names. */
static void add_module(CbFinder *finder, const char *run_dir, const char *dir, const char *name,
                       CbInputRole role)
{
    const CbInputFile *file = cb_finder_add_file(finder, dir, name, role);
    g_autofree char *text = NULL;
    if (!file || !g_file_get_contents(file->path, &text, NULL, NULL))
        return;
    g_autofree char *beside = g_path_get_dirname(file->path);

    g_auto(GStrv) sources = cb_words_extract(NAMED_SOURCE, text, -1);
    for (char **source = sources; *source; source++) {
        cb_finder_add_source(finder, run_dir, *source, CB_INPUT_MAYBE_OUTPUT);
        cb_finder_add_source(finder, beside, *source, CB_INPUT_MAYBE_OUTPUT);
    }
    g_auto(GStrv) imports = cb_words_extract(IMPORT, text, -1);
    for (char **module = imports; *module; module++) {
        g_autofree char *path = g_strconcat(g_strdelimit(*module, ".", '/'), ".py", NULL);
        g_autofree char *package = g_build_filename(*module, "__init__.py", NULL);
        add_module(finder, run_dir, beside, path, CB_INPUT_UNDECIDED);
        add_module(finder, run_dir, beside, package, CB_INPUT_UNDECIDED);
    }
}

void cb_finder_add_python(CbFinder *finder, const char *dir, const char *name)
{
    const char *test = strstr(name, "::");
    g_autofree char *file = test ? g_strndup(name, (gsize)(test - name)) : g_strdup(name);
    add_module(finder, dir, dir, file, CB_INPUT_FIXED);
}
