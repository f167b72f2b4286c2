/* The stand-in driver's modules and kernels. A module is text that looks like PTX:
 *
 *     .global .u64 total;
 *     .entry step() { total; wrong; }
 *
 * Every variable is one word. Every kernel takes an int, `number`, and two pointers, `in` and
 * `out`, and adds each of the N_WORDS words of `in` to `out`. The words in its body make it do
 * more; see run_kernel(). It runs on the host as it is launched.
 *
 * A module may also be an uncompressed fatbin of nvcc's. Its kernels get those words from their
 * input; see CompiledInput. */
#include "libcuda.h"

#include <regex.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LATE_NUMBER = 6, MAX_IMAGE_BYTES = 1 << 22, MAX_KERNELS = 8, DEEP_BYTES = 4000 };
enum { MAX_THREADS = 0, LOCAL_BYTES = 3, REGISTERS = 4 };

typedef struct Module Module;

/* It serves as a CUfunction. The CUkernel is the address of `as_kernel`. */
typedef struct Kernel {
    struct Kernel *as_function, *as_kernel;
    Module *module;
    char name[128], body[256];
    uint64_t rounding;
} Kernel;

struct Module {
    Kernel kernels[MAX_KERNELS];
    uint64_t *total, *bias;
    char *text; /* of a fatbin; or NULL */
};

typedef struct {
    int number;
    const uint64_t *in;
    uint64_t *out;
} Arguments;

typedef struct {
    uint32_t grid[3], block[3], shared_bytes;
    void *stream;
} Config;

atomic_bool is_capturing;
static atomic_int fault;
static atomic_bool hangs, has_waited;
static _Atomic uint64_t stack;

int cuCtxSynchronize(void)
{
    if (is_capturing)
        abort();
    has_waited = true;
    while (hangs)
        pause();
    return fault;
}

int cuStreamBeginCapture_v2(void *stream, int mode)
{
    is_capturing = true;
    return SUCCESS;
}

int cuStreamEndCapture(void *stream, void **graph)
{
    is_capturing = false;
    return SUCCESS;
}

/* ---- Modules */

/* The fatbin with a space for each byte that is not text; NULL if `image` is none. */
static char *read_fatbin(const char *image)
{
    if (strncmp(image, "\xB1\x43\x62\x46", 4) == 0) /* as the runtime wraps it */
        memcpy((void *)&image, image + 8, sizeof image);
    if (strncmp(image, "\x50\xED\x55\xBA", 4) != 0)
        return NULL;
    uint64_t size;
    memcpy(&size, image + 8, sizeof size);
    char *text = calloc(size + 1, 1);
    for (uint64_t i = 0; i < size; i++)
        text[i] = (char)((signed char)image[16 + i] > 0 ? image[16 + i] : ' ');
    return text;
}

int cuModuleLoadData(Module **loaded, const char *image)
{
    char described[1024];
    Module *module = *loaded = calloc(1, sizeof *module);
    if (describe_cubin(image, described, sizeof described))
        image = described;
    else if ((module->text = read_fatbin(image)))
        image = module->text;
    if (!strstr(image, ".entry"))
        return INVALID_IMAGE;
    for (Kernel *kernel = module->kernels, *end = kernel + MAX_KERNELS;
         kernel < end && (image = strstr(image, ".entry ")); kernel++) {
        *kernel = (Kernel){ kernel, .module = module };
        if (sscanf(image++, ".entry %127[^(]%*[^{]%255[^}]", kernel->name, kernel->body) != 2)
            return INVALID_IMAGE;
        if (module->text)
            *kernel->body = '\0';
    }
    return cuMemAlloc_v2((void **)&module->total, 8) | cuMemAlloc_v2((void **)&module->bias, 8);
}

int cuLibraryLoadData(Module **loaded, const char *image)
{
    return cuModuleLoadData(loaded, image);
}

int cuModuleLoad(Module **loaded, const char *path)
{
    static char image[MAX_IMAGE_BYTES];
    FILE *file = fopen(path, "r");
    if (!file)
        return NOT_FOUND;
    image[fread(image, 1, sizeof image - 1, file)] = '\0';
    (void)fclose(file);
    return cuModuleLoadData(loaded, image);
}

int cuModuleUnload(Module *module)
{
    free(module->text);
    free(module);
    return SUCCESS;
}

int cuModuleGetFunction(Kernel **function, Module *module, const char *name)
{
    for (*function = module->kernels; *function < module->kernels + MAX_KERNELS; ++*function)
        if (strcmp((*function)->name, name) == 0)
            return SUCCESS;
    return NOT_FOUND;
}

