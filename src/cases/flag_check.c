#include "builder.h"

#include "cudabisect/base/error.h"
#include "cudabisect/base/path.h"
#include "cudabisect/toolchain/ptxas.h"

#define EMPTY_PROGRAM_TIMEOUT_S 600

/* In this order: the flags of a case must suit the last language that it has a source of. */
typedef enum { LANGUAGE_C, LANGUAGE_CXX, LANGUAGE_CUDA, N_LANGUAGES } Language;

/* Some flags are refused only where there is a kernel, as -dlto is with a PTX-only target. It is
 * declared first, so that no warning that is made an error applies. */
static const struct {
    const char *name, *text;
} empty_programs[N_LANGUAGES] = {
    [LANGUAGE_C] = { "empty.c", "int main(void) { return 0; }\n" },
    [LANGUAGE_CXX] = { "empty.cpp", "int main() {}\n" },
    [LANGUAGE_CUDA] = { "empty.cu",
                        "__global__ void kernel();\n__global__ void kernel() {}\nint main() {}\n" },
};

/* The remembered result of building the empty program with one toolkit and set of options. */
typedef struct {
    GMutex lock; /* held during that build, so that others wait for the answer */
    gboolean known;
    const char *rejection; /* interned, or NULL */
} EmptyBuild;

struct CbFlagCheck {
    CbCompiler *compiler;
    char *scratch;
    GMutex lock;
    GHashTable *empty_builds; /* by toolkit, folder, language and options */
};

static void empty_build_free(void *data)
{
    EmptyBuild *empty = data;
    g_mutex_clear(&empty->lock);
    g_free(empty);
}

CbFlagCheck *cb_flag_check_new(CbCompiler *compiler, const char *scratch, GError **error)
{
    for (Language i = 0; i < N_LANGUAGES; i++)
        if (!cb_folder_write(scratch, empty_programs[i].name, empty_programs[i].text, error))
            return NULL;
    CbFlagCheck *flag_check = g_new0(CbFlagCheck, 1);
    flag_check->compiler = compiler;
    flag_check->scratch = g_strdup(scratch);
    g_mutex_init(&flag_check->lock);
    flag_check->empty_builds = cb_table_new(empty_build_free);
    return flag_check;
}

void cb_flag_check_free(CbFlagCheck *flag_check)
{
    g_hash_table_unref(flag_check->empty_builds);
    g_mutex_clear(&flag_check->lock);
    g_free(flag_check->scratch);
    g_free(flag_check);
}

static gboolean fail_disk(const CbDiagnosis *diagnosis, GError **error)
{
    return cb_fail(error, CB_ERROR_SYSTEM,
                   "a build ran out of disk space: %s\n"
                   "hint: make room, or point TMPDIR and --cache-dir at a larger disk",
                   diagnosis->line);
}

static Language language_of(const char *source, const CbOptions *options)
{
    const CbOption *named = cb_options_find(options, "-x");
    if (named ? g_str_equal(named->value, "c") : g_str_has_suffix(source, ".c"))
        return LANGUAGE_C;
    if (named ? g_str_equal(named->value, "c++")
              : cb_word_matches(source, CB_WORDS("*.cc", "*.cpp", "*.cxx")))
        return LANGUAGE_CXX;
    return LANGUAGE_CUDA;
}

/* The name of the empty program that stands for the sources of `failed`. */
static const char *empty_program_for(const CbFailedBuild *failed)
{
    Language language = failed->sources ? LANGUAGE_C : LANGUAGE_CUDA;
    for (const char *const *source = failed->sources; source && *source; source++)
        if (!cb_word_matches(*source, CB_WORDS("*.o", "*.a", "*.so")))
            language = MAX(language, language_of(*source, failed->options));
    return empty_programs[language].name;
}

static gboolean build_empty_program(CbFlagCheck *flag_check, const CbFailedBuild *failed,
                                    const CbOptions *options, EmptyBuild *empty, GError **error)
{
    const char *nvcc = cb_ptxas_nvcc(failed->toolkit->nvcc, options, failed->dir, error);
    g_autofree char *folder =
        nvcc ? cb_folder_make_unique(flag_check->scratch, "empty", error) : NULL;
    if (!folder)
        return FALSE;
    g_autoptr(CbWords) args = cb_words_new();
    cb_words_add_options(args, options);
    cb_words_add_printf(args, "%s/%s", flag_check->scratch, empty_program_for(failed));
    cb_words_add(args, "-o");
    cb_words_add_printf(args, "%s/empty", folder);
    g_autofree const char **env = cb_options_env(options);

    CbNvccCall call = { .nvcc = nvcc,
                        .args = cb_words_view(args),
                        .dir = failed->dir,
                        .env = env,
                        .scratch = folder,
                        .timeout_s = EMPTY_PROGRAM_TIMEOUT_S,
                        .plain =
                            failed->plain || failed->diagnosis->fault == CB_FAULT_MISSING_TOOL };
    g_autoptr(CbProcessResult) result = cb_compiler_run(flag_check->compiler, &call, NULL, error);
    cb_folder_remove(folder);
    if (!result)
        return FALSE;

    g_auto(CbDiagnosis) diagnosis = { 0 };
    cb_diagnosis_read(&diagnosis, result);
    if (diagnosis.fault == CB_FAULT_DISK)
        return fail_disk(&diagnosis, error);
    if (diagnosis.fault == CB_FAULT_KILLED || diagnosis.fault == CB_FAULT_TIMEOUT)
        return cb_fail(error, CB_ERROR_SYSTEM,
                       "%s was killed or ran out of time while it built an empty test program: %s",
                       call.nvcc, diagnosis.line);
    empty->rejection = cb_intern(diagnosis.line);
    empty->known = TRUE;
    return TRUE;
}

