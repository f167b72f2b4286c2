/* Searches for a cure among variants that are compiled side by side, and replayed. Most cures are
 * one or two ids, which this finds in a few rounds of compiles. The general search takes a round
 * for each halving. */
#ifndef CUDABISECT_EXPLAIN_WIDE_SEARCH_H
#define CUDABISECT_EXPLAIN_WIDE_SEARCH_H

#include "subject.h"

/* Sets `cure` to the fewest ids that cure as all of them do, if `width` variants at a time show
 * that. An id that no other can stand in for comes first. */
gboolean cb_wide_search(CbSubject *subject, guint width, const CbCureSearch *request, GArray **cure,
                        GError **error);

#endif
