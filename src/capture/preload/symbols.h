/* How a preloaded library takes the place of other libraries' functions.
 *
 * A function that it exports is found before the real one by code that was linked with that. Code
 * that asks dlsym() for the real one, as front ends and the CUDA runtime do, is caught there. */
#ifndef CUDABISECT_CAPTURE_PRELOAD_SYMBOLS_H
#define CUDABISECT_CAPTURE_PRELOAD_SYMBOLS_H

#include <stdbool.h>

/* Begins the definition of the exported function `name`. In C it is called exported_NAME, so that
 * no declaration, macro or inline version in the system's headers gets in its way. */
#define CB_EXPORT(Result, name, parameters)                                                        \
    __attribute__((visibility("default"))) Result exported_##name parameters __asm__(#name);       \
    Result exported_##name parameters

/* The function that the exported `name` has taken the place of. */
#define CB_NEXT(name)                                                                              \
    __extension__({                                                                                \
        static void *_Atomic next;                                                                 \
        if (!next)                                                                                 \
            next = cb_symbol_next(#name);                                                          \
        (__typeof__(&exported_##name))next;                                                        \
    })
void *cb_symbol_next(const char *name);

/* The real dlsym(). */
void *cb_symbol_in(void *library, const char *name);

/* What `name` would mean to the code at `caller` if this library were not there; or NULL. */
void *cb_symbol_for(const void *caller, const char *name);

/* Each library defines these two. The first is asked at every call of dlsym(). If it says yes and
 * the symbol exists, the caller gets what the second makes of that. */
bool cb_symbol_is_wanted(const char *name);
void *cb_symbol_replace(const char *name, void *real);

#endif
