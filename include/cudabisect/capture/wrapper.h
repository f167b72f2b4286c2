/* The compiler wrapper: this program, started in place of a compiler that a build has called. */
#ifndef CUDABISECT_CAPTURE_WRAPPER_H
#define CUDABISECT_CAPTURE_WRAPPER_H

#include <glib.h>

/* Whether this process was started in a compiler's place. main() asks before anything else. */
gboolean cb_wrapper_invoked(int argc, char **argv);

/* Carries out that call with the options of the cell, and returns the compiler's exit status. */
int cb_wrapper_main(int argc, char **argv);

#endif
