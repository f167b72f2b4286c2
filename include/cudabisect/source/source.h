/* Reads and edits preprocessed C++. No I/O. */
#ifndef CUDABISECT_SOURCE_SOURCE_H
#define CUDABISECT_SOURCE_SOURCE_H

#include "cudabisect/base/words.h"
#include "cudabisect/model/edit.h"

/* ---- tokens.c: The tokens of preprocessed C++ that come from the user's own files.
 *
 * Those are the files that are neither system headers nor in the folder of cuda_runtime.h. */

typedef struct {
    const char *start; /* points into the text */
    gsize length;
    CbFileLine place; /* by the line markers */
} CbToken;

/* An array of CbToken. Of the operators of several characters, only "::" is one token. */
GArray *cb_tokens_read(const char *text);

gboolean cb_token_is(const CbToken *token, const char *word);
gboolean cb_token_is_one_of(const CbToken *token, const char *const *words);
gboolean cb_token_is_name(const CbToken *token);
gboolean cb_token_is_asm(const CbToken *token);

/* The token after `token`, or after the bracket that matches it; at most `end`. */
const CbToken *cb_token_skip(const CbToken *token, const CbToken *end);

/* ---- lambdas.c: Gives clang's lambdas the layout of nvcc's.
 *
 * nvcc puts a pointer of its own after the captures of a __host__ __device__ lambda. A kernel that
 * takes such a lambda would otherwise look for its later arguments in the wrong place. */

/* `text`, which clang has preprocessed, with one more capture in each such lambda; or NULL if it
 * has none. The caller frees it. */
char *cb_lambdas_pad(const char *text);

/* ---- repairs.c: Repairs: edits of preprocessed source that take one freedom away from the
 * optimiser.
 *
 * A correct program means the same with any of them. They touch only the user's own code, and keep
 * every line where it is. */

typedef enum {
    CB_REPAIR_RESTRICT,      /* drops a __restrict__ */
    CB_REPAIR_ZERO_LOCALS,   /* fills the variables of a declaration that have no initialiser */
    CB_REPAIR_POISON_LOCALS, /* the same, with bytes that make a huge negative number */
    CB_REPAIR_MATH_CALLS,    /* computes a call such as powf() in double */
    CB_REPAIR_WAIT_FOR_WARP, /* follows an assignment with __syncwarp() for the active threads */

    /* The rest are of asm statements. All but the first apply only to those with that fault. */
    CB_REPAIR_ASM,               /* makes it volatile, with a memory clobber */
    CB_REPAIR_ASM_KEEP_OUTPUTS,  /* gives "+" to an output that it reads, or may not set */
    CB_REPAIR_ASM_COPY_INPUTS,   /* gives it a copy of an input that it writes */
    CB_REPAIR_ASM_UPDATE_INPUTS, /* makes such an input an output too */
    CB_REPAIR_ASM_EARLY_CLOBBER, /* adds "&" where an output is written before an input is read */
} CbRepairKind;

/* An edit for each place in `text` that this kind applies to. The subject of an edit is the name of
 * the pointer or the function, the template of the asm statement, the names of the variables, or
 * the assignment. */
CbEdits *cb_repairs_find(const char *text, CbRepairKind kind);

/* The lines (CbLineRange) of each function that `tokens` (CbToken) define. */
GArray *cb_source_functions(const GArray *tokens);

/* ---- asm.c: Reads one asm statement, and repairs it. */

/* The text to put in place of the tokens from `keyword` to `close`, or NULL if `kind` does not
 * apply. `open` and `close` are its parentheses. It may set `template`. The caller frees both. */
char *cb_asm_repair(const CbToken *keyword, const CbToken *open, const CbToken *close,
                    CbRepairKind kind, char **template);

/* ---- differences.c: Where the user's own text differs between two preprocessings of one source.
 */

/* The edits that make `text` read as `other`: one for each line whose tokens differ, and one for
 * each stretch of lines that only one of them has, as under an #if. */
CbEdits *cb_differences_find(const char *text, const char *other);

/* ---- origins.c: Where the lines of a source that a program generated stand in its own files. */

/* A CbFileLine for each line of `generated`, with its number as the index; zeros for one that is in
 * none of `files`, which maps interned paths to texts. */
GArray *cb_origins_find(const char *generated, GHashTable *files);

/* The text with #line directives that give those places. The caller frees it. */
char *cb_origins_mark(const char *generated, const GArray *origins);

/* ---- translated.c: The same, for the functions that CuPy translated from Python. */

/* Sets the `origins` of those of the `generated` lines that are in such a function. */
void cb_translated_find(char **generated, GHashTable *files, GArray *origins);

/* ---- markers.c: The line markers in preprocessed text: `# 12 "x.h" 1 3`. */

typedef struct {
    guint line;       /* of the text that follows */
    const char *name; /* of its file, as it is written, with escapes; it points into the text */
    gsize length;
    gboolean entered, system;
} CbMarker;

/* Whether the line from `c` to `end` is a marker. */
gboolean cb_marker_read(const char *c, const char *end, CbMarker *marker);

/* Adds to `paths`, each once, the source and the files that it included; with `own_only`, no
 * system headers. */
void cb_markers_list(GBytes *text, gboolean own_only, CbWords *paths);

/* The same text, with each marker that names a path under the folder `from` moved under `to`. */
GBytes *cb_markers_move(GBytes *text, const char *from, const char *to);

/* Whether compiling the text would read a file that it does not hold: a precompiled header, or a
 * file that its inline assembly names. */
gboolean cb_markers_have_hidden_input(GBytes *text);

/* ---- definitions.c: The functions, classes and variables that the user's own text defines. */

typedef struct {
    const char *name;     /* interned, with no scope; "" for an operator */
    const char *owner;    /* interned: the name of its class, or NULL */
    CbFileLine place;     /* of its name */
    const CbToken *first; /* where an attribute may be put */
    const CbToken *body;  /* the brace that opens it, if it is a function; or NULL */
    const CbToken *end;
    gboolean is_shared; /* its name means the same in other sources */
    gboolean is_inline; /* or a template or a class: each source that uses it may define it */

    /* Digests. Attributes do not count, nor do a class's functions count for the class. */
    guint key;     /* of its scope, its name and its parameters' types */
    guint text;    /* of its tokens */
    guint meaning; /* of those, and of the source's own constants, types and functions among them */
} CbDefinition;

/* An array of CbDefinition, which point into `tokens`. A class comes after its members. */
GArray *cb_definitions_find(const GArray *tokens);

/* Whether it is a function, and not one for the device alone. */
gboolean cb_definition_runs_on_host(const CbDefinition *function);

/* ---- casts.c: The casts through which host code could break the rule of strict aliasing. */

/* For each host function of `text`, an edit that has gcc compile it with -fno-strict-aliasing. If
 * it has such casts, the edit has their lines, and its name for a subject. If not, the edit has no
 * subject, and the lines are its callers' casts and then its own accesses through pointers. */
CbEdits *cb_casts_find(const char *text);

/* ---- polls.c: The loops of host code that call nothing, and follow pointers only in their
 * condition. Such a loop may wait for another thread, or for the GPU, to change memory. */

/* For each, an edit that has it read memory again in every round. */
CbEdits *cb_polls_find(const char *text);

#endif
