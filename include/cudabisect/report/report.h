/* The formats in which a stored run is shown. */
#ifndef CUDABISECT_REPORT_REPORT_H
#define CUDABISECT_REPORT_REPORT_H

#include "cudabisect/store/diff.h"

#include <stdio.h>

/* Borrows all that it points to. */
typedef struct {
    const CbRun *run;
    gboolean against;    /* a comparison was asked for */
    const CbDiff *diff;  /* that comparison; NULL if there was no run to compare with */
    const char *out_dir; /* where the runs are that make up the page's history; or NULL */
    gboolean colour;     /* for the terminal only */
    guint width;         /* the column to wrap sentences at; 0 for none */
} CbReport;

/* Writes as it goes, so memory does not grow with the report. The caller checks `out` for errors.
 * The result is valid UTF-8, with all text from the run escaped for its format. */
typedef void CbReportFunc(FILE *out, const CbReport *report);

CbReportFunc cb_report_terminal, cb_report_json, cb_report_html, cb_report_junit,
    cb_report_markdown, cb_report_csv;

/* The comparison alone. */
CbReportFunc cb_report_diff_terminal, cb_report_diff_json;

/* ---- run_list.c: The list of the runs in an output folder, newest first. */

/* Runs that cannot be read are left out. The caller checks `out` for errors. */
void cb_run_list_terminal(FILE *out, const char *out_dir);
void cb_run_list_json(FILE *out, const char *out_dir);

#endif
