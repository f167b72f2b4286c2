/* Turns the places that compilers and sanitizers name into lines of the user's own files. */
#ifndef CUDABISECT_EXPLAIN_LINES_H
#define CUDABISECT_EXPLAIN_LINES_H

#include "location.h"

/* The interned path of the user's file that a tool calls `name`; NULL if it is a header of the
 * toolkit or the system, or is not there and no program that is already built names it. A relative
 * name is taken from where `unit` was compiled. With no `unit`, it must fit just one file. */
const char *cb_lines_find_file(const CbLocation *location, const CbUnit *unit, const char *name);

/* Whether a line is in a function that the guilty kernels have no code from, or in a header of the
 * toolkit, the system or an installed package. */
gboolean cb_lines_is_innocent(const CbLocation *location, const CbUnit *unit, CbFileLine place);

/* Adds a line to `lines` (CbSourceLine), unless it is not the user's or is there already.
 * `instruction` may be NULL. Returns whether the line is the user's. */
gboolean cb_lines_add(const CbLocation *location, GPtrArray *lines, const CbUnit *unit,
                      CbFileLine place, const char *instruction);

/* Adds the lines of one list to another in the same way. */
void cb_lines_add_all(GPtrArray *to, const GPtrArray *from);

/* Adds each of `places` (CbFileLine) in the same way. */
void cb_lines_add_each(const CbLocation *location, GPtrArray *lines, const CbUnit *unit,
                       const GArray *places);

/* Adds the first of `places` that is the user's, and with `caller` the next such too. `places` are
 * as the `lines` of a CbEdit. */
void cb_lines_add_inlined(const CbLocation *location, GPtrArray *lines, const CbUnit *unit,
                          const GArray *places, const char *instruction, gboolean caller);

/* Adds each "FILE:LINE" in a sanitizer's report. */
void cb_lines_add_report(const CbLocation *location, GPtrArray *lines, const char *report);

/* Adds the user's line of Python that made the recorded launch. Returns whether there is one. */
gboolean cb_lines_add_python_launch(const CbLocation *location, GPtrArray *lines);

/* Adds the line "x.cu:12: FAULT" to `list`, which has each place once, with all of its faults. */
void cb_lines_list_fault(GString *list, const CbSourceLine *line, const char *fault);

/* " at x.cu:12" for the first line, or "". The caller frees it. */
char *cb_lines_place(const GPtrArray *lines);

/* The line with its neighbours, numbered as a compiler shows them; NULL if its file does not have
 * it. The caller frees it. */
char *cb_lines_excerpt(const CbLocation *location, const CbSourceLine *line);

#endif
