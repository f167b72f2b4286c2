/* Making options, each in its one spelling. All that these return is interned. */
#ifndef CUDABISECT_OPTIONS_OPTION_H
#define CUDABISECT_OPTIONS_OPTION_H

#include "flags.h"

/* As in CMake's cache. Without the suffix it would be the environment variable. */
#define CB_BUILD_TYPE_NAME "CMAKE_BUILD_TYPE:STRING"

/* `value` is a literal (see quoting.h), or NULL for a flag that takes none. */
const CbOption *cb_option_of_flag(const CbFlag *flag, const char *value);

/* `flag` is an -Xtool. This one passes on `tool_flag` with `value`, which may be NULL... */
const CbOption *cb_option_of_tool_flag(const CbFlag *flag, const CbFlag *tool_flag,
                                       const char *value);

/* ... and this one, `n` literals that are not looked into. */
const CbOption *cb_option_of_tool_words(const CbFlag *flag, const char *const *literals, guint n);

const CbOption *cb_option_of_unknown(const char *word);
const CbOption *cb_option_of_file(const char *path);
const CbOption *cb_option_of_build_type(const char *type);

/* Whether `option` is words for a tool whose meaning is not known here. */
gboolean cb_option_is_opaque(const CbOption *option);

/* `option` with its relative paths under `dir`. */
const CbOption *cb_option_anchor(const CbOption *option, const char *dir);

/* The `cost` of an option whose other fields are set. */
guint cb_option_cost(const CbOption *option);

#endif
