/* The child's side of gpu.h: the only code that loads the CUDA driver.
 *
 * It answers on standard output, and on failure says why there and exits 1. */
#include "cudabisect/toolchain/gpu.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* From the driver's ABI, which does not change. */
enum { ATTRIBUTE_SM_MAJOR = 75, ATTRIBUTE_SM_MINOR = 76 };

static struct {
    int (*error_name)(int error, const char **name);
    int (*init)(unsigned flags);
    int (*api_version)(int *version);
    int (*count)(int *count);
    int (*device)(int *device, int ordinal);
    int (*name)(char *name, int size, int device);
    int (*attribute)(int *value, int attribute, int device);
    int (*retain_context)(void **context, int device);
    int (*use_context)(void *context);
    int (*allocate)(guint64 *address, size_t size);
    int (*fill)(guint64 address, unsigned value, size_t count);
    int (*download)(void *to, guint64 from, size_t size);
} cu;

static const struct {
    const char *symbol;
    void *function;
} imports[] = {
    { "cuGetErrorName", &cu.error_name },
    { "cuInit", &cu.init },
    { "cuDriverGetVersion", &cu.api_version },
    { "cuDeviceGetCount", &cu.count },
    { "cuDeviceGet", &cu.device },
    { "cuDeviceGetName", &cu.name },
    { "cuDeviceGetAttribute", &cu.attribute },
    { "cuDevicePrimaryCtxRetain", &cu.retain_context },
    { "cuCtxSetCurrent", &cu.use_context },
    { "cuMemAlloc_v2", &cu.allocate },
    { "cuMemsetD32_v2", &cu.fill },
    { "cuMemcpyDtoH_v2", &cu.download },
};

static gboolean ok(int result)
{
    if (result == 0)
        return TRUE;
    const char *name = NULL;
    cu.error_name(result, &name);
    printf("the driver answers %s (%d)\n", name ? name : "with an error", result);
    return FALSE;
}

static gboolean load(void)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    if (!library) {
        puts("the NVIDIA driver is not installed");
        return FALSE;
    }
    for (guint i = 0; i < G_N_ELEMENTS(imports); i++) {
        void *address = dlsym(library, imports[i].symbol);
        if (!address) {
            printf("the driver lacks %s\n", imports[i].symbol);
            return FALSE;
        }
        memcpy(imports[i].function, &address, sizeof address);
    }
    return ok(cu.init(0));
}

/* The driver tells only which CUDA it supports. Its own version is in its file's name, except under
 * WSL. */
static void print_version(void)
{
    Dl_info library;
    g_autofree char *file =
        dladdr((void *)cu.init, &library) ? realpath(library.dli_fname, NULL) : NULL;
    const char *suffix = file ? g_strrstr(file, ".so.") : NULL;
    int api = 0;
    if (suffix && !g_str_has_prefix(suffix, ".so.1"))
        puts(suffix + strlen(".so."));
    else if (ok(cu.api_version(&api)))
        printf("for CUDA %d.%d\n", api / 1000, api % 1000 / 10);
}

/* The driver's version, then "SM NAME" for each device. */
static gboolean list(void)
{
    int count;
    if (!ok(cu.count(&count)))
        return FALSE;
    print_version();
    for (int ordinal = 0; ordinal < count; ordinal++) {
        int device;
        int major;
        int minor;
        char name[256];
        if (!ok(cu.device(&device, ordinal)) || !ok(cu.name(name, sizeof name, device)) ||
            !ok(cu.attribute(&major, ATTRIBUTE_SM_MAJOR, device)) ||
            !ok(cu.attribute(&minor, ATTRIBUTE_SM_MINOR, device)))
            return FALSE;
        printf("%d%d %s\n", major, minor, name);
    }
    return TRUE;
}

static gboolean check(void)
{
    const unsigned written = 0x600DCAFE;
    unsigned found = 0;
    int device;
    void *context;
    guint64 address;
    if (!ok(cu.device(&device, 0)) || !ok(cu.retain_context(&context, device)) ||
        !ok(cu.use_context(context)) || !ok(cu.allocate(&address, sizeof found)) ||
        !ok(cu.fill(address, written, 1)) || !ok(cu.download(&found, address, sizeof found)))
        return FALSE;
    if (found != written)
        puts("a value written to its memory was read back changed");
    return found == written;
}

int cb_gpu_main(int argc, char **argv)
{
    const char *task = argv[argc - 1];
    if (!load())
        return EXIT_FAILURE;
    if (g_str_equal(task, "hold"))
        pause();
    return (g_str_equal(task, "check") ? check() : list()) ? EXIT_SUCCESS : EXIT_FAILURE;
}
