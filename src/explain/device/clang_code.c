#include "../experiment.h"

#include "cudabisect/base/error.h"
#include "cudabisect/nvcc/diagnosis.h"
#include "cudabisect/options/paths.h"
#include "cudabisect/ptx/ptx.h"
#include "cudabisect/source/source.h"
#include "cudabisect/toolchain/toolkit.h"

#include <signal.h>
#include <stdatomic.h>
#include <string.h>

enum { MAX_PTX_BYTES = 1 << 30 };

typedef struct {
    CbExplainState *state;
    const char *clang;
    const char *const *flags;
    CbVariant *variant; /* gets clang's kernels; or NULL */
    GString *log;       /* gets what clang printed; or NULL */

    char *why_not;
    GError *error;
} Job;

/* Takes the user's macros, folders, standard and source from nvcc's preprocessor command. */
static void add_source_arguments(CbWords *argv, char *const *preprocess)
{
    const char *const *nvccs_own =
        CB_WORDS("__CUDA*", "__NV*", "CUDA_DOUBLE_MATH*", "cuda_runtime.h");
    for (const char *const *word = cb_words_of(preprocess) + 1; *word && word[1];) {
        CbHostArgument argument = cb_host_argument(word);
        if (argument.shapes_source
                ? !cb_word_matches(argument.value, nvccs_own)
                : g_str_equal(word[1], "-o") ||
                      cb_word_matches(*word, CB_WORDS("-std=*", "-f*signed-char")))
            cb_words_add_all(argv, CB_WORDS(word[0], argument.n_words > 1 ? word[1] : NULL));
        word += argument.n_words;
    }
}

/* Headers choose their code and the layout of their classes by these macros. */
static void add_nvccs_macros(CbWords *argv, char *const *preprocess)
{
    const char *const *macros =
        CB_WORDS("-D__NVCC__", "-D__CUDACC_VER_*", "-D__CUDA_ARCH_LIST__=*");
    for (char *const *word = preprocess; *word; word++)
        if (cb_word_matches(*word, macros))
            cb_words_add(argv, *word);
}

static CbWords *make_command(const Job *job, const CbModule *file, gboolean as_nvcc)
{
    const CbUnit *unit = file->unit;
    const char *const *cicc = (const char *const *)cb_unit_maker_of(unit, file->name)->argv;
    const char *target = cb_words_value(cicc, "-arch");

    g_autoptr(CbWords) argv = cb_words_new();
    /* Deferred, the errors in host code never come: clang lacks some of nvcc's host functions. */
    cb_words_add_all(argv, CB_WORDS(job->clang, "-x", "cuda", "--cuda-device-only", "-S", "-o", "-",
                                    "-Wno-everything", "-fgpu-defer-diag"));
    cb_words_add_printf(argv, "--cuda-path=%s", cb_unit_toolkit_top(unit));
    cb_words_add_printf(argv, "--cuda-gpu-arch=sm%s", target ? strrchr(target, '_') : "");
    cb_words_add_all(argv, g_strv_contains(cicc, "-fmad=0") ? CB_WORDS("-ffp-contract=off") : NULL);
    cb_words_add_all(argv, g_strv_contains(cicc, "--device-c") ? CB_WORDS("-fgpu-rdc") : NULL);
    if (*unit->root)
        cb_words_add_printf(argv, "-ffile-prefix-map=%s=%s", unit->root, unit->root_as);
    cb_words_add_all(argv, job->flags);
    char *const *preprocess = cb_unit_maker_of(unit, file->source)->argv;
    if (as_nvcc)
        add_nvccs_macros(argv, preprocess);
    add_source_arguments(argv, preprocess);
    return g_steal_pointer(&argv);
}

/* One run of clang, on a thread of its own. */
typedef struct {
    CbWords *as_nvcc, *as_clang; /* the commands, with and without nvcc's macros */
    const CbSides *sides;
    gboolean pads_lambdas;
    CbCommand command; /* but for its argv */
    GThread *thread;   /* NULL once it has ended */
    CbProcessResult *result;
    GError *error;
    atomic_bool is_unwanted; /* the answer was found without it */
} Run;

