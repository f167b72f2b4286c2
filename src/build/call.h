/* A project's call of nvcc, and what a cell's options make of it.
 *
 * The project's words are passed on exactly as they came, but for those that must give way. */
#ifndef CUDABISECT_BUILD_CALL_H
#define CUDABISECT_BUILD_CALL_H

#include "argv.h"

typedef enum {
    CB_CALL_QUERY,   /* asks about nvcc: --version */
    CB_CALL_LISTING, /* prints something about the sources: -E, -M, --dryrun */
    CB_CALL_OBJECT,  /* -c */
    CB_CALL_CODE,    /* -ptx, -cubin, -fatbin */
    CB_CALL_ARCHIVE, /* -lib */
    CB_CALL_LINK,    /* a program, a shared library or a device link */
} CbCallKind;

typedef struct {
    CbCallKind kind;
    CbOptions *options; /* all that could be read, with options files opened */
    CbArgv *sources;
    GPtrArray *groups; /* private */
} CbCall;

/* `words` are nvcc's arguments, and `dir` is where it starts. */
CbCall *cb_call_parse(const char *const *words, const char *dir);
void cb_call_free(CbCall *call);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CbCall, cb_call_free)

/* The project's last option with this name, or NULL. */
const CbOption *cb_call_find(const CbCall *call, const char *name);

/* Those options of the project's that steer the compiler and that `options` do not replace. */
CbOptions *cb_call_tuning(const CbCall *call, const CbOptions *options);

/* An option of the project's that one of `options` can neither replace nor work beside, or NULL. */
const CbOption *cb_call_obstacle(const CbCall *call, const CbOptions *options);

/* The call's arguments, with `options` winning over the project's own. */
CbArgv *cb_call_rewrite(const CbCall *call, const CbOptions *options);

/* The same for `source` alone. A call that links or archives compiles it to `object` instead. */
CbArgv *cb_call_rewrite_source(const CbCall *call, const CbOptions *options, const char *source,
                               const char *object);

/* The same with `objects` in place of the sources, one for one. */
CbArgv *cb_call_rewrite_link(const CbCall *call, const CbOptions *options,
                             const char *const *objects);

#endif
