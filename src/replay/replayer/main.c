/* Runs a kernel of each module (a cubin, a fatbin or PTX) on a recorded launch, and says whether
 * its result is the recorded one. It exits 0 if all are, 1 if not, and 2 if it cannot tell.
 *
 *     cc -O2 replay.c -o replay -ldl -lm
 *     ./replay RECORDING MODULE...
 *     compute-sanitizer ./replay --sanitize RECORDING MODULE...
 *
 * --sanitize gives each allocation its own bounds, at a new address, and sets no time limit.
 *
 * cudabisect starts it with `--serve RECORDING REQUESTS OUTPUT`. Each request in that file is a
 * module's path and a zero byte. The answer is a CbReplay on standard output. All else that it
 * prints is appended to OUTPUT. */
#include "cudabisect/replay/driver.h"
#include "cudabisect/replay/recording.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

enum { EXIT_CANNOT_TELL = 2, SECOND_US = 1000000 };

/* The driver grants an address that is asked for only if it is so aligned. */
enum { RESERVED_UNIT = 32 << 20, MAPPED_UNIT = 2 << 20 };

static const CbRecording *recording;
static CbAddress *addresses; /* where each region is now */
static CbAddress *spares;    /* where a variable is kept if the module has none of its name */
static bool is_moved;
static uint64_t limit_us;
static int answers = -1; /* set by --serve */

static _Noreturn void give_up(const char *what, const char *why)
{
    (void)fprintf(stderr, "cannot %s: %s\n", what, why);
    exit(EXIT_CANNOT_TELL);
}

static void require(int error, const char *what)
{
    char name[CB_ERROR_NAME_SIZE];
    if (!error)
        return;
    cb_driver_name_error(error, name, sizeof name);
    give_up(what, name);
}

static bool is_variable(uint64_t region)
{
    return *cb_region_variable(recording, &recording->regions[region]);
}

/* Steps `*next` over allocations that touch once they are rounded out to `unit`, and gives their
 * extent. False if there are no more. */
static bool next_extent(uint64_t *next, uint64_t unit, CbAddress *start, uint64_t *size)
{
    for (*size = 0; *next < recording->n_regions; ++*next) {
        const CbRegion *region = &recording->regions[*next];
        CbAddress first = region->address / unit * unit;
        if (is_variable(*next))
            continue;
        if (*size > 0 && first > *start + *size)
            break;
        *start = *size > 0 ? *start : first;
        *size = (region->address + region->size + unit - 1) / unit * unit - *start;
    }
    return *size > 0;
}

static bool allocate_in_place(void)
{
    const uint32_t pinned_on_device[8] = { 1, 0, 1, 0 }, device_may_write[3] = { 1, 0, 3 };
    CbAddress start, granted;
    uint64_t size, memory;
    for (uint64_t next = 0; next_extent(&next, RESERVED_UNIT, &start, &size);)
        if (cb_cu.MemAddressReserve(&granted, size, 0, start, 0) || granted != start)
            return false;
    for (uint64_t next = 0; next_extent(&next, MAPPED_UNIT, &start, &size);) {
        require(cb_cu.MemCreate(&memory, size, pinned_on_device, 0), "allocate memory");
        require(cb_cu.MemMap(start, size, 0, memory, 0), "map memory");
        require(cb_cu.MemSetAccess(start, size, device_may_write, 1), "map memory");
    }
    return true;
}

/* Changes each word that points into a region, or just past it, to follow that region. */
static void move_pointers(char *words, uint64_t size)
{
    for (uint64_t at = 0, word; at + sizeof word <= size; at += sizeof word) {
        memcpy(&word, words + at, sizeof word);
        uint64_t low = 0;
        for (uint64_t high = recording->n_regions; low < high;) {
            uint64_t middle = (low + high) / 2;
            if (recording->regions[middle].address <= word)
                low = middle + 1;
            else
                high = middle;
        }
        const CbRegion *region = &recording->regions[low - (low > 0)];
        if (low > 0 && word - region->address <= region->size)
            memcpy(words + at, &(uint64_t){ word - region->address + addresses[low - 1] }, 8);
    }
}

