#include "cells.h"

#include "cudabisect/base/error.h"
#include "cudabisect/base/intern.h"
#include "cudabisect/base/shell.h"
#include "cudabisect/bisect/strategies.h"

enum { MAX_SHARDS = 100000 };

static char *cover, *shard;

const GOptionEntry cb_cells_entries[] = {
    { "cover", 0, 0, G_OPTION_ARG_FILENAME, &cover, "Only enough cells to try each pair of values",
      "2" },
    { "shard", 0, 0, G_OPTION_ARG_FILENAME, &shard, "Only share I of N, counted from 1", "I/N" },
    { 0 },
};

typedef struct {
    const CbRunHeader *header;
    GHashTable *planned; /* CbBisect to what cb_sweep_plan() gave */
} Cells;

static gboolean read_shard(CbRunHeader *header, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(shard, "/", -1);
    if (g_strv_length(parts) == 2 &&
        cb_args_read_count("N", parts[1], MAX_SHARDS, &header->n_shards, NULL) &&
        cb_args_read_count("I", parts[0], header->n_shards, &header->shard, NULL))
        return TRUE;
    return cb_fail(error, CB_ERROR_INPUT, "--shard takes I/N with I from 1 to N, not '%s'", shard);
}

static int by_text(gconstpointer a, gconstpointer b)
{
    return g_strcmp0(*(const char *const *)a, *(const char *const *)b);
}

/* The same for command lines that differ only in the order of their options. */
static const char *describe_selection(const CbArgs *args)
{
    g_autoptr(GString) line = g_string_new(cover ? "--cover=2" : "");
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    for (char **name = args->cases; name && *name; name++)
        g_ptr_array_add(words, g_strconcat("--case=", *name, NULL));
    if (args->repeat)
        g_ptr_array_add(words, g_strdup_printf("--repeat=%u", args->repeat));
    if (args->timeout_s >= 0)
        g_ptr_array_add(words, g_strdup_printf("--timeout=%g", args->timeout_s));
    if (args->build_timeout_s >= 0)
        g_ptr_array_add(words, g_strdup_printf("--build-timeout=%g", args->build_timeout_s));
    g_ptr_array_sort(words, by_text);
    for (guint i = 0; i < words->len; i++)
        cb_shell_append(line, words->pdata[i]);
    return cb_intern(line->str);
}

static CbRows *list_rows(const CbSpace *space, GError **error)
{
    return cover ? cb_space_cover(space, NULL, NULL, error) : cb_space_all(space, error);
}

static gboolean plan(CbBisect *bisect, void *data, GError **error)
{
    Cells *cells = data;
    const CbRunHeader *header = cells->header;
    g_autoptr(CbRows) rows = list_rows(bisect->space, error);
    if (!rows)
        return FALSE;
    guint place = 0;
    g_ptr_array_find(cb_space_matrix(bisect->space)->cases, cb_runner_case(bisect->runner), &place);
    g_autoptr(GArray) positions =
        header->shard ? cb_space_shard(bisect->space, rows, header->shard, header->n_shards, place)
                      : NULL;
    GArray *planned = cb_sweep_plan(bisect, rows, positions, error);
    if (!planned)
        return FALSE;
    g_hash_table_insert(cells->planned, bisect, planned);
    cb_executor_expect(cb_runner_executor(bisect->runner), (int)planned->len);
    return TRUE;
}

gboolean cb_cells_sweep(CbBisect *bisect, void *data, GError **error)
{
    const Cells *cells = data;
    return cb_sweep(bisect, g_hash_table_lookup(cells->planned, bisect), error);
}

gboolean cb_cells_choose(CbSession *session, GError **error)
{
    if (cover && !g_str_equal(cover, "2"))
        return cb_fail(error, CB_ERROR_INPUT, "--cover takes 2, for pairs, not '%s'", cover);
    if (shard && !read_shard(&session->header, error))
        return FALSE;
    g_autoptr(CbSpace) space = cb_space_new(session->matrix, session->matrix->cases->pdata[0], 0);
    g_autoptr(CbRows) rows = list_rows(space, error);
    if (!rows)
        return FALSE;

    Cells *cells = g_new(Cells, 1);
    cells->header = &session->header;
    cells->planned = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    session->header.cover = cover ? 2 : 0;
    session->header.selection = describe_selection(session->args);
    session->header.matrix = cb_intern(session->matrix->path);
    session->header.matrix_digest = cb_intern(session->matrix->digest);
    session->plan = plan;
    session->data = cells;
    return TRUE;
}

void cb_cells_clear(CbSession *session)
{
    Cells *cells = g_steal_pointer(&session->data);
    g_hash_table_unref(cells->planned);
    g_free(cells);
}
