/* The line markers in preprocessed text: `# 12 "x.h" 1 3`. */
#ifndef CUDABISECT_SOURCE_MARKERS_H
#define CUDABISECT_SOURCE_MARKERS_H

#include "cudabisect/base/words.h"

typedef struct {
    guint line;       /* of the text that follows */
    const char *name; /* of its file, as it is written, with escapes; it points into the text */
    gsize length;
    gboolean entered, system;
} CbMarker;

/* Whether the line from `c` to `end` is a marker. */
gboolean cb_marker_read(const char *c, const char *end, CbMarker *marker);

/* Adds to `paths`, each once, the source and the files that it included; with `own_only`, no
 * system headers. */
void cb_markers_list(GBytes *text, gboolean own_only, CbWords *paths);

/* The same text, with each marker that names a path under the folder `from` moved under `to`. */
GBytes *cb_markers_move(GBytes *text, const char *from, const char *to);

/* Whether compiling the text would read a file that it does not hold: a precompiled header, or a
 * file that its inline assembly names. */
gboolean cb_markers_have_hidden_input(GBytes *text);

#endif
