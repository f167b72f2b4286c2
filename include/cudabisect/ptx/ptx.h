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

/* The mangled name of the kernel whose body holds the byte at `offset`; NULL if that is in another
 * function. The caller frees it. */
char *cb_ptx_kernel_at(const char *ptx, gsize offset);

/* The set of the names, lent by `symbols`, of `kernels` and of all that they use. */
GHashTable *cb_ptx_reachable(const GPtrArray *symbols, const GPtrArray *kernels);

/* Maps the name of each kernel to such a set for that kernel alone. */
GHashTable *cb_ptx_reachable_by_kernel(const GPtrArray *symbols);

/* `kernel` and the functions that it calls, with nothing but their code. The caller frees it. */
char *cb_ptx_listing(const GPtrArray *symbols, const char *kernel);

/* The module with only those of its kernels that are in `names`. The caller frees it. */
char *cb_ptx_share(const char *ptx, GHashTable *names);

/* ---- transplant.c: Moves functions and kernels from one PTX module into another. */

/* `names` maps some names in the donor module to the names that they have in the other. The kernels
 * and functions among them are moved, with all that they use. For the variables among them, the
 * other module's own are used. Whatever else is moved gets a name that clashes with nothing. */

/* The definitions that are moved, without a header. The caller frees it. */
char *cb_ptx_extract(const char *donor, GHashTable *names);

/* `ptx` with those definitions in place of its own. The caller frees it. */
char *cb_ptx_transplant(const char *ptx, const char *donor, GHashTable *names);

/* ---- statement.c: Cuts a module into its top-level statements: directives, variables and whole
 * functions. */

/* Moves the statement at `at` into `statement`, less its comments, and returns where it ends. */
const char *cb_ptx_take_statement(const char *at, GString *statement);

#endif
