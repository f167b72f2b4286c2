/* Finds where a project's build files spell a flag. */
#ifndef CUDABISECT_CASES_BUILD_FILES_H
#define CUDABISECT_CASES_BUILD_FILES_H

#include "cudabisect/options/options.h"
#include "tree.h"

/* As cb_builder_find_flag(). The files are read as text, so a line that is listed may be one that
 * the build passes over, and a flag that is put together from parts is not found. */
char **cb_build_files_find_flag(const CbTree *tree, const CbOption *flag);

#endif
