/* An audit library (see rtld-audit(7)) that catches a process's calls of NVRTC.
 *
 * Front ends find NVRTC's functions with dlsym(), which a preloaded library does not see. The
 * dynamic linker shows an audit library each library that it loads, before anything is bound to
 * it. This one then puts its own functions in NVRTC's table of symbols, so that they are found by
 * every means: la_symbind64() would miss code built with -fno-plt, as all Rust is.
 *
 * The compiler wrapper makes all decisions; this library only passes files to and from it. It has
 * its own copy of the C library, whose locks the program's fork() knows nothing of. So it takes
 * none: it uses neither malloc() nor streams. */
#include "cudabisect/capture/preload.h"
#include "exports.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { NVRTC_SUCCESS = 0, NVRTC_ERROR_INVALID_PROGRAM = 4, NVRTC_ERROR_COMPILATION = 6 };
enum { MAX_LIBRARIES = 4, EXIT_CANNOT_GO_ON = 127 };

/* The functions of NVRTC that are used. Each getter of a size is followed by that of the bytes. */
typedef enum {
    CREATE,
    ADD_NAME,
    COMPILE,
    PTX_SIZE,
    PTX,
    CUBIN_SIZE,
    CUBIN,
    LOG_SIZE,
    LOG,
    N_FUNCTIONS
} FunctionId;

typedef const char *const *Strings;

typedef union {
    uintptr_t address;
    int (*create)(void **program, const char *source, const char *name, int n_headers,
                  Strings headers, Strings header_names);
    int (*add_name)(void *program, const char *expression);
    int (*compile)(void *program, int n_options, Strings options);
    int (*get_size)(void *program, size_t *size);
    int (*get)(void *program, char *bytes);
} Function;

/* A process may load several releases of NVRTC. */
typedef struct {
    struct link_map *map;       /* NULL if this place is free */
    Function real[N_FUNCTIONS]; /* 0 for one that this release lacks */
} Library;

typedef struct Program {
    struct Program *older;
    void *handle;
    const Library *library;
    char source[PATH_MAX]; /* the path of a copy of its source */
    char folder[PATH_MAX]; /* of its last compile, or empty */
} Program;

static Library libraries[MAX_LIBRARIES];
static _Atomic(Program *) newest_program;
static const char *wrapper, *capture_dir;

/* Going on would compile without the options, and that would pass for a result. */
static _Noreturn void give_up(const char *what)
{
    dprintf(STDERR_FILENO, "cudabisect: cannot catch a call of NVRTC: %s: %m\n", what);
    _exit(EXIT_CANNOT_GO_ON);
}

static void *allocate(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        give_up("mmap");
    return memory;
}

static char *join(char path[PATH_MAX], const char *folder, const char *name)
{
    if (snprintf(path, PATH_MAX, "%s/%s", folder, name) >= PATH_MAX)
        give_up(folder);
    return path;
}

static void append(const char *path, const char *bytes, size_t size)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (fd < 0 || write(fd, bytes, size) != (ssize_t)size || close(fd) < 0)
        give_up(path);
}

