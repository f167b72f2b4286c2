/* Recomputes the GNU build id of a program, after device code has been patched into it. */
#ifndef CUDABISECT_NVCC_BUILDID_H
#define CUDABISECT_NVCC_BUILDID_H

#include <glib.h>

/* Whether cb_buildid_renew() is right for what this linker makes: `program`, fresh from the link,
 * has no build id, or has the very one that it would be given. */
gboolean cb_buildid_is_understood(GBytes *program);

/* Gives `program` the build id that GNU ld would, if it has one. FALSE if it is no ELF64 file or
 * its id is not a SHA-1. */
gboolean cb_buildid_renew(GByteArray *program);

#endif
