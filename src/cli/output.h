/* Shows a stored run as the command line asks: on standard output, and in report files. */
#ifndef CUDABISECT_CLI_OUTPUT_H
#define CUDABISECT_CLI_OUTPUT_H

#include "cli.h"
#include "cudabisect/matrix/matrix.h"
#include "cudabisect/store/stored_run.h"

/* --html, --junit, --markdown and --csv. The functions below use their values. */
extern const GOptionEntry cb_output_entries[];

/* Fails with CB_ERROR_INPUT if a report file could not be written, or would replace a stored run's
 * file or another report. Call it before a long run. */
gboolean cb_output_check(GError **error);

/* Fails with CB_ERROR_INPUT if a report file would replace an input of `matrix` or, if that is
 * NULL, of the stored `run`. Call it before --case drops any case. */
gboolean cb_output_check_inputs(const CbArgs *args, const CbMatrix *matrix, const CbRun *run,
                                GError **error);

/* Writes the report files that were asked for, then prints the run as text or JSON. */
gboolean cb_output_run(const CbArgs *args, const CbRun *run, GError **error);

/* The same, with what changed since `old`. Sets `status` as `diff` would exit. If `old` is NULL,
 * the report says that there was nothing to compare with, and nothing newly fails. `earlier` is as
 * for cb_diff_new_with_earlier(). */
gboolean cb_output_run_against(const CbArgs *args, const CbRun *run, const CbRun *old,
                               const char *const *earlier, CbExit *status, GError **error);

/* Prints only what changed from `old` to `new`, and sets `status`. */
gboolean cb_output_diff(const CbArgs *args, const CbRun *old, const CbRun *new, CbExit *status,
                        GError **error);

#endif
