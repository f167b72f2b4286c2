/* Writes folders that show a failure without cudabisect: a bug report, and a smaller source. */
#ifndef CUDABISECT_REPRO_REPRO_H
#define CUDABISECT_REPRO_REPRO_H

#include "cudabisect/bisect/sides.h"
#include "cudabisect/nvcc/unit.h"

/* A failure in ptxas. */
typedef struct {
    const GPtrArray *kernels; /* the mangled names of the guilty ones */

    /* The PTX file that holds them on each side, and its unit. Both are NULL if several do. */
    const char *ptx[CB_N_SIDES];
    const CbUnit *units[CB_N_SIDES];
} CbPtxasCase;

/* A launch whose replay shows the failure. */
typedef struct {
    const char *recording;
    GBytes *modules[CB_N_SIDES];
    const char *source; /* that the modules are made from, named as in CbBuild.files; or NULL */
} CbLaunchCase;

/* What is known of a failure. It borrows all that it points to. */
typedef struct {
    const CbSides *sides;
    CbExplanation *explanation; /* it gets sentences about what was written, and what was not */
    GHashTable *texts;          /* more files for a report: the text of each, by its name */
    const CbPtxasCase *ptxas;   /* or NULL */
    const CbLaunchCase *launch; /* NULL unless it is to be sent */
} CbRepro;

/* Shrinks the sources with C-Vise, for as long as the two sides go on differing, and puts them into
 * the new folder `folder`. `timeout_s` is 0 for no limit. */
gboolean cb_repro_reduce(const CbRepro *repro, const char *folder, double timeout_s,
                         GError **error);

/* Writes a whole bug report. It gets a copy of the folder `reduced`, if that exists. */
gboolean cb_repro_bundle(const CbRepro *repro, const char *folder, const char *reduced,
                         GError **error);

#endif
