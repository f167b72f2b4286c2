#include "kept.h"

#include "cudabisect/error.h"
#include "cudabisect/folder.h"
#include "cudabisect/words.h"
#include "ptx.h"

#include <string.h>
#include <unistd.h>

struct CbRemake {
    const CbKept *kept;
    CbBuilder *builder;
    char *folder;
    GHashTable *replaced; /* names of work files */
    char *why_not;
};

CbBuild *cb_kept_program(const CbKept *kept, const char *folder, const CbOptions *options)
{
    g_autofree char *program = g_build_filename(folder, CB_PROGRAM, NULL);
    g_autofree const char **env = cb_options_env(options);
    CbBuild *build = cb_build_new();
    build->status = CB_BUILD_DONE;
    build->toolkit = kept->toolkit;
    build->machine_code = cb_options_make_machine_code(kept->options);
    build->argv = cb_words_concat(CB_WORDS(program), (const char *const *)kept->c->args);
    build->env = cb_words_concat(env, NULL);
    build->dir = g_strdup(kept->c->dir);
    cb_build_find_libraries(build, kept->options);
    return build;
}

CbBuild *cb_kept_nothing(const CbKept *kept, const char *reason)
{
    CbBuild *build = cb_build_new();
    build->status = CB_BUILD_SKIPPED;
    build->toolkit = kept->toolkit;
    build->reason = g_strdup(reason);
    return build;
}

/* Runs one step of `side` in `folder`. If the step fails, sets `why_not`. */
static CbProcessResult *run_step(const CbKept *side, CbBuilder *builder, const char *folder,
                                 const char *const *argv, char **why_not, GError **error)
{
    g_autofree const char **env = cb_options_env(side->options);
    CbNvccCall call = { .dir = side->c->dir, .env = env, .timeout_s = side->c->build_timeout_s };
    CbSlots *slots = cb_compiler_slots(cb_builder_compiler(builder));
    cb_slots_take(slots, 1, 0);
    CbProcessResult *result = cb_dryrun_run(side->plan, &call, argv, folder, error);
    cb_slots_give(slots, 1);
    if (result && !cb_process_succeeded(result)) {
        g_autofree char *tool = g_path_get_basename(argv[0]);
        g_autofree char *text = cb_process_text(result);
        *why_not = g_strdup_printf("%s failed: %.*s", tool, (int)strcspn(text, "\n"), text);
        g_info("%s: %s", side->c->name, *why_not);
    }
    return result;
}

static gboolean make_plan(CbKept *kept, CbBuilder *builder, GError **error)
{
    g_auto(GStrv) inputs = cb_builder_arguments(builder, kept->c, kept->options, error);
    if (!inputs)
        return FALSE;
    g_autofree const char **env = cb_options_env(kept->options);
    g_auto(GStrv) args =
        cb_words_concat((const char *const *)inputs, CB_WORDS("-o", CB_WORK CB_PROGRAM));
    CbNvccCall call = {
        .nvcc = kept->toolkit->nvcc,
        .args = (const char *const *)args,
        .dir = kept->c->dir,
        .env = env,
        .scratch = kept->folder,
    };
    g_autoptr(GError) refusal = NULL;
    kept->plan = cb_dryrun_ask(&call, &refusal);
    if (g_error_matches(refusal, CB_ERROR, CB_ERROR_INPUT))
        kept->why_not = g_strdup(refusal->message);
    else if (refusal)
        g_propagate_error(error, g_steal_pointer(&refusal));
    return kept->plan || kept->why_not;
}

static gboolean make(CbKept *kept, CbBuilder *builder, GError **error)
{
    kept->toolkit = cb_builder_toolkit(builder, kept->c, kept->options, error);
    if (!kept->toolkit || !cb_folder_make(kept->folder, error) || !make_plan(kept, builder, error))
        return FALSE;
    for (guint i = 0; !kept->why_not && i < kept->plan->stages->len; i++) {
        const CbNvccStage *step = kept->plan->stages->pdata[i];
        gboolean verbose = step->kind == CB_NVCC_PTXAS;
        g_auto(GStrv) argv =
            cb_words_concat((const char *const *)step->argv, verbose ? CB_WORDS("-v") : NULL);
        g_autoptr(CbProcessResult) result =
            run_step(kept, builder, kept->folder, (const char *const *)argv, &kept->why_not, error);
        if (!result)
            return FALSE;
        if (verbose)
            g_string_append(kept->ptxas_log, result->err->str);
        if (kept->why_not)
            kept->failed = step;
    }
    kept->built = !kept->why_not;
    return TRUE;
}

static CbBuild *build_kept(CbBuilder *builder, const CbBuildRequest *request, void *data,
                           GError **error)
{
    CbKept *kept = data;
    if (!kept->built && !kept->why_not && !make(kept, builder, error))
        return NULL;
    return kept->built ? cb_kept_program(kept, kept->folder, request->options)
                       : cb_kept_nothing(kept, kept->why_not);
}

CbKept *cb_kept_new(const CbCase *c, CbOptions *options, const char *parent, const char *name)
{
    CbKept *kept = g_new0(CbKept, 1);
    kept->c = c;
    kept->options = g_ptr_array_ref(options);
    kept->folder = g_build_filename(parent, name, NULL);
    kept->variant = (CbVariant){ .label = kept->folder, .build = build_kept, .data = kept };
    kept->ptxas_log = g_string_new(NULL);
    return kept;
}

void cb_kept_free(CbKept *kept)
{
    if (!kept)
        return;
    cb_folder_remove(kept->folder);
    g_ptr_array_unref(kept->options);
    g_free(kept->folder);
    g_free(kept->why_not);
    cb_dryrun_free(kept->plan);
    g_string_free(kept->ptxas_log, TRUE);
    g_free(kept);
}

