/* The earlier runs of a matrix, for the page. `out_dir` holds them, and may be NULL. */
#ifndef CUDABISECT_REPORT_HTML_HISTORY_H
#define CUDABISECT_REPORT_HTML_HISTORY_H

#include "cudabisect/store/stored_run.h"
#include "json_writer.h"

/* Writes "history", an array of RunSummary (page/data.js): `run`, then the earlier ones. */
void cb_html_put_history(CbJsonWriter *json, const CbRun *run, const char *out_dir);

/* The newest of the earlier runs that is complete, or NULL. */
CbRun *cb_html_load_last_run(const CbRun *run, const char *out_dir);

#endif
