/* Finds a source's nvcc command in a compilation database, compile_commands.json. */
#ifndef CUDABISECT_MATRIX_COMPILE_COMMANDS_H
#define CUDABISECT_MATRIX_COMPILE_COMMANDS_H

#include <glib.h>

typedef struct {
    char *dir;      /* where it starts; absolute */
    char **words;   /* as cb_pasted_read() takes them */
    guint n_others; /* later entries that compile the same source with nvcc */
} CbCompileCommand;

/* The first entry of the database at `path` that compiles `file` with nvcc. `file` is a path from
 * the current folder, or the end of the path of just one source. Errors are CB_ERROR_INPUT. */
CbCompileCommand *cb_compile_command_find(const char *path, const char *file, GError **error);

void cb_compile_command_free(CbCompileCommand *command);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CbCompileCommand, cb_compile_command_free)

#endif
