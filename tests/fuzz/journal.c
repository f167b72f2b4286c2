/* Reads any bytes as a journal. Whatever loads must also merge, compare, and show as valid text in
 * every format. */
#include "cudabisect/base/json.h"
#include "cudabisect/report/report.h"

#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void show(const CbRun *run, const CbDiff *diff)
{
    CbReportFunc *const formats[] = { cb_report_terminal, cb_report_json,     cb_report_html,
                                      cb_report_junit,    cb_report_markdown, cb_report_csv };
    for (guint i = 0; i < G_N_ELEMENTS(formats); i++) {
        g_autofree char *text = NULL;
        size_t length;
        FILE *out = open_memstream(&text, &length);
        formats[i](out, &(CbReport){ .run = run, .against = TRUE, .diff = diff, .width = 60 });
        g_assert_cmpint(fclose(out), ==, 0);
        g_assert_true(g_utf8_validate(text, (gssize)length, NULL));
        if (formats[i] == cb_report_json) {
            g_autoptr(cJSON) document = cJSON_ParseWithOpts(text, NULL, TRUE);
            g_assert_nonnull(document);
        }
    }
}

static CbRun *load(const char *folder, const uint8_t *data, size_t size)
{
    g_autofree char *path = g_build_filename(folder, "journal.jsonl", NULL);
    g_assert_true(g_file_set_contents(path, (const char *)data, (gssize)size, NULL));
    CbRun *run = cb_run_load(folder, NULL);
    unlink(path);
    return run;
}

/* Takes both. */
static CbRun *merge(CbRun *first, CbRun *second)
{
    g_autoptr(GPtrArray) shards = g_ptr_array_new_with_free_func((GDestroyNotify)cb_run_free);
    first->header.shard = 1;
    first->header.n_shards = second->header.n_shards = second->header.shard = 2;
    g_ptr_array_add(shards, first);
    g_ptr_array_add(shards, second);
    return cb_run_merge(shards, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* The first half of a journal is the same run at an earlier time: a second run for free. */
    g_autofree char *folder = g_dir_make_tmp("cudabisect-fuzz-XXXXXX", NULL);
    g_autoptr(CbRun) run = size > 0 ? load(folder, data, size) : NULL;
    g_autoptr(CbRun) earlier = run ? load(folder, data, size / 2) : NULL;
    rmdir(folder);
    if (!run)
        return 0;
    g_autoptr(CbDiff) diff = earlier ? cb_diff_new(earlier, run, NULL) : NULL;
    show(run, diff);
    if (earlier) {
        g_autoptr(CbRun) merged = merge(g_steal_pointer(&earlier), g_steal_pointer(&run));
        if (merged)
            show(merged, NULL);
    }
    return 0;
}
