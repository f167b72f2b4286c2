/* Shows a stored run as the command line asks: on standard output, and in report files. */
#ifndef CUDABISECT_CLI_OUTPUT_H
#define CUDABISECT_CLI_OUTPUT_H

#include "cli.h"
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

/* ---- overwrite.c: What would be lost if a file were written at a given path. */

/* The file that writing to `path` would replace or make: absolute, and free of links and "..", even
 * if some of its folders are yet to be made. The caller frees it. */
char *cb_overwrite_target(const char *path);

/* Whether the two name one file, now or once it is written. */
gboolean cb_overwrite_same_file(const char *a, const char *b);

/* Whether `path` is, or would be, the journal or a log of a stored run. */
gboolean cb_overwrite_hits_stored_run(const char *path);

/* If `path` is an input of `matrix` or, if that is NULL, of the stored `run`, a new phrase that
 * names it, such as "the matrix"; else NULL. `out_dir` is as for cb_inputs_named(). */
char *cb_overwrite_find_input(const char *path, const CbMatrix *matrix, const CbRun *run,
                              const char *out_dir);

#endif
