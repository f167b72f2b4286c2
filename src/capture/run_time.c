#include "run_time.h"

#include "cudabisect/base/error.h"
#include "cudabisect/base/path.h"
#include "cudabisect/base/shutdown.h"
#include "cudabisect/capture/preload.h"
#include "cudabisect/nvcc/unit.h"
#include "cudabisect/toolchain/module_ptx.h"
#include "cudabisect/toolchain/ptxas.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* A call as the nvcc command that would have its flags, and the name of its unit. */
typedef struct {
    const CbRunTimeCall *call;
    CbNvccCommand *command;
    char *name;
    char *source; /* for NVRTC */
} Unit;

static void unit_clear(Unit *unit)
{
    g_clear_pointer(&unit->command, cb_nvcc_command_free);
    g_free(unit->name);
    g_free(unit->source);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Unit, unit_clear)

/* The front end's flags that `options` leave in place. The caller frees the list. */
static const char **own_flags(const Unit *unit, const CbOptions *options)
{
    g_autoptr(CbOptions) tuning = cb_nvcc_command_tuning(unit->command, options);
    return cb_options_texts(tuning);
}

static const CbOptions *options_of(const Unit *unit)
{
    const CbWrapperSettings *settings = unit->call->settings;
    return cb_plan_options_for(settings->plan, unit->name, settings->options);
}

/* Sets `path` to the assembler that an option ptxas= chooses for the unit, or else leaves it. */
static gboolean choose_ptxas(const Unit *unit, const char **path, GError **error)
{
    const char *name = cb_options_value_of(options_of(unit), CB_OPTION_PTXAS);
    const CbPtxas *chosen = name ? cb_ptxas_get(name, NULL, error) : NULL;
    if (chosen)
        *path = chosen->script;
    return chosen || !name;
}

/* Fills in what every record says of `unit`, which was given `options`, and writes it. */
static gboolean write_record(const Unit *unit, const CbOptions *options, CbCallRecord record,
                             GError **error)
{
    g_autofree const char **own = own_flags(unit, options);
    g_autofree const char **removed = cb_options_removed_texts(options, unit->command->options);
    record.files = (char *[]){ unit->name, NULL };
    record.own = (char **)own;
    record.removed = (char **)removed;
    record.mixed = options_of(unit) == unit->call->settings->plan->options;
    record.ended_us = g_get_monotonic_time();
    return cb_call_record_write(&record, unit->call->capture_dir, error);
}

/* A comparison of launches needs the PTX of each cubin that the program loads. */
static gboolean keep_ptx(const Unit *unit, GBytes *cubin, const char *ptx, const char *const *flags,
                         GError **error)
{
    return !cubin || !g_getenv(CB_HOOK_VARIABLE) ||
           cb_module_ptx_keep(unit->call->settings->work, cubin, ptx, flags, error);
}

/* Fills in what `assembly` takes from the settings, and runs it. */
static CbProcessResult *assemble(const Unit *unit, CbAssembly assembly, GBytes **product,
                                 CbCallRecord *record, GError **error)
{
    const CbWrapperSettings *settings = unit->call->settings;
    g_autofree char *tools_dir = *settings->ptxas ? g_path_get_dirname(settings->ptxas) : NULL;
    assembly.id = unit->name;
    assembly.dir = unit->call->dir;
    assembly.tools_dir = tools_dir ? tools_dir : "";
    assembly.cache_dir = *settings->cache_dir ? settings->cache_dir : NULL;
    assembly.plan = settings->plan;
    if (!cb_shutdown_prepare(error))
        return NULL;
    gboolean ready = !assembly.ptxas || choose_ptxas(unit, &assembly.ptxas, error);
    CbProcessResult *result =
        ready ? cb_assembly_run(&assembly, product, &record->staged, error) : NULL;
    cb_shutdown_finish();
    if (result)
        cb_diagnosis_read(&record->diagnosis, result);
    if (record->diagnosis.fault == CB_FAULT_CRASH && !record->diagnosis.tool)
        record->diagnosis.tool = g_strdup("ptxas");
    if (result && assembly.ptxas &&
        !keep_ptx(unit, *product, g_bytes_get_data(assembly.ptx, NULL), assembly.flags, error))
        g_clear_pointer(&result, cb_process_result_free);
    return result;
}

