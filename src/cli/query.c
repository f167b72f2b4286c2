#include "query.h"

#include "cudabisect/base/error.h"
#include "cudabisect/base/intern.h"
#include "cudabisect/bisect/strategies.h"
#include "describe.h"
#include "output.h"

static char **good_flags, **bad_flags;

const GOptionEntry cb_query_end_entries[] = {
    { "good", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &good_flags, "Flags with which it passes",
      "FLAGS" },
    { "bad", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &bad_flags, "Flags with which it fails", "FLAGS" },
    { 0 },
};

/* Options that were not given are NULL. */
typedef struct {
    CbMatrix *matrix;
    CbOptions *command, *good, *bad;
    CbBisectFunc then;
    void *data;
} Query;

static void clear_query(Query *query)
{
    g_clear_pointer(&query->matrix, cb_matrix_free);
    g_clear_pointer(&query->command, g_ptr_array_unref);
    g_clear_pointer(&query->good, g_ptr_array_unref);
    g_clear_pointer(&query->bad, g_ptr_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Query, clear_query)

static gboolean read_end(const Query *query, const char *option, char **flags, CbOptions **end,
                         GError **error)
{
    const CbCase *c = query->matrix->cases->pdata[0];
    *end = flags ? cb_describe_flags(option, flags, c->dir, error) : NULL;
    return *end || !flags;
}

/* Makes a pasted command the starting point, as --flags is. */
static void adopt_command(Query *query)
{
    g_autoptr(CbOptions) command = g_steal_pointer(&query->command);
    CbCase *c = query->matrix->cases->pdata[0];
    g_autoptr(CbOptions) flags = c->flags;
    c->flags = cb_options_layer(flags, command);
}

static gboolean read_query(const CbArgs *args, Query *query, GError **error)
{
    query->matrix = cb_describe_matrix(args, &query->command, error);
    if (!query->matrix || !read_end(query, "--good", good_flags, &query->good, error) ||
        !read_end(query, "--bad", bad_flags, &query->bad, error))
        return FALSE;
    if (query->good || query->bad)
        adopt_command(query);
    return TRUE;
}

static CbExit exit_status(const CbRun *run)
{
    gboolean found = FALSE;
    gboolean unjudged = FALSE;
    for (guint i = 0; i < run->cases->len; i++) {
        const CbConclusion *conclusion = ((const CbRunCase *)run->cases->pdata[i])->conclusion;
        found |= conclusion->findings->len > 0;
        unjudged |= conclusion->unjudged || conclusion->suspects->len;
    }
    if (found && run->complete)
        return CB_EXIT_YES;
    return unjudged || !run->complete ? CB_EXIT_UNJUDGED : CB_EXIT_NO;
}

static CbExit answer(const CbArgs *args, const char *command, Query *query, CbBisectFunc work,
                     GError **error)
{
    g_autoptr(CbOptions) extra = g_ptr_array_new();
    const CbOptions *ends[] = { query->bad, query->good, query->command };
    for (guint i = 0; i < G_N_ELEMENTS(ends); i++)
        for (guint k = 0; ends[i] && k < ends[i]->len; k++)
            g_ptr_array_add(extra, ends[i]->pdata[k]);

    CbSession session = {
        .args = args,
        .matrix = query->matrix,
        .extra = extra,
        .header.command = cb_intern(command),
        .work = work,
        .data = query,
    };
    g_autoptr(CbRun) run = cb_session_run(&session, error);
    return run && cb_output_run(args, run, error) ? exit_status(run) : CB_EXIT_UNJUDGED;
}

static gboolean find_flips(CbBisect *bisect, void *data, GError **error)
{
    const Query *query = data;
    gboolean searched;
    if (query->command)
        searched = cb_bisect_command(bisect, query->command, error);
    else if (query->good || query->bad)
        searched = cb_bisect_ends(bisect, query->good, query->bad, error);
    else
        searched = cb_bisect_axes(bisect, error);
    return searched && query->then(bisect, query->data, error);
}

CbExit cb_query_bisect(const CbArgs *args, const char *command, CbBisectFunc then, void *data,
                       GError **error)
{
    g_auto(Query) query = { .then = then, .data = data };
    if (!read_query(args, &query, error))
        return CB_EXIT_INPUT;
    return answer(args, command, &query, find_flips, error);
}

static gboolean climb(CbBisect *bisect, G_GNUC_UNUSED void *data, GError **error)
{
    return cb_ladder_measure(bisect, error);
}

CbExit cb_query_ladder(const CbArgs *args, GError **error)
{
    g_auto(Query) query = { 0 };
    if (!read_query(args, &query, error))
        return CB_EXIT_INPUT;
    adopt_command(&query);
    return answer(args, "ladder", &query, climb, error);
}
