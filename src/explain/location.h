/* Where the failure is, as far as the experiments of locate/ have found. */
#ifndef CUDABISECT_EXPLAIN_LOCATION_H
#define CUDABISECT_EXPLAIN_LOCATION_H

#include "cudabisect/bisect/sides.h"
#include "cudabisect/nvcc/unit.h"
#include "cudabisect/ptx/instructions.h"

#define CB_NO_STAGE ((CbStage)(CB_STAGE_RUNTIME + 1))

/* Sets of stages. */
#define CB_AT(stage) (1u << (stage))
#define CB_AT_ASSEMBLY (CB_AT(CB_STAGE_PTXAS) | CB_AT(CB_STAGE_JIT))
#define CB_AT_DEVICE_CODE (CB_AT(CB_STAGE_CICC) | CB_AT_ASSEMBLY)

/* The builds whose intermediate files are kept. The traced one is the failing side with -lineinfo,
 * if it fails so too; or else the failing side itself. */
typedef enum { CB_BASE_PASSING, CB_BASE_FAILING, CB_BASE_TRACED, CB_N_BASES } CbBase;

typedef struct {
    const CbSides *sides;
    CbStage stage;
    GPtrArray *kernels; /* mangled: those that are guilty, or among which the guilty are */

    GPtrArray *units[CB_N_BASES]; /* CbUnit; a CbSide is an index too. Both sides', or neither's */
    char *why_no_units;
    CbBuildPlan *plans[CB_N_BASES]; /* under which the runner has kept those builds; or NULL */
    CbOptions *traced_options;
    const char *build_log; /* of the traced build; or NULL */

    /* What the driver's hook has shown. */
    const CbHookReport *report;   /* of a run of the failing side; or NULL */
    GPtrArray *images;            /* CbImage, whose kernels flip the test once replaced; or NULL */
    CbWords *other_suspects;      /* of their `cured` kernels, those whose launches differ */
    const CbHookEntry *launch;    /* of the one guilty kernel, if its sides part; or NULL */
    char *recording;              /* the path of that launch's; or NULL */
    const char *why_no_recording; /* interned: why none can stand for the program; or NULL */
    const char *why_no_images;    /* interned: a clause, if there are none; or NULL */
    CbWords *unreplaced;          /* if there are none: the kernels that could not be replaced */

    GPtrArray *error_lines; /* CbSourceLine: of the PTX that a failed build's error is about */
    const char *largest_constant; /* interned, as "table, with 80000", if they are too large */

    GHashTable *source_files;   /* interned paths: the user's files that define guilty functions */
    GArray *innocent_functions; /* CbLineRange: those in them that no guilty kernel has code from */
    GHashTable *origins; /* cb_origins_find() of each source of NVRTC's, by the name that it has */
    gboolean has_asm;    /* the user's code in the guilty kernels has inline assembly */
} CbLocation;

CbLocation *cb_location_new(const CbSides *sides);
void cb_location_free(CbLocation *location);

/* Lends the options of a base. */
CbOptions *cb_location_options(const CbLocation *location, CbBase base);

/* Whether the builds of the sides are partial. */
gboolean cb_location_is_partial(const CbLocation *location);

/* A plan that keeps the units of a build with `options`. It is the same whenever it is asked for,
 * so the runner does not repeat a trial that has it. */
CbBuildPlan *cb_location_keep(const CbLocation *location, const CbOptions *options);

/* A trial of the build that is kept of `base`, or of a new one if there is none. */
CbTrial cb_location_trial(const CbLocation *location, CbBase base, const CbAlteration *alteration);

static inline gboolean cb_location_is_at(const CbLocation *location, guint stages)
{
    return (CB_AT(location->stage) & stages) != 0;
}

/* A file of PTX for the GPU in use that holds guilty kernels, or what they call. Where the guilty
 * kernels are not known, all kernels count as guilty. */
typedef struct {
    const CbUnit *unit;
    const char *name;
    GBytes *text;
    GPtrArray *instructions; /* CbPtxInstruction: the guilty ones */
    const char *source;      /* the name of the preprocessed file that cicc made it from, or NULL */
} CbModule;

/* The modules (CbModule) of `units`, which they borrow from. */
GPtrArray *cb_modules_read(const CbLocation *location, const GPtrArray *units, GError **error);

/* The guilty instructions of all the modules, lent by them. */
GPtrArray *cb_modules_instructions(const GPtrArray *modules);

/* Whether the opcode of any of those matches the regular expression. */
gboolean cb_modules_have_opcode(const GPtrArray *modules, const char *pattern);

/* Whether the failing kernel differed from itself in the guilty launch, and the passing one did
 * not. */
gboolean cb_location_launch_varies(const CbLocation *location);

#endif