/* ---- ptxas */

/* In place, as ptxas does it: the path may be /dev/null, or a file that the caller holds open. */
static gboolean write_cubin(const char *path, GBytes *cubin, GError **error)
{
    gsize size;
    const void *bytes = g_bytes_get_data(cubin, &size);
    FILE *file = fopen(path, "wb");
    gboolean written = file && fwrite(bytes, 1, size, file) == size;
    return (file && fclose(file) == 0 && written) || cb_fail_errno(error, "write", path);
}

static CbWords *ptxas_flags(const Unit *unit, const CbPtxasCall *parsed, const CbOptions *options)
{
    CbWords *flags = cb_words_new();
    if (parsed->target)
        cb_words_add_printf(flags, "-arch=%s", parsed->target);
    if (options->len == 0) {
        CB_FOR_EACH (const char, flag, parsed->flags)
            cb_words_add(flags, flag);
        return flags;
    }
    g_autoptr(CbWords) forwarded = cb_nvcc_command_rewrite(unit->command, options);
    cb_words_add_ptxas_flags(flags, cb_words_view(forwarded));
    return flags;
}

static Unit unit_of_ptx(const CbRunTimeCall *call, const CbPtxasCall *parsed, GBytes *ptx)
{
    g_autoptr(CbWords) forwarded = cb_ptxas_call_forward(parsed);
    Unit unit = { call, .command = cb_nvcc_command_parse(cb_words_view(forwarded), call->dir) };
    g_autofree const char **own = own_flags(&unit, NULL);
    unit.name = cb_unit_name_ptx(g_bytes_get_data(ptx, NULL), parsed->target, own);
    return unit;
}

/* Runs the assembler `program`, and sets `cubin` if that succeeds. */
static int run_ptxas(const Unit *unit, const char *program, const CbPtxasCall *parsed, GBytes *ptx,
                     GBytes **cubin, GError **error)
{
    g_autoptr(CbOptions) options = cb_options_for_ptxas(options_of(unit));
    g_autoptr(CbWords) flags = ptxas_flags(unit, parsed, options);
    g_autofree char *ptxas = cb_path_resolve(unit->call->dir, program);
    CbAssembly assembly = { .ptx = ptx, .ptxas = ptxas, .flags = cb_words_view(flags) };
    CbCallRecord record = { .tools = CB_TOOL_PTXAS };
    g_autoptr(CbProcessResult) result = assemble(unit, assembly, cubin, &record, error);
    gboolean done = result && write_record(unit, options, record, error);
    cb_diagnosis_clear(&record.diagnosis);
    if (!done)
        return EXIT_FAILURE;
    (void)fwrite(result->out->str, 1, result->out->len, stdout);
    (void)fwrite(result->err->str, 1, result->err->len, stderr);
    return result->signal ? CB_SIGNAL_EXIT_BASE + result->signal : result->exit_code;
}

int cb_run_time_ptxas(const CbRunTimeCall *call, GError **error)
{
    g_autoptr(CbPtxasCall) parsed = cb_ptxas_call_parse(call->args, call->dir);
    if (parsed->inputs->len > 1 ||
        cb_words_find(call->args, CB_WORDS("-", "-ias*", "--input-as-string*"))) {
        cb_fail(error, CB_ERROR_INPUT,
                "the command gives ptxas several files, standard input or a string, and cudabisect "
                "can follow only a call with one PTX file\n"
                "hint: assemble each PTX file by itself");
        return EXIT_FAILURE;
    }
    if (parsed->inputs->len == 0) { /* such as --version */
        g_auto(GStrv) argv = cb_words_concat(CB_WORDS(call->program), call->args);
        execv(argv[0], argv);
        cb_fail_errno(error, "start", argv[0]);
        return EXIT_FAILURE;
    }

    g_autoptr(GBytes) ptx = cb_bytes_load(parsed->inputs->pdata[0], error);
    if (!ptx)
        return EXIT_FAILURE;
    g_auto(Unit) unit = unit_of_ptx(call, parsed, ptx);
    g_autoptr(GBytes) cubin = NULL;
    int status = run_ptxas(&unit, call->program, parsed, ptx, &cubin, error);
    const char *output = parsed->output ? parsed->output : "elf.o";
    return status != 0 || !cubin || write_cubin(output, cubin, error) ? status : EXIT_FAILURE;
}

