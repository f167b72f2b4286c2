/* A driver for GPUs that this machine lacks.
 *
 * $FAKE_GPUS lists them, as in "90 Fake A,80 Fake B". One stops working once the file
 * $FAKE_GPU_STATE/dead-N exists. Like the real driver, it honours CUDA_VISIBLE_DEVICES. With
 * CUDA_DEVICE_ORDER=PCI_BUS_ID it numbers them from the end of the list. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SUCCESS = 0, NO_DEVICE = 100, UNKNOWN = 999, SM_MAJOR = 75 };

int cuGetErrorName(int error, const char **name);
int cuInit(unsigned flags);
int cuDriverGetVersion(int *version);
int cuDeviceGetCount(int *count);
int cuDeviceGet(int *device, int ordinal);
int cuDeviceGetName(char *name, int size, int device);
int cuDeviceGetAttribute(int *value, int attribute, int device);
int cuDevicePrimaryCtxRetain(void **context, int device);
int cuCtxSetCurrent(void *context);
int cuMemAlloc_v2(unsigned long long *address, size_t size);
int cuMemsetD32_v2(unsigned long long address, unsigned value, size_t count);
int cuMemcpyDtoH_v2(void *to, unsigned long long from, size_t size);

static unsigned memory;

/* The item at `index` of a list with commas, or NULL. */
static const char *item(const char *list, int index)
{
    for (; list && index > 0; index--) {
        list = strchr(list, ',');
        list = list ? list + 1 : NULL;
    }
    return list && *list ? list : NULL;
}

int cuGetErrorName(int error, const char **name)
{
    *name = error == NO_DEVICE ? "CUDA_ERROR_NO_DEVICE" : "CUDA_ERROR_UNKNOWN";
    return SUCCESS;
}

int cuDeviceGet(int *device, int ordinal)
{
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    if (visible && !item(visible, ordinal))
        return NO_DEVICE;
    *device = visible ? (int)strtol(item(visible, ordinal), NULL, 10) : ordinal;
    int count = 0;
    while (item(getenv("FAKE_GPUS"), count))
        count++;
    if (*device >= count)
        return NO_DEVICE;
    const char *order = getenv("CUDA_DEVICE_ORDER");
    if (order && strcmp(order, "PCI_BUS_ID") == 0)
        *device = count - 1 - *device;
    return SUCCESS;
}

int cuDeviceGetCount(int *count)
{
    int device;
    for (*count = 0; cuDeviceGet(&device, *count) == SUCCESS; ++*count)
        continue;
    return SUCCESS;
}

int cuInit(unsigned flags)
{
    return cuDeviceGet(&(int){ 0 }, (int)flags);
}

int cuDriverGetVersion(int *version)
{
    *version = 13000;
    return SUCCESS;
}

int cuDeviceGetName(char *name, int size, int device)
{
    const char *text = strchr(item(getenv("FAKE_GPUS"), device), ' ') + 1;
    return snprintf(name, (size_t)size, "%.*s", (int)strcspn(text, ","), text) > 0 ? SUCCESS
                                                                                   : UNKNOWN;
}

int cuDeviceGetAttribute(int *value, int attribute, int device)
{
    int sm = (int)strtol(item(getenv("FAKE_GPUS"), device), NULL, 10);
    *value = attribute == SM_MAJOR ? sm / 10 : sm % 10;
    return SUCCESS;
}

int cuDevicePrimaryCtxRetain(void **context, int device)
{
    char path[4096];
    *context = &memory;
    (void)snprintf(path, sizeof path, "%s/dead-%d", getenv("FAKE_GPU_STATE"), device);
    return access(path, F_OK) == 0 ? UNKNOWN : SUCCESS;
}

int cuCtxSetCurrent(void *context)
{
    return context ? SUCCESS : UNKNOWN;
}

int cuMemAlloc_v2(unsigned long long *address, size_t size)
{
    *address = 1;
    return size == sizeof memory ? SUCCESS : UNKNOWN;
}

int cuMemsetD32_v2(unsigned long long address, unsigned value, size_t count)
{
    memory = value;
    return address == 1 && count == 1 ? SUCCESS : UNKNOWN;
}

int cuMemcpyDtoH_v2(void *to, unsigned long long from, size_t size)
{
    memcpy(to, &memory, size);
    return from == 1 ? SUCCESS : UNKNOWN;
}