static void end_if_unwanted(int pid, void *run)
{
    if (((Run *)run)->is_unwanted)
        kill(pid, SIGKILL);
}

/* Compiles the preprocessed source with its lambdas padded. NULL if it has none, or on any failure.
 */
static CbProcessResult *run_padded(const Run *run, CbWords *given)
{
    g_auto(GStrv) to_preprocess = cb_words_concat(cb_words_view(given), CB_WORDS("-E"));
    CbCommand command = run->command;
    command.argv = cb_words_of(to_preprocess);
    g_autoptr(CbProcessResult) text = cb_process_run(&command, NULL);
    g_autofree char *padded =
        text && cb_process_succeeded(text) ? cb_lambdas_pad(text->out->str) : NULL;
    g_autofree char *path = padded ? cb_sides_write(run->sides, "padded.cu", padded, NULL) : NULL;
    if (!path)
        return NULL;

    /* The source is the last word, and its text holds all the headers now. */
    g_autoptr(CbWords) argv = cb_words_new();
    for (guint i = 0; i + 1 < given->len; i++)
        if (g_str_equal(given->pdata[i], "-include"))
            i++;
        else
            cb_words_add(argv, given->pdata[i]);
    cb_words_add_all(argv, CB_WORDS("-nocudainc", path));
    command.argv = cb_words_view(argv);
    g_autoptr(CbProcessResult) result = cb_process_run(&command, NULL);
    return result && cb_process_succeeded(result) ? g_steal_pointer(&result) : NULL;
}

static CbProcessResult *compile(const Run *run, CbWords *argv, GError **error)
{
    CbProcessResult *padded = run->pads_lambdas ? run_padded(run, argv) : NULL;
    CbCommand command = run->command;
    command.argv = cb_words_view(argv);
    return padded ? padded : cb_process_run(&command, error);
}

/* Code that is meant for nvcc alone may use what clang lacks. */
static void *run_on_thread(void *data)
{
    Run *run = data;
    CbSlots *slots = cb_builder_slots(run->sides->bisect->builder);
    cb_slots_take(slots, 1, 0);
    g_autoptr(GTimer) timer = g_timer_new();
    run->result = compile(run, run->as_nvcc, &run->error);
    if (run->result && !cb_process_succeeded(run->result) && !run->result->timed_out) {
        cb_process_result_free(run->result);
        run->result = compile(run, run->as_clang, &run->error);
    }
    cb_slots_give(slots, 1);
    g_info("ran clang in %.2f s", g_timer_elapsed(timer, NULL));
    return NULL;
}

/* A lambda's type is mangled as Ul, its parameters, E and _. */
static gboolean has_lambda_in_name(const char *kernel)
{
    return g_regex_match_simple("Ul.*E\\d*_", kernel, G_REGEX_RAW, 0);
}

static gboolean needs_padding(const Job *job)
{
    CB_FOR_EACH (const char, kernel, job->state->location->kernels)
        if (has_lambda_in_name(kernel))
            return !g_strv_contains(job->flags, "-fsyntax-only");
    return FALSE;
}

static void free_run(void *data)
{
    Run *run = data;
    run->is_unwanted = TRUE;
    g_clear_pointer(&run->thread, g_thread_join);
    g_clear_pointer(&run->result, cb_process_result_free);
    g_clear_error(&run->error);
    g_ptr_array_unref(run->as_nvcc);
    g_ptr_array_unref(run->as_clang);
    g_free(run);
}

