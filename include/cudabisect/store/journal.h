/* Writes a run to disk as it happens, one JSON record to a line. */
#ifndef CUDABISECT_STORE_JOURNAL_H
#define CUDABISECT_STORE_JOURNAL_H

#include "cudabisect/store/stored_run.h"

/* Any thread may write. When a call returns, its record would survive SIGKILL. After one write has
 * failed, all fail, so that a journal never has a hole. A journal has one writer at a time. */
typedef struct CbJournal CbJournal;

/* Starts the journal of a new run in `folder`, which exists. The folder's name is the run's id. */
CbJournal *cb_journal_create(const char *folder, const CbRunHeader *header, GError **error);

/* Appends after the last whole line. CB_ERROR_INPUT if another process is writing it. */
CbJournal *cb_journal_reopen(const char *folder, GError **error);

void cb_journal_free(CbJournal *journal);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CbJournal, cb_journal_free)

const char *cb_journal_folder(const CbJournal *journal);

/* Whether the journal in `folder` has a writer now. */
gboolean cb_journal_in_use(const char *folder);

/* Removes the journal in `folder` with its logs and experiments, and the folder unless the user has
 * put something in it. */
gboolean cb_journal_remove(const char *folder);

/* A sentence about the whole run. A reader drops repeats. */
gboolean cb_journal_add_note(CbJournal *journal, const char *note, GError **error);

/* Comes before all other records of case `name`. `axes` and `inputs` are as in CbRunCase, or NULL.
 * A reader ignores a repeat. */
gboolean cb_journal_add_case(CbJournal *journal, const char *name, const char *dir,
                             const GArray *axes, GHashTable *inputs, GError **error);

/* Adds `inputs` to the files that case `name` has opened; see CbRunCase. */
gboolean cb_journal_add_opened(CbJournal *journal, const char *name, GHashTable *inputs,
                               GError **error);

/* Stores why the options may not have reached the code that case `name` tests. */
gboolean cb_journal_put_doubt(CbJournal *journal, const char *name, const char *doubt,
                              GError **error);

/* Takes `path` out of the inputs of case `name`, whose run has written it. */
gboolean cb_journal_add_written(CbJournal *journal, const char *name, const char *path,
                                GError **error);

/* Replaces any earlier record of the same id. A new id is always the next one, from 0. */
gboolean cb_journal_put_outcome(CbJournal *journal, const char *name, const CbOutcome *outcome,
                                GError **error);

/* These three name only outcomes that have been put, and replace their own earlier records. */
gboolean cb_journal_put_cell(CbJournal *journal, const char *name, const CbCell *cell, guint n_axes,
                             GError **error);
gboolean cb_journal_put_baseline(CbJournal *journal, const char *name, const CbOutcome *baseline,
                                 GError **error);
gboolean cb_journal_put_conclusion(CbJournal *journal, const char *name,
                                   const CbConclusion *conclusion, GError **error);

/* Stores `text` as the log of `outcome`, and sets its `log`. Put the outcome afterwards. */
gboolean cb_journal_put_log(CbJournal *journal, const char *name, CbOutcome *outcome,
                            const char *text, GError **error);

/* In a run's folder: what --resume needs beside the journal, each thing under a digest as its name.
 * It goes once the run is complete. */
#define CB_EXPERIMENTS_FOLDER "experiments"

/* An outcome that is kept there, as a record; and back, or NULL. The caller frees the results. */
char *cb_outcome_to_text(const CbOutcome *outcome);
CbOutcome *cb_outcome_from_text(const char *text);

/* Writes the last record. The run is complete, unless `stopped` says why not. */
gboolean cb_journal_finish(CbJournal *journal, const CbRunStats *stats, const char *stopped,
                           GError **error);

#endif
