/* Cuts a PTX module into its top-level statements: directives, variables and whole functions. */
#ifndef CUDABISECT_PTX_STATEMENT_H
#define CUDABISECT_PTX_STATEMENT_H

#include <glib.h>

/* Moves the statement at `at` into `statement`, less its comments, and returns where it ends. */
const char *cb_ptx_take_statement(const char *at, GString *statement);

#endif