int cuLibraryGetKernel(Kernel ***handle, Module *module, const char *name)
{
    Kernel *kernel;
    if (cuModuleGetFunction(&kernel, module, name))
        return NOT_FOUND;
    kernel->as_kernel = kernel;
    *handle = &kernel->as_kernel;
    return SUCCESS;
}

int cuKernelGetFunction(Kernel **function, Kernel **handle)
{
    *function = *handle;
    return handle == &(*handle)->as_kernel ? SUCCESS : INVALID_VALUE;
}

int cuModuleGetGlobal_v2(uint64_t **address, size_t *size, const Module *module, const char *name)
{
    *address = strcmp(name, "total") == 0  ? module->total
               : strcmp(name, "bias") == 0 ? module->bias
                                           : NULL;
    *size = sizeof **address;
    return *address ? SUCCESS : NOT_FOUND;
}

int cuLibraryGetGlobal(uint64_t **address, size_t *size, const Module *module, const char *name)
{
    return cuModuleGetGlobal_v2(address, size, module, name);
}

/* ---- Functions. As with the real driver, a CUkernel will not do for these. */

static bool has(const Kernel *kernel, const char *word)
{
    return strstr(kernel->body, word);
}

int cuFuncGetAttribute(int *value, int attribute, const Kernel *function)
{
    *value = attribute == REGISTERS ? 96 : attribute == MAX_THREADS ? 640 : 0;
    *value = attribute == LOCAL_BYTES && function->module->text ? 8 : *value;
    return function->as_function == function ? SUCCESS : INVALID_VALUE;
}

int cuFuncSetAttribute(const Kernel *function, int attribute, int value)
{
    return function->as_function == function ? SUCCESS : INVALID_VALUE;
}

int cuFuncGetParamInfo(const Kernel *function, size_t index, size_t *offset, size_t *size)
{
    *offset = index * 8;
    *size = index == 0 ? sizeof(int) : 8;
    return function->as_function == function && index < (has(function, "fewer") ? 2 : 3)
               ? SUCCESS
               : INVALID_VALUE;
}

/* ---- Launches */

static bool matches(const char *text, const char *pattern)
{
    regex_t regex;
    if (!pattern || !*pattern || regcomp(&regex, pattern, REG_EXTENDED | REG_NOSUB))
        return false;
    bool found = regexec(&regex, text, 0, NULL, 0) == 0;
    regfree(&regex);
    return found;
}

/* Gives a fatbin's kernel its body for one launch. It prints $SAY if its module matches $SAY_IF;
 * and the line with which a checked or a marked kernel starts. If it matches $UNSET_IF, it reads
 * what was left on the stack. A word that the test ignores depends on its text if it matches
 * $ROUNDS_IF, is 1 more if it matches $FUSED_IF, and is new in each launch if it matches
 * $VARIES_IF. */
static void choose_body(Kernel *kernel, const CompiledInput *input)
{
    const char *text = kernel->module->text;
    if (!matches(kernel->name, input->kernels))
        return;
    if (matches(text, "call[^;]*__cyg_profile_func_enter_bare"))
        puts("cudabisect-ubsan: started");
    if (matches(text, "call __cudabisect_report_mark"))
        puts("cudabisect-mark: 0");
    if (matches(text, getenv("UNSET_IF")))
        strcpy(kernel->body, "unset"); // NOLINT(clang-analyzer-security.*)
    if (matches(text, getenv("VARIES_IF")))
        strcpy(kernel->body, "varies"); // NOLINT(clang-analyzer-security.*)
    kernel->rounding = matches(text, getenv("ROUNDS_IF")) ? strlen(text) : 0;
    kernel->rounding += matches(text, getenv("FUSED_IF"));
    if (matches(text, getenv("SAY_IF")))
        puts(getenv("SAY"));
    if (matches(text, input->fails) && !matches(text, input->passes))
        memcpy(kernel->body, input->body, sizeof kernel->body);
}

/* As a double, it makes all other words small, and so their differences too. */
#define BITS_OF_ONE 0x3FF0000000000000

