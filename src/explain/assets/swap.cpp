// Linked into a program to run some of its kernels from another build of it. The linker's --wrap
// puts these functions between the program and the CUDA runtime.
//
// $CUDABISECT_SWAP_MODULES is a folder with each module of the program as N.failing, and its
// counterpart from the other build as N.passing. $CUDABISECT_SWAP_NAMES is a file that lists, each
// between line breaks, the kernels and variables to register with the counterpart.
//
// It runs before main(), in any order with the program's own constructors, so it has none.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

namespace
{
struct Wrapper {
    int magic, version;
    const void *data, *prelinked;
};

struct Counterpart {
    void **original, **handle;
    Wrapper wrapper;
    Counterpart *next;
};

const size_t HEADER_BYTES = 16; // of a module; it holds the size of the rest

Counterpart *counterparts;
char *names;

char *load(const char *path, size_t *size)
{
    FILE *file = fopen(path, "rb");
    if (!file)
        return NULL;
    fseek(file, 0, SEEK_END);
    *size = ftell(file);
    fseek(file, 0, SEEK_SET);
    char *contents = static_cast<char *>(calloc(*size + 1, 1));
    if (!contents || fread(contents, 1, *size, file) != *size)
        abort();
    fclose(file);
    return contents;
}

char *load_module(int number, const char *side, size_t *size)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/%d.%s", getenv("CUDABISECT_SWAP_MODULES"), number, side);
    return load(path, size);
}

// NULL for a module that is not the program's own, such as a static library's.
char *load_counterpart(const void *module)
{
    size_t size;
    for (int number = 0; char *failing = load_module(number, "failing", &size); number++) {
        bool same = size >= HEADER_BYTES && !memcmp(module, failing, HEADER_BYTES) &&
                    !memcmp(module, failing, size);
        free(failing);
        if (same)
            return load_module(number, "passing", &size);
    }
    return NULL;
}

Counterpart *counterpart_of(void **original)
{
    Counterpart *counterpart = counterparts;
    while (counterpart && counterpart->original != original)
        counterpart = counterpart->next;
    return counterpart;
}

void **choose(void **original, const char *name)
{
    size_t size;
    if (!names && !(names = load(getenv("CUDABISECT_SWAP_NAMES"), &size)))
        abort();
    Counterpart *counterpart = counterpart_of(original);
    for (const char *at = names; counterpart && (at = strstr(at + 1, name));)
        if (at[-1] == '\n' && at[strlen(name)] == '\n')
            return counterpart->handle;
    return original;
}
} // namespace

// A project may link programs that have no CUDA runtime, so the real functions may be missing. And
// each of its shared libraries may have a runtime of its own, so each keeps its own wrappers.
#pragma weak __real___cudaRegisterFatBinary
#pragma weak __real___cudaRegisterFatBinaryEnd
#pragma weak __real___cudaUnregisterFatBinary
#pragma weak __real___cudaRegisterFunction
#pragma weak __real___cudaRegisterVar

extern "C" {
void **__real___cudaRegisterFatBinary(Wrapper *);
void __real___cudaRegisterFatBinaryEnd(void **);
void __real___cudaUnregisterFatBinary(void **);
void __real___cudaRegisterFunction(void **, void *, void *, const char *, int, void *, void *,
                                   void *, void *, void *);
void __real___cudaRegisterVar(void **, void *, void *, const char *, int, size_t, int, int);

#pragma GCC visibility push(hidden)

void **__wrap___cudaRegisterFatBinary(Wrapper *wrapper)
{
    void **original = __real___cudaRegisterFatBinary(wrapper);
    if (char *module = load_counterpart(wrapper->data)) {
        Counterpart *counterpart = static_cast<Counterpart *>(calloc(1, sizeof(Counterpart)));
        counterpart->original = original;
        counterpart->wrapper.magic = wrapper->magic;
        counterpart->wrapper.version = 1;
        counterpart->wrapper.data = module;
        counterpart->handle = __real___cudaRegisterFatBinary(&counterpart->wrapper);
        counterpart->next = counterparts;
        counterparts = counterpart;
    }
    return original;
}

void __wrap___cudaRegisterFatBinaryEnd(void **original)
{
    __real___cudaRegisterFatBinaryEnd(original);
    if (Counterpart *counterpart = counterpart_of(original))
        __real___cudaRegisterFatBinaryEnd(counterpart->handle);
}

void __wrap___cudaUnregisterFatBinary(void **original)
{
    if (Counterpart *counterpart = counterpart_of(original))
        __real___cudaUnregisterFatBinary(counterpart->handle);
    __real___cudaUnregisterFatBinary(original);
}

void __wrap___cudaRegisterFunction(void **original, void *host, void *device, const char *name,
                                   int limit, void *thread, void *block, void *block_size,
                                   void *grid_size, void *warp_size)
{
    __real___cudaRegisterFunction(choose(original, name), host, device, name, limit, thread, block,
                                  block_size, grid_size, warp_size);
}

void __wrap___cudaRegisterVar(void **original, void *host, void *device, const char *name,
                              int is_extern, size_t size, int is_constant, int is_global)
{
    __real___cudaRegisterVar(choose(original, name), host, device, name, is_extern, size,
                             is_constant, is_global);
}
}
