/* The options worth trying when the user names none. */
#ifndef CUDABISECT_OPTIONS_CATALOGUE_H
#define CUDABISECT_OPTIONS_CATALOGUE_H

#include "cudabisect/options/options.h"

/* Alternatives for one setting. Not every toolkit accepts every one. */
typedef struct {
    const char *name;          /* "ptxas" and "cicc" hold the levels, from -O3 down to -O0 */
    const char *const *values; /* for cb_options_parse(); may hold sm_native and compute_native */
} CbCatalogueEntry;

/* Ends with an entry whose name is NULL. Targets older than the GPU's depend on the toolkit, and
 * are for the caller to add to the entry "target". */
extern const CbCatalogueEntry cb_catalogue[];

/* The values of the catalogue that are tried first, in this order: for a program that fails, and
 * for one that passes. Each list ends with NULL. */
extern const char *const cb_likeliest_cures[];
extern const char *const cb_likeliest_triggers[];

#endif
