/* Calls Slurm's commands: scontrol, sbatch, squeue and scancel. */
#ifndef CUDABISECT_SLURM_COMMANDS_H
#define CUDABISECT_SLURM_COMMANDS_H

#include <glib.h>

/* Sets `limit` to the most tasks that the site allows in an array; 0 if it allows no arrays. */
gboolean cb_slurm_array_limit(guint *limit, GError **error);

typedef struct {
    const char *name;           /* unique, since it finds the job when its id is not known */
    const char *script;         /* an absolute path; task I has I in $SLURM_ARRAY_TASK_ID */
    const char *log;            /* an absolute path, which all tasks append to */
    guint n_tasks;              /* a single task is submitted as a plain job */
    const char *const *options; /* the user's, for sbatch */
} CbSlurmRequest;

/* Returns the job, as "ID" or "ID;CLUSTER", which the caller frees. sbatch's refusal is
 * CB_ERROR_INPUT if there are `options`. An interrupt cancels whatever was submitted. */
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

/* Works even after an interrupt. */
gboolean cb_slurm_cancel(const char *job, GError **error);

#endif
