#include "submit.h"

#include "batch.h"
#include "cudabisect/base/error.h"
#include "cudabisect/base/path.h"
#include "cudabisect/base/process.h"
#include "cudabisect/base/shell.h"
#include "cudabisect/cases/inputs.h"
#include "cudabisect/matrix/space.h"
#include "cudabisect/slurm/slurm.h"
#include "cudabisect/store/archive.h"
#include "cudabisect/store/journal.h"
#include "resume.h"

enum {
    /* Each shard builds its baselines and confirms its findings for itself, so tiny ones are waste.
     */
    CELLS_PER_SHARD = 64,
    MAX_DEFAULT_SHARDS = 16,
    MAX_SHARDS = 10000,
    MAX_LOSSES_TOLD = 3,
};

static struct {
    gboolean slurm;
    char **sbatch;
    char *shards;
} typed;

const GOptionEntry cb_submit_entries[] = {
    { "slurm", 0, 0, G_OPTION_ARG_NONE, &typed.slurm, "Sweep as a Slurm job array, and wait",
      NULL },
    { "sbatch", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &typed.sbatch,
      "Options for sbatch, as in --gres=gpu:1", "ARGS" },
    { "shards", 0, 0, G_OPTION_ARG_FILENAME, &typed.shards, "Shards to submit (2 to 16, by size)",
      "N" },
    { 0 },
};

gboolean cb_submit_wanted(gboolean *wanted, GError **error)
{
    *wanted = typed.slurm;
    if (!typed.slurm && typed.sbatch)
        return cb_fail(error, CB_ERROR_INPUT, "--sbatch needs --slurm");
    if (!typed.slurm && typed.shards)
        return cb_fail(error, CB_ERROR_INPUT,
                       "--shards needs --slurm\nhint: to run one shard here, use --shard I/N");
    return TRUE;
}

static char **read_sbatch_options(GError **error)
{
    g_autofree char *text = typed.sbatch ? g_strjoinv("\n", typed.sbatch) : g_strdup("");
    return cb_slurm_parse_options(text, error);
}

/* The number does not depend on the GPU, so none is looked for. */
static gboolean count_cells(const CbMatrix *matrix, guint cover, guint *n_cells, GError **error)
{
    *n_cells = 0;
    for (guint i = 0; i < matrix->cases->len; i++) {
        g_autoptr(CbSpace) space = cb_space_new(matrix, matrix->cases->pdata[i], 0);
        g_autoptr(CbRows) rows =
            cover ? cb_space_cover(space, NULL, NULL, error) : cb_space_all(space, error);
        if (!rows)
            return FALSE;
        *n_cells += cb_rows_count(rows);
    }
    return TRUE;
}

static guint default_shards(const CbBatch *batch)
{
    guint by_size = CLAMP(batch->n_cells / CELLS_PER_SHARD, 2, MAX_DEFAULT_SHARDS);
    return MAX(MIN(by_size, MIN(batch->n_cells, batch->array_limit)), 1);
}

static void append_option(GString *line, const char *option, const char *value)
{
    if (value) {
        g_autofree char *word = g_strconcat(option, "=", value, NULL);
        cb_shell_append(line, word);
    }
}

static void append_number(GString *line, const char *option, double value, gboolean given)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    append_option(line, option, given ? g_ascii_dtostr(text, sizeof text, value) : NULL);
}

static void append_switch(GString *line, const char *option, gboolean given)
{
    if (given)
        cb_shell_append(line, option);
}

/* The command line again, less all that concerns the whole run: its reports and its archive. */
static char *shard_command(const CbArgs *args, const CbRunHeader *header)
{
    g_autofree char *matrix = cb_path_resolve(NULL, args->operands[0]);
    GString *line = g_string_new(NULL);
    cb_shell_append(line, cb_process_self());
    cb_shell_append(line, "run");
    cb_shell_append(line, matrix);
    for (char **name = args->cases; name && *name; name++)
        append_option(line, "--case", *name);
    append_option(line, "--out", args->out_dir);
    append_option(line, "--cache-dir", args->cache_dir);
    append_option(line, "--nvcc", args->nvcc);
    append_option(line, "--gpus", args->gpus);
    append_number(line, "--jobs", args->jobs, args->jobs_given);
    append_number(line, "--timeout", args->timeout_s, args->timeout_s >= 0);
    append_number(line, "--build-timeout", args->build_timeout_s, args->build_timeout_s >= 0);
    append_number(line, "--repeat", args->repeat, args->repeat > 0);
    append_number(line, "--cover", header->cover, header->cover > 0);
    append_switch(line, "--build-only", header->build_only);
    append_switch(line, "--no-cache", args->no_cache);
    append_switch(line, "--verbose", args->verbose);
    return g_string_free(line, FALSE);
}

