/* Splits PTX, as cicc writes it, into its kernels, functions and variables. */
#ifndef CUDABISECT_PTX_PTX_H
#define CUDABISECT_PTX_PTX_H

#include <glib.h>

typedef enum { CB_PTX_KERNEL, CB_PTX_FUNCTION, CB_PTX_VARIABLE } CbPtxKind;

typedef struct {
    CbPtxKind kind;
    char *name; /* mangled */
    char *text; /* its definition, without comments */
} CbPtxSymbol;

/* The target of a module (90), or 0. */
guint cb_ptx_target(const char *ptx);

/* The same as a name, with any suffix that gives it more instructions: "90a". The caller frees it.
 */
char *cb_ptx_target_name(const char *ptx);

/* The length of the directives that a module must start with. */
gsize cb_ptx_header_length(const char *ptx);

/* `ptx` with the .version line of the module `other`. The caller frees it. */
char *cb_ptx_with_version_of(const char *ptx, const char *other);

/* The definitions (CbPtxSymbol) in one module or several. Variables are those in global or constant
 * memory, less the compiler's own tables and strings. */
GPtrArray *cb_ptx_read(const char *ptx);

/* The set of the names, lent by `symbols`, of `kernels` and of all that they use. */
GHashTable *cb_ptx_reachable(const GPtrArray *symbols, const GPtrArray *kernels);

/* `kernel` and the functions that it calls, with nothing but their code. The caller frees it. */
char *cb_ptx_listing(const GPtrArray *symbols, const char *kernel);

/* A module with just those kernels that are in `names`, or just those that are not, for linking
 * with the other share of a module like it: they have their variables in common, and nothing else.
 * The caller frees it. */
char *cb_ptx_share(const char *ptx, GHashTable *names, gboolean in_names);

/* Kernels that must come from one module, with the variables that tie them to it. */
typedef struct {
    GPtrArray *kernels, *variables; /* names, lent by the symbols */
} CbPtxGroup;

/* An array that frees its groups, and a new empty group at its end. */
GPtrArray *cb_ptx_groups_new(void);
CbPtxGroup *cb_ptx_groups_add(GPtrArray *groups);

/* Parts the kernels into the smallest groups such that no two groups use one variable, and none
 * launches a kernel of another. Symbols of one name count as one. Returns CbPtxGroup. */
GPtrArray *cb_ptx_group(const GPtrArray *symbols);

/* ---- transplant.c: Moves functions and kernels from one PTX module into another. */

/* `names` maps some names in the donor module to the names that they have in the other. The kernels
 * and functions among them are moved, with all that they use. For the variables among them, the
 * other module's own are used. Whatever else is moved gets a name that clashes with nothing. */

/* The definitions that are moved, without a header. The caller frees it. */
char *cb_ptx_extract(const char *donor, GHashTable *names);

/* `ptx` with those definitions in place of its own. The caller frees it. */
char *cb_ptx_transplant(const char *ptx, const char *donor, GHashTable *names);

#endif
