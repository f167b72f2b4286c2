/* Reads a metric from a program's output. The user's pattern says where the number is; the number
 * is then read whole, even where the pattern takes only part of it, or it is refused. */
#ifndef CUDABISECT_RUN_PRINTED_NUMBER_H
#define CUDABISECT_RUN_PRINTED_NUMBER_H

#include <glib.h>

typedef struct {
    gboolean found; /* a line had the metric: as `value`, unless there is a `refusal` */
    double value;
    const char *refusal; /* interned: "'nan' is not a finite number" */
} CbPrintedNumber;

typedef struct CbNumberReader CbNumberReader;

/* The first group of `pattern`, which is borrowed, is at the number. */
CbNumberReader *cb_number_reader_new(const GRegex *pattern);
void cb_number_reader_free(CbNumberReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CbNumberReader, cb_number_reader_free)

/* The metric in the last line of `text` that has it. A carriage return or a backspace also ends a
 * line, and a terminal's colours are ignored. */
CbPrintedNumber cb_number_reader_find(const CbNumberReader *reader, const char *text, gsize length);

#endif
