// Linked into a program to run some of its kernels from another build of it. The linker's --wrap
// puts these functions between the program and the CUDA runtime.
//
// $CUDABISECT_SWAP_MODULES is a folder with each module of the program as N.failing, and its twin
// from the other build as N.passing. $CUDABISECT_SWAP_NAMES is a file that lists, each between line
// breaks, the kernels and variables to register with the twin.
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

struct Twin {
    void **original, **handle;
    Wrapper wrapper;
    Twin *next;
};

const size_t HEADER_BYTES = 16; // of a module; it holds the size of the rest

Twin *twins;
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
char *load_twin(const void *module)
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

Twin *twin_of(void **original)
{
    Twin *twin = twins;
    while (twin && twin->original != original)
        twin = twin->next;
    return twin;
}

void **choose(void **original, const char *name)
{
    size_t size;
    if (!names && !(names = load(getenv("CUDABISECT_SWAP_NAMES"), &size)))
        abort();
    Twin *twin = twin_of(original);
    for (const char *at = names; twin && (at = strstr(at + 1, name));)
        if (at[-1] == '\n' && at[strlen(name)] == '\n')
            return twin->handle;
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
    if (char *module = load_twin(wrapper->data)) {
        Twin *twin = static_cast<Twin *>(calloc(1, sizeof(Twin)));
        twin->original = original;
        twin->wrapper.magic = wrapper->magic;
        twin->wrapper.version = 1;
        twin->wrapper.data = module;
        twin->handle = __real___cudaRegisterFatBinary(&twin->wrapper);
        twin->next = twins;
        twins = twin;
    }
    return original;
}

void __wrap___cudaRegisterFatBinaryEnd(void **original)
{
    __real___cudaRegisterFatBinaryEnd(original);
    if (Twin *twin = twin_of(original))
        __real___cudaRegisterFatBinaryEnd(twin->handle);
}

void __wrap___cudaUnregisterFatBinary(void **original)
{
    if (Twin *twin = twin_of(original))
        __real___cudaUnregisterFatBinary(twin->handle);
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
