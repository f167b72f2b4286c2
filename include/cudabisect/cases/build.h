/* Turns a case and its options into something to run, whatever kind of case it is. */
#ifndef CUDABISECT_CASES_BUILD_H
#define CUDABISECT_CASES_BUILD_H

#include "cudabisect/capture/watch.h"
#include "cudabisect/cases/traits.h"
#include "cudabisect/model/failure.h"
#include "cudabisect/nvcc/compiler.h"
#include "cudabisect/options/reach.h"
#include "cudabisect/replay/hook.h"
#include "cudabisect/store/journal.h"
#include "cudabisect/toolchain/toolkit.h"

typedef struct CbBuilder CbBuilder;

typedef struct {
    const CbCase *c;
    const CbOptions *options;
    const CbBuildPlan *plan; /* or NULL */
    const char *folder;      /* empty and private; the caller removes it when done with the build */
    gboolean plain;          /* do not use the cache */
    gboolean only_builds;    /* building is the test */
    gboolean retry_alone;    /* build alone, with three times the time limit */
    gboolean after_kill;     /* the builder's own: this is its second try, alone, after a kill */
    gboolean whole;          /* likewise: it is not to be partial */
    gboolean only_configures; /* likewise: it ends after CMake's configure, and is not judged */
    CbOutputFunc watch;       /* sees what a project's build prints, as it comes; or NULL */
    void *watch_data;
} CbBuildRequest;

typedef enum {
    CB_BUILD_DONE,
    CB_BUILD_FAILED,  /* this source does not build with these options; has a failure */
    CB_BUILD_INVALID, /* even an empty program fails with them; has a reason */
    CB_BUILD_SKIPPED, /* it says nothing about the options; has a reason */
} CbBuildStatus;

/* Owns all that it points to, but the toolkit, the tree and what is its base's. */
typedef struct CbBuild {
    CbBuildStatus status;
    const CbFailure *failure; /* or NULL */
    char *reason;             /* one line; for a failure, the diagnostic that best explains it */
    const char *killed;       /* interned: the line that shows a compiler was killed; or NULL */
    char *log;                /* what the build printed, as UTF-8; or NULL */
    char *nvcc_output; /* what a project's calls of nvcc printed, which `log` may lack; or NULL */
    double seconds;    /* that the compiler or the project's build command took */
    const CbToolkit *toolkit; /* NULL for a script where there is no nvcc */
    gboolean staged;          /* the stage cache had a part in it */
    gboolean machine_code;    /* not PTX alone */
    CbOptions *targets;       /* the GPU targets built for, even if a project chose them; or NULL */
    char **files;             /* the sources that were compiled, relative to the case or project */

    /* Of a project; otherwise NULL. */
    GPtrArray *calls;          /* CbCallRecord */
    char *work;                /* holds all that the build wrote */
    char *sources;             /* the project, or the copy of it that was built */
    char *copy_root;           /* under `work`: stands for "/" in a copy */
    const struct CbTree *tree; /* what a copy is made from */
    gint64 compiling_since_us; /* by the calendar: when its build command started */
    char *root, *root_as;      /* as in CbNvccCall */

    /* Of a partial build; otherwise zero. */
    char *partial;              /* the folder of its modules */
    const struct CbBuild *base; /* of a project: whose program it runs, and whose `record` it has */
    gboolean made_base;         /* it was the first to need that */
    gboolean is_unchanged;      /* it runs the program as that is */
    guint n_launched_known; /* how many sources its options were to reach; G_MAXUINT if no more */

    CbFileRecord *record;     /* the files that building it used; or NULL */
    CbFileRecord *run_record; /* those that its last run used; or NULL */
    char **tool_folders;      /* hold files of the toolkit and of the build cache */
    gboolean must_repeat;     /* it has shown that it is to be built in another way */

    /* How to run it, once it is done. With no `argv`, building was the test. */
    char **argv;
    char **env; /* as in CbCommand, with the environment options */
    CbWatch *watch;
    char **watch_env; /* goes after `env`; NULL only if there is no `watch` */
    char *dir;
    char *binary; /* SHA-256 of the program, where that is all of the code that runs; or NULL */
    gboolean reusable; /* for a case that builds as it runs: the next run needs no new folder */
} CbBuild;

void cb_build_free(CbBuild *build);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CbBuild, cb_build_free)

