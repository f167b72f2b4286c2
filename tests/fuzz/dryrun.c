/* Reads any bytes as nvcc's dry run and as the files that its stages make. What is accepted must
 * give a graph in which every file is made before it is read. */
#include "../../src/nvcc/fatbin_patch.h"
#include "../../src/nvcc/graph.h"
#include "cudabisect/source/source.h"

#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_graph(const CbDryrun *dryrun, CbShortcuts shortcuts)
{
    CbNvccCall call = { 0 };
    g_autoptr(CbGraph) graph = cb_graph_new(dryrun, &call, TRUE, shortcuts);
    g_assert_cmpuint(graph->products->len, >, 0);
    for (guint i = 0; i < graph->steps->len; i++) {
        const CbStep *step = graph->steps->pdata[i];
        for (guint j = 0; j < step->inputs->len; j++) {
            CbFile *input = step->inputs->pdata[j];
            g_assert_cmpuint(input->maker->order, <, step->order);
            g_assert_true(g_ptr_array_find(input->maker->outputs, input, NULL));
        }
    }
}

static void read_as_dryrun(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_strndup((const char *)data, size);
    g_autoptr(GError) error = NULL;
    g_autoptr(CbDryrun) dryrun = cb_dryrun_parse(text, "/tmp", &error);
    g_assert_true(!dryrun != !error);
    const char *no_args[] = { NULL };
    if (!dryrun || !cb_check_cacheable(no_args, dryrun, NULL) ||
        !cb_check_cacheable(no_args, dryrun, NULL))
        return;
    check_graph(dryrun, 0);
    check_graph(dryrun, CB_SHORTCUTS_ALL);
}

static void read_as_fatbin(GBytes *bytes)
{
    CbFatbinParts parts;
    if (!cb_fatbin_split(bytes, "x.placeholder", &parts))
        return;
    g_autoptr(GByteArray) object = g_bytes_unref_to_array(g_bytes_ref(parts.placeholder));
    g_assert_true(cb_fatbin_patch(object, parts.placeholder, parts.fatbin));
    g_assert_cmpmem(object->data, object->len, g_bytes_get_data(parts.fatbin, NULL),
                    g_bytes_get_size(parts.fatbin));
    g_bytes_unref(parts.c_file);
    g_bytes_unref(parts.fatbin);
    g_bytes_unref(parts.placeholder);
}

static void read_as_preprocessed(GBytes *bytes)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    cb_markers_list(bytes, FALSE, paths);
    g_autoptr(GBytes) unmoved = cb_markers_move(bytes, "/usr", "/usr");
    g_assert_true(g_bytes_equal(unmoved, bytes));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GBytes) bytes = g_bytes_new_static(data, size);
    read_as_dryrun(data, size);
    read_as_fatbin(bytes);
    read_as_preprocessed(bytes);
    cb_buildid_is_understood(bytes);
    return 0;
}
