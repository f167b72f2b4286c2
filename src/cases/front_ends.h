/* What is known of the libraries that compile GPU code as a program runs: where each keeps what it
 * has compiled, and how a user gives it options. */
#ifndef CUDABISECT_CASES_FRONT_ENDS_H
#define CUDABISECT_CASES_FRONT_ENDS_H

#include "cudabisect/options/reach.h"

/* Makes a cache for each front end under `folder`, and adds the variables that choose it to `env`.
 * A front end does not know of the options that we add, so with a shared cache one set would run
 * another's code, and the user's next run would too. */
gboolean cb_front_ends_make_caches(const char *folder, CbWords *env, GError **error);

/* Triton reads PTXAS_OPTIONS from version 3.6 on. */
typedef enum { CB_TRITON_UNKNOWN, CB_TRITON_BEFORE_3_6, CB_TRITON_FROM_3_6 } CbTriton;

/* What the caches have shown of a command's front ends. It starts as all zeros. */
typedef struct {
    guint in_use; /* a bit for each that has written to its cache */
    CbTriton triton;
} CbFrontEnds;

/* Adds to `seen` what the caches under `folder` show. */
void cb_front_ends_note_use(CbFrontEnds *seen, const char *folder);

/* Lines that give `options` to `units`, in the terms of the front ends that were `seen`, or that
 * say why these cannot be given them. NULL if `options` are more than flags to add. `tools_by_unit`
 * has the CbTools that compiled each unit. The caller frees the lines. */
char *cb_front_ends_workaround(const CbFrontEnds *seen, GHashTable *tools_by_unit,
                               const char *const *units, const CbOptions *options);

#endif
