/* Text that cannot be what the user meant, or that nvcc would not leave as text. */
#ifndef CUDABISECT_OPTIONS_CHECKS_H
#define CUDABISECT_OPTIONS_CHECKS_H

#include <glib.h>

/* Each fails with CB_ERROR_INPUT. */

gboolean cb_check_one_line(const char *word, GError **error);

/* No dashes, quotes or spaces from a web page. Only for text that is no path and no macro, since
 * those may well hold them. */
gboolean cb_check_look_alikes(const char *word, GError **error);

/* None of `refused` in `text`, which is the value of flag `name`, or a file if that is NULL. */
gboolean cb_check_passable(const char *name, const char *text, const char *refused, GError **error);

#endif
