/* A workaround for some files of a project, in the language of its build. */
#ifndef CUDABISECT_CASES_WORKAROUND_H
#define CUDABISECT_CASES_WORKAROUND_H

#include "builder.h"

/* As CbKind.workaround. */
char *cb_remedy_for_make(const CbRemedy *remedy);
char *cb_remedy_for_cmake(const CbRemedy *remedy);

#endif
