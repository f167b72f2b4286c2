/* What CMake found out about the compilers in one build folder, planted in another so that it need
 * not find it out again. Nothing is carried over that a project or a build type decides. */
#ifndef CUDABISECT_CASES_CMAKE_DETECTION_H
#define CUDABISECT_CASES_CMAKE_DETECTION_H

#include <glib.h>

/* `seed` is a build folder that was configured, and must last; `folder` is an empty one. */
gboolean cb_seed_plant(const char *seed, const char *folder, GError **error);

#endif
