/* Reads nvcc's own command-line syntax: flags with their values, and options files. */
#ifndef CUDABISECT_OPTIONS_COMMAND_H
#define CUDABISECT_OPTIONS_COMMAND_H

#include "cudabisect/options/options.h"

typedef struct {
    const char *const *next; /* the words that are left */
    const char *dir;         /* where options files are; NULL for the current folder */
    guint files_read;
    CbOptions *options; /* what has been read */
} CbCommandReader;

/* Each reads the next word, with any that belong to it. Errors are CB_ERROR_INPUT. */
gboolean cb_command_read_flag(CbCommandReader *reader, GError **error);
gboolean cb_command_read_file(CbCommandReader *reader, GError **error);

#endif