static EmptyBuild *find_empty_build(CbFlagCheck *flag_check, const CbFailedBuild *failed,
                                    const CbOptions *options)
{
    g_autofree char *meaning = cb_options_key(options);
    g_autofree char *key = g_strjoin("\n", failed->toolkit->nvcc, failed->dir,
                                     empty_program_for(failed), meaning, NULL);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&flag_check->lock);
    EmptyBuild *empty = g_hash_table_lookup(flag_check->empty_builds, key);
    if (!empty) {
        empty = g_new0(EmptyBuild, 1);
        g_mutex_init(&empty->lock);
        g_hash_table_insert(flag_check->empty_builds, g_steal_pointer(&key), empty);
    }
    return empty;
}

/* Tries the empty program with those options of `failed` that `keep` picks. */
static gboolean try_empty_program(CbFlagCheck *flag_check, const CbFailedBuild *failed,
                                  gboolean (*keep)(const CbOption *), const char **rejection,
                                  GError **error)
{
    g_autoptr(CbOptions) options = cb_options_copy(NULL);
    for (guint i = 0; keep && failed->options && i < failed->options->len; i++)
        if (keep(cb_options_at(failed->options, i)))
            g_ptr_array_add(options, failed->options->pdata[i]);

    EmptyBuild *empty = find_empty_build(flag_check, failed, options);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&empty->lock);
    /* A tool that was there earlier in the sweep may have gone since, with its file server. */
    gboolean recheck = failed->diagnosis->fault == CB_FAULT_MISSING_TOOL && !empty->rejection;
    if ((!empty->known || recheck) &&
        !build_empty_program(flag_check, failed, options, empty, error))
        return FALSE;
    *rejection = empty->rejection;
    return TRUE;
}

/* With the user's code in it, the empty program would not be empty. Its name gives its language,
 * and it has none of the kernels that ptxas may be told to pick. */
static gboolean suits_empty_program(const CbOption *option)
{
    return option->kind != CB_OPTION_FILE && !g_str_equal(option->name, "-include") &&
           !cb_word_matches(option->text, CB_WORDS("-x=c", "-x=c++", "-Xptxas -e=*"));
}

static gboolean picks_host_compiler(const CbOption *option)
{
    return option->kind == CB_OPTION_ENV || g_str_equal(option->name, "-ccbin") ||
           g_str_equal(option->name, "-allow-unsupported-compiler");
}

gboolean cb_flag_check_try_options(CbFlagCheck *flag_check, const CbFailedBuild *failed,
                                   const char **rejection, GError **error)
{
    if (!try_empty_program(flag_check, failed, suits_empty_program, rejection, error))
        return FALSE;
    /* A toolkit that was asked for by version may be too old for this machine's host compiler. */
    if (!*rejection || cb_options_find(failed->options, "cuda"))
        return TRUE;

    /* Where the default host compiler is too new for nvcc, another one is part of the toolchain. */
    const char *broken;
    if (!try_empty_program(flag_check, failed, NULL, &broken, error) ||
        (broken && !try_empty_program(flag_check, failed, picks_host_compiler, &broken, error)))
        return FALSE;
    if (broken)
        return cb_fail(error, CB_ERROR_SYSTEM,
                       "%s cannot build an empty program: %s\nhint: run `cudabisect doctor`",
                       failed->toolkit->nvcc, broken);
    return TRUE;
}

/* Flags that no program builds with are a failure to search, if they are all the user's own
 * command's. But one that nvcc itself refuses, for no known reason, is taken for a typing error. */
static gboolean is_failure_of_command(const CbFailedBuild *failed, const char *rejection)
{
    g_autoptr(CbOptions) options = cb_options_without(failed->options, CB_TRAIT_MODE);
    CB_FOR_EACH (const CbOption, option, options)
        if (!cb_options_contain(failed->pasted, option) && option->kind != CB_OPTION_ENV)
            return FALSE;
    g_autoptr(CbSuggestions) suggestions = cb_suggestions_read(rejection);
    return failed->pasted &&
           (!g_str_has_prefix(rejection, "nvcc fatal") || suggestions->problem != CB_PROBLEM_OTHER);
}

gboolean cb_flag_check_judge(CbFlagCheck *flag_check, const CbFailedBuild *failed, CbBuild *build,
                             GError **error)
{
    const CbDiagnosis *diagnosis = failed->diagnosis;
    if (diagnosis->fault == CB_FAULT_DISK)
        return fail_disk(diagnosis, error);
    if (diagnosis->fault == CB_FAULT_KILLED) {
        build->killed = cb_intern(diagnosis->line);
        return cb_build_skip(
            build,
            "the compiler was killed or ran out of memory, even with no other build running: %s",
            diagnosis->line);
    }

    const char *rejection = NULL;
    if (diagnosis->fault != CB_FAULT_TIMEOUT &&
        !cb_flag_check_try_options(flag_check, failed, &rejection, error))
        return FALSE;
    if (rejection && is_failure_of_command(failed, rejection))
        rejection = NULL;
    build->status = rejection ? CB_BUILD_INVALID : CB_BUILD_FAILED;
    build->reason = g_strdup(rejection ? rejection : diagnosis->line);
    build->failure = rejection ? NULL : cb_diagnosis_failure(diagnosis);
    return TRUE;
}