/* Compares the files that this host can find. The toolkit, and the rest, each shard checks. */
static gboolean check_sources(const CbRun *earlier, const CbMatrix *matrix, const CbCase *c,
                              const char *out_dir, GError **error)
{
    const CbRunCase *then = cb_run_find_case(earlier, c->name);
    if (!then)
        return TRUE;
    g_autoptr(CbOptions) options = cb_matrix_possible_options(matrix, c);
    g_autoptr(CbInputs) inputs = cb_inputs_new(c, options, out_dir);
    g_autoptr(GHashTable) digests = cb_inputs_digests(inputs);

    GHashTableIter stored;
    g_hash_table_iter_init(&stored, then->inputs);
    for (gpointer name, digest; g_hash_table_iter_next(&stored, &name, &digest);) {
        if (!g_hash_table_contains(digests, name))
            g_hash_table_insert(digests, name, digest);
    }
    return cb_resume_check_inputs(earlier, c, digests, error);
}

/* Sets the header's number of shards to the stored one. */
static CbJournal *resume_run(const CbArgs *args, const CbMatrix *matrix, const char *folder,
                             CbRunHeader *header, GError **error)
{
    g_autoptr(CbRun) earlier = cb_run_load(folder, error);
    if (!earlier || !cb_resume_check_header(earlier, header, error))
        return NULL;
    for (guint i = 0; i < matrix->cases->len; i++) {
        if (!check_sources(earlier, matrix, matrix->cases->pdata[i], args->out_dir, error))
            return NULL;
    }
    if (typed.shards && header->n_shards != earlier->header.n_shards) {
        cb_fail(error, CB_ERROR_INPUT,
                "cannot resume run %s: it has %u shards, not %u\nhint: leave out --shards",
                earlier->id, earlier->header.n_shards, header->n_shards);
        return NULL;
    }
    header->n_shards = earlier->header.n_shards;
    return cb_archive_set_latest(args->out_dir, folder, error) ? cb_journal_reopen(folder, error)
                                                               : NULL;
}

static CbJournal *open_run(const CbArgs *args, const CbMatrix *matrix, CbRunHeader *header,
                           gboolean resume, GError **error)
{
    g_autofree char *unfinished = resume ? cb_archive_newest(args->out_dir, header, FALSE) : NULL;
    if (unfinished)
        return resume_run(args, matrix, unfinished, header, error);
    if (resume)
        g_message("No run of this matrix by Slurm is unfinished, so this one starts afresh.");
    g_autofree char *folder = cb_archive_add(args->out_dir, error);
    return folder ? cb_journal_create(folder, header, error) : NULL;
}

static char *tell_losses(const GPtrArray *losses)
{
    if (losses->len == 0)
        return NULL;
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < MIN(losses->len, MAX_LOSSES_TOLD); i++)
        g_string_append_printf(text, "%s; ", (const char *)losses->pdata[i]);
    g_string_append(text, "add --resume to run what is left");
    return g_string_free(text, FALSE);
}

static gboolean sweep(const CbBatch *batch, CbJournal *journal, GError **error)
{
    const CbRunStats no_work = { 0 };
    g_autoptr(GPtrArray) losses = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GError) failure = NULL;
    if (!cb_batch_run(batch, losses, &failure)) {
        cb_journal_finish(journal, &no_work, failure->message, NULL);
        g_propagate_error(error, g_steal_pointer(&failure));
        return FALSE;
    }
    g_autofree char *stopped = tell_losses(losses);
    return cb_journal_finish(journal, &no_work, stopped, error);
}

char *cb_submit_sweep(const CbArgs *args, const CbMatrix *matrix, const CbRunHeader *header,
                      gboolean resume, GError **error)
{
    g_auto(GStrv) options = read_sbatch_options(error);
    g_autofree char *command = shard_command(args, header);
    CbBatch batch = { .command = command, .options = (const char *const *)options };
    CbRunHeader whole = *header;
    if (!options ||
        !cb_args_read_count("--shards", typed.shards, MAX_SHARDS, &whole.n_shards, error) ||
        !count_cells(matrix, header->cover, &batch.n_cells, error) ||
        !cb_slurm_array_limit(&batch.array_limit, error))
        return NULL;
    if (!typed.shards)
        whole.n_shards = default_shards(&batch);

    g_autoptr(CbJournal) journal = open_run(args, matrix, &whole, resume, error);
    if (!journal)
        return NULL;
    batch.folder = cb_journal_folder(journal);
    batch.n_shards = whole.n_shards;
    return sweep(&batch, journal, error) ? g_strdup(batch.folder) : NULL;
}
