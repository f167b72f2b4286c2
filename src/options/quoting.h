/* Quotes values so that nvcc passes them on unchanged.
 *
 * nvcc reads the value of a flag as a list, with commas, quotes and backslashes of its own. It then
 * pastes the items into commands for `sh -c`, where a $(...) or a `;` would be run. Each family of
 * flags does both in its own way. Here a "literal" is what the tool is to get in the end. */
#ifndef CUDABISECT_OPTIONS_QUOTING_H
#define CUDABISECT_OPTIONS_QUOTING_H

#include "cudabisect/base/words.h"

typedef struct {
    gboolean in_quotes;  /* nvcc pastes an item between double quotes */
    gboolean unescapes;  /* nvcc takes off one level of backslashes */
    gboolean escapes;    /* nvcc itself puts a backslash before $ and ' */
    const char *refused; /* characters that no escape gets through */
} CbQuoting;

extern const CbQuoting cb_quoting_macro;       /* -D, -U */
extern const CbQuoting cb_quoting_path;        /* -I, -L, -isystem, -include */
extern const CbQuoting cb_quoting_host_tool;   /* -Xcompiler */
extern const CbQuoting cb_quoting_device_tool; /* -Xptxas, -Xcicc, -Xnvlink */
extern const CbQuoting cb_quoting_other_tool;  /* -Xlinker and the rest */

/* What a shell acts on in a bare word, and between double quotes. */
#define CB_SHELL_SPECIAL " \t\"'\\$`;&|<>()*?[]{}~#!"
#define CB_SHELL_SPECIAL_IN_QUOTES "\"\\$`"

/* Adds to `literals` what nvcc and its shell would make of `value` if the shell
 * expanded nothing. */
void cb_quoting_read(const CbQuoting *quoting, const char *value, CbWords *literals);

/* The words of an -optf file. Unlike a shell, nvcc takes off one level of backslashes, and then all
 * double quotes that are not still escaped. */
CbWords *cb_quoting_read_file(const char *text);

/* Appends an item that cb_quoting_read() reads as `literal`. With `for_shell`, what the shell would
 * expand is escaped too; without, the item is as a person would write it. */
void cb_quoting_write(const CbQuoting *quoting, const char *literal, gboolean for_shell,
                      GString *out);

/* `text` with a backslash before each of `special` that has none yet. The caller frees it. */
char *cb_quoting_escape(const char *text, const char *special);

#endif
