/* A project's call of nvcc, and how a cell's options change it.
 *
 * The project's words are passed on exactly as they came, except those that the options override.
 */
#ifndef CUDABISECT_NVCC_COMMAND_H
#define CUDABISECT_NVCC_COMMAND_H

#include "cudabisect/model/plan.h"

typedef enum {
    CB_MODE_QUERY,   /* asks about nvcc: --version */
    CB_MODE_LISTING, /* prints something about the sources: -E, -M, --dryrun */
    CB_MODE_OBJECT,  /* -c */
    CB_MODE_CODE,    /* -ptx, -cubin, -fatbin */
    CB_MODE_ARCHIVE, /* -lib */
    CB_MODE_LINK,    /* a program, a shared library or a device link */
} CbNvccMode;

typedef struct {
    CbNvccMode mode;
    CbOptions *options; /* all that could be read, with options files opened */
    CbWords *sources;
    GPtrArray *groups; /* private */
} CbNvccCommand;

/* `words` are nvcc's arguments, and `dir` is where it starts. */
CbNvccCommand *cb_nvcc_command_parse(const char *const *words, const char *dir);
void cb_nvcc_command_free(CbNvccCommand *call);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CbNvccCommand, cb_nvcc_command_free)

/* The project's flags that `options` do not replace, without outputs, paths and libraries. */
CbOptions *cb_nvcc_command_tuning(const CbNvccCommand *call, const CbOptions *options);

/* An option of the project's that one of `options` can neither replace nor work beside, or NULL. */
const CbOption *cb_nvcc_command_obstacle(const CbNvccCommand *call, const CbOptions *options);

/* The call's arguments, with `options` winning over the project's own. */
CbWords *cb_nvcc_command_rewrite(const CbNvccCommand *call, const CbOptions *options);

/* The same for `source` alone. A call that links or archives compiles it to `object` instead. */
CbWords *cb_nvcc_command_rewrite_source(const CbNvccCommand *call, const CbOptions *options,
                                        const char *source, const char *object);

/* The same with `objects` in place of the sources, one for one. */
CbWords *cb_nvcc_command_rewrite_link(const CbNvccCommand *call, const CbOptions *options,
                                      const char *const *objects);

/* Whether nvcc makes one file of all the inputs, and not one of each. */
gboolean cb_nvcc_command_joins_inputs(const CbNvccCommand *call);

/* How to run the parts of a split call. Each function returns FALSE to stop. */
typedef struct {
    gboolean (*compile)(void *data, guint source, const CbOptions *options, const char *object);
    gboolean (*link)(void *data, const char *const *objects); /* NULL if there is no link */
    void *data;
} CbSplitRunner;

/* Compiles each of `sources` (named as in `plan`) by itself to an object whose path starts with
 * `prefix`, with the plan's options for it or else `options`, and then links the objects. FALSE if
 * it was stopped. */
gboolean cb_nvcc_command_split(const char *const *sources, const CbBuildPlan *plan,
                               const CbOptions *options, const char *prefix, CbSplitRunner runner);

#endif
