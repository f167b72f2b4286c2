#include "cudabisect/replay/driver.h"

#include <dlfcn.h>
#include <stdio.h>

CbDriver cb_cu;

void *cb_driver_open(void *(*find)(void *library, const char *name))
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    if (!library)
        return NULL;
#define FIND(name, ...) cb_cu.name = (int (*)(__VA_ARGS__))find(library, "cu" #name);
    CB_DRIVER_FUNCTIONS(FIND)
    return library;
}

/* An illegal address, the watchdog, a failed assertion; the six from a broken stack to an
 * unspecified failure; and leaked tensor memory. */
bool cb_driver_is_fault(int error)
{
    return error == 700 || error == 702 || error == 710 || (error >= 714 && error <= 719) ||
           error == 721;
}

void cb_driver_name_error(int error, char *name, size_t size)
{
    const char *known = NULL;
    cb_cu.GetErrorName(error, &known);
    (void)snprintf(name, size, "%s", known ? known : "CUDA_ERROR_UNKNOWN");
}