/* The content of a file of the program's folder, to be unmapped; NULL if there is no such file. */
static char *map_file(const Program *program, const char *name, size_t *size)
{
    char path[PATH_MAX];
    int fd = *program->folder ? open(join(path, program->folder, name), O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return NULL;
    struct stat status;
    if (fstat(fd, &status) < 0)
        give_up(path);
    *size = (size_t)status.st_size;
    char *bytes = mmap(NULL, *size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (bytes == MAP_FAILED)
        give_up(path);
    close(fd);
    return bytes;
}

/* NVRTC may reuse the handle of a program that was destroyed, so the newest counts. */
static Program *find_program(const void *handle)
{
    Program *program = atomic_load(&newest_program);
    while (program && program->handle != handle)
        program = program->older;
    return program;
}

/* The program may reap children itself, so the wrapper answers in files and not by its status. */
static void call_wrapper(const char *role, const Program *program, size_t n_options,
                         Strings options)
{
    const char *start[] = { wrapper, role, program->source, program->folder };
    size_t size = sizeof start + (n_options + 1) * sizeof *options;
    const char **argv = allocate(size);
    memcpy(argv, start, sizeof start);
    for (size_t i = 0; i < n_options; i++)
        argv[sizeof start / sizeof *start + i] = options[i];

    pid_t child;
    errno = posix_spawn(&child, wrapper, NULL, NULL, (char **)argv, environ);
    if (errno)
        give_up(wrapper);
    while (waitpid(child, NULL, 0) < 0 && errno == EINTR)
        continue;
    munmap(argv, size);
}

static int compile_with_new_options(const Program *program)
{
    size_t size;
    char *words = map_file(program, CB_NVRTC_OPTIONS, &size);
    if (!words)
        give_up(program->folder);
    const char **options = allocate(size * sizeof *options);
    int count = 0;
    for (const char *word = words; word < words + size - 1; word += strlen(word) + 1)
        options[count++] = word;
    int result = program->library->real[COMPILE].compile(program->handle, count, options);
    munmap(options, size * sizeof *options);
    munmap(words, size);
    return result;
}

static void save_output(const Program *program, FunctionId size_getter, const char *name)
{
    const Function *getters = &program->library->real[size_getter];
    size_t size = 0;
    if (!getters[0].address || getters[0].get_size(program->handle, &size) != NVRTC_SUCCESS ||
        size == 0)
        return;
    char path[PATH_MAX];
    char *bytes = allocate(size);
    if (getters[1].get(program->handle, bytes) == NVRTC_SUCCESS)
        append(join(path, program->folder, name), bytes, size);
    munmap(bytes, size);
}

static int compile(void *handle, int n_options, Strings options)
{
    Program *program = find_program(handle);
    if (!program)
        return NVRTC_ERROR_INVALID_PROGRAM;
    if (n_options < 0 || (n_options > 0 && !options))
        return program->library->real[COMPILE].compile(handle, n_options, options);
    if (!mkdtemp(join(program->folder, capture_dir, "nvrtc-XXXXXX")))
        give_up(capture_dir);

    call_wrapper(CB_PRELOAD_ROLE_BEFORE_NVRTC, program, (size_t)n_options, options);
    int result = compile_with_new_options(program);
    if (result == NVRTC_SUCCESS) {
        save_output(program, PTX_SIZE, CB_NVRTC_PTX);
        save_output(program, CUBIN_SIZE, CB_NVRTC_CUBIN);
    } else {
        save_output(program, LOG_SIZE, CB_NVRTC_ERRORS);
    }
    call_wrapper(CB_PRELOAD_ROLE_AFTER_NVRTC, program, (size_t)n_options, options);

    char path[PATH_MAX];
    if (result == NVRTC_SUCCESS && access(join(path, program->folder, CB_NVRTC_ERRORS), F_OK) == 0)
        return NVRTC_ERROR_COMPILATION;
    return result;
}

/* These give the file as the wrapper left it, which may have replaced what NVRTC made. */
static int get_size(void *handle, size_t *size, FunctionId id, const char *name)
{
    const Program *program = find_program(handle);
    if (!program)
        return NVRTC_ERROR_INVALID_PROGRAM;
    char *bytes = size ? map_file(program, name, size) : NULL;
    if (!bytes)
        return program->library->real[id].get_size(handle, size);
    munmap(bytes, *size);
    return NVRTC_SUCCESS;
}

static int get_bytes(void *handle, char *out, FunctionId id, const char *name)
{
    const Program *program = find_program(handle);
    if (!program)
        return NVRTC_ERROR_INVALID_PROGRAM;
    size_t size;
    char *bytes = out ? map_file(program, name, &size) : NULL;
    if (!bytes)
        return program->library->real[id].get(handle, out);
    memcpy(out, bytes, size);
    munmap(bytes, size);
    return NVRTC_SUCCESS;
}

static int get_ptx_size(void *handle, size_t *size)
{
    return get_size(handle, size, PTX_SIZE, CB_NVRTC_PTX);
}

static int get_ptx(void *handle, char *out)
{
    return get_bytes(handle, out, PTX, CB_NVRTC_PTX);
}

static int get_cubin_size(void *handle, size_t *size)
{
    return get_size(handle, size, CUBIN_SIZE, CB_NVRTC_CUBIN);
}

static int get_cubin(void *handle, char *out)
{
    return get_bytes(handle, out, CUBIN, CB_NVRTC_CUBIN);
}

/* A name expression instantiates a template, so it is part of what the program is. */
static int add_name(void *handle, const char *expression)
{
    static const char label[] = "\n// name expression: ";
    const Program *program = find_program(handle);
    if (!program)
        return NVRTC_ERROR_INVALID_PROGRAM;
    if (expression) {
        append(program->source, label, strlen(label));
        append(program->source, expression, strlen(expression));
    }
    return program->library->real[ADD_NAME].add_name(handle, expression);
}

static int create(Library *library, void **handle, const char *source, const char *name,
                  int n_headers, Strings headers, Strings header_names);

/* Only the function that is called tells which library a new program belongs to. */
#define DEFINE_CREATE(index)                                                                       \
    static int create_##index(void **handle, const char *source, const char *name, int n_headers,  \
                              Strings headers, Strings header_names)                               \
    {                                                                                              \
        return create(&libraries[index], handle, source, name, n_headers, headers, header_names);  \
    }
DEFINE_CREATE(0)
DEFINE_CREATE(1)
DEFINE_CREATE(2)
DEFINE_CREATE(3)

static const Function creators[MAX_LIBRARIES] = {
    { .create = create_0 }, { .create = create_1 }, { .create = create_2 }, { .create = create_3 }
};

static const struct {
    const char *name;
    Function replacement; /* none for those that are only called */
} functions[N_FUNCTIONS] = {
    [CREATE] = { "nvrtcCreateProgram", { 0 } },
    [ADD_NAME] = { "nvrtcAddNameExpression", { .add_name = add_name } },
    [COMPILE] = { "nvrtcCompileProgram", { .compile = compile } },
    [PTX_SIZE] = { "nvrtcGetPTXSize", { .get_size = get_ptx_size } },
    [PTX] = { "nvrtcGetPTX", { .get = get_ptx } },
    [CUBIN_SIZE] = { "nvrtcGetCUBINSize", { .get_size = get_cubin_size } },
    [CUBIN] = { "nvrtcGetCUBIN", { .get = get_cubin } },
    [LOG_SIZE] = { "nvrtcGetProgramLogSize", { 0 } },
    [LOG] = { "nvrtcGetProgramLog", { 0 } },
};

static int create(Library *library, void **handle, const char *source, const char *name,
                  int n_headers, Strings headers, Strings header_names)
{
    int result =
        library->real[CREATE].create(handle, source, name, n_headers, headers, header_names);
    if (result != NVRTC_SUCCESS)
        return result;

    Program *program = allocate(sizeof *program);
    program->handle = *handle;
    program->library = library;
    int fd = mkostemp(join(program->source, capture_dir, "source-XXXXXX"), O_CLOEXEC);
    if (fd < 0 || close(fd) < 0)
        give_up(capture_dir);
    append(program->source, source, strlen(source));
    while (!atomic_compare_exchange_weak(&newest_program, &program->older, program))
        continue;
    return result;
}

/* An object's cookie is the address of its link map. */
static Library *find_library(uintptr_t cookie)
{
    for (Library *library = libraries; library < libraries + MAX_LIBRARIES; library++)
        if ((uintptr_t)library->map == cookie)
            return library;
    return NULL;
}

/* A program that sets its own title writes over the environment that it started with. */
static char **copy_environment(void)
{
    size_t count = 0, bytes = 0;
    for (; environ[count]; count++)
        bytes += strlen(environ[count]) + 1;
    char **copy = allocate((count + 1) * sizeof *copy + bytes);
    char *next = (char *)(copy + count + 1);
    for (size_t i = 0; i < count; i++) {
        copy[i] = next;
        next = stpcpy(next, environ[i]) + 1;
    }
    return copy;
}

/* NOLINTBEGIN(readability-non-const-parameter, readability-inconsistent-declaration-*): <link.h>
 * declares these. */

/* Answering 0 has the dynamic linker unload this library. */
unsigned int la_version(unsigned int version)
{
    if (!getenv(CB_PRELOAD_WRAPPER_VARIABLE) || !getenv(CB_CAPTURE_DIR_VARIABLE))
        return 0;
    /* This is now the wrapper's environment, in which a tool that watches the program has no place.
     */
    environ = copy_environment();
    unsetenv("LD_PRELOAD");
    unsetenv("LD_AUDIT");
    wrapper = getenv(CB_PRELOAD_WRAPPER_VARIABLE);
    capture_dir = getenv(CB_CAPTURE_DIR_VARIABLE);
    return version < LAV_CURRENT ? version : LAV_CURRENT;
}

/* A Python wheel may rename the library, as in libnvrtc-672ee683.so.11.2. */
unsigned int la_objopen(struct link_map *map, Lmid_t space, uintptr_t *cookie)
{
    (void)space;
    (void)cookie;
    const char *name = basename(map->l_name);
    if (strstr(name, "libnvrtc") != name || strstr(name, "builtins"))
        return 0;
    Library *library = find_library(0);
    if (!library) {
        errno = ELIBMAX;
        give_up(name);
    }
    library->map = map;
    for (FunctionId id = 0; id < N_FUNCTIONS; id++) {
        Function ours = id == CREATE ? creators[library - libraries] : functions[id].replacement;
        if (!cb_export_replace(map, functions[id].name, ours.address, &library->real[id].address))
            give_up(name);
    }
    return 0;
}

unsigned int la_objclose(uintptr_t *cookie)
{
    Library *library = find_library(*cookie);
    if (library)
        library->map = NULL;
    return 0;
}

/* NOLINTEND(readability-non-const-parameter, readability-inconsistent-declaration-*) */
