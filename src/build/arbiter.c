#include "arbiter.h"

#include "argv.h"
#include "cudabisect/error.h"
#include "cudabisect/folder.h"
#include "cudabisect/intern.h"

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

struct CbArbiter {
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

CbArbiter *cb_arbiter_new(CbCompiler *compiler, const char *scratch, GError **error)
{
    g_autofree char *source = g_build_filename(scratch, "empty.cu", NULL);
    if (!g_file_set_contents(source, EMPTY_PROGRAM, -1, error))
        return NULL;
    CbArbiter *arbiter = g_new0(CbArbiter, 1);
    arbiter->compiler = compiler;
    arbiter->scratch = g_strdup(scratch);
    arbiter->source = g_steal_pointer(&source);
    g_mutex_init(&arbiter->lock);
    arbiter->precedents = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, precedent_free);
    return arbiter;
}

void cb_arbiter_free(CbArbiter *arbiter)
{
    if (!arbiter)
        return;
    g_hash_table_unref(arbiter->precedents);
    g_mutex_clear(&arbiter->lock);
    g_free(arbiter->source);
    g_free(arbiter->scratch);
    g_free(arbiter);
}

static gboolean fail_disk(const CbDiagnosis *diagnosis, GError **error)
{
    return cb_fail(error, CB_ERROR_SYSTEM,
                   "a build ran out of disk space: %s\n"
                   "hint: make room, or point TMPDIR and --cache-dir at a larger disk",
                   diagnosis->line);
}

static gboolean build_empty_program(CbArbiter *arbiter, const CbCharge *charge,
                                    const CbOptions *options, Precedent *precedent, GError **error)
{
    g_autofree char *folder = cb_folder_make_unique(arbiter->scratch, "empty", error);
    if (!folder)
        return FALSE;
    g_autoptr(CbArgv) args = cb_argv_new();
    cb_argv_add_options(args, options);
    cb_argv_add(args, arbiter->source);
    cb_argv_add(args, "-o");
    cb_argv_add_printf(args, "%s/empty", folder);
    g_autofree const char **env = cb_options_env(options);

    CbNvccCall call = { .nvcc = charge->toolkit->nvcc,
                        .args = cb_argv_view(args),
                        .dir = charge->dir,
                        .env = env,
                        .scratch = folder,
                        .timeout_s = EMPTY_PROGRAM_TIMEOUT_S,
                        .plain =
                            charge->plain || charge->diagnosis->fault == CB_FAULT_MISSING_TOOL };
    g_autoptr(CbProcessResult) result = cb_compiler_run(arbiter->compiler, &call, NULL, error);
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

static Precedent *find_precedent(CbArbiter *arbiter, const CbCharge *charge,
                                 const CbOptions *options)
{
    g_autofree char *meaning = cb_options_key(options);
    g_autofree char *key = g_strjoin("\n", charge->toolkit->nvcc, charge->dir, meaning, NULL);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&arbiter->lock);
    Precedent *precedent = g_hash_table_lookup(arbiter->precedents, key);
    if (!precedent) {
        precedent = g_new0(Precedent, 1);
        g_mutex_init(&precedent->lock);
        g_hash_table_insert(arbiter->precedents, g_steal_pointer(&key), precedent);
    }
    return precedent;
}

/* Tries the empty program with those options of `charge` that `keep` picks. */
static gboolean ask(CbArbiter *arbiter, const CbCharge *charge, gboolean (*keep)(const CbOption *),
                    const char **refusal, GError **error)
{
    g_autoptr(CbOptions) options = cb_options_copy(NULL);
    for (guint i = 0; keep && charge->options && i < charge->options->len; i++)
        if (keep(cb_options_at(charge->options, i)))
            g_ptr_array_add(options, charge->options->pdata[i]);

    Precedent *precedent = find_precedent(arbiter, charge, options);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&precedent->lock);
    /* A tool that was there earlier in the sweep may have gone since, with its file server. */
    gboolean doubted = charge->diagnosis->fault == CB_FAULT_MISSING_TOOL && !precedent->refusal;
    if ((!precedent->known || doubted) &&
        !build_empty_program(arbiter, charge, options, precedent, error))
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

gboolean cb_arbiter_try_options(CbArbiter *arbiter, const CbCharge *charge, const char **refusal,
                                GError **error)
{
    if (!ask(arbiter, charge, suits_empty_program, refusal, error))
        return FALSE;
    if (!*refusal)
        return TRUE;

    /* Where the default host compiler is too new for nvcc, another one is part of the toolchain. */
    const char *broken;
    if (!ask(arbiter, charge, NULL, &broken, error) ||
        (broken && !ask(arbiter, charge, picks_host_compiler, &broken, error)))
        return FALSE;
    if (broken)
        return cb_fail(error, CB_ERROR_SYSTEM,
                       "%s cannot build an empty program: %s\nhint: run `cudabisect doctor`",
                       charge->toolkit->nvcc, broken);
    return TRUE;
}

gboolean cb_arbiter_judge(CbArbiter *arbiter, const CbCharge *charge, CbBuild *build,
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
        !cb_arbiter_try_options(arbiter, charge, &refusal, error))
        return FALSE;
    build->status = refusal ? CB_BUILD_INVALID : CB_BUILD_FAILED;
    build->reason = g_strdup(refusal ? refusal : diagnosis->line);
    build->signature = refusal ? NULL : cb_diagnosis_signature(diagnosis);
    return TRUE;
}
