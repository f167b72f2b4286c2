/* Reads the hook's settings from its folder, and writes its report there. */
#include "../record.h"
#include "hook.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { EXIT_CANNOT_GO_ON = 125, MAX_REPORT_BYTES = 1 << 28 };

static CbHookLimits limits;

const char *cb_folder(void)
{
    return cb_start_value(CB_HOOK_VARIABLE);
}

void cb_give_up(const char *what)
{
    dprintf(STDERR_FILENO, "cudabisect: cannot watch the CUDA driver: %s: %m\n", what);
    _exit(EXIT_CANNOT_GO_ON);
}

void *cb_resize(void *memory, size_t size)
{
    memory = realloc(memory, size);
    if (!memory)
        cb_give_up("realloc");
    return memory;
}

char *cb_read_file(const char *path, size_t *size)
{
    struct stat status;
    FILE *file = fopen(path, "re");
    if (!file)
        return NULL;
    if (fstat(fileno(file), &status) < 0)
        cb_give_up(path);
    char *bytes = cb_resize(NULL, (size_t)status.st_size + 1);
    *size = fread(bytes, 1, (size_t)status.st_size, file);
    bytes[*size] = '\0';
    (void)fclose(file);
    return bytes;
}

static void read_limits(void)
{
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/settings", cb_folder());
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || read(fd, &limits, sizeof limits) != sizeof limits || close(fd) < 0)
        cb_give_up(path);
    limits.max_bytes = limits.max_bytes ? limits.max_bytes : (uint64_t)4 << 30;
}

const CbHookLimits *cb_limits(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_limits);
    return &limits;
}

char *cb_module_path(char path[PATH_MAX], uint64_t module, const char *suffix)
{
    (void)snprintf(path, PATH_MAX, CB_HOOK_MODULE_FILE, cb_folder(), module, suffix);
    return path;
}

/* It appears whole or not at all, since other processes may load the same module. */
void cb_keep_image(uint64_t module, const void *image, size_t size)
{
    char path[PATH_MAX], part[PATH_MAX];
    if (access(cb_module_path(path, module, "image"), F_OK) == 0)
        return;
    int fd = mkostemp(cb_module_path(part, module, "XXXXXX"), O_CLOEXEC);
    if (fd < 0 || write(fd, image, size) != (ssize_t)size || close(fd) < 0 ||
        rename(part, path) < 0)
        cb_give_up(path);
}

/* The file is mapped far past its end, so records never move. It is not kept open, since programs
 * close descriptors that they do not know. */
CbHookEntry *cb_report_add(uint64_t module, const char *name)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static char path[PATH_MAX], *report;
    static size_t used;
    size_t size = (sizeof(CbHookEntry) + strlen(name) + 8) / 8 * 8;

    pthread_mutex_lock(&lock);
    if (!report)
        (void)snprintf(path, sizeof path, "%s/report-XXXXXX", cb_folder());
    int fd = report ? open(path, O_RDWR | O_CLOEXEC) : mkostemp(path, O_CLOEXEC);
    if (fd >= 0 && !report)
        report = mmap(NULL, MAX_REPORT_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (fd < 0 || report == MAP_FAILED)
        cb_give_up(path);
    errno = used + size > MAX_REPORT_BYTES ? EFBIG : posix_fallocate(fd, (off_t)used, (off_t)size);
    if (errno || close(fd) < 0)
        cb_give_up(path);
    CbHookEntry *entry = (CbHookEntry *)(report + used);
    used += size;
    memcpy(entry->name, name, strlen(name));
    entry->module = module;
    entry->size = size;
    pthread_mutex_unlock(&lock);
    return entry;
}

void cb_report_obstacle(CbHookEntry *entry, CbObstacle obstacle)
{
    if (!entry->obstacle)
        entry->obstacle = obstacle;
}
