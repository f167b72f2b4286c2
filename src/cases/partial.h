/* A partial build: a program that is already built, and new device code for the sources whose
 * kernels it has launched. The driver's hook loads that code in place of the program's own, so no
 * host code is compiled and nothing is linked. The program is the user's own build, or a project's
 * "base": one whole build, which all its partial builds share. */
#ifndef CUDABISECT_CASES_PARTIAL_H
#define CUDABISECT_CASES_PARTIAL_H

#include "builder.h"

/* ---- objects.c: Finds the modules that compilers have left in their outputs. */

/* Adds to `found` (guint64) the digest by which the hook knows each module in the file. */
void cb_object_list_modules(const char *path, GArray *found);

/* The id that nvcc gave the file's source, if any name in the file holds it; or NULL. */
char *cb_object_module_id(const char *path);

/* Fails with CB_ERROR_INPUT if the file `input` is newer than `object`, or is gone. */
gboolean cb_object_check_age(const char *object, const char *input, GError **error);

/* ---- device_code.c: Compiles only the device code of sources, as the build did but for some
 * options. */

/* A source whose kernels were launched. */
typedef struct {
    const CbCallRecord *call; /* of nvcc, for this source alone */
    guint64 module;           /* that the program holds for it */
    char *module_id;          /* as from cb_object_module_id() */
    guint place;              /* of `module`, among those of the call's output */
} CbLaunchedSource;

typedef struct {
    const CbLaunchedSource *source;
    CbOptions *changes; /* over the flags of its call */

    /* The answers, which start as zero. */
    CbProcessResult *result;
    GBytes *module; /* NULL if it did not compile */
    GError *error;
} CbDeviceCode;

/* Works on `codes` (CbDeviceCode) side by side, with the plan and the folder of `request`. `base`
 * is the build that made their calls, or NULL. */
gboolean cb_device_code_compile(CbBuilder *builder, const CbBuildRequest *request,
                                const CbBuild *base, GArray *codes, GError **error);

/* Clears a CbDeviceCode. */
void cb_device_code_clear(void *data);

/* Starts such a compile on a thread, for the first request without a plan that needs it. Those with
 * a plan share its stages. */
void cb_device_code_start(CbBuilder *builder, const CbCase *c, const CbLaunchedSource *source,
                          CbOptions *changes, gboolean plain);

/* Waits for a compile that was started and never needed. */
void cb_device_code_abandon(void *data);

/* ---- partial.c */

/* Sets `call` to the call of nvcc that `maker` stands for, or leaves it if there is none. */
typedef gboolean (*CbFindCallFunc)(CbBuilder *builder, const CbCase *c, void *maker,
                                   const CbCallRecord **call, GError **error);

/* What the partial builds of one case share. */
typedef struct {
    char *kept_in; /* as from cb_builder_keep_launched(); or NULL */

    GMutex setup;             /* guards the next five, and is held while the kind fills them in */
    CbBuild *base;            /* or NULL */
    GPtrArray *owned;         /* what the makers and the calls point into; or NULL */
    GHashTable *makers;       /* by the path of each output, what made it; NULL until filled in */
    CbFindCallFunc find_call; /* NULL if the makers are CbCallRecord */
    GHashTable *outputs;      /* by a module's digest, the path of the output that holds it */

    GMutex lock;          /* guards all below */
    CbOptions *options;   /* that the program was built with; NULL if builds are to be whole */
    GPtrArray *launched;  /* CbLaunchedSource */
    GHashTable *narrowed; /* by the cb_options_key() of a set */
    GArray *expected;     /* of partial.c: the sets that cb_builder_expect() was given */
    GHashTable *early;    /* of device_code.c: the compiles that were started for them */
    char **guilty;        /* the files that new sets are narrowed to; or NULL */
    CbOptions *failing;   /* what a narrowed set gives the other files; or NULL */
    gboolean stays_wide;  /* nothing is narrowed any more */
    double compile_s;     /* as cb_builder_device_code_seconds() returns it */
} CbPartial;

/* Any thread may call it. */
CbPartial *cb_partial_of(CbBuilder *builder, const CbCase *c);
void cb_partial_free(void *data);

/* Waits for the compiles that were started early and never taken. They use the whole builder, so
 * this comes before any part of that is freed. */
void cb_partial_end_compiles(CbPartial *partial);

/* Whether the request can be met by a partial build. */
gboolean cb_partial_suits(CbBuilder *builder, const CbBuildRequest *request);

/* Takes up the launched sources that an earlier part of the run has kept, unless that is done. */
gboolean cb_partial_restore(CbBuilder *builder, const CbCase *c, GError **error);

/* Compiles what is due, and adds to the build's `env` what loads it. Call it once `makers` are
 * filled in. */
gboolean cb_partial_build(CbBuilder *builder, const CbBuildRequest *request, CbBuild *build,
                          GError **error);

/* Learns what the last run of `build` launched, and sets `must_repeat` if the options have yet to
 * reach that. A project that has launched code which cannot be replaced gets whole builds. */
gboolean cb_partial_end_run(CbBuilder *builder, const CbCase *c, CbBuild *build, gboolean failed,
                            GError **error);

/* Lends the calls (CbCallRecord) of the sources that are known to be launched, in a new list. */
GPtrArray *cb_partial_calls(CbBuilder *builder, const CbCase *c);

#endif
