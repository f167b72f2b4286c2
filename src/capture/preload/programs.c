/* Records the programs and libraries that run, and keeps the programs that this one starts watched,
 * even if it clears their environment, as `env -i`, SCons and Bazel do. */
#include "record.h"
#include "symbols.h"

#include <alloca.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

#define PRELOAD "LD_PRELOAD="

/* The entries of $LD_PRELOAD that are in this library's folder, which holds only ours. */
static char our_libraries[2 * PATH_MAX];

/* ---- What runs */

/* Stops at once if no library has been loaded since the last time. */
static int record_library(struct dl_phdr_info *library, size_t size, void *is_first)
{
    static atomic_ullong n_recorded;
    (void)size;
    if (*(bool *)is_first && atomic_exchange(&n_recorded, library->dlpi_adds) == library->dlpi_adds)
        return 1;
    *(bool *)is_first = false;
    if (strchr(library->dlpi_name, '/') && !strstr(our_libraries, library->dlpi_name))
        cb_record_use(CB_EVENT_RUN, AT_FDCWD, library->dlpi_name);
    return 0;
}

__attribute__((destructor)) static void record_libraries(void)
{
    dl_iterate_phdr(record_library, &(bool){ true });
}

/* dlopen() finds a library by who calls it, so we cannot call it for the program. But dlsym()
 * nearly always follows. */
bool cb_symbol_is_wanted(const char *name)
{
    (void)name;
    if (*our_libraries)
        record_libraries();
    return false;
}

void *cb_symbol_replace(const char *name, void *real)
{
    (void)name;
    return real;
}

/* AddressSanitizer would refuse to start behind any preloaded library. */
CB_EXPORT(const char *, __asan_default_options, (void))
{
    return "verify_asan_link_order=0";
}

/* ---- What is started */

static size_t count_words(char *const *list)
{
    size_t count = 0;
    while (list && list[count])
        count++;
    return count;
}

/* The entry of `env` for the variable that `entry`, which is NAME=..., sets; or NULL. */
static char **find_variable(char **env, const char *entry)
{
    for (; *env; env++)
        if (strncmp(*env, entry, strcspn(entry, "=") + 1) == 0)
            return env;
    return NULL;
}

/* A call of one of the functions that start a program. `pid` is NULL for exec(). */
typedef struct {
    const char *file;
    bool searches_path;
    char *const *argv;
    pid_t *pid;
    const posix_spawn_file_actions_t *actions;
    const posix_spawnattr_t *attributes;
} Start;

/* They are looked up in advance, since dlsym() must not be called after vfork(). */
static struct {
    __typeof__(execve) *exec[2];
    __typeof__(posix_spawn) *spawn[2];
} real;

static void find_real_functions(void)
{
    real.exec[true] = cb_symbol_next("execvpe");
    real.spawn[false] = cb_symbol_next("posix_spawn");
    real.spawn[true] = cb_symbol_next("posix_spawnp");
    real.exec[false] = cb_symbol_next("execve");
}

/* The new environment is on the stack, since memory that is taken after vfork() is never freed. */
static int start(Start call, char *const *given)
{
    size_t count = count_words(given);
    char **env = alloca((count + count_words(cb_start_variables()) + 2) * sizeof *env);
    for (size_t i = 0; i < count; i++)
        env[i] = given[i];
    env[count] = NULL;

    bool was_cleared = !find_variable(env, CB_WATCH_RECORD_VARIABLE "=");
    for (char *const *ours = cb_start_variables(); was_cleared && *ours; ours++) {
        if (!find_variable(env, *ours)) {
            env[count++] = *ours;
            env[count] = NULL;
        }
    }
    char **preload = find_variable(env, PRELOAD);
    const char *theirs = preload ? *preload + strlen(PRELOAD) : "";
    if (!strstr(theirs, our_libraries)) {
        size_t size = sizeof PRELOAD + strlen(theirs) + strlen(our_libraries) + 1;
        preload = preload ? preload : &env[count++];
        *preload = alloca(size);
        (void)snprintf(*preload, size, PRELOAD "%s%s%s", theirs, *theirs ? ":" : "", our_libraries);
        env[count] = NULL;
    }

    /* A program that is linked statically cannot record itself. */
    if (strchr(call.file, '/'))
        cb_record_use(CB_EVENT_RUN, AT_FDCWD, call.file);
    if (!real.exec[false])
        find_real_functions();
    return call.pid ? real.spawn[call.searches_path](call.pid, call.file, call.actions,
                                                     call.attributes, call.argv, env)
                    : real.exec[call.searches_path](call.file, call.argv, env);
}

CB_EXPORT(int, execve, (const char *file, char *const *argv, char *const *env))
{
    return start((Start){ file, false, .argv = argv }, env);
}

CB_EXPORT(int, execvpe, (const char *file, char *const *argv, char *const *env))
{
    return start((Start){ file, true, .argv = argv }, env);
}

CB_EXPORT(int, execv, (const char *file, char *const *argv))
{
    return exported_execve(file, argv, environ);
}

CB_EXPORT(int, execvp, (const char *file, char *const *argv))
{
    return exported_execvpe(file, argv, environ);
}

CB_EXPORT(int, posix_spawn,
          (pid_t * pid, const char *file, const posix_spawn_file_actions_t *actions,
           const posix_spawnattr_t *attributes, char *const *argv, char *const *env))
{
    return start((Start){ file, false, argv, pid ? pid : &(pid_t){ 0 }, actions, attributes }, env);
}

CB_EXPORT(int, posix_spawnp,
          (pid_t * pid, const char *file, const posix_spawn_file_actions_t *actions,
           const posix_spawnattr_t *attributes, char *const *argv, char *const *env))
{
    return start((Start){ file, true, argv, pid ? pid : &(pid_t){ 0 }, actions, attributes }, env);
}

static void find_our_libraries(void)
{
    Dl_info self;
    const char *list = getenv("LD_PRELOAD");
    if (!list || !dladdr(our_libraries, &self))
        return;
    size_t folder = (size_t)(basename(self.dli_fname) - self.dli_fname);
    char *end = our_libraries;
    for (size_t length; *list; list += length + (list[length] != '\0')) {
        length = strcspn(list, ": ");
        if (length > folder && strncmp(list, self.dli_fname, folder) == 0 &&
            end + length + 1 < our_libraries + sizeof our_libraries)
            end = mempcpy(end == our_libraries ? end : stpcpy(end, ":"), list, length);
    }
}

__attribute__((constructor(102))) static void record_start(void)
{
    find_real_functions();
    find_our_libraries();
    cb_record_use(CB_EVENT_RUN, AT_FDCWD, (const char *)getauxval(AT_EXECFN));
    record_libraries();
}
