#include "cudabisect/base/path.h"
#include "cudabisect/base/shutdown.h"
#include "cudabisect/nvcc/unit.h"
#include "disk_cache.h"
#include "steps.h"

#define PTX_IN_DRYRUN CB_STAGE_DIR "tmpxft_0-1_" CB_ASSEMBLY_PTX
#define CUBIN_IN_DRYRUN CB_STAGE_DIR "tmpxft_0-2_" CB_ASSEMBLY_CUBIN

/* The dry run that nvcc would print for this work. The front end has the place of cicc. */
static CbDryrun *describe_stages(const CbAssembly *assembly, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    if (*assembly->tools_dir)
        g_string_append_printf(text, "#$ PATH=%s:/usr/bin:/bin\n", assembly->tools_dir);
    g_string_append(text, "#$ cicc -o " PTX_IN_DRYRUN "\n");
    if (assembly->ptxas) {
        g_auto(GStrv) argv = cb_words_concat(CB_WORDS(assembly->ptxas), assembly->flags);
        g_autofree char *line = cb_shell_join(NULL, cb_words_of(argv));
        g_string_append_printf(text, "#$ %s " PTX_IN_DRYRUN " -o " CUBIN_IN_DRYRUN "\n", line);
    }
    return cb_dryrun_parse(text->str, NULL, error);
}

static const CbNvccStage *last_stage(const CbDryrun *dryrun)
{
    return dryrun->stages->pdata[dryrun->stages->len - 1];
}

static gboolean write_file(const char *folder, const char *name, GBytes *bytes, GError **error)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return !bytes || cb_bytes_write(path, bytes, FALSE, error);
}

static gboolean write_text(const char *folder, const char *name, const char *text, GError **error)
{
    return !text || cb_folder_write(folder, name, text, error);
}

static CbStepResult *run_ptxas(const CbAssembly *assembly, const CbDryrun *dryrun, GBytes *ptx,
                               GError **error)
{
    g_autofree char *folder = cb_folder_make_unique(cb_shutdown_scratch(), "ptxas", error);
    if (!folder || !write_file(folder, CB_ASSEMBLY_PTX, ptx, error))
        return NULL;
    CbCommand command = { .argv = cb_words_of(last_stage(dryrun)->argv), .dir = assembly->dir };
    CbProcessResult *process = cb_dryrun_run(dryrun, command, folder, error);
    if (!process)
        return NULL;
    CbStepResult *result = cb_step_result_new();
    cb_process_result_free(result->process);
    result->process = process;
    g_autofree char *path = g_build_filename(folder, CB_ASSEMBLY_CUBIN, NULL);
    GBytes *cubin = cb_process_succeeded(process) ? cb_bytes_load(path, NULL) : NULL;
    if (cubin)
        cb_step_result_add(result, cubin);
    return result;
}

static CbDigest key_of(const CbAssembly *assembly, GBytes *ptx)
{
    GChecksum *sum = cb_digest_start("assembly");
    CbFingerprints *fingerprints = cb_fingerprints_new();
    cb_fingerprints_add(fingerprints, sum, assembly->ptxas);
    cb_fingerprints_free(fingerprints);
    cb_digest_add_all(sum, assembly->flags);
    CbDigest content = cb_digest_of(g_bytes_get_data(ptx, NULL), g_bytes_get_size(ptx));
    cb_digest_add(sum, content.hex);
    return cb_digest_finish(sum);
}

static CbStepResult *assemble(const CbAssembly *assembly, const CbDryrun *dryrun, GBytes *ptx,
                              gboolean *staged, GError **error)
{
    /* No key covers the files that these flags name. */
    if (!assembly->cache_dir || cb_words_find(assembly->flags, CB_WORDS("*-optf*", "*-file*")))
        return run_ptxas(assembly, dryrun, ptx, error);
    CbDiskCache *cache = cb_disk_cache_open(assembly->cache_dir, error);
    if (!cache)
        return NULL;
    CbDigest key = key_of(assembly, ptx);
    CbStepResult *result = cb_disk_cache_load(cache, &key);
    *staged = result != NULL;
    if (!result && (result = run_ptxas(assembly, dryrun, ptx, error)) && result->blobs->len > 0)
        cb_disk_cache_store(cache, &key, result);
    cb_disk_cache_free(cache);
    return result;
}

/* Replaces `*bytes` with the plan's file in place of `name`, if it has one. */
static gboolean apply_replacement(const CbAssembly *assembly, const char *name, GBytes **bytes,
                                  GError **error)
{
    const char *path = cb_plan_replacement(assembly->plan, assembly->id, name);
    if (!path)
        return TRUE;
    g_clear_pointer(bytes, g_bytes_unref);
    return (*bytes = cb_bytes_load(path, error)) != NULL;
}

static gboolean keep(const CbAssembly *assembly, const CbDryrun *dryrun, GBytes *ptx, GBytes *cubin,
                     GError **error)
{
    if (!assembly->plan || !assembly->plan->keep_dir)
        return TRUE;
    CbNvccCall call = { .nvcc = assembly->ptxas ? assembly->ptxas : "",
                        .args = assembly->flags,
                        .dir = assembly->dir,
                        .plan = assembly->plan,
                        .id = assembly->id,
                        .sources = CB_WORDS(assembly->id) };
    const CbNvccStage *failed = assembly->ptxas && !cubin ? last_stage(dryrun) : NULL;
    g_autofree char *folder = cb_unit_record(&call, dryrun, failed, NULL, error);
    return folder && write_file(folder, CB_ASSEMBLY_PTX, ptx, error) &&
           write_file(folder, CB_ASSEMBLY_CUBIN, cubin, error) &&
           write_text(folder, CB_ASSEMBLY_SOURCE, assembly->source, error) &&
           write_text(folder, CB_ASSEMBLY_SOURCE_OPTIONS, assembly->source_options, error);
}

CbProcessResult *cb_assembly_run(const CbAssembly *assembly, GBytes **product, gboolean *staged,
                                 GError **error)
{
    *product = NULL;
    *staged = FALSE;
    g_autoptr(GBytes) ptx = g_bytes_ref(assembly->ptx);
    g_autoptr(CbDryrun) dryrun = describe_stages(assembly, error);
    if (!dryrun || !apply_replacement(assembly, CB_ASSEMBLY_PTX, &ptx, error))
        return NULL;
    g_autoptr(CbStepResult) step =
        assembly->ptxas ? assemble(assembly, dryrun, ptx, staged, error) : cb_step_result_new();
    if (!step)
        return NULL;

    g_autoptr(GBytes) cubin =
        step->blobs->len > 0 ? g_bytes_ref(g_array_index(step->blobs, CbBlob, 0).bytes) : NULL;
    if (!apply_replacement(assembly, CB_ASSEMBLY_CUBIN, &cubin, error) ||
        !keep(assembly, dryrun, ptx, cubin, error))
        return NULL;
    *product = assembly->ptxas ? g_steal_pointer(&cubin) : g_steal_pointer(&ptx);
    CbProcessResult *process = step->process;
    step->process = cb_process_result_new();
    return process;
}
