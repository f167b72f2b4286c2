/* Moves functions and kernels from one PTX module into another. */
#ifndef CUDABISECT_PTX_TRANSPLANT_H
#define CUDABISECT_PTX_TRANSPLANT_H

#include <glib.h>

/* `names` maps some names in the donor module to the names that they have in the other. The kernels
 * and functions among them are moved, with all that they use. For the variables among them, the
 * other module's own are used. Whatever else is moved gets a name that clashes with nothing. */

/* The definitions that are moved, without a header. The caller frees it. */
char *cb_ptx_extract(const char *donor, GHashTable *names);

/* `ptx` with those definitions in place of its own. The caller frees it. */
char *cb_ptx_transplant(const char *ptx, const char *donor, GHashTable *names);

#endif
