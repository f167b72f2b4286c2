/* The stage graph: one nvcc call as steps, connected by the files that they pass on. */
#ifndef CUDABISECT_NVCC_GRAPH_H
#define CUDABISECT_NVCC_GRAPH_H

#include "cudabisect/nvcc/dryrun.h"
#include "step_result.h"

/* Faster ways to the bytes that nvcc makes. If one does not work, the call is redone without it. */
typedef enum {
    CB_SHORTCUT_PATCH_OBJECTS = 1 << 0, /* assemble without device code; see fatbin_patch.h */
    CB_SHORTCUT_PATCH_PROGRAM = 1 << 1, /* link without it too */
    CB_SHORTCUTS_ALL = (1 << 2) - 1,
} CbShortcuts;

typedef enum {
    /* The scans. They run again in each process, and their outputs are in the keys of the stages,
     * so a cached stage is never stale. Each asks the host compiler, since a list of the files
     * that it found last time says nothing of a new one that it would find first. */
    CB_STEP_PREPROCESS, /* nvcc's own; gives the text with its paths mapped, and as it was */
    CB_STEP_HEADERS,    /* gives a digest of what a host compile would read */
    CB_STEP_LIBRARIES,  /* of what a link would read */
    CB_STEP_TOOLS,      /* of the programs behind a host compiler */

    CB_STEP_STAGE,   /* runs a tool; only these steps are stored on disk */
    CB_STEP_SPLIT,   /* splits x.fatbin.c into the parts of a CbFatbinParts */
    CB_STEP_PATCH,   /* takes an object or program, then pairs of placeholder and fatbin */
    CB_STEP_REPLACE, /* gives the file that the build plan has in place of its input */
} CbStepKind;

typedef struct CbStep CbStep;

typedef struct CbFile {
    char *name; /* as an intermediate file, which a later one can take over; or NULL */
    CbStep *maker;
    gboolean needed;
    const CbBlob *blob; /* once its maker has succeeded */

    /* For x.fatbin.c once it is split, and for an object that was patched. */
    struct CbFile *placeholder, *fatbin;
    struct CbFile *unpatched; /* for the object */
} CbFile;

struct CbStep {
    CbStepKind kind;
    const CbNvccStage *stage; /* the one that it stands for or serves */
    char **argv;              /* NULL if it runs nothing */
    const char *replacement;  /* the path that a CB_STEP_REPLACE reads */
    CbShortcuts shortcut;     /* the one to give up if the step has an error; or 0 */
    GPtrArray *inputs;        /* CbFile */
    GPtrArray *outputs;       /* CbFile */
    GPtrArray *readers;       /* CbStep, once for each input that it takes from this one */
    guint order;              /* as nvcc would take them, which puts makers before readers */
    guint missing;            /* how many of its inputs are yet to be made */
    int priority;             /* the cost of the longest path from here to the end */
    CbStepResult *result;     /* once it has run */
};

typedef struct {
    const CbDryrun *dryrun;
    const CbNvccCall *call;
    GPtrArray *steps;
    GPtrArray *files;
    const char *output;       /* the path of the first object or program */
    GPtrArray *products;      /* CbFile: each goes to the `product` of its maker's stage */
    GPtrArray *intermediates; /* CbFile: nvcc's own, as later stages get them; not objects */
    gboolean cached;          /* its steps may be shared with other builds, in memory and on disk */
} CbGraph;

/* Borrows its arguments. The dry run must have passed cb_check_stages(), and with `cached`,
 * cb_check_cacheable(). Takes those of `shortcuts` that the call does not rule out. */
CbGraph *cb_graph_new(const CbDryrun *dryrun, const CbNvccCall *call, gboolean cached,
                      CbShortcuts shortcuts);
void cb_graph_free(CbGraph *graph);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CbGraph, cb_graph_free)

/* Whether the step is a stage of this kind. */
gboolean cb_step_runs(const CbStep *step, CbNvccStageKind kind);

/* ---- supported.c: Decides whether an nvcc call can be run stage by stage, and whether its stages
 * can be cached. */

/* Each fails with the reason why not. `args` are nvcc's, and `dryrun` is what it made of them. */

/* Whether running the stages one by one makes the objects or the program that nvcc would. */
gboolean cb_check_stages(const char *const *args, const CbDryrun *dryrun, GError **error);

/* For a call that passes that check: whether all that each stage reads and writes is known. */
gboolean cb_check_cacheable(const char *const *args, const CbDryrun *dryrun, GError **error);

/* ---- host_stage.c: Reads a call of gcc or clang as a dry run of one stage, so that the stage
 * cache can serve it. */

/* Fails with CB_ERROR_INPUT unless the call compiles one C or C++ source to an object. */
CbDryrun *cb_host_stage_read(const CbNvccCall *call, GError **error);

#endif
