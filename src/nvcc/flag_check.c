#include "cudabisect/nvcc/flag_check.h"

#include "cudabisect/base/error.h"
#include "cudabisect/base/folder.h"
#include "cudabisect/base/intern.h"
#include "cudabisect/base/words.h"

/* Some flags are refused only where there is a kernel, as -dlto is with a PTX-only target. It is
 * declared first, so that no warning that is made an error applies. */
#define EMPTY_PROGRAM "__global__ void kernel();\n__global__ void kernel() {}\nint main() {}\n"
#define EMPTY_PROGRAM_TIMEOUT_S 600

/* What came of building the empty program in one way. */
typedef struct {
    GMutex lock; /* held while it is found out, so that others wait for the answer */
    gboolean known;
    const char *refusal; /* interned, or NULL */
} Precedent;

struct CbFlagCheck {
    CbCompiler *compiler;
    char *scratch, *source;
    GMutex lock;
    GHashTable *precedents; /* by toolkit, folder and options */
};

static void precedent_free(void *data)
{
    Precedent *precedent = data;
    g_mutex_clear(&precedent->lock);
    g_free(precedent);
}

CbFlagCheck *cb_flag_check_new(CbCompiler *compiler, const char *scratch, GError **error)
{
    g_autofree char *source = g_build_filename(scratch, "empty.cu", NULL);
    if (!g_file_set_contents(source, EMPTY_PROGRAM, -1, error))
        return NULL;
    CbFlagCheck *flag_check = g_new0(CbFlagCheck, 1);
    flag_check->compiler = compiler;
    flag_check->scratch = g_strdup(scratch);
    flag_check->source = g_steal_pointer(&source);
    g_mutex_init(&flag_check->lock);
    flag_check->precedents = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, precedent_free);
    return flag_check;
}

void cb_flag_check_free(CbFlagCheck *flag_check)
{
    if (!flag_check)
        return;
    g_hash_table_unref(flag_check->precedents);
    g_mutex_clear(&flag_check->lock);
    g_free(flag_check->source);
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

static gboolean build_empty_program(CbFlagCheck *flag_check, const CbFailedBuild *charge,
                                    const CbOptions *options, Precedent *precedent, GError **error)
{
    g_autofree char *folder = cb_folder_make_unique(flag_check->scratch, "empty", error);
    if (!folder)
        return FALSE;
    g_autoptr(CbWords) args = cb_words_new();
    cb_words_add_options(args, options);
    cb_words_add(args, flag_check->source);
    cb_words_add(args, "-o");
    cb_words_add_printf(args, "%s/empty", folder);
    g_autofree const char **env = cb_options_env(options);

    CbNvccCall call = { .nvcc = charge->toolkit->nvcc,
                        .args = cb_words_view(args),
                        .dir = charge->dir,
                        .env = env,
                        .scratch = folder,
                        .timeout_s = EMPTY_PROGRAM_TIMEOUT_S,
                        .plain =
                            charge->plain || charge->diagnosis->fault == CB_FAULT_MISSING_TOOL };
    g_autoptr(CbProcessResult) result = cb_compiler_run(flag_check->compiler, &call, NULL, error);
    cb_folder_remove(folder);
    if (!result)
        return FALSE;

    g_auto(CbDiagnosis) diagnosis = { 0 };
    cb_diagnosis_read(&diagnosis, result);
    if (diagnosis.fault == CB_FAULT_DISK)
        return fail_disk(&diagnosis, error);
    if (diagnosis.fault == CB_FAULT_KILLED || diagnosis.fault == CB_FAULT_TIMEOUT)
        return cb_fail(error, CB_ERROR_SYSTEM, "%s could not finish an empty program: %s",
                       call.nvcc, diagnosis.line);
    precedent->refusal = cb_intern(diagnosis.line);
    precedent->known = TRUE;
    return TRUE;
}

static Precedent *find_precedent(CbFlagCheck *flag_check, const CbFailedBuild *charge,
                                 const CbOptions *options)
{
    g_autofree char *meaning = cb_options_key(options);
    g_autofree char *key = g_strjoin("\n", charge->toolkit->nvcc, charge->dir, meaning, NULL);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&flag_check->lock);
    Precedent *precedent = g_hash_table_lookup(flag_check->precedents, key);
    if (!precedent) {
        precedent = g_new0(Precedent, 1);
        g_mutex_init(&precedent->lock);
        g_hash_table_insert(flag_check->precedents, g_steal_pointer(&key), precedent);
    }
    return precedent;
}

