/* What the searches do for a project: its own flags, its host compiler and its build types.
 * For a case whose compiler calls are not recorded, each of these does nothing. */
#ifndef CUDABISECT_BISECT_PROJECT_H
#define CUDABISECT_BISECT_PROJECT_H

#include "cudabisect/bisect/bisect.h"

/* Tries the baseline without each of the project's own flags that it builds without, and appends
 * the ids of the outcomes to `ids`. */
gboolean cb_project_try_removals(CbBisect *bisect, GArray *ids, GError **error);

/* Where examining `ids` has found nothing, goes on to the removals, if the baseline fails; and then
 * to the same changes in the files of the host compiler, if they did not reach those, or in a
 * command's prebuilt modules. */
gboolean cb_project_search_further(CbBisect *bisect, const GArray *ids, GError **error);

/* Adds to each of `sets` (CbOptions) the removal of every flag of the project's that one of them
 * cannot work beside. */
void cb_project_remove_obstacles(CbBisect *bisect, const GPtrArray *sets);

/* Whether the builds of the two gave every file the same flags. */
gboolean cb_project_compiles_alike(const CbBisect *bisect, const CbOptions *a, const CbOptions *b);

/* Where the ends differ in a build type or a variable, the project turns that into flags. This
 * replaces `good` by a set that passes, has the build type and variables of `bad`, and differs from
 * it by those flags, so that a search can name them. If there is no such set, `good` stays. */
gboolean cb_project_restate_good_end(CbBisect *bisect, CbOptions **good, const CbOptions *bad,
                                     GError **error);

#endif