/* ---- Prebuilt modules */

/* Sets `cubin`, unless the module is only to be recorded. */
static int assemble_module(const CbRunTimeCall *call, const CbModulePtx *found, GBytes **cubin,
                           GError **error)
{
    g_autoptr(CbPtxasCall) parsed = cb_ptxas_call_parse(cb_words_of(found->flags), "/");
    g_autoptr(GBytes) ptx = g_bytes_new_static(found->text, strlen(found->text));
    g_auto(Unit) unit = unit_of_ptx(call, parsed, ptx);
    if (g_strcmp0(g_getenv(CB_MODULES_VARIABLE), CB_MODULES_LISTED) != 0)
        return run_ptxas(&unit, call->settings->ptxas, parsed, ptx, cubin, error);
    CbCallRecord record = { .tools = CB_TOOL_PTXAS };
    return write_record(&unit, options_of(&unit), record, error) ? EXIT_SUCCESS : EXIT_FAILURE;
}

int cb_run_time_module(const CbRunTimeCall *call, GError **error)
{
    if (!*call->settings->ptxas) {
        cb_fail(error, CB_ERROR_INPUT,
                "to assemble the program's PTX again needs a CUDA toolkit, and none was found\n"
                "hint: put nvcc on PATH, or name it with --nvcc");
        return EXIT_FAILURE;
    }
    g_autofree char *tools_dir = g_path_get_dirname(call->settings->ptxas);
    guint sm = (guint)g_ascii_strtoull(call->args[1], NULL, 10);
    g_auto(CbModulePtx) found = { 0 };
    gboolean has_options = cb_path_below(call->settings->work, call->args[2]) != NULL;
    if (!has_options && !cb_module_ptx_read(call->program, sm, tools_dir, &found, error))
        return EXIT_FAILURE;
    g_autoptr(GBytes) cubin = NULL;
    int status = found.text ? assemble_module(call, &found, &cubin, error) : EXIT_SUCCESS;
    if (status != EXIT_SUCCESS)
        return status;
    /* It appears whole, since another process of the program may be reading it. */
    gsize size = 0;
    const char *bytes = cubin ? g_bytes_get_data(cubin, &size) : "";
    return g_file_set_contents(call->args[0], bytes, (gssize)size, error) ? EXIT_SUCCESS
                                                                          : EXIT_FAILURE;
}

/* ---- NVRTC */

static char *nvrtc_path(const Unit *unit, const char *name)
{
    return g_build_filename(unit->call->args[0], name, NULL);
}

static gboolean read_nvrtc_call(Unit *unit, GError **error)
{
    if (!g_file_get_contents(unit->call->program, &unit->source, NULL, error))
        return FALSE;
    unit->command = cb_nvcc_command_parse(unit->call->args + 1, unit->call->dir);
    g_autofree char *headers = g_strconcat(unit->call->program, CB_NVRTC_HEADERS, NULL);
    CbDigest digest = cb_unit_digest(unit->command, CB_WORDS(unit->call->program, headers),
                                     unit->call->dir, unit->call->settings->work);
    unit->name = cb_unit_name_source(unit->source, digest);
    return TRUE;
}

