/* The list of the runs in an output folder, newest first. */
#ifndef CUDABISECT_REPORT_RUN_LIST_H
#define CUDABISECT_REPORT_RUN_LIST_H

#include <stdio.h>

/* Runs that cannot be read are left out. The caller checks `out` for errors. */
void cb_run_list_terminal(FILE *out, const char *out_dir);
void cb_run_list_json(FILE *out, const char *out_dir);

#endif