static Run *start_clang(const Job *job, const CbModule *file)
{
    CbExplainState *state = job->state;
    g_autoptr(CbWords) argv = make_command(job, file, TRUE);
    g_autofree char *key = cb_shell_join(NULL, cb_words_view(argv));
    g_autofree char *in_unit = g_strconcat(file->unit->id, "\n", key, NULL);
    state->clang_runs = state->clang_runs ? state->clang_runs : cb_table_new(free_run);
    Run *run = g_hash_table_lookup(state->clang_runs, in_unit);
    if (run)
        return run;
    run = CB_NEW(Run, g_steal_pointer(&argv), make_command(job, file, FALSE), state->sides,
                 .pads_lambdas = needs_padding(job));
    run->command = (CbCommand){ .dir = file->unit->dir,
                                .timeout_s = state->sides->c->build_timeout_s,
                                .keep_bytes = MAX_PTX_BYTES,
                                .poll = end_if_unwanted,
                                .watch_data = run };
    run->thread = g_thread_new("clang", run_on_thread, run);
    g_hash_table_insert(state->clang_runs, g_steal_pointer(&in_unit), run);
    return run;
}

static const CbProcessResult *run_clang(Job *job, const CbModule *file)
{
    Run *run = start_clang(job, file);
    g_clear_pointer(&run->thread, g_thread_join);
    job->error = run->error ? g_error_copy(run->error) : NULL;
    return run->result;
}

/* The names of the symbols' kernels and variables as the source has them. The two compilers mangle
 * static names in different ways. */
static char **source_names(const GPtrArray *symbols, GError **error)
{
    g_autoptr(CbWords) argv = cb_words_from(CB_WORDS("c++filt", "_"));
    CB_FOR_EACH (const CbPtxSymbol, symbol, symbols)
        cb_words_add(argv, symbol->kind == CB_PTX_FUNCTION ? "_" : symbol->name);
    CbCommand command = { .argv = cb_words_view(argv), .keep_bytes = MAX_PTX_BYTES };
    g_autoptr(CbProcessResult) result = cb_process_run(&command, error);
    if (!result)
        return NULL;
    g_autofree char *names = cb_word_substitute(result->out->str, "_INTERNAL_\\w+::|\\A_\n", "");
    return g_strsplit(names, "\n", -1);
}

static gboolean is_guilty(const CbExplainState *state, const CbPtxSymbol *symbol)
{
    return symbol->kind == CB_PTX_KERNEL && cb_words_have(state->location->kernels, symbol->name);
}

/* The one symbol whose source name, in `names`, is `wanted`; NULL if there are none or several. */
static CbPtxSymbol *find_sole(const GPtrArray *symbols, char *const *names, const char *wanted)
{
    CbPtxSymbol *found = NULL;
    guint count = 0;
    for (guint i = 0; i < symbols->len && names[i]; i++) {
        if (g_str_equal(names[i], wanted)) {
            found = symbols->pdata[i];
            count++;
        }
    }
    return count == 1 ? found : NULL;
}

/* The sizes of those parameters that are classes, as one text. */
static char *list_class_sizes(const CbPtxSymbol *kernel)
{
    g_auto(GStrv) sizes =
        cb_words_extract("\\[(\\d+)\\]", kernel->text, (gssize)strcspn(kernel->text, ")"));
    return g_strjoinv(" ", sizes);
}

/* The layout of a lambda is each compiler's own choice, and a header may give each its own class.
 */
static gboolean takes_same_classes(const CbPtxSymbol *kernel, const CbPtxSymbol *clangs)
{
    g_autofree char *own = list_class_sizes(kernel), *other = list_class_sizes(clangs);
    return g_str_equal(own, other);
}

/* nvcc's `ptx` with the guilty kernels of clang's; or NULL, with `why_not` or `error`.
 *
 * A variable that is not matched is moved with the kernels, under a new name. That goes for what
 * each compiler numbers for itself, as __unnamed_1 and $str, which cb_ptx_read() leaves out; and
 * for static variables of one name in one function, which the source names do not tell apart. */
