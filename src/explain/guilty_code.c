#include "guilty_code.h"

#include "cudabisect/base/path.h"
#include "cudabisect/nvcc/assembly.h"
#include "cudabisect/ptx/ptx.h"
#include "cudabisect/source/repairs.h"
#include "cudabisect/source/tokens.h"
#include "experiments.h"
#include "front_end_units.h"
#include "intermediates.h"
#include "lines.h"

static void free_ptx(void *data)
{
    CbGuiltyPtx *file = data;
    g_bytes_unref(file->text);
    g_ptr_array_unref(file->instructions);
    g_free(file);
}

GPtrArray *cb_guilty_ptx(const CbExplainState *state, const GPtrArray *units, GError **error)
{
    guint sm = cb_explain_sm(state);
    g_autoptr(GPtrArray) symbols = cb_intermediates_symbols(units, sm, error);
    if (!symbols)
        return NULL;
    g_autoptr(GHashTable) functions =
        state->evidence.has_kernels ? cb_ptx_reachable(symbols, state->kernels) : NULL;

    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(free_ptx);
    CB_FOR_EACH (const CbUnit, unit, units) {
        g_autoptr(GPtrArray) names = cb_intermediates_ptx_files(unit, sm, NULL, error);
        CB_FOR_EACH (const char, name, names) {
            GBytes *text = cb_unit_read(unit, name, error);
            if (!text)
                return NULL;
            CbGuiltyPtx *file = g_new(CbGuiltyPtx, 1);
            *file = (CbGuiltyPtx){ unit, name, text,
                                   cb_ptx_instructions(g_bytes_get_data(text, NULL), functions),
                                   cb_unit_input_of(unit, name, ".ii") };
            if (file->instructions->len > 0)
                g_ptr_array_add(files, file);
            else
                free_ptx(file);
        }
        if (!names)
            return NULL;
    }
    return g_steal_pointer(&files);
}

GPtrArray *cb_guilty_instructions(const GPtrArray *files)
{
    GPtrArray *all = g_ptr_array_new();
    CB_FOR_EACH (const CbGuiltyPtx, file, files)
        for (guint j = 0; j < file->instructions->len; j++)
            g_ptr_array_add(all, file->instructions->pdata[j]);
    return all;
}

static gboolean holds(const CbLineRange *range, const char *path, guint line)
{
    return range->file == path && range->first <= line && line <= range->last;
}

gboolean cb_guilty_excludes(const CbExplainState *state, const CbUnit *unit, CbFileLine place)
{
    const char *path = cb_lines_find_file(state, unit, place.file);
    CB_FOR_EACH_STRUCT (const CbLineRange, range, state->innocent_functions)
        if (holds(range, path, place.line))
            return TRUE;
    return FALSE;
}

/* Gives each compiler's name for a file its path, since finding that takes system calls. */
static const char *find_file_once(const CbExplainState *state, const CbUnit *unit, const char *name,
                                  GHashTable *paths)
{
    void *path;
    if (!g_hash_table_lookup_extended(paths, name, NULL, &path)) {
        path = (void *)cb_lines_find_file(state, unit, name);
        g_hash_table_insert(paths, (gpointer)name, path);
    }
    return path;
}

/* Adds the lines that the guilty instructions of `file` come from to `lines` (CbFileLine). */
static void add_guilty_lines(const CbExplainState *state, const CbGuiltyPtx *file, GArray *lines)
{
    g_autoptr(GHashTable) paths = g_hash_table_new(NULL, NULL);
    const GArray *previous = NULL;
    CB_FOR_EACH (const CbPtxInstruction, instruction, file->instructions) {
        const GArray *own = instruction->lines;
        for (guint j = 0; own != previous && j < own->len; j++) {
            CbFileLine place = g_array_index(own, CbFileLine, j);
            place.file = find_file_once(state, file->unit, place.file, paths);
            if (place.file)
                g_array_append_val(lines, place);
        }
        previous = own;
    }
}

static gboolean holds_any(const CbLineRange *range, const GArray *lines)
{
    CB_FOR_EACH_STRUCT (const CbFileLine, line, lines)
        if (holds(range, line->file, line->line))
            return TRUE;
    return FALSE;
}

/* Notes the files of a guilty source, which of its functions have none of the guilty `lines`, and
 * whether the others have inline assembly. */
static gboolean read_source(CbExplainState *state, const CbGuiltyPtx *file, const GArray *lines,
                            GError **error)
{
    g_autoptr(GBytes) text = cb_unit_read(file->unit, file->source, error);
    if (!text)
        return FALSE;
    g_autoptr(GHashTable) paths = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) tokens = cb_tokens_read(g_bytes_get_data(text, NULL));
    g_autoptr(GArray) functions = cb_source_functions(tokens);
    for (guint i = 0; i < functions->len; i++) {
        CbLineRange range = g_array_index(functions, CbLineRange, i);
        range.file = find_file_once(state, file->unit, range.file, paths);
        if (range.file)
            g_hash_table_add(state->source_files, (gpointer)range.file);
        if (range.file && lines->len > 0 && !holds_any(&range, lines))
            g_array_append_val(state->innocent_functions, range);
    }
    CB_FOR_EACH_STRUCT (const CbToken, token, tokens)
        state->evidence.has_asm |=
            cb_token_is_asm(token) && !cb_guilty_excludes(state, file->unit, token->place);
    return TRUE;
}