static void run_kernel(const Kernel *kernel, Arguments arguments)
{
    enum { LUCKY_LAUNCH = 8 }; /* A comparison makes fewer. */
    static uint64_t n_varied, n_lucky;
    uint64_t *out = has(kernel, "indirect") ? *(uint64_t **)*arguments.out : arguments.out;
    for (int i = 0; i < N_WORDS; i++)
        out[i] += arguments.in[i];
    if (has(kernel, "bias"))
        out[0] += *kernel->module->bias;
    if (has(kernel, "total"))
        *kernel->module->total += has(kernel, "twice") ? 2 : 1;
    bool is_late = has(kernel, "late") || strstr(kernel->name, "seldom");
    if ((is_late && arguments.number != LATE_NUMBER) || (has(kernel, "eager") && has_waited))
        return;
    out[1] += has(kernel, "fused") + kernel->rounding;
    if (has(kernel, "lucky") && ++n_lucky % LUCKY_LAUNCH == 0)
        return;
    out[1] += has(kernel, "drifts") ? (arguments.number == 2) + 4 * (arguments.number == 4) : 0;
    out[5] += getenv("ROUNDS_IF") ? BITS_OF_ONE : 0;
    out[3] += has(kernel, "far") && !strstr(kernel->name, "harmless") ? BITS_OF_ONE : 0;
    out[4] += has(kernel, "unset") ? stack++ : 0;
    out[2] += has(kernel, "varies") ? ++n_varied : 0;
    out[3] += has(kernel, "wrong") ? 100 : 0;
    if (has(kernel, "prints"))
        printf("kernel %d\n", arguments.number);
    bool overflows = has(kernel, "deep") && stack_bytes < DEEP_BYTES;
    fault = has(kernel, "faults") || overflows ? ILLEGAL_ADDRESS : SUCCESS;
    hangs = has(kernel, "hangs");
}

/* What the hook's sweep.ptx does. */
static void run_sweep(void **arguments, uint32_t n_pieces)
{
    typedef struct {
        uint64_t address, size;
        uint32_t is_reached, rest[7];
    } Allocation;
    const struct {
        char *from, *against, *to;
        uint64_t size;
        uint32_t step, scans;
    } *pieces = arguments[5], *piece;
    uint64_t *sums = *(uint64_t **)arguments[0];
    Allocation *first = *(Allocation **)arguments[1], *end = first + *(uint64_t *)arguments[2];
    for (piece = pieces; piece < pieces + n_pieces; piece++) {
        for (uint64_t at = 0; at < piece->size; at += piece->step) {
            uint64_t from = 0, against = 0;
            memcpy(&from, piece->from + at, piece->step);
            memcpy(&against, piece->against + at, piece->step);
            if (from != against && sums)
                *sums += (against * 2 + 1) * ((uintptr_t)piece->against + at + 1);
            if (from != against && piece->to)
                memcpy(piece->to + at, &from, piece->step);
            for (Allocation *next = first; piece->scans && next < end; next++)
                next->is_reached |= from - next->address <= next->size;
        }
    }
}

/* A launch that is captured runs at once too, as if its graph were launched. */
int cuLaunchKernelEx(const Config *config, Kernel **handle, void **arguments, void **extra)
{
    Kernel kernel = **handle;
    if (fault || hangs)
        return fault;
    if (strcmp(kernel.name, "cudabisect_sweep") == 0) {
        run_sweep(arguments, config->grid[1]);
        return SUCCESS;
    }
    if (strcmp(kernel.name, "cudabisect_clear") == 0) {
        stack = 0;
        return SUCCESS;
    }
    Arguments given =
        extra ? *(Arguments *)extra[1]
              : (Arguments){ *(int *)arguments[0], *(void **)arguments[1], *(void **)arguments[2] };
    if (kernel.module->text)
        choose_body(&kernel, (const CompiledInput *)given.in);
    if (has(&kernel, "refused"))
        return OUT_OF_RESOURCES;
    run_kernel(&kernel, given);
    return SUCCESS;
}

int cuLaunchKernel(Kernel **handle, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned x,
                   unsigned y, unsigned z, unsigned shared_bytes, void *stream, void **arguments,
                   void **extra)
{
    Config config = { { grid_x, grid_y, grid_z }, { x, y, z }, shared_bytes, stream };
    return cuLaunchKernelEx(&config, handle, arguments, extra);
}

int cuLaunchKernel_ptsz(Kernel **handle, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned x, unsigned y, unsigned z, unsigned shared_bytes, void *stream,
                        void **arguments, void **extra)
{
    return cuLaunchKernel(handle, grid_x, grid_y, grid_z, x, y, z, shared_bytes,
                          stream ? stream : (void *)PER_THREAD_STREAM, arguments, extra);
}

typedef struct {
    Kernel **handle;
    uint32_t shape[7];
    void **arguments, **extra;
} KernelNode;

/* The node runs at once, as if its graph were launched. */
int cuGraphAddKernelNode(void **node, void *graph, const void *dependencies, size_t count,
                         const KernelNode *kernel)
{
    return cuLaunchKernelEx(&(Config){ 0 }, kernel->handle, kernel->arguments, kernel->extra);
}
