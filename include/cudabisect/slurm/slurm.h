/* Job arrays, through Slurm's own commands: scontrol, sbatch, squeue and scancel. */
#ifndef CUDABISECT_SLURM_SLURM_H
#define CUDABISECT_SLURM_SLURM_H

#include <glib.h>

/* Sets `limit` to the most tasks that the site allows in an array; 0 if it allows no arrays. */
gboolean cb_slurm_array_limit(guint *limit, GError **error);

/* The words of `text`, as a shell would split them, to be given to sbatch. Options that would take
 * the array out of our hands are CB_ERROR_INPUT. */
char **cb_slurm_parse_options(const char *text, GError **error);

typedef struct {
    const char *name;           /* unique, since it finds the job when its id is not known */
    const char *script;         /* an absolute path; task I has I in $SLURM_ARRAY_TASK_ID */
    const char *log;            /* an absolute path, which all tasks append to */
    guint n_tasks;              /* from 0; a single task is submitted as a plain job */
    const char *const *options; /* from cb_slurm_parse_options() */
} CbSlurmRequest;

/* Returns the job, as "ID" or "ID;CLUSTER", which the caller frees. A refusal is CB_ERROR_INPUT
 * if there are `options`. If the work is called off meanwhile, whatever was submitted is cancelled.
 */
char *cb_slurm_submit(const CbSlurmRequest *request, GError **error);

/* Its strings are interned. */
typedef struct {
    guint index;
    const char *state;  /* "PENDING", "TIMEOUT" */
    const char *reason; /* why it is in that state, or NULL */
    gboolean ended;
} CbSlurmTask;

/* The tasks (CbSlurmTask) of `job`. Slurm forgets a task some minutes after it has ended. */
GArray *cb_slurm_tasks(const char *job, GError **error);

/* Works even after the work has been called off. */
gboolean cb_slurm_cancel(const char *job, GError **error);

#endif