/* An optimiser may leave nothing of a function, so the passing side's lines count too. */
static gboolean read_sources(CbExplainState *state, const GPtrArray *passing_units, GError **error)
{
    g_autoptr(GPtrArray) failing = cb_guilty_ptx(state, state->traced_units, error);
    g_autoptr(GPtrArray) passing = failing ? cb_guilty_ptx(state, passing_units, error) : NULL;
    if (!passing)
        return FALSE;
    g_autoptr(GArray) lines = g_array_new(FALSE, FALSE, sizeof(CbFileLine));
    for (guint i = 0; i < failing->len; i++)
        add_guilty_lines(state, failing->pdata[i], lines);
    for (guint i = 0; lines->len > 0 && i < passing->len; i++)
        add_guilty_lines(state, passing->pdata[i], lines);

    CB_FOR_EACH (const CbGuiltyPtx, file, failing)
        if (file->source && !read_source(state, file, lines, error))
            return FALSE;
    return TRUE;
}

static void take_log(const CbBuild *build, G_GNUC_UNUSED const CbProcessResult *run, void *data)
{
    CbExplainState *state = data;
    g_free(state->build_log);
    state->build_log = g_strdup(build->log);
}

/* PTX that a front end wrote itself, as Triton does, is the same whatever the options. */
static gboolean has_fixed_ptx(const CbExplainState *state)
{
    const GPtrArray *units = state->units[CB_FAILING];
    CB_FOR_EACH (const CbUnit, unit, units)
        if (cb_path_exists(unit->folder, CB_ASSEMBLY_SOURCE))
            return FALSE;
    return cb_case_traits(state->sides->c)->has_front_ends && units &&
           !cb_intermediates_have_source(units);
}

/* Builds the failing side again so that its code says which source line each instruction is from.
 * If it does not fail then, later experiments do without lines. */
static gboolean run(CbExplainState *state, GError **error)
{
    if (has_fixed_ptx(state)) {
        state->traced_units = g_ptr_array_ref(state->units[CB_FAILING]);
        return TRUE;
    }
    gboolean can_keep = !cb_case_traits(state->sides->c)->hides_compiles;
    g_autoptr(CbOptions) options = cb_explain_with_lines(state, state->sides->options[CB_FAILING]);
    g_autoptr(CbBuildPlan) plan = cb_plan_new();
    plan->keep_dir = can_keep ? g_build_filename(state->sides->folder, "traced", NULL) : NULL;
    CbVariant variant = { .label = "lines", .observe = take_log, .data = state };
    CbTrial trial = { .options = options, .plan = plan, .variant = &variant };
    CbReproduced seen;
    if (!cb_explain_test(state, &trial, 1, &seen, error))
        return FALSE;
    if (seen != CB_REPRODUCED) {
        const GPtrArray *units = state->units[CB_FAILING];
        state->traced_units = units ? g_ptr_array_ref((GPtrArray *)units) : NULL;
        return cb_explain_not_done(state, "Source lines",
                                   "the failure does not show with -lineinfo");
    }
    g_ptr_array_unref(state->traced_options);
    state->traced_options = g_steal_pointer(&options);
    if (!can_keep)
        return TRUE;
    state->traced_units = cb_units_read(plan->keep_dir, error);
    if (!state->traced_units)
        return FALSE;
    cb_front_end_units_drop_innocent(state, state->traced_units);
    if (!cb_intermediates_have_source(state->traced_units))
        return TRUE;

    g_autoptr(CbBuildPlan) passing_plan = cb_plan_new();
    g_autoptr(CbOptions) passing_options =
        state->evidence.flips ? cb_explain_with_lines(state, state->sides->options[CB_PASSING])
                              : NULL;
    g_autoptr(GPtrArray) passing =
        passing_options ? cb_intermediates_build(state, passing_options, passing_plan, error)
                        : g_ptr_array_new();
    return passing && read_sources(state, passing, error);
}

static void start(CbExplainState *state)
{
    for (CbSide side = state->evidence.flips ? CB_PASSING : CB_FAILING; side < CB_N_SIDES; side++) {
        g_autoptr(CbOptions) options = cb_explain_with_lines(state, state->sides->options[side]);
        cb_runner_build_early(state->sides->bisect->runner, options, FALSE);
    }
}

static gboolean applies(const CbEvidence *evidence)
{
    return !evidence->build_fails &&
           (evidence->has_gpu_code || cb_evidence_blames_device_code(evidence));
}

const CbExperiment cb_experiment_source_lines = {
    .name = "Source lines",
    .applies = applies,
    .run = run,
    .start = start,
};
