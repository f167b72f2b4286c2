/* A unit: one call of nvcc, with the intermediate files that a build plan had it keep. */
#ifndef CUDABISECT_NVCC_UNIT_H
#define CUDABISECT_NVCC_UNIT_H

#include "cudabisect/nvcc/dryrun.h"

/* Ends the name of the file with the id that nvcc puts into the names of a source's own symbols. */
#define CB_UNIT_MODULE_ID ".module_id"

/* Owns all that it points to. */
typedef struct {
    char *id;       /* as in CbNvccCall */
    char **sources; /* likewise */
    char *nvcc;
    char **args, **env;
    char *dir, *root, *root_as; /* as in CbNvccCall, but empty if absent; they may be gone */
    char *folder;               /* holds its intermediate files */

    CbDryrun *dryrun;          /* its stages; NULL if plain nvcc had to build it */
    char *why_plain;           /* why that was; else empty */
    const CbNvccStage *failed; /* the stage that failed, or NULL */
} CbUnit;

/* The units (CbUnit) that a build has left in its plan's `keep_dir`, in the order of their ids. */
GPtrArray *cb_units_read(const char *keep_dir, GError **error);

/* The folder in `keep_dir` for the files of the unit with that id. The caller frees it. */
char *cb_unit_folder(const char *keep_dir, const char *id);

/* The unit with that id, or NULL. */
const CbUnit *cb_units_find(const GPtrArray *units, const char *id);

/* The names of the kept files that end in `suffix`, lent by `unit`, in the order of their making.
 * Those of the device link are included only with `device_link`. */
GPtrArray *cb_unit_files(const CbUnit *unit, const char *suffix, gboolean device_link);

/* The stage that makes the file `name`; and that stage's first input that ends in `suffix`. Each is
 * NULL if there is none. */
const CbNvccStage *cb_unit_maker_of(const CbUnit *unit, const char *name);
const char *cb_unit_input_of(const CbUnit *unit, const char *name, const char *suffix);

/* The folder of its toolkit, as nvcc's dry run gives it; or NULL. */
const char *cb_unit_toolkit_top(const CbUnit *unit);

/* The absolute path of the source that the unit's tools call `name`, with `root_as` in place of
 * `root`. The caller frees it. */
char *cb_unit_source_path(const CbUnit *unit, const char *name);

/* The path of a kept file. The caller frees it. */
char *cb_unit_path(const CbUnit *unit, const char *name);

/* The contents of a kept file, followed by a zero byte that its size does not count. */
GBytes *cb_unit_read(const CbUnit *unit, const char *name, GError **error);

/* Runs `argv`, a command made from one of the unit's stages, in the environment of those stages.
 * Paths under CB_STAGE_DIR lead into `folder`. */
CbProcessResult *cb_unit_run_tool(const CbUnit *unit, const char *const *argv, const char *folder,
                                  GError **error);

/* Makes the unit's PTX, cubins and fatbins again, and nothing else: no host code and no
 * link. `changes` (or NULL) are options over the unit's own; with them, its folder and sources must
 * still exist. The files that `plan` replaces are not made, nor what only they would need. The new
 * unit is left in the plan's `keep_dir`. A stage that fails is a result. */
CbProcessResult *cb_unit_make_cubins(const CbUnit *unit, CbCompiler *compiler,
                                     const CbOptions *changes, const CbBuildPlan *plan,
                                     double timeout_s, GError **error);

/* For the compiler: records `call` in its plan's `keep_dir`, and returns the folder for its files,
 * which the caller frees. The other arguments are as the fields of CbUnit. */
char *cb_unit_record(const CbNvccCall *call, const CbDryrun *dryrun, const CbNvccStage *failed,
                     const char *why_plain, GError **error);

/* ---- assembly.c: Assembles PTX that nvcc did not make, as the one stage of a unit. */

/* The files of such a unit. The last two are there only if NVRTC made the PTX. */
#define CB_ASSEMBLY_PTX "kernel.ptx"
#define CB_ASSEMBLY_CUBIN "kernel.cubin"
#define CB_ASSEMBLY_SOURCE "kernel.cu"
#define CB_ASSEMBLY_SOURCE_OPTIONS "nvrtc.txt"

typedef struct {
    const char *id; /* names the unit, and its source, alike in every run of the case */
    GBytes *ptx;
    const char *ptxas;        /* absolute; NULL if the PTX is not to be assembled */
    const char *const *flags; /* all but the input and the output; a target as "-arch=sm_90" */
    const char *dir;          /* where the call was made */
    const char *tools_dir;    /* where experiments find nvlink; may be empty */
    const char *cache_dir;    /* or NULL */
    const CbBuildPlan *plan;  /* or NULL */

    const char *source, *source_options; /* what NVRTC was given, or NULL */
} CbAssembly;

/* Sets `product` to the cubin, or with no `ptxas` to the PTX, after the plan's replacements. If
 * ptxas fails, that is a result, and `product` is NULL. `staged` tells whether the cache had it.
 * Needs cb_shutdown_prepare(). */
CbProcessResult *cb_assembly_run(const CbAssembly *assembly, GBytes **product, gboolean *staged,
                                 GError **error);

/* ---- fatbin_patch.c: The C file in which fatbinary hands device code to the host compiler:
 * "x.fatbin.c". */

/* The fatbin that the file's `text` spells out in numbers; NULL if it is of an unknown form. */
GBytes *cb_fatbin_read(GBytes *text);

#endif
