/* The user's files that a case is made of: which they are, and whether they have changed. */
#ifndef CUDABISECT_CASES_INPUTS_H
#define CUDABISECT_CASES_INPUTS_H

#include "cudabisect/model/case.h"
#include "cudabisect/store/journal.h"

/* What a change to a file during a run means. */
typedef enum {
    CB_INPUT_FIXED,        /* results can no longer be compared */
    CB_INPUT_UNDECIDED,    /* MAYBE_OUTPUT if the script's first run writes it, else FIXED */
    CB_INPUT_MAYBE_OUTPUT, /* the script wrote it, so it is no input after all */
    CB_INPUT_UNWATCHED,    /* nothing: it is an argument, which the program may read or write */
} CbInputRole;

typedef struct {
    char *path; /* absolute, and through the same links as the compiler goes */
    char *name; /* the way to it from the case's project or folder, free of links */
    CbInputRole role;
} CbInputFile;

/* Lists the files of `c`, each once, as CbInputFile:
 * - its sources; or its project's source and build files outside `out_dir`;
 * - the files that `options`, the environment, its commands and its arguments name;
 * - the headers that any of those include under any condition, and the libraries that -l names,
 *   from every folder that is named as a search path. The compiler's own folders are not searched.
 * `options` is all that the case may be given. The caller unrefs the result. */
GPtrArray *cb_inputs_find(const CbCase *c, const CbOptions *options, const char *out_dir);

/* Those files, as they were at one moment. */
typedef struct CbInputs CbInputs;

/* Borrows `c`. */
CbInputs *cb_inputs_new(const CbCase *c, const CbOptions *options, const char *out_dir);
void cb_inputs_free(CbInputs *inputs);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CbInputs, cb_inputs_free)

/* A new table of interned strings: each watched file's name to the SHA-256 of its content. */
GHashTable *cb_inputs_digests(const CbInputs *inputs);

/* From now on, `journal` is told of each file that turns out to be an output of the script. It must
 * have the case already, and outlive the last check. */
void cb_inputs_set_journal(CbInputs *inputs, CbJournal *journal);

/* Fails with CB_ERROR_SYSTEM once the content of a fixed file has changed. Cheap, and safe on any
 * thread. */
gboolean cb_inputs_check(CbInputs *inputs, GError **error);

/* The same, for when the case's script has just ended. The first call decides what is undecided. */
gboolean cb_inputs_check_after_script(CbInputs *inputs, GError **error);

#endif
