#include "symbols.h"

#include <dlfcn.h>
#include <stddef.h>

/* The version that dlsym() has had since glibc was ported to the processor. */
#ifdef __x86_64__
#define DLSYM_VERSION "GLIBC_2.2.5"
#else
#define DLSYM_VERSION "GLIBC_2.17"
#endif

typedef void *(*Dlsym)(void *library, const char *name);

/* Another preloaded library may have a dlsym() too, which then comes after ours. */
static Dlsym next_dlsym(void)
{
    static _Atomic Dlsym next;
    if (!next)
        next = (Dlsym)((Dlsym)dlvsym(RTLD_NEXT, "dlsym", DLSYM_VERSION))(RTLD_NEXT, "dlsym");
    return next;
}

void *cb_symbol_in(void *library, const char *name)
{
    return next_dlsym()(library, name);
}

void *cb_symbol_next(const char *name)
{
    return cb_symbol_in(RTLD_NEXT, name);
}

static bool is_ours(const void *address)
{
    Dl_info ours, theirs;
    return dladdr((void *)is_ours, &ours) && dladdr(address, &theirs) &&
           ours.dli_fbase == theirs.dli_fbase;
}

/* A library that was opened with RTLD_LOCAL, as Python's extensions are, has dependencies that no
 * other can see. The main program cannot be opened by its name, and sees what all others do. */
void *cb_symbol_for(const void *caller, const char *name)
{
    Dl_info info;
    void *library = dladdr(caller, &info) ? dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    void *found = library ? cb_symbol_in(library, name) : NULL;
    if (library)
        dlclose(library);
    return found && !is_ours(found) ? found : cb_symbol_next(name);
}

static void *find_and_replace(void *library, const char *name, const void *caller)
{
    void *real = cb_symbol_in(library, name);
    if (real && is_ours(real))
        real = cb_symbol_for(caller, name);
    return real ? cb_symbol_replace(name, real) : NULL;
}

/* RTLD_NEXT and RTLD_DEFAULT depend on who asks, which the C library tells from the return address.
 * So the last call must be compiled as a jump, as it is at -O2. A sanitizer asks with RTLD_NEXT
 * before it is ready for any other call. */
CB_EXPORT(void *, dlsym, (void *library, const char *name))
{
    if (library != RTLD_NEXT && cb_symbol_is_wanted(name))
        return find_and_replace(library, name, __builtin_return_address(0));
    return next_dlsym()(library, name);
}
