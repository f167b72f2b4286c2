/* Turns the places that compilers and sanitizers name into lines of the user's own files. */
#ifndef CUDABISECT_EXPLAIN_LINES_H
#define CUDABISECT_EXPLAIN_LINES_H

#include "cudabisect/model/edit.h"
#include "cudabisect/nvcc/unit.h"
#include "state.h"

/* The interned path of the user's file that a tool calls `name`; NULL if it is a header of the
 * toolkit or the system, or is not there. A relative name is taken from where `unit` was compiled,
 * or with no `unit`, as the end of the path of one of the state's `source_files`. */
const char *cb_lines_find_file(const CbExplainState *state, const CbUnit *unit, const char *name);

/* Adds a line to `clue`, unless it is not the user's or is there already, or the clue has enough.
 * `instruction` may be NULL. Returns whether the line is the user's. */
gboolean cb_lines_add(const CbExplainState *state, CbClue *clue, const CbUnit *unit,
                      CbFileLine place, const char *instruction);

/* Adds the lines of one clue to another in the same way. */
void cb_lines_add_all(CbClue *to, const CbClue *from);

/* Adds the first of `places` that is the user's, and with `caller` the next such too. `places` are
 * as the `lines` of a CbEdit. */
void cb_lines_add_inlined(const CbExplainState *state, CbClue *clue, const CbUnit *unit,
                          const GArray *places, const char *instruction, gboolean caller);

/* Adds each "FILE:LINE" in a sanitizer's report. */
void cb_lines_add_report(const CbExplainState *state, CbClue *clue, const char *report);

/* Adds "x.cu:12: FAULT" to `list`, which has each line once, with all of its faults. The file is
 * one that cb_lines_find_file() gave, or that of a CbSourceLine. */
void cb_lines_list_fault(const CbExplainState *state, CbWords *list, CbFileLine place,
                         const char *fault);

/* Such a list as the text of an attachment. The caller frees it. */
char *cb_lines_join(const CbWords *list);

/* " at x.cu:12" for the clue's first line, or "". The caller frees it. */
char *cb_lines_place(const CbClue *clue);

/* The line with its neighbours, numbered as a compiler shows them. The caller frees it. */
char *cb_lines_excerpt(const CbExplainState *state, const CbSourceLine *line);

#endif