/* Marks the build as skipped, for that reason. Returns TRUE. */
gboolean cb_build_skip(CbBuild *build, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The user's file that `file`, of a record of `build`, is or is a copy of. NULL if the build made
 * it, or if it belongs to the system, the toolkit or this tool. The caller frees it. */
char *cb_build_users_file(const CbBuild *build, const CbFileUse *file);

/* Lets the program find the toolkit's shared libraries, if `options` link to any. */
void cb_build_find_libraries(CbBuild *build, const CbOptions *options);

typedef struct {
    CbSlots *slots;        /* borrowed */
    const char *nvcc;      /* where the options name none; as for cb_toolkit_get() */
    const char *cache_dir; /* NULL for plain nvcc throughout */
    const char *out_dir;   /* absolute; left out of copies of a project */
} CbBuilderSettings;

/* Needs cb_shutdown_prepare(). Looks for nvcc only once something needs it. Any thread may call the
 * functions that take a builder. */
CbBuilder *cb_builder_new(const CbBuilderSettings *settings, GError **error);
void cb_builder_free(CbBuilder *builder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CbBuilder, cb_builder_free)

CbCompiler *cb_builder_compiler(CbBuilder *builder);
CbSlots *cb_builder_slots(CbBuilder *builder);

/* The toolkit that `options` build `c` with. */
const CbToolkit *cb_builder_toolkit(CbBuilder *builder, const CbCase *c, const CbOptions *options,
                                    GError **error);

/* A build that fails is a result. NULL is for what is no option's fault: a toolchain that cannot
 * build an empty program or a full disk (CB_ERROR_SYSTEM), or a project whose build the options
 * never reach (CB_ERROR_INPUT). */
CbBuild *cb_builder_build(CbBuilder *builder, const CbBuildRequest *request, GError **error);

/* Call it as soon as a run of `build` has ended. It sets `run_record`, and puts back the compiled
 * code that the run has left among the user's files. If a write was stopped, the run is no verdict:
 * this then sets `must_repeat`, or fails with CB_ERROR_INPUT. It also sets that for a command that
 * turns out to compile nothing, and for a partial build that may have `failed` in code that its
 * options have yet to reach. */
gboolean cb_builder_end_run(CbBuilder *builder, const CbCase *c, CbBuild *build, gboolean failed,
                            GError **error);

/* Call it next, for `build`, which `request` gave; `failed` is how the run was judged.
 * Where the case compiled as it ran, this updates the build, which may then no longer be done.
 * Errors are as for cb_builder_build(). */
gboolean cb_builder_read_run(CbBuilder *builder, const CbBuildRequest *request, CbBuild *build,
                             const CbProcessResult *run, gboolean failed, GError **error);

/* Why the options may not have reached the code that the runs of `c` have tested, or NULL. It is
 * of use only if those runs ended alike. The builder owns it. */
const char *cb_builder_doubt(CbBuilder *builder, const CbCase *c);

/* Has such a doubt written to `journal`, and starts with that of a resumed run, which may be NULL.
 * Call it before the first build of `c`. */
void cb_builder_store_doubt(CbBuilder *builder, const CbCase *c, CbJournal *journal,
                            const char *earlier);

/* Whether a case that builds as it runs has been run, and was never seen to start a compiler. */
gboolean cb_builder_saw_no_compile(CbBuilder *builder, const CbCase *c);

/* Fails with CB_ERROR_INPUT if it is a script in which clang has compiled CUDA instead, so that
 * nvcc's flags are of no use to it. */
gboolean cb_builder_require_nvcc(CbBuilder *builder, const CbCase *c, GError **error);

/* Whether `c` is a command that compiles nothing, so that its options go to the PTX of the modules
 * that it loads. */
gboolean cb_builder_is_prebuilt(CbBuilder *builder, const CbCase *c);

/* FALSE if `c` is known to take no memory from a framework's pool. */
gboolean cb_builder_may_have_pools(CbBuilder *builder, const CbCase *c);

/* A new list of the units of a `command` case that were compiled by `tools` and by no others. */
char **cb_builder_units_of(CbBuilder *builder, const CbCase *c, CbTools tools);

/* For a CMake project, replaces each -DNAME=VALUE of `options` that names one of its cache
 * variables by the option that sets that. To learn them it configures the project, with `base`.
 * A build type among the options gets its flags. */
gboolean cb_builder_find_cmake_options(CbBuilder *builder, const CbCase *c, const CbOptions *base,
                                       CbOptions *options, GError **error);

/* Likewise configures it, and returns a note for each macro or variable of `options` that looks as
 * if it were meant for CMake. */
CbWords *cb_builder_doubt_cmake_options(CbBuilder *builder, const CbCase *c, const CbOptions *base,
                                        const CbOptions *options, GError **error);

/* Whether `options` are worth trying: as far as is known yet, each can reach a compiler of `c`. */
gboolean cb_builder_takes(CbBuilder *builder, const CbCase *c, const CbOptions *options);

/* The sources that a build plan can name; of a project, those that its builds have compiled so far.
 * The caller frees them. */
char **cb_builder_files(CbBuilder *builder, const CbCase *c);

/* Lines for the user's own build, in its language, that compile the sources of
 * `passing` with its options, and the rest with `failing`; or NULL if it cannot be said. The caller
 * frees it. */
char *cb_builder_workaround(CbBuilder *builder, const CbCase *c, const CbOptions *failing,
                            const CbBuildPlan *passing);

/* The user's own file, for the path that a build's debug records give: where CMake built a private
 * copy of the sources, they name the copy. It points into `path`. */
const char *cb_build_original_path(const char *path);

/* Shell lines for a user to paste in the case's `dir`: one that builds `c` with `options`, and one
 * that then runs it, which is NULL if there is no more to do. For a project the second is the first
 * with more words, and builds too. `nvcc` is as in CbBuilderSettings. Neither starts anything.
 * The caller frees them. */
char *cb_build_command(const CbCase *c, const CbOptions *options, const char *nvcc);
char *cb_build_run_command(const CbCase *c, const CbOptions *options, const char *nvcc);

/* ---- partial.c: Builds that compile only the device code of the sources whose kernels were
 * launched, for the driver's hook to load into a program that is already built. */

/* Lets a project have them, for the sets that differ from `failing` only in options for device
 * code. Of those options, its one whole build gets only the ones that are `given`. */
void cb_builder_allow_partial(CbBuilder *builder, const CbCase *c, const CbOptions *given,
                              const CbOptions *failing);

gboolean cb_builder_is_partial(CbBuilder *builder, const CbCase *c, const CbOptions *options);

/* Says that a set is likely to be built, the likeliest first. Where there are cores to spare, its
 * compiles start as soon as a run that fails, or is compared, has shown which sources are launched.
 */
void cb_builder_expect(CbBuilder *builder, const CbCase *c, const CbOptions *options,
                       gboolean plain);

/* Sets that have not been built yet, and plans, will give their options only to `files`, and
 * `failing` to the other sources. */
void cb_builder_blame(CbBuilder *builder, const CbCase *c, const char *const *files,
                      const CbOptions *failing);

/* So will the later builds of `options`. With a `rule` whose `module` is the program's own, only
 * its `kernels` are taken from them. */
void cb_builder_narrow(CbBuilder *builder, const CbCase *c, const CbOptions *options,
                       const CbHookRule *rule);

/* Keeps the list of the launched sources in the file `path`, and starts from what that holds. Call
 * it before any build. */
void cb_builder_keep_launched(CbBuilder *builder, const CbCase *c, const char *path);

/* From now on a project's builds are whole, and no set is narrowed. Returns whether that is new. */
gboolean cb_builder_widen(CbBuilder *builder, const CbCase *c);

/* Whether partial builds give their options to the program's module of that digest. */
gboolean cb_builder_replaces_module(CbBuilder *builder, const CbCase *c, guint64 module);

/* The longest that the device code of one launched source has taken to compile; 0 if none has. */
double cb_builder_device_code_seconds(CbBuilder *builder, const CbCase *c);

/* ---- own_flags.c: What a project's compilers were told in one of its builds, and where its build
 * files say so. */

/* Paths, libraries and outputs are not among these flags. Each list has a flag once. */
typedef struct {
    CbOptions *own;         /* the project's flags that no option displaced in some call */
    CbOptions *given;       /* the flags that some call had in the end, the options' among them */
    CbOptions *removed;     /* the flags that an option without=FLAG took out of some call */
    CbOptions *not_found;   /* the flags that such an option names, and no call had */
    char *digest;           /* equal for builds that gave each file the same compiler and flags */
    gboolean has_nvcc_call; /* or one of ptxas or NVRTC */
    gboolean has_device_link;
    gboolean has_host_files; /* gcc or clang compiled a source, and got no option for it */
} CbRecordedFlags;

/* Of the build of `c` with `options` and no plan. NULL if this process has made no such build, as
 * for any case but a project. It lasts as long as the builder. */
const CbRecordedFlags *cb_builder_recorded_flags(CbBuilder *builder, const CbCase *c,
                                                 const CbOptions *options);

/* Whether builds of `c` had the option without=`flag`, and none of them had the flag to remove. */
gboolean cb_builder_found_none_to_remove(CbBuilder *builder, const CbCase *c, const CbOption *flag);

/* The lines of the project's build files that spell `flag`, as "Makefile:3". The caller frees them.
 */
char **cb_builder_find_flag(CbBuilder *builder, const CbCase *c, const CbOption *flag);

#endif
