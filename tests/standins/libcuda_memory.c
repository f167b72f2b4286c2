/* The stand-in driver's memory, which is the process's own. It is never used again once freed.
 *
 * It starts at one of two addresses, by whether $FAKE_OTHER_ADDRESS is set. */
#include "libcuda.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { GAP = 256, ARENA_BYTES = 1 << 28 };
enum { MEMORY_TYPE = 2, IS_MANAGED = 8, ON_HOST = 1, ON_DEVICE = 2 };

typedef struct {
    char *_Atomic start;
    atomic_size_t used;
} Arena;

static Arena device, host, managed;

static char *map(void *address, size_t size)
{
    char *start = mmap(address, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return start == MAP_FAILED ? NULL : start;
}

/* The device's memory is far from all else, so that another process can get the same addresses. */
__attribute__((constructor)) static void make_arenas(void)
{
    device.start = map((char *)((getenv("FAKE_OTHER_ADDRESS") ? 2ULL : 1ULL) << 36), ARENA_BYTES);
    host.start = map(NULL, ARENA_BYTES);
    managed.start = map(NULL, ARENA_BYTES);
}

static int allocate(Arena *arena, void **address, size_t size)
{
    size_t at = atomic_fetch_add(&arena->used, (size / GAP + 2) * GAP);
    *address = arena->start + at;
    return at + size <= ARENA_BYTES ? SUCCESS : OUT_OF_MEMORY;
}

int cuMemAlloc_v2(void **address, size_t size)
{
    return allocate(&device, address, size);
}

int cuMemAllocAsync(void **address, size_t size, void *stream)
{
    return allocate(&device, address, size);
}

int cuMemAllocHost_v2(void **address, size_t size)
{
    return allocate(&host, address, size);
}

int cuMemAllocManaged(void **address, size_t size, unsigned flags)
{
    return allocate(&managed, address, size);
}

int cuMemFree_v2(void *address)
{
    return SUCCESS;
}

int cuMemAddressReserve(void **address, size_t size, size_t alignment, void *wanted, uint64_t flags)
{
    *address = map(wanted, size);
    return *address ? SUCCESS : OUT_OF_MEMORY;
}

int cuMemCreate(uint64_t *memory, size_t size, const void *properties, uint64_t flags)
{
    *memory = 1;
    return SUCCESS;
}

int cuMemMap(void *address, size_t size, size_t offset, uint64_t memory, uint64_t flags)
{
    return SUCCESS;
}

int cuMemSetAccess(void *address, size_t size, const void *access, size_t count)
{
    return SUCCESS;
}

static int is_in(const Arena *arena, const char *address)
{
    return (uintptr_t)address - (uintptr_t)arena->start < ARENA_BYTES;
}

int cuPointerGetAttributes(unsigned count, const int *asked, int **values, const char *address)
{
    for (unsigned i = 0; i < count; i++) {
        *values[i] = asked[i] == IS_MANAGED && is_in(&managed, address);
        if (asked[i] == MEMORY_TYPE)
            *values[i] = is_in(&host, address) ? ON_HOST : ON_DEVICE;
    }
    return SUCCESS;
}

int cuMemsetD32_v2(uint32_t *to, unsigned value, size_t count)
{
    for (size_t i = 0; i < count; i++)
        to[i] = value;
    return SUCCESS;
}

int cuMemcpyHtoD_v2(void *to, const void *from, size_t size)
{
    int error = cuCtxSynchronize();
    memcpy(to, from, error ? 0 : size);
    return error;
}

int cuMemcpyDtoH_v2(void *to, const void *from, size_t size)
{
    return cuMemcpyHtoD_v2(to, from, size);
}

int cuMemcpyDtoDAsync_v2(void *to, const void *from, size_t size, void *stream)
{
    return cuMemcpyHtoD_v2(to, from, size);
}
