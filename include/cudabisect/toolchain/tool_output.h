/* Reads what the toolkit's programs print. Nothing here does I/O. */
#ifndef CUDABISECT_TOOLCHAIN_TOOL_OUTPUT_H
#define CUDABISECT_TOOLCHAIN_TOOL_OUTPUT_H

#include <glib.h>

/* One run of one compute-sanitizer tool. It was clean if all three are NULL. */
typedef struct {
    char *fault;    /* the first fault of the program, on one line with its place */
    char *report;   /* that fault as the tool printed it */
    char *unusable; /* with no fault: why that proves nothing */
} CbSanitizerLog;

/* The program's own lines may be among those of `text`. A failed API call is not a fault. */
CbSanitizerLog cb_tool_output_sanitizer(const char *text);
void cb_sanitizer_log_clear(CbSanitizerLog *log);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CbSanitizerLog, cb_sanitizer_log_clear)

/* The lines that cicc prints under -opt-bisect-limit. Each run of cicc counts from 1. */
typedef struct {
    guint n_runs;
    guint n_passes; /* of the longest run */
    char *name;     /* of the pass asked for; NULL if it is missing, or if the runs disagree */
    char *function; /* that it works on, mangled; or NULL */
} CbPassLog;

CbPassLog cb_tool_output_passes(const char *text, guint number);
void cb_pass_log_clear(CbPassLog *log);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CbPassLog, cb_pass_log_clear)

/* What `ptxas -v` says of one kernel. */
typedef struct {
    guint sm; /* the target: 90 */
    guint registers, stack_bytes, spill_store_bytes, spill_load_bytes;
} CbResources;

/* For the newest target that is not after `sm`. FALSE if there is none. */
gboolean cb_tool_output_resources(const char *text, const char *kernel, guint sm,
                                  CbResources *resources);

/* The instructions of the last function that `cuobjdump -sass` lists, without addresses, encodings
 * or padding. The caller frees it. */
char *cb_tool_output_sass(const char *text);

#endif
