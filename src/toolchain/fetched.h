/* Tells a folder that cudabisect fetched, and so may delete, from one of the user's. */
#ifndef CUDABISECT_TOOLCHAIN_FETCHED_H
#define CUDABISECT_TOOLCHAIN_FETCHED_H

#include <glib.h>

/* Writes a list of the files under `folder` into it, as those that were fetched. */
gboolean cb_fetched_record(const char *folder, GError **error);

/* Whether `folder` is no link, was fetched, and holds only files that came with it. If not, the
 * error is CB_ERROR_INPUT and says why. */
gboolean cb_fetched_check(const char *folder, GError **error);

#endif
