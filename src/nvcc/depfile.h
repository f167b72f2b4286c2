/* The list of dependencies that nvcc writes by itself for -MD and -MMD. */
#ifndef CUDABISECT_NVCC_DEPFILE_H
#define CUDABISECT_NVCC_DEPFILE_H

#include "graph.h"

/* Writes it for a graph that has run. Fails if the arguments do not say what is wanted. */
gboolean cb_depfile_write(const CbGraph *graph, GError **error);

#endif
