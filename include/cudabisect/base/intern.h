/* Interned strings: equal ones are one pointer, which lasts as long as the process. */
#ifndef CUDABISECT_BASE_INTERN_H
#define CUDABISECT_BASE_INTERN_H

/* NULL stays NULL. Any thread may call it. Use this and never g_intern_string(), whose memory grows
 * with the square of the number of strings. */
const char *cb_intern(const char *text);

#endif
