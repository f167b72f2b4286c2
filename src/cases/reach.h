/* What the builds and runs of each case have shown about whether the options reach its code. */
#ifndef CUDABISECT_CASES_REACH_H
#define CUDABISECT_CASES_REACH_H

#include "builder.h"

/* A new table for that, by the case's name. */
GHashTable *cb_reach_table_new(void);

typedef enum { CB_REACH_OF_BUILD, CB_REACH_OF_RUN, CB_N_REACHES } CbReachOf;

/* TRUE only once for each case, and never under a plan. To look for a doubt takes time, and where
 * all sets end alike, the first speaks for the others. */
gboolean cb_reach_wants_doubt(CbBuilder *builder, const CbBuildRequest *request, CbReachOf of);

/* Takes `doubt`, which may be NULL, for cb_builder_doubt(). The first counts. */
gboolean cb_reach_add_doubt(CbBuilder *builder, const CbCase *c, char *doubt, GError **error);

/* Tells how much the first run of a build has compiled. */
void cb_reach_add_compiles(CbBuilder *builder, const CbBuildRequest *request, guint n_compiles);

#endif