GPtrArray *cb_kept_files(const CbKept *kept, const char *suffix, gboolean linked)
{
    GPtrArray *names = g_ptr_array_new();
    for (guint i = 0; i < kept->plan->stages->len; i++) {
        const CbNvccStage *step = kept->plan->stages->pdata[i];
        for (guint j = 0; j < step->outputs->len; j++) {
            char *name = step->outputs->pdata[j];
            if (g_str_has_suffix(name, suffix) &&
                (linked || !g_str_has_prefix(name, CB_PROGRAM "_dlink.")))
                g_ptr_array_add(names, name);
        }
    }
    return names;
}

GBytes *cb_kept_read(const CbKept *kept, const char *name, GError **error)
{
    g_autofree char *path = g_build_filename(kept->folder, name, NULL);
    char *contents;
    gsize size;
    if (!g_file_get_contents(path, &contents, &size, error))
        return NULL;
    return g_bytes_new_take(contents, size);
}

char *cb_kept_ptx(const CbKept *kept, guint sm, GError **error)
{
    g_autoptr(GPtrArray) names = cb_kept_files(kept, ".ptx", FALSE);
    g_autoptr(GString) chosen = g_string_new(NULL);
    guint best = 0;
    for (guint i = 0; i < names->len; i++) {
        g_autoptr(GBytes) bytes = cb_kept_read(kept, names->pdata[i], error);
        if (!bytes)
            return NULL;
        const char *ptx = g_bytes_get_data(bytes, NULL);
        guint target = cb_ptx_target(ptx);
        if (target < best || target > sm)
            continue;
        if (target > best)
            g_string_truncate(chosen, 0);
        best = target;
        g_string_append(chosen, ptx);
    }
    return g_string_free(g_steal_pointer(&chosen), FALSE);
}

GPtrArray *cb_kept_symbols(const CbKept *kept, guint sm, GError **error)
{
    g_autofree char *ptx = cb_kept_ptx(kept, sm, error);
    return ptx ? cb_ptx_read(ptx) : NULL;
}

CbRemake *cb_remake_new(const CbKept *kept, CbBuilder *builder, const char *folder, GError **error)
{
    g_autoptr(GDir) dir = g_dir_open(kept->folder, 0, error);
    if (!dir)
        return NULL;
    for (const char *name; (name = g_dir_read_name(dir));) {
        g_autofree char *original = g_build_filename(kept->folder, name, NULL);
        g_autofree char *path = g_build_filename(folder, name, NULL);
        if (!g_str_equal(name, CB_PROGRAM) && link(original, path) < 0) {
            cb_fail_errno(error, "make the link", path);
            return NULL;
        }
    }
    CbRemake *remake = g_new(CbRemake, 1);
    *remake = (CbRemake){
        .kept = kept,
        .builder = builder,
        .folder = g_strdup(folder),
        .replaced = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    return remake;
}

void cb_remake_free(CbRemake *remake)
{
    g_free(remake->folder);
    g_hash_table_unref(remake->replaced);
    g_free(remake->why_not);
    g_free(remake);
}

/* Parts a work file from the kept one that it is a link to, before something writes it. */
static void replace(CbRemake *remake, const char *name)
{
    g_autofree char *path = g_build_filename(remake->folder, name, NULL);
    if (g_hash_table_add(remake->replaced, g_strdup(name)))
        unlink(path);
}

gboolean cb_remake_put(CbRemake *remake, const char *name, GBytes *contents, GError **error)
{
    replace(remake, name);
    g_autofree char *path = g_build_filename(remake->folder, name, NULL);
    return g_file_set_contents(path, g_bytes_get_data(contents, NULL),
                               (gssize)g_bytes_get_size(contents), error);
}

gboolean cb_remake_run(CbRemake *remake, const CbKept *side, const char *const *argv,
                       const char *output, GError **error)
{
    if (remake->why_not)
        return TRUE;
    replace(remake, output);
    g_autoptr(CbProcessResult) result =
        run_step(side, remake->builder, remake->folder, argv, &remake->why_not, error);
    return result != NULL;
}

static gboolean is_stale(const CbRemake *remake, const CbNvccStage *step)
{
    for (guint i = 0; i < step->inputs->len; i++)
        if (g_hash_table_contains(remake->replaced, step->inputs->pdata[i]))
            return TRUE;
    return step->kind == CB_NVCC_LINK;
}

CbBuild *cb_remake_finish(CbRemake *remake, const char *const *link_words, GError **error)
{
    const CbKept *kept = remake->kept;
    for (guint i = 0; i < kept->plan->stages->len; i++) {
        const CbNvccStage *step = kept->plan->stages->pdata[i];
        if (!is_stale(remake, step))
            continue;
        for (guint j = 0; j < step->outputs->len; j++)
            replace(remake, step->outputs->pdata[j]);
        /* What is added to a link goes before the libraries that it needs. */
        g_auto(GStrv) start = cb_words_concat(CB_WORDS(step->argv[0]),
                                              step->kind == CB_NVCC_LINK ? link_words : NULL);
        g_auto(GStrv) argv =
            cb_words_concat((const char *const *)start, (const char *const *)step->argv + 1);
        if (!cb_remake_run(remake, kept, (const char *const *)argv, CB_PROGRAM, error))
            return NULL;
    }
    return remake->why_not ? cb_kept_nothing(kept, remake->why_not)
                           : cb_kept_program(kept, remake->folder, kept->options);
}