/* For a virtual target NVRTC stops at PTX, which the driver then assembles. */
static CbTools nvrtc_tools(const Unit *unit)
{
    const CbOption *target = cb_options_find(unit->command->options, "-arch");
    gboolean assembles = target && g_str_has_prefix(target->value, "sm_") &&
                         !cb_options_find(unit->command->options, "-dlto");
    return CB_TOOL_NVRTC | (assembles ? CB_TOOL_PTXAS : 0);
}

/* NVRTC uses no shell, so our options go to it without the escapes that nvcc needs. */
static CbWords *nvrtc_words(const Unit *unit, const CbOptions *options)
{
    g_autofree const char **escaped = cb_options_words(options);
    g_autofree const char **plain = cb_options_plain_words(options);
    CbWords *words = cb_nvcc_command_rewrite(unit->command, options);
    g_ptr_array_set_size(words, (int)(words->len - g_strv_length((char **)escaped)));
    cb_words_add_all(words, plain);
    return words;
}

/* The record of a call of NVRTC replaces any earlier one of that call. CuPy compiles an empty
 * source only to learn the version of NVRTC. */
static gboolean write_nvrtc_record(const Unit *unit, const CbOptions *options, CbCallRecord record,
                                   GError **error)
{
    g_autofree char *key = g_path_get_basename(unit->call->args[0]);
    record.key = key;
    record.tools = nvrtc_tools(unit);
    return !*unit->source || write_record(unit, options, record, error);
}

int cb_run_time_before_nvrtc(const CbRunTimeCall *call, GError **error)
{
    g_auto(Unit) unit = { .call = call };
    if (!read_nvrtc_call(&unit, error))
        return EXIT_FAILURE;
    g_autoptr(CbOptions) options = cb_options_reaching(options_of(&unit), nvrtc_tools(&unit));
    g_autoptr(CbWords) words = nvrtc_words(&unit, options);
    g_autoptr(GString) list = g_string_new(NULL);
    CB_FOR_EACH (const char, word, words)
        g_string_append_len(list, word, (gssize)strlen(word) + 1);

    /* If NVRTC crashes, it takes the program with it, and this record is all that is left. */
    CbCallRecord record = { .diagnosis = { CB_FAULT_CRASH, CB_NVRTC_UNFINISHED, CB_NVRTC_TOOL } };
    g_autofree char *path = nvrtc_path(&unit, CB_NVRTC_OPTIONS);
    return write_nvrtc_record(&unit, options, record, error) &&
                   g_file_set_contents(path, list->str, (gssize)list->len + 1, error)
               ? EXIT_SUCCESS
               : EXIT_FAILURE;
}

/* The flags with which ptxas does what NVRTC does with `words`. */
static CbWords *ptxas_flags_of_nvrtc(const Unit *unit, CbWords *words)
{
    g_autoptr(CbNvccCommand) command = cb_nvcc_command_parse(cb_words_view(words), unit->call->dir);
    const CbOptions *all = command->options;
    CbWords *flags = cb_words_new();
    const CbOption *target = cb_options_find(all, "-arch");
    if (target)
        cb_words_add_printf(flags, "-arch=%s", target->value);
    if (cb_options_find(all, "-G"))
        cb_words_add_all(flags, cb_options_find(all, "-dopt")
                                    ? CB_WORDS("--generate-line-info")
                                    : CB_WORDS("-g", "-no-bb-merge", "-ret-end"));
    if (cb_options_contain(all, cb_option_from_text("-rdc=true")))
        cb_words_add(flags, "--compile-only");
    g_autoptr(CbOptions) options = cb_options_for_ptxas(all);
    g_autofree const char **forwarded = cb_options_plain_words(options);
    cb_words_add_ptxas_flags(flags, forwarded);
    return flags;
}