/* Tries the empty program with those options of `charge` that `keep` picks. */
static gboolean ask(CbFlagCheck *flag_check, const CbFailedBuild *charge,
                    gboolean (*keep)(const CbOption *), const char **refusal, GError **error)
{
    g_autoptr(CbOptions) options = cb_options_copy(NULL);
    for (guint i = 0; keep && charge->options && i < charge->options->len; i++)
        if (keep(cb_options_at(charge->options, i)))
            g_ptr_array_add(options, charge->options->pdata[i]);

    Precedent *precedent = find_precedent(flag_check, charge, options);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&precedent->lock);
    /* A tool that was there earlier in the sweep may have gone since, with its file server. */
    gboolean doubted = charge->diagnosis->fault == CB_FAULT_MISSING_TOOL && !precedent->refusal;
    if ((!precedent->known || doubted) &&
        !build_empty_program(flag_check, charge, options, precedent, error))
        return FALSE;
    *refusal = precedent->refusal;
    return TRUE;
}

/* With the user's code in it, the empty program would not be empty. It is CUDA, whatever the
 * language of the user's sources. */
static gboolean suits_empty_program(const CbOption *option)
{
    return option->kind != CB_OPTION_FILE && !g_str_equal(option->name, "-include") &&
           !g_strv_contains(CB_WORDS("-x=c", "-x=c++"), option->text);
}

static gboolean picks_host_compiler(const CbOption *option)
{
    return option->kind == CB_OPTION_ENV || g_str_equal(option->name, "-ccbin") ||
           g_str_equal(option->name, "-allow-unsupported-compiler");
}

gboolean cb_flag_check_try_options(CbFlagCheck *flag_check, const CbFailedBuild *charge,
                                   const char **refusal, GError **error)
{
    if (!ask(flag_check, charge, suits_empty_program, refusal, error))
        return FALSE;
    if (!*refusal)
        return TRUE;

    /* Where the default host compiler is too new for nvcc, another one is part of the toolchain. */
    const char *broken;
    if (!ask(flag_check, charge, NULL, &broken, error) ||
        (broken && !ask(flag_check, charge, picks_host_compiler, &broken, error)))
        return FALSE;
    if (broken)
        return cb_fail(error, CB_ERROR_SYSTEM,
                       "%s cannot build an empty program: %s\nhint: run `cudabisect doctor`",
                       charge->toolkit->nvcc, broken);
    return TRUE;
}

gboolean cb_flag_check_judge(CbFlagCheck *flag_check, const CbFailedBuild *charge, CbBuild *build,
                             GError **error)
{
    const CbDiagnosis *diagnosis = charge->diagnosis;
    if (diagnosis->fault == CB_FAULT_DISK)
        return fail_disk(diagnosis, error);
    if (diagnosis->fault == CB_FAULT_KILLED) {
        build->status = CB_BUILD_SKIPPED;
        build->reason = g_strconcat(
            "the compiler was killed or ran out of memory, even alone: ", diagnosis->line, NULL);
        return TRUE;
    }

    const char *refusal = NULL;
    if (diagnosis->fault != CB_FAULT_TIMEOUT &&
        !cb_flag_check_try_options(flag_check, charge, &refusal, error))
        return FALSE;
    build->status = refusal ? CB_BUILD_INVALID : CB_BUILD_FAILED;
    build->reason = g_strdup(refusal ? refusal : diagnosis->line);
    build->failure = refusal ? NULL : cb_diagnosis_failure(diagnosis);
    return TRUE;
}