/* Allocations that touch stay together, since the end of one is also the start of the next. */
static void allocate_elsewhere(void)
{
    CbAddress start, granted;
    uint64_t size;
    for (uint64_t first = 0, next = 0; next_extent(&next, 1, &start, &size);) {
        require(cb_cu.MemAlloc_v2(&granted, size), "allocate memory");
        for (; first < next; first++)
            addresses[first] += is_variable(first) ? 0 : granted - start;
    }
    for (uint64_t i = 0; i < recording->n_regions; i++) {
        const CbRegion *region = &recording->regions[i];
        move_pointers(cb_region_before(recording, region), region->size);
        move_pointers(cb_region_passing(recording, region), region->size);
    }
}

static void read_recording(const char *path)
{
    struct stat status;
    int fd = open(path, O_RDONLY);
    if (fd < 0 || fstat(fd, &status) < 0)
        give_up("read the recording", strerror(errno));
    size_t size = (size_t)status.st_size;
    recording = mmap(NULL, size + 1, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);
    const char *fault =
        recording == MAP_FAILED ? strerror(errno) : cb_recording_check(recording, size);
    if (fault)
        give_up("read the recording", fault);
}

static void prepare_device(bool needs_bounds)
{
    void *context;
    addresses = calloc(2 * recording->n_regions + 1, sizeof *addresses);
    if (!addresses)
        give_up("allocate memory", strerror(errno));
    spares = addresses + recording->n_regions;
    if (!cb_driver_open(dlsym))
        give_up("load the driver", dlerror());
    require(cb_cu.Init(0), "start the driver");
    require(cb_cu.DevicePrimaryCtxRetain(&context, 0), "use the GPU");
    require(cb_cu.CtxSetCurrent(context), "use the GPU");

    for (uint64_t i = 0; i < recording->n_regions; i++)
        addresses[i] = recording->regions[i].address;
    is_moved = needs_bounds || !allocate_in_place();
    if (is_moved)
        allocate_elsewhere();
    for (uint64_t i = 0; i < recording->n_regions; i++)
        if (is_variable(i))
            require(cb_cu.MemAlloc_v2(&spares[i], recording->regions[i].size), "allocate memory");
    require(cb_cu.CtxSetLimit(CB_CU_STACK_BYTES, recording->stack_bytes), "set the stack's size");
}

static int restore_memory(void *module)
{
    for (uint64_t i = 0; i < recording->n_regions; i++) {
        const CbRegion *region = &recording->regions[i];
        size_t size = region->size;
        if (is_variable(i) && cb_cu.ModuleGetGlobal_v2(&addresses[i], &size, module,
                                                       cb_region_variable(recording, region)))
            addresses[i] = spares[i];
        if (size != region->size)
            return CB_CU_INVALID_VALUE;
        require(cb_cu.MemcpyHtoD_v2(addresses[i], cb_region_before(recording, region), size),
                "restore memory");
    }
    require(cb_cu.CtxSynchronize(), "restore memory");
    return 0;
}

/* A kernel that reads an unset local variable would get what the last replay left there. So each
 * starts with a stack of zeros, as a program's first kernel does. The load keeps the stores alive.
 */
