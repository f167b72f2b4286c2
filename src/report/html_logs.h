/* Chooses the logs that the page has room for. */
#ifndef CUDABISECT_REPORT_HTML_LOGS_H
#define CUDABISECT_REPORT_HTML_LOGS_H

#include "cudabisect/store/stored_run.h"
#include "json_writer.h"

/* Writes "logs", an array of Log (page/data.js) with each log of `run` once. Those of findings
 * always have their text. For the rest the cases take turns, so that none can use up the room. */
void cb_html_put_logs(CbJsonWriter *json, const CbRun *run);

#endif
