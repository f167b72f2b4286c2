/* Runs an unchanged program with the hook, a preloaded library that stands between the CUDA driver
 * and every process of the program.
 *
 * Make a plan. For each run, call cb_hook_prepare() with a new folder, run the program with the
 * variables that it gives, and call cb_hook_read(). That works however the program ended. With no
 * rules the hook only watches: it reports the modules that are loaded, the kernels that are
 * launched, and the launches that are refused or fault. hook_format.h has the types of the report.
 *
 * A module is known by the digest of the image that the program gave the driver. Its "own" kernels
 * are those in that image, and the "other" ones are those of another build of it. */
#ifndef CUDABISECT_REPLAY_HOOK_H
#define CUDABISECT_REPLAY_HOOK_H

#include "cudabisect/replay/hook_format.h"

#include <glib.h>

/* The digest that a program's module has, if `image` is its cubin, fatbin or PTX. */
guint64 cb_hook_digest(GBytes *image);

/* What to do with the kernels of one module.
 *
 * CB_HOOK_REPLACE launches the other kernel in place of the own, with the values of the program's
 * variables. If it uses a variable that is not constant, it runs alone on the GPU, which can hide a
 * race between streams. A launch that cannot be replaced runs the own kernel, so a run says nothing
 * of a kernel unless its `replaced` equals its `launches`.
 *
 * CB_HOOK_COMPARE waits for the GPU, saves the memory that the launch can reach, and runs both
 * kernels on it. The program goes on with the own kernel's result, so let that be the failing side.
 * What a kernel prints is printed each time. A kernel is compared until it gets a verdict worse
 * than CB_LAUNCH_ROUNDING. With no other image it is compared with itself. A difference makes a
 * kernel only a suspect, and a failure that goes away in such a run depends on timing.
 *
 * A launch that differs is recorded, as long as all such fit into the limit `max_bytes`. One that
 * faults, hangs, is refused or differs by rounding has a recording only if it was a kernel's first
 * and small. To be sure of a recording, run again with `launch`. */
typedef struct {
    guint64 module;
    CbHookAction action;
    const char *const *kernels; /* mangled; NULL for all that `ptx` has */
    guint64 launch; /* if not 0, only this launch is compared, and is recorded before it runs */

    /* The PTX of the own module and of the others, one after another. It tells which variables a
     * kernel uses, and whether it may run twice. A kernel that it lacks gets CB_OBSTACLE_MISMATCH.
     */
    const char *ptx;
    gsize own_length; /* `ptx` starts with so many bytes of the own module's; 0 if unknown */

    /* Cubins, fatbins or PTX; that of CB_HOOK_OWN is not used. The unfused pair is optional: it is
     * the two sides built with -fmad=false, and decides wherever the first two differ. */
    GBytes *images[CB_HOOK_N_SIDES];

    const char *const *cured; /* more kernels, which get CB_HOOK_CURE; or NULL */
} CbHookRule;

typedef struct CbHookPlan CbHookPlan;

/* `limits` may be NULL. Once its rules are added, any number of runs and threads may use a plan. */
CbHookPlan *cb_hook_plan_new(const CbHookLimits *limits);
void cb_hook_plan_free(CbHookPlan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CbHookPlan, cb_hook_plan_free)

/* Keeps what it needs of `rule`. A module may have one rule. */
void cb_hook_plan_add(CbHookPlan *plan, const CbHookRule *rule);

/* Has the hook wait for the stream after the calls of these callers (guint64 digests). Waiting
 * changes nothing that CUDA promises. In a stream that is captured, the rest of the graph waits. */
void cb_hook_plan_wait_after(CbHookPlan *plan, const GArray *callers);

gboolean cb_hook_plan_has_rules(const CbHookPlan *plan);

/* Text that is equal for plans that do the same, whatever their `budget_s`: that follows from
 * measured times, and so is another after --resume. The caller frees it. */
char *cb_hook_plan_key(const CbHookPlan *plan);

/* Fills the empty `folder`, an absolute path. Returns the NAME=value words to add to `env`, which
 * holds the run's other changes to the tool's environment, or is NULL. The caller frees them. */
char **cb_hook_prepare(const CbHookPlan *plan, const char *folder, const char *const *env,
                       GError **error);

/* What the processes of a run reported, added up. Both lists are of CbHookEntry. They are empty for
 * a program that used no GPU, and for one that loads no libraries or clears its environment. */
typedef struct {
    char *folder;
    GPtrArray
        *modules; /* `launches` counts all its kernels; `refusal.error` is why it did not load */
    GPtrArray *kernels; /* the worst verdict first; of equal ones, the launch that came first */
} CbHookReport;

/* Call it before cb_hook_read() if the run was ended at its time limit. */
gboolean cb_hook_note_timeout(const char *folder, GError **error);

/* The report takes over `folder`, and removes it when it is freed. */
CbHookReport *cb_hook_read(const char *folder, GError **error);
void cb_hook_report_free(CbHookReport *report);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CbHookReport, cb_hook_report_free)

/* The paths, in the run's folder, of a module's image and of a kernel's recording; NULL if there is
 * none. The caller frees them. */
char *cb_hook_image(const CbHookReport *report, guint64 module);
char *cb_hook_recording(const CbHookReport *report, const CbHookEntry *kernel);

/* The program, library or file that held a module, or NULL if it was made as the program ran. The
 * caller frees it. */
char *cb_hook_origin(const CbHookReport *report, guint64 module);

/* A place from which the program gave a stream work: a launch, a copy, a fill, a host function, an
 * event or memory to free. Calls have the same caller if their function, their kernel and the
 * host's stack are the same. */
typedef struct {
    guint64 digest;                /* the same in each run of one build */
    guint64 stream;                /* of its first call; it means something only within the run */
    const char *function, *kernel; /* interned. The kernel is mangled, or "" */
    char **frames; /* the innermost first: for each an address in hexadecimal, then its file */
    guint next;    /* the index of the caller that came after its first call; its own if none did */
} CbHookCaller;

/* The callers (CbHookCaller) of a run with `waits_always`, in the order of their first calls. */
GArray *cb_hook_callers(const CbHookReport *report);

/* The reason as a clause about the kernel, such as "it uses textures or surfaces". */
const char *cb_obstacle_describe(CbObstacle obstacle);

/* For a run whose rules were all to replace: NULL if they did so at every launch, and at least one.
 * Otherwise such a clause. */
const char *cb_hook_why_not_replaced(const CbHookReport *report);

/* ---- rules.c: Works out from a module's PTX what the hook must know about its kernels. */

/* The content of the module's file of rules; see hook_format.h. */
GBytes *cb_rules_write(const CbHookRule *rule);

#endif
