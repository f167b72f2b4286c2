/* Where the user's own text differs between two preprocessings of one source. */
#ifndef CUDABISECT_SOURCE_DIFFERENCES_H
#define CUDABISECT_SOURCE_DIFFERENCES_H

#include "cudabisect/model/edit.h"

/* The edits that make `text` read as `other`: one for each line whose tokens differ, and one for
 * each stretch of lines that only one of them has, as under an #if. */
CbEdits *cb_differences_find(const char *text, const char *other);

#endif
