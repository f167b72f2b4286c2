/* Makes text that a program printed or a user typed safe to show. */
#ifndef CUDABISECT_REPORT_TEXT_H
#define CUDABISECT_REPORT_TEXT_H

#include "cudabisect/store/stored_run.h"

#include <stdio.h>

/* These ignore errors. The caller of the report checks ferror() once, at the end. */
void cb_put(FILE *out, const char *text);
void cb_putf(FILE *out, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Valid UTF-8, with control characters spelt out as in "\x1b". A block keeps its tabs and line
 * breaks; in a line they become spaces. NULL is empty. The caller frees the result. */
char *cb_text_line(const char *text);
char *cb_text_block(const char *text);

/* The columns that a result of cb_text_line() takes in a terminal. */
guint cb_text_width(const char *line);

/* Its signature if it failed, else NULL. */
const char *cb_text_signature(const CbOutcome *outcome);

/* "s" unless `count` is 1. */
const char *cb_text_plural(guint count);

/* The log of `outcome` as a block, less its middle if it is long. Its size is taken from `budget`.
 * NULL if there is no log, or no budget left. */
char *cb_text_log(const CbRun *run, const CbOutcome *outcome, gsize *budget);

#endif
