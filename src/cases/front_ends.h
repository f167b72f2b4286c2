/* What is known of the libraries that compile GPU code as a program runs: where each keeps what it
 * has compiled, and how a user gives it options. */
#ifndef CUDABISECT_CASES_FRONT_ENDS_H
#define CUDABISECT_CASES_FRONT_ENDS_H

#include "cudabisect/options/reach.h"

/* Makes a cache for each front end under `folder`, and adds the variables that choose it to `env`.
 * A front end does not know of the options that we add, so with a shared cache one set would run
 * another's code, and the user's next run would too. */
gboolean cb_front_ends_make_caches(const char *folder, CbWords *env, GError **error);

/* The front ends that have written to their caches under `folder`, as a set of bits. */
guint cb_front_ends_in_use(const char *folder);

/* Lines that give `options` to `units`, which `tools` compiled, in the terms of those `in_use`.
 * The caller frees it. */
char *cb_front_ends_workaround(guint in_use, CbTools tools, const char *const *units,
                               const CbOptions *options);

#endif
