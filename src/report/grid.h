/* The verdicts of a sweep as a table of text, without the axes that make no difference. */
#ifndef CUDABISECT_REPORT_GRID_H
#define CUDABISECT_REPORT_GRID_H

#include "cudabisect/store/stored_run.h"

/* Lines, each indented by two spaces and safe for a terminal; the caller frees them. NULL if there
 * is nothing to draw: for a search, for a cover, and where all cells ended alike. */
char *cb_grid_draw(const CbRun *run, const CbRunCase *c, guint width, gboolean colour);

/* The escape sequence that starts the colour of a verdict. */
const char *cb_grid_colour(CbVerdict verdict);

#define CB_COLOUR_END "\033[0m"

#endif