/* Finishes the PTX that NVRTC made as the plan and ptxas= say, in place of NVRTC's own cubin. */
static gboolean finish_in_stages(const Unit *unit, const CbOptions *options, const char *ptx_text,
                                 CbCallRecord *record, GError **error)
{
    gboolean assembles = (nvrtc_tools(unit) & CB_TOOL_PTXAS) != 0;
    g_autoptr(CbWords) words = nvrtc_words(unit, options);
    g_autoptr(CbWords) flags = ptxas_flags_of_nvrtc(unit, words);
    g_autofree char *line = cb_shell_join(NULL, cb_words_view(words));
    g_autoptr(GBytes) ptx = g_bytes_new_static(ptx_text, strlen(ptx_text));
    CbAssembly assembly = { .ptx = ptx,
                            .ptxas = assembles ? unit->call->settings->ptxas : NULL,
                            .flags = cb_words_view(flags),
                            .source = unit->source,
                            .source_options = line };
    g_autoptr(GBytes) product = NULL;
    g_autoptr(CbProcessResult) result = assemble(unit, assembly, &product, record, error);
    if (!result)
        return FALSE;

    const char *name = assembles ? CB_NVRTC_CUBIN : CB_NVRTC_PTX;
    g_autofree char *path = nvrtc_path(unit, product ? name : CB_NVRTC_ERRORS);
    if (!product)
        return g_file_set_contents(path, result->err->str, -1, error);
    g_autoptr(GString) bytes =
        g_string_new_len(g_bytes_get_data(product, NULL), (gssize)g_bytes_get_size(product));
    return g_file_set_contents(path, bytes->str, (gssize)bytes->len + !assembles, error);
}

static gboolean keep_nvrtc_ptx(const Unit *unit, const CbOptions *options, const char *ptx,
                               GError **error)
{
    g_autofree char *path = nvrtc_path(unit, CB_NVRTC_CUBIN);
    g_autoptr(GBytes) cubin = ptx ? cb_bytes_load(path, NULL) : NULL;
    g_autoptr(CbWords) words = nvrtc_words(unit, options);
    g_autoptr(CbWords) flags = ptxas_flags_of_nvrtc(unit, words);
    return keep_ptx(unit, cubin, ptx, cb_words_view(flags), error);
}

static void read_errors(CbDiagnosis *diagnosis, const char *errors)
{
    g_autoptr(CbProcessResult) result = cb_process_result_new();
    result->exit_code = EXIT_FAILURE;
    g_string_append(result->err, errors);
    cb_diagnosis_read(diagnosis, result);
    if (diagnosis->fault == CB_FAULT_CRASH && !diagnosis->tool)
        diagnosis->tool = g_strdup(CB_NVRTC_TOOL);
}

int cb_run_time_after_nvrtc(const CbRunTimeCall *call, GError **error)
{
    g_auto(Unit) unit = { .call = call };
    if (!read_nvrtc_call(&unit, error))
        return EXIT_FAILURE;
    g_autoptr(CbOptions) options = cb_options_reaching(options_of(&unit), nvrtc_tools(&unit));
    g_autofree char *errors = cb_folder_read(unit.call->args[0], CB_NVRTC_ERRORS, NULL);
    g_autofree char *ptx = cb_folder_read(unit.call->args[0], CB_NVRTC_PTX, NULL);
    CbCallRecord record = { 0 };
    if (errors)
        read_errors(&record.diagnosis, errors);

    gboolean swaps_ptxas = cb_options_value_of(options, CB_OPTION_PTXAS) != NULL;
    gboolean in_stages =
        ptx && *ptx && *unit.source && (cb_plan_needs_stages(call->settings->plan) || swaps_ptxas);
    if (in_stages && !swaps_ptxas && (nvrtc_tools(&unit) & CB_TOOL_PTXAS) &&
        !*call->settings->ptxas) {
        record.refusal = CB_REFUSAL_SKIP;
        record.reason = "this experiment needs the ptxas of a CUDA toolkit in place of the one "
                        "inside NVRTC, and none was found";
        in_stages = FALSE;
    }
    gboolean done = (in_stages ? finish_in_stages(&unit, options, ptx, &record, error)
                               : keep_nvrtc_ptx(&unit, options, ptx, error)) &&
                    write_nvrtc_record(&unit, options, record, error);
    cb_diagnosis_clear(&record.diagnosis);
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}
