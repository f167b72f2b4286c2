#include "workload.h"

enum { MAX_SHARDS = 100000 };

static char *cover, *shard;
static GHashTable *planned_cells; /* each CbBisect to what cb_sweep_plan() returned for it */

const GOptionEntry cb_cells_entries[] = {
    { "cover", 0, 0, G_OPTION_ARG_FILENAME, &cover,
      "Use only enough cells to hold every pair of values", "2" },
    { "shard", 0, 0, G_OPTION_ARG_FILENAME, &shard,
      "Use only part I of N of the cells, counting from 1", "I/N" },
    { 0 },
};

static gboolean read_shard(CbRunHeader *header, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(shard, "/", -1);
    if (g_strv_length(parts) == 2 &&
        cb_args_read_count("N", parts[1], MAX_SHARDS, &header->n_shards, NULL) &&
        cb_args_read_count("I", parts[0], header->n_shards, &header->shard, NULL))
        return TRUE;
    return cb_fail(error, CB_ERROR_INPUT, "--shard takes I/N with I from 1 to N, not '%s'", shard);
}

/* The options that --resume must be given again, in an order that does not depend on the typing. */
static const char *describe_selection(const CbArgs *args)
{
    g_autoptr(GString) line = g_string_new(cover ? "--cover=2" : "");
    g_autoptr(CbWords) words = cb_words_new();
    for (char **name = args->cases; name && *name; name++)
        cb_words_add_printf(words, "--case=%s", *name);
    if (args->repeat)
        cb_words_add_printf(words, "--repeat=%u", args->repeat);
    if (args->timeout_s >= 0)
        cb_words_add_printf(words, "--timeout=%g", args->timeout_s);
    if (args->build_timeout_s >= 0)
        cb_words_add_printf(words, "--build-timeout=%g", args->build_timeout_s);
    cb_workload_add_limit_words(args, words);
    g_ptr_array_sort(words, cb_words_compare);
    CB_FOR_EACH (const char, word, words)
        cb_shell_append(line, word);
    return cb_intern(line->str);
}

static CbRows *list_rows(const CbSpace *space, GError **error)
{
    return cover ? cb_space_cover(space, NULL, NULL, error) : cb_space_all(space, error);
}

/* The number does not depend on the GPU, so none is looked for. */
gboolean cb_cells_count(const CbMatrix *matrix, guint *n_cells, GError **error)
{
    *n_cells = 0;
    CB_FOR_EACH (const CbCase, c, matrix->cases) {
        g_autoptr(CbSpace) space = cb_space_new(matrix, c, 0);
        g_autoptr(CbRows) rows = list_rows(space, error);
        if (!rows)
            return FALSE;
        *n_cells += cb_rows_count(rows);
    }
    return TRUE;
}

static gboolean plan(CbBisect *bisect, void *data, GError **error)
{
    const CbRunHeader *header = data;
    g_autoptr(CbRows) rows = list_rows(bisect->space, error);
    if (!rows)
        return FALSE;
    guint case_index = 0;
    g_ptr_array_find(cb_space_matrix(bisect->space)->cases, cb_runner_case(bisect->runner),
                     &case_index);
    g_autoptr(GArray) positions = header->shard ? cb_space_shard(bisect->space, rows, header->shard,
                                                                 header->n_shards, case_index)
                                                : NULL;
    GArray *planned = cb_sweep_plan(bisect, rows, positions, error);
    if (!planned)
        return FALSE;
    g_hash_table_insert(planned_cells, bisect, planned);
    cb_executor_expect(cb_runner_executor(bisect->runner), (int)planned->len);
    return TRUE;
}

gboolean cb_cells_sweep(CbBisect *bisect, G_GNUC_UNUSED void *data, GError **error)
{
    return cb_sweep(bisect, g_hash_table_lookup(planned_cells, bisect), error);
}

gboolean cb_cells_choose(CbWorkload *workload, GError **error)
{
    if (cover && !g_str_equal(cover, "2"))
        return cb_fail(error, CB_ERROR_INPUT, "--cover takes 2, for pairs, not '%s'", cover);
    if (shard && !read_shard(&workload->header, error))
        return FALSE;
    g_autoptr(CbSpace) space = cb_space_new(workload->matrix, workload->matrix->cases->pdata[0], 0);
    g_autoptr(CbRows) rows = list_rows(space, error);
    if (!rows)
        return FALSE;

    planned_cells = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    workload->header.cover = cover ? 2 : 0;
    workload->header.selection = describe_selection(workload->args);
    workload->plan = plan;
    workload->data = &workload->header;
    return TRUE;
}