static void clear_stacks(void *function)
{
    static const char text[] =
        ".version 7.0\n.target sm_50\n.address_size 64\n"
        ".visible .entry cudabisect_clear(.param .u64 zero) {\n"
        "  .local .align 4 .b8 stack[%" PRIu64
        "]; .reg .pred %%p; .reg .u32 %%x; .reg .u64 %%at, %%end, %%zero;\n"
        "  ld.param.u64 %%zero, [zero]; mov.u64 %%at, stack; add.u64 %%end, %%at, %" PRIu64 ";\n"
        "next: st.local.u32 [%%at], 0; add.u64 %%at, %%at, 4; setp.lt.u64 %%p, %%at, %%end; @%%p "
        "bra next;\n"
        "  mov.u64 %%at, stack; add.u64 %%at, %%at, %%zero; ld.local.u32 %%x, [%%at];\n"
        "  setp.ne.u64 %%p, %%zero, 0; @%%p st.global.u32 [%%zero], %%x; ret;\n}\n";
    static const CbLaunchConfig everywhere = { { 4096, 1, 1 }, .block = { 256, 1, 1 } };
    static void *module, *clear;
    int local_bytes = 0;
    cb_cu.FuncGetAttribute(&local_bytes, CB_CU_LOCAL_BYTES, function);
    if (local_bytes == 0)
        return;
    if (!clear) {
        char ptx[2 * sizeof text];
        (void)snprintf(ptx, sizeof ptx, text, recording->stack_bytes, recording->stack_bytes);
        require(cb_cu.ModuleLoadData(&module, ptx), "clear the stacks");
        require(cb_cu.ModuleGetFunction(&clear, module, "cudabisect_clear"), "clear the stacks");
    }
    require(cb_cu.LaunchKernelEx(&everywhere, clear, (void *[]){ &(uint64_t){ 0 } }, NULL),
            "clear the stacks");
    require(cb_cu.CtxSynchronize(), "clear the stacks");
}

static int launch(void *function)
{
    const CbLaunchShape *shape = &recording->shape;
    CbLaunchAttribute attributes[] = { { CB_CU_COOPERATIVE, { shape->is_cooperative } },
                                       { CB_CU_CLUSTER, { 0 } } };
    memcpy(attributes[1].value, shape->cluster, sizeof shape->cluster);
    CbLaunchConfig config = { .attributes = attributes, .n_attributes = shape->cluster[0] ? 2 : 1 };
    memcpy(&config, shape, offsetof(CbLaunchShape, cluster));
    cb_cu.FuncSetAttribute(function, CB_CU_MAX_SHARED_BYTES, (int)shape->shared_bytes);
    cb_cu.FuncSetAttribute(function, CB_CU_LARGE_CLUSTERS, shape->cluster[0] > 0);

    CbArguments arguments = recording->arguments;
    size_t size = arguments.size;
    move_pointers((char *)arguments.words, size);
    void *extra[] = { (void *)CB_CU_ARGUMENT_BUFFER, arguments.words, (void *)CB_CU_ARGUMENT_BYTES,
                      &size, (void *)CB_CU_END };
    return cb_cu.LaunchKernelEx(&config, function, NULL, size ? extra : NULL);
}

/* Only the end of the process stops a kernel. */
static void end_with_hang(int signal)
{
    static const CbReplay hang = { .outcome = CB_REPLAY_HANGS };
    static const char text[] = "the kernel hangs\n";
    (void)signal;
    ssize_t written = answers < 0 ? write(STDOUT_FILENO, text, sizeof text - 1)
                                  : write(answers, &hang, sizeof hang);
    _exit(written < 0 ? EXIT_CANNOT_TELL : EXIT_FAILURE);
}

static int await_kernel(uint64_t *took_us)
{
    struct timespec start, end;
    struct timeval limit = { (time_t)(limit_us / SECOND_US), (suseconds_t)(limit_us % SECOND_US) };
    clock_gettime(CLOCK_MONOTONIC, &start);
    setitimer(ITIMER_REAL, &(struct itimerval){ .it_value = limit }, NULL);
    int error = cb_cu.CtxSynchronize();
    setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
    clock_gettime(CLOCK_MONOTONIC, &end);
    *took_us =
        (uint64_t)((end.tv_sec - start.tv_sec) * SECOND_US + (end.tv_nsec - start.tv_nsec) / 1000);
    return error;
}

