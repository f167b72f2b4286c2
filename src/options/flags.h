/* The flags of nvcc, and of the tools that it drives. */
#ifndef CUDABISECT_OPTIONS_FLAGS_H
#define CUDABISECT_OPTIONS_FLAGS_H

#include "cudabisect/options/options.h"
#include "quoting.h"

/* A flag with none of these takes no value. One with a value is written "-name=value" unless it is
 * joined or apart. */
typedef enum {
    CB_SYNTAX_VALUE = 1 << 0,
    CB_SYNTAX_JOINED = 1 << 1, /* "-O2" */
    CB_SYNTAX_APART = 1 << 2,  /* "-gencode arch=..." */
    CB_SYNTAX_LIST = 1 << 3,   /* each item of its value is an option */
    CB_SYNTAX_ADDS = 1 << 4,   /* another one adds to it, and does not replace it */
} CbSyntax;

/* A table of these ends with a row whose name is NULL. */
typedef struct {
    const char *name;
    const char *long_name; /* or NULL */
    CbSyntax syntax;
    CbStage stage;
    CbTrait traits;
} CbFlag;

/* A flag of nvcc whose value is text for another program. */
typedef struct {
    const char *name;
    const CbQuoting *quoting;
    const CbFlag *tool_flags; /* for -Xtool, the tool's own; else NULL */
} CbForwarder;

extern const CbFlag cb_nvcc_flags[];

/* The row of `table` that `word` spells, or NULL. `*value` is the value within `word`, or NULL. */
const CbFlag *cb_flag_find(const CbFlag *table, const char *word, const char **value);

/* NULL if nvcc reads the value of `flag` itself. */
const CbForwarder *cb_flag_forwarder(const CbFlag *flag);

/* The words that nvcc takes `word` for, with spaces between; or NULL if it is no alias. */
const char *cb_flag_alias(const char *word);

#endif
