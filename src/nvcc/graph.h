/* One nvcc call as steps that are connected by the files they pass on. */
#ifndef CUDABISECT_NVCC_GRAPH_H
#define CUDABISECT_NVCC_GRAPH_H

#include "cudabisect/nvcc/dryrun.h"
#include "step_result.h"

/* Departures from nvcc's commands that lead to the same bytes. Each is checked as it is taken. */
typedef enum {
    CB_SHORTCUT_BLANK_OBJECTS = 1 << 0, /* objects are made with blanks and filled; see splice.h */
    CB_SHORTCUT_BLANK_PROGRAM = 1 << 1, /* so is the program, if the objects are */
    CB_SHORTCUT_EARLY_CICC = 1 << 2,    /* cicc does not wait for cudafe++ */
    CB_SHORTCUTS_ALL = (1 << 3) - 1,
} CbShortcuts;

typedef enum {
    /* These look at the user's files and tools, afresh in each process. All else is keyed by what
     * they see, which is why nothing that is kept can be stale. */
    CB_STEP_PREPROCESS, /* nvcc's own; gives the text for later stages, and the text as it was */
    CB_STEP_HEADERS,    /* gives a digest of what a host compile would read */
    CB_STEP_LIBRARIES,  /* of what a link would read */
    CB_STEP_TOOLS,      /* of the programs behind a host compiler */

    CB_STEP_STAGE,   /* a command whose outputs are kept on disk */
    CB_STEP_SPLIT,   /* gives a frame, a blank and the code */
    CB_STEP_FILL,    /* takes a file, then a blank and its code for each one that is in the file */
    CB_STEP_MATCH,   /* has trouble unless its two inputs are equal */
    CB_STEP_REPLACE, /* gives the file that the build plan has in place of its input */
} CbStepKind;

typedef struct CbStep CbStep;

typedef struct CbFile {
    char *name; /* among the work files, where a later file can take it over; NULL for a digest */
    CbStep *maker;
    gboolean needed;
    const CbBlob *blob; /* once its maker has succeeded */

    /* For a frame, and for an object that was filled. */
    struct CbFile *blank, *code;
    struct CbFile *unfilled; /* for the object */
} CbFile;

struct CbStep {
    CbStepKind kind;
    const CbNvccStage *stage; /* the one that it stands for or serves */
    char **argv;              /* NULL if it runs nothing */
    const char *replacement;  /* the path that a CB_STEP_REPLACE reads */
    CbShortcuts shortcut;     /* the one to do without if the step has trouble; or 0 */
    GPtrArray *inputs;        /* CbFile */
    GPtrArray *outputs;       /* CbFile */
    GPtrArray *readers;       /* CbStep, once for each input that it takes from this one */
    guint order;              /* as nvcc would take them, which puts makers before readers */
    int priority;             /* the cost of the longest path from here to the end */
    CbStepResult *yield;      /* once it has been taken */
};

typedef struct {
    CbFile *file;
    const CbNvccStage *stage; /* which has its path */
} CbProduct;

typedef struct {
    const CbDryrun *dryrun;
    const CbNvccCall *call;
    GPtrArray *steps;
    GPtrArray *files;
    GArray *products;         /* CbProduct */
    GPtrArray *intermediates; /* CbFile: nvcc's own, as later stages get them; not objects */
    gboolean cached;          /* its steps may be shared with other builds, in memory and on disk */
} CbGraph;

/* Borrows its arguments. The dry run must have passed cb_vet_replayable(), and with `cached`,
 * cb_vet_cacheable(). Takes those of `shortcuts` that the call does not rule out. */
CbGraph *cb_graph_new(const CbDryrun *dryrun, const CbNvccCall *call, gboolean cached,
                      CbShortcuts shortcuts);
void cb_graph_free(CbGraph *graph);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CbGraph, cb_graph_free)

/* Whether the step is a stage of this kind. */
gboolean cb_step_runs(const CbStep *step, CbNvccStageKind kind);

#endif