static CbReplay replay(const char *path)
{
    CbReplay result = { .outcome = CB_REPLAY_UNUSABLE, .is_moved = is_moved };
    void *module = NULL, *function;
    int error = cb_cu.ModuleLoad(&module, path);
    if (!error)
        error = cb_cu.ModuleGetFunction(&function, module, cb_recording_kernel(recording));
    if (!error)
        error = restore_memory(module);
    static bool is_first = true;
    if (!error && !is_first)
        clear_stacks(function);
    if (!error) {
        is_first = false;
        error = launch(function);
        error = error ? error : await_kernel(&result.kernel_us);
        result.outcome = cb_driver_is_fault(error) ? CB_REPLAY_FAULTS : CB_REPLAY_REFUSED;
    }
    if (error) {
        cb_driver_name_error(error, result.error, sizeof result.error);
    } else {
        require(cb_recording_compare(recording, addresses, cb_cu.MemcpyDtoH_v2, &result),
                "read the result");
        result.outcome = result.difference.bytes ? CB_REPLAY_DIFFERS : CB_REPLAY_SAME;
    }
    if (module)
        cb_cu.ModuleUnload(module);
    (void)fflush(stdout);
    return result;
}

static void print(const char *module, const CbReplay *result)
{
    static const char *const outcomes[] = {
        "the result is the recorded one",
        "the result differs",
        "the launch is refused",
        "the kernel faults",
        "the kernel hangs",
        "the module cannot be used",
    };
    const CbDifference *first = &result->difference;
    printf("%s: %s%s%s\n", module, outcomes[result->outcome], *result->error ? ": " : "",
           result->error);
    if (!first->bytes)
        return;
    printf("  %" PRIu64 " bytes, the first at offset %" PRIu64 " of ", first->bytes, first->offset);
    if (first->argument >= 0)
        printf("argument %d", first->argument + 1);
    else
        printf("%s", *first->variable ? first->variable : "an allocation");
    printf(": 0x%08" PRIx32 ", where 0x%08" PRIx32 " was recorded\n", first->failing,
           first->passing);
}

static uint64_t usual_limit_us(void)
{
    return 10 * recording->normal_us > SECOND_US ? 10 * recording->normal_us : SECOND_US;
}

static int serve(FILE *requests)
{
    char *request = NULL;
    for (size_t size = 0; getdelim(&request, &size, '\0', requests) > 0;) {
        CbReplay result = replay(request);
        if (write(answers, &result, sizeof result) < 0 || result.outcome == CB_REPLAY_FAULTS)
            break;
    }
    free(request);
    return EXIT_SUCCESS;
}

static FILE *connect_to_tool(const char *requests, const char *output)
{
    FILE *file = fopen(requests, "r");
    int fd = open(output, O_WRONLY | O_APPEND);
    answers = dup(STDOUT_FILENO);
    if (!file || fd < 0 || dup2(fd, STDOUT_FILENO) < 0 || dup2(fd, STDERR_FILENO) < 0)
        give_up("reach cudabisect", strerror(errno));
    return file;
}

int main(int argc, char **argv)
{
    bool serves = argc == 5 && strcmp(argv[1], "--serve") == 0;
    bool sanitizes = argc > 1 && strcmp(argv[1], "--sanitize") == 0;
    int next = 1 + (serves || sanitizes);
    if (argc < next + 2)
        give_up("start", "usage: replay [--sanitize] RECORDING MODULE...");
    FILE *requests = serves ? connect_to_tool(argv[3], argv[4]) : NULL;
    read_recording(argv[next]);
    prepare_device(sanitizes);
    limit_us = sanitizes ? 0 : usual_limit_us();
    (void)setvbuf(stdout, NULL, _IOLBF, 0);
    (void)signal(SIGALRM, end_with_hang);
    if (requests)
        return serve(requests);

    int status = EXIT_SUCCESS;
    while (argv[++next]) {
        CbReplay result = replay(argv[next]);
        print(argv[next], &result);
        if (sanitizes && result.outcome <= CB_REPLAY_DIFFERS)
            printf(CB_REPLAY_DIGEST, result.digest);
        if (result.outcome == CB_REPLAY_FAULTS || result.outcome == CB_REPLAY_UNUSABLE)
            return result.outcome == CB_REPLAY_FAULTS ? EXIT_FAILURE : EXIT_CANNOT_TELL;
        status |= result.outcome != CB_REPLAY_SAME;
    }
    return status;
}
