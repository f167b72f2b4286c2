#include "cudabisect/base/error.h"

#include <errno.h>

GQuark cb_error_quark(void)
{
    return g_quark_from_static_string("cudabisect-error");
}

gboolean cb_fail(GError **error, CbErrorCode code, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_propagate_error(error, g_error_new_valist(CB_ERROR, (int)code, format, args));
    va_end(args);
    return FALSE;
}

gboolean cb_fail_errno(GError **error, const char *verb, const char *path)
{
    return cb_fail(error, CB_ERROR_SYSTEM, "cannot %s %s: %s", verb, path, g_strerror(errno));
}

gboolean cb_fail_with(GError **error, GError *cause)
{
    g_propagate_error(error, cause);
    return FALSE;
}