static char *move_kernels(Job *job, const char *ptx, const char *clangs)
{
    g_autoptr(GPtrArray) own = cb_ptx_read(ptx);
    g_autoptr(GPtrArray) donor = cb_ptx_read(clangs);
    g_auto(GStrv) own_names = source_names(own, &job->error);
    g_auto(GStrv) donor_names = own_names ? source_names(donor, &job->error) : NULL;
    if (!donor_names)
        return NULL;

    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < own->len && own_names[i]; i++) {
        const CbPtxSymbol *symbol = own->pdata[i];
        if (symbol->kind != CB_PTX_VARIABLE && !is_guilty(job->state, symbol))
            continue;
        const CbPtxSymbol *match = find_sole(donor, donor_names, own_names[i]);
        if (match && symbol->kind == CB_PTX_KERNEL && !takes_same_classes(symbol, match)) {
            job->why_not =
                g_strdup("clang lays out the kernel's arguments in another way than nvcc");
            return NULL;
        }
        if (match && match->kind == symbol->kind && find_sole(own, own_names, own_names[i])) {
            g_hash_table_insert(names, match->name, symbol->name);
        } else if (symbol->kind == CB_PTX_KERNEL) {
            job->why_not =
                g_strdup_printf("the kernel %s cannot be found in clang's code", own_names[i]);
            return NULL;
        }
    }
    return cb_ptx_transplant(ptx, clangs, names);
}

static gboolean add_module(Job *job, const CbModule *module)
{
    if (!module->source) {
        job->why_not = g_strdup("the failing kernel was not compiled by nvcc");
        return FALSE;
    }
    const CbProcessResult *result = run_clang(job, module);
    if (result && !cb_process_succeeded(result)) {
        g_auto(CbDiagnosis) diagnosis = { 0 };
        cb_diagnosis_read(&diagnosis, result);
        job->why_not = g_strconcat("clang cannot compile it: ", diagnosis.line, NULL);
        return FALSE;
    }
    if (result && job->log)
        g_string_append(job->log, result->err->str);
    if (!result || !job->variant)
        return result != NULL;
    char *mixed = move_kernels(job, g_bytes_get_data(module->text, NULL), result->out->str);
    if (mixed)
        cb_variant_replace(job->variant, module->unit, module->name, mixed);
    return mixed != NULL;
}

/* Sets `is_done` if clang compiled all the guilty modules. */
static gboolean do_job(Job job, const char *what, gboolean *is_done, GError **error)
{
    CbExplainState *state = job.state;
    *is_done = FALSE;
    g_autofree char *clang = cb_clang_find();
    if (!(job.clang = clang))
        return cb_explain_not_done(state, what, "there is no clang; %s", CB_CLANG_ADVICE);
    const GPtrArray *modules = cb_traced_modules(state, error);
    if (!modules)
        return FALSE;
    if (state->location->kernels->len == 0 || modules->len == 0)
        return cb_explain_not_done(state, what, "the failing kernel is not known");

    for (guint i = 0; i < modules->len && add_module(&job, modules->pdata[i]); i++)
        continue;
    g_autofree char *why_not = job.why_not;
    if (job.error)
        return cb_fail_with(error, job.error);
    *is_done = !why_not;
    return !why_not || cb_explain_not_done(state, what, "%s", why_not);
}

void cb_clang_expect(CbExplainState *state, const char *const *flags)
{
    g_autofree char *clang = cb_subject_has_spare_cores(state->subject) ? cb_clang_find() : NULL;
    const GPtrArray *modules = clang ? cb_traced_modules(state, NULL) : NULL;
    CB_FOR_EACH (const CbModule, module, modules)
        if (module->source)
            start_clang(&(Job){ state, clang, .flags = flags }, module);
}

gboolean cb_clang_variant(CbExplainState *state, const char *what, const char *const *flags,
                          CbVariant *variant, GError **error)
{
    *variant = (CbVariant){ .base = CB_BASE_TRACED };
    gboolean is_done;
    if (!do_job((Job){ state, .flags = flags, .variant = variant }, what, &is_done, error))
        return FALSE;
    if (!is_done)
        cb_variant_clear(variant);
    return TRUE;
}

gboolean cb_clang_log(CbExplainState *state, const char *what, const char *const *flags, char **log,
                      GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    gboolean is_done;
    if (!do_job((Job){ state, .flags = flags, .log = text }, what, &is_done, error))
        return FALSE;
    *log = is_done ? g_strdup(text->str) : NULL;
    return TRUE;
}
