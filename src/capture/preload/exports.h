/* Changes the addresses that a shared library exports. */
#ifndef CUDABISECT_CAPTURE_PRELOAD_EXPORTS_H
#define CUDABISECT_CAPTURE_PRELOAD_EXPORTS_H

#include <link.h>
#include <stdbool.h>

/* Sets `real` to the address of the function `name` in `library`, or to 0 if it has none. Unless
 * `replacement` is 0, every later lookup of that name finds `replacement` instead. Call it before
 * the library is relocated. Returns false, with errno, if the library cannot be changed. */
__attribute__((visibility("hidden"))) bool cb_export_replace(const struct link_map *library,
                                                             const char *name,
                                                             uintptr_t replacement,
                                                             uintptr_t *real);

#endif
