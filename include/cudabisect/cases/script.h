/* Where the flags go in the shell text of a `script` case. */
#ifndef CUDABISECT_CASES_SCRIPT_H
#define CUDABISECT_CASES_SCRIPT_H

#include "cudabisect/model/case.h"

typedef enum {
    CB_SCRIPT_USES_FLAGS,    /* it uses its arguments itself, and needs nothing added */
    CB_SCRIPT_GETS_FLAGS,    /* "$@" is added to its last command */
    CB_SCRIPT_IGNORES_FLAGS, /* it would be added to `exit`, or to code that uses no arguments */
    CB_SCRIPT_REJECTS_FLAGS, /* it would be added to something such as `fi` or `grep` */
    CB_SCRIPT_DROPS_FLAGS,   /* one of them would become the $0 of an `sh -c` */
    CB_SCRIPT_RUNS_FLAGS,    /* it would be added to a program that nvcc has built without them */
} CbScriptUse;

/* Owns its strings. */
typedef struct {
    CbScriptUse use;
    char *text;          /* for `sh -c`, with the flags as the shell's arguments */
    char *last;          /* its last command; of a compound command, only the closing word */
    gboolean several;    /* it has other commands than the last */
    gboolean background; /* it ends in `&` */
} CbScript;

/* Reads any text, but the result means something only if a POSIX shell accepts that text. */
CbScript *cb_script_read(const char *text);

/* The same for the script of `c`; NULL if it has none. */
CbScript *cb_script_of(const CbCase *c);

void cb_script_free(CbScript *script);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CbScript, cb_script_free)

/* Fails with CB_ERROR_INPUT if the script of `c` has a syntax error, or does not wait for its last
 * command. Runs none of it. A case without a script passes. */
gboolean cb_script_check(const CbCase *c, GError **error);

#endif
