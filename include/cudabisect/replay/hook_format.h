/* The files by which cudabisect and the hook talk; hook.h says how to use them. Plain C.
 *
 * The hook's folder holds:
 *   settings          a CbHookLimits
 *   DIGEST.rules      a line for each kernel of that module that is to be replaced or compared:
 *                     "NAME ACTION OBSTACLE NUMBER", and then " cNAME" for each constant and
 *                     " gNAME" for each other variable that it may use. It starts with a newline.
 *   DIGEST.SIDE       the module of another side, by its number in CbHookSide
 *   DIGEST.image      the module as it was loaded
 *   DIGEST.origin     a link to the program, library or file that held the module
 *   DIGEST.cubin      its PTX, assembled again; see capture/preload.h
 *   waits             the digests of the callers to wait after, each as CB_HOOK_DIGEST
 *   callers           a line for each caller's first call and for the call after that, with tabs
 *                     between the caller's digest, the stream, the driver's function, the kernel,
 *                     and the address and the file of each frame
 *   report-XXXXXX     a process's CbHookEntry records, which it keeps up to date until it dies
 *   launch-XXXXXX     a recording
 *   launch-XXXXXX.tb  the traceback of that launch, if Python made it
 *   timed-out         exists if the run was ended at its time limit */
#ifndef CUDABISECT_REPLAY_HOOK_FORMAT_H
#define CUDABISECT_REPLAY_HOOK_FORMAT_H

#include "cudabisect/base/magic.h"
#include "cudabisect/capture/preload.h"
#include "cudabisect/replay/recording.h"

#include <inttypes.h>

#define CB_HOOK_DIGEST "%016" PRIx64
#define CB_HOOK_MODULE_FILE "%s/" CB_HOOK_DIGEST ".%s"

#define CB_HOOK_PYTHON_STACK ".tb"
#define CB_HOOK_UNKNOWN_KERNEL "?"

enum { CB_HOOK_CONSTANT = 'c', CB_HOOK_WRITABLE = 'g' };

typedef enum { CB_HOOK_WATCH, CB_HOOK_REPLACE, CB_HOOK_COMPARE, CB_HOOK_CURE } CbHookAction;

typedef enum {
    CB_HOOK_OWN,
    CB_HOOK_OTHER,
    CB_HOOK_UNFUSED_OWN,
    CB_HOOK_UNFUSED_OTHER,
    CB_HOOK_CURED, /* CB_HOOK_CURE replaces a kernel by this side's, and not by the other's */
    CB_HOOK_N_SIDES
} CbHookSide;

typedef struct {
    bool keeps_images;   /* of the modules that are loaded */
    bool compares_all;   /* launches; or else a kernel's launches 1, 2, 4, 8 and so on */
    bool measures_drift; /* of early launches that differ in rounding, for half of the budget */
    double budget_s;     /* for comparing, in each process; 0 for none. First launches ignore it. */
    uint64_t max_bytes;  /* that a compared launch may reach; 0 for 4 GiB */
    uint64_t stack_bytes; /* that each thread of a kernel gets at least */
    bool waits_always;    /* after each call that gives a stream work, and reports its caller */
    uint64_t wait_until;  /* if not 0, a wait is put off until this caller's next call */
    bool delays;          /* after a wait, the next work in that stream starts late */
    uint32_t only_rank;   /* if not 0, only the process with this `rank_from_1` compares */
} CbHookLimits;

/* Why a launch was not compared or, from CB_OBSTACLE_GRAPH on, perhaps not replaced either. */
typedef enum {
    CB_OBSTACLE_NONE,
    CB_OBSTACLE_BUDGET,
    CB_OBSTACLE_SIZE,
    CB_OBSTACLE_DRIVER,
    CB_OBSTACLE_HOST_MEMORY,
    CB_OBSTACLE_MANAGED_MEMORY,
    CB_OBSTACLE_PEERS,
    CB_OBSTACLE_TEXTURES,
    CB_OBSTACLE_HEAP,
    CB_OBSTACLE_OTHER_FAILS,
    CB_OBSTACLE_GRAPH,
    CB_OBSTACLE_OLD_DRIVER,
    CB_OBSTACLE_MISMATCH,
    CB_OBSTACLE_MANAGED_VARIABLES,
    CB_OBSTACLE_FUNCTION_POINTERS,
    CB_OBSTACLE_CHILD_KERNELS,
    CB_N_OBSTACLES
} CbObstacle;

typedef enum {
    CB_LAUNCH_SAME,        /* in every launch that was compared, if any was */
    CB_LAUNCH_ROUNDING,    /* the sides differ, but the unfused pair never did */
    CB_LAUNCH_BOTH_VARY,   /* the other side differs from itself, so the comparison says nothing */
    CB_LAUNCH_VARIES,      /* the own kernel differs from itself, and the other does not */
    CB_LAUNCH_DIFFERS,     /* each side repeats its result, and the two differ */
    CB_LAUNCH_REFUSED,     /* the driver starts only the other side's kernel */
    CB_LAUNCH_FAULTS,      /* only the own kernel does */
    CB_LAUNCH_DOES_NOT_END /* the own kernel was running when the process was ended */
} CbLaunchVerdict;

/* The launch of a kernel at which its two sides parted. */
typedef struct {
    CbLaunchVerdict verdict;
    uint64_t number;      /* among the kernel's launches, from 1 */
    double time_s;        /* on the machine's monotonic clock */
    uint32_t rank_from_1; /* the process's MPI rank plus 1; 0 if it has none */
    CbLaunchShape shape;
    bool is_unfused;         /* the difference and the recording are those of the unfused pair */
    CbDifference difference; /* one that comes and goes may not have been caught */
    char recording[16];      /* the name of a file in the folder, or empty */
} CbComparedLaunch;

/* Ranks launches that differ only in rounding: the greater, the likelier to matter. In its first
 * step a simulation is often at rest, so that whole arrays hold nothing but rounding errors and
 * their drift is huge. A first launch therefore gets at most CB_USUAL_DRIFT. */
static inline double cb_launch_weight(const CbComparedLaunch *launch)
{
    double drift = launch->difference.drift;
    return launch->number == 1 && drift > CB_USUAL_DRIFT ? CB_USUAL_DRIFT : drift;
}

/* The first launch of a kernel that the driver refused, and what that kernel needs. */
typedef struct {
    char error[CB_ERROR_NAME_SIZE]; /* empty if there was none */
    uint32_t threads, shared_bytes;
    int32_t registers, max_threads;
} CbRefusedLaunch;

/* A kernel that was launched; or, with an empty name, a module that was loaded. */
typedef struct {
    uint64_t size;             /* of this record */
    uint64_t module;           /* its digest; 0 if the hook did not see where a kernel is from */
    _Atomic uint64_t launches; /* a graph's node counts once, however often the graph runs */
    _Atomic uint64_t replaced, compared; /* how many of them */
    CbObstacle obstacle;                 /* for the first launch that was left out */
    uint64_t stack_bytes; /* the program's own limit, if the hook raised that for this kernel */
    CbComparedLaunch launch;
    CbRefusedLaunch refusal;
    /* The process's first fault, which is put down to the kernel that was launched last. That is
     * certain only for a compared launch, or with CUDA_LAUNCH_BLOCKING=1. */
    char fault[CB_ERROR_NAME_SIZE];
    char name[]; /* mangled */
} CbHookEntry;

enum { CB_FATBIN_HEADER_BYTES = 16 };

/* The size of the cubin, fatbin or PTX at `image`, as it gives that itself, but at most `limit`. */
size_t cb_image_size(const void *image, size_t limit);

#endif
