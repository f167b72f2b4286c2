#include "state.h"

#include "cudabisect/base/folder.h"
#include "cudabisect/base/shutdown.h"
#include "cudabisect/base/words.h"
#include "cudabisect/cases/own_flags.h"
#include "cudabisect/model/edit.h"
#include "cudabisect/options/own_flags.h"
#include "cudabisect/search/odds.h"
#include "diff_excerpt.h"

/* Where all of a kernel differs, the failing side's code is at the end of the diff. */
enum { HEAD_LINES = 20, TAIL_LINES = 45 };

/* Whether the options that differ all go to one stage and no other. Most that reach cicc reach
 * ptxas too, and of the preprocessor's only a macro changes nothing else. */
static gboolean find_sole_stage(const CbExplainState *state, CbStage *stage)
{
    g_autoptr(CbOptions) changes = cb_explain_changes(state);
    CB_FOR_EACH (const CbOption, option, changes) {
        gboolean macro = option->setting && g_str_has_prefix(option->setting, "-D");
        if (option->stage != cb_options_at(changes, 0)->stage ||
            (option->stage == CB_STAGE_PREPROCESSOR && !macro) ||
            (option->stage == CB_STAGE_CICC && !g_str_equal(option->name, "-Xcicc")))
            return FALSE;
        *stage = option->stage;
    }
    return changes->len > 0;
}

static void drop_process(void *thread)
{
    G_GNUC_UNUSED g_autoptr(CbProcessResult) result = g_thread_join(thread);
}

CbExplainState *cb_explain_state_new(const CbSides *sides)
{
    const CbFinding *finding = sides->finding;
    gboolean flips = sides->options[CB_PASSING] != NULL;
    CbExplainState *state = g_new(CbExplainState, 1);
    *state = (CbExplainState){
        .sides = sides,
        .kernels = g_ptr_array_new_with_free_func(g_free),
        .files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .evidence.failure = finding->failure,
        .evidence.build_fails = cb_failure_is_of_build(finding->failure),
        .evidence.flips = flips,
        .evidence.confirmed = finding->confirmed,
        .explanation = cb_explanation_new(),
    };
    state->traced_options = g_ptr_array_ref(state->sides->options[CB_FAILING]);
    state->early_clang = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, drop_process);
    state->source_files = g_hash_table_new(NULL, NULL);
    state->innocent_functions = g_array_new(FALSE, FALSE, sizeof(CbLineRange));
    CbEvidence *evidence = &state->evidence;
    for (CbClue *clue = evidence->clues; clue < evidence->clues + CB_N_CLUES; clue++)
        clue->lines = cb_source_lines_new();
    evidence->intermittent = state->sides->failure->failures < state->sides->failure->runs;
    evidence->is_host_only = !state->sides->c->gpu;
    evidence->has_gpu_code = state->sides->c->gpu && state->sides->toolkits[CB_FAILING];
    evidence->has_front_ends = cb_case_traits(state->sides->c)->has_front_ends;
    evidence->has_sole_stage = flips && find_sole_stage(state, &evidence->sole_stage);
    return state;
}

void cb_explain_state_free(CbExplainState *state)
{
    g_hash_table_unref(state->early_clang);
    for (CbSide side = 0; side < CB_N_SIDES; side++) {
        g_clear_pointer(&state->units[side], g_ptr_array_unref);
    }
    for (CbClue *clue = state->evidence.clues; clue < state->evidence.clues + CB_N_CLUES; clue++) {
        g_free(clue->subject);
        g_ptr_array_unref(clue->lines);
    }
    g_ptr_array_unref(state->traced_options);
    g_clear_pointer(&state->traced_units, g_ptr_array_unref);
    g_free(state->build_log);
    g_hash_table_unref(state->source_files);
    g_array_unref(state->innocent_functions);
    g_free(state->why_no_units);
    g_ptr_array_unref(state->kernels);
    g_hash_table_unref(state->files);
    cb_explanation_free(state->explanation);
    g_free(state);
}

CbOptions *cb_explain_changes(const CbExplainState *state)
{
    CbOptions *const *sides = state->sides->options;
    CbOptions *changes = cb_options_copy(NULL);
    for (CbSide side = 0; side < CB_N_SIDES; side++)
        CB_FOR_EACH (const CbOption, option, sides[side])
            if (option->kind != CB_OPTION_HOST_FLAGS && !cb_options_contain(sides[!side], option))
                g_ptr_array_add(changes, (void *)(option->removes ? option->removes : option));
    return changes;
}

char *cb_explain_write(const CbExplainState *state, const char *name, const char *text,
                       GError **error)
{
    /* Equal texts get one path, so that the trials which use them are known to be the same. */
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA1, text, -1);
    g_autofree char *path = g_strdup_printf("%s/%s-%s", state->sides->folder, digest, name);
    if (!g_file_test(path, G_FILE_TEST_EXISTS) && !g_file_set_contents(path, text, -1, error))
        return NULL;
    return g_steal_pointer(&path);
}

void cb_explain_set_stage(CbExplainState *state, CbStage stage)
{
    state->evidence.has_stage = TRUE;
    state->evidence.stage = stage;
}

void cb_explain_attach(CbExplainState *state, const char *title, const char *file, const char *text)
{
    g_hash_table_insert(state->files, g_strdup(file), g_strdup(text));
    if (g_str_has_suffix(file, ".diff")) {
        g_autofree char *excerpt = cb_diff_excerpt(text, HEAD_LINES + TAIL_LINES, file);
        cb_explanation_attach(state->explanation, title, excerpt);
        return;
    }

    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    guint n_lines = g_strv_length(lines);
    g_autoptr(GString) shown = g_string_new(NULL);
    for (guint i = 0; i < n_lines; i++) {
        if (i < HEAD_LINES || i + TAIL_LINES >= n_lines)
            g_string_append_printf(shown, "%s%s", lines[i], lines[i + 1] ? "\n" : "");
        else if (i == HEAD_LINES)
            g_string_append_printf(shown, "[... a bundle has all %u lines, in %s]\n", n_lines - 1,
                                   file);
    }
    cb_explanation_attach(state->explanation, title, shown->str);
}

gboolean cb_explain_test(CbExplainState *state, CbTrial *trials, guint n_trials,
                         CbReproduced *results, GError **error)
{
    return cb_bisect_test_all(state->sides->bisect, state->sides->finding, trials, n_trials,
                              results, error);
}

gboolean cb_explain_always_fails(const CbExplainState *state)
{
    guint hits = cb_outcome_count(state->sides->failure, state->evidence.failure);
    return cb_odds_probe_runs((CbTally){ hits, state->sides->failure->runs - hits }) == 1;
}

gboolean cb_explain_probe(CbExplainState *state, CbTrial *trials, guint n_trials,
                          CbReproduced *results, GError **error)
{
    if (!cb_explain_always_fails(state))
        return cb_explain_test(state, trials, n_trials, results, error);
    for (guint i = 0; i < n_trials; i++)
        trials[i].runs = 1;
    if (!cb_runner_try(state->sides->bisect->runner, trials, n_trials, error))
        return FALSE;
    for (guint i = 0; i < n_trials; i++) {
        results[i] = CB_NOT_REPRODUCED;
        if (trials[i].outcome->verdict != CB_VERDICT_PASS &&
            !cb_explain_test(state, &trials[i], 1, &results[i], error))
            return FALSE;
    }
    return TRUE;
}

CbOptions *cb_explain_add_flags(const CbExplainState *state, const CbOptions *base,
                                const char *flags)
{
    g_autoptr(CbOptions) over = cb_options_parse(flags, state->sides->c->dir, NULL);
    g_assert(over);
    return cb_space_layer(state->sides->bisect->space, base, over);
}

/* The flags that a project passes by itself in a build with `base`, which is one of the two sides
 * with more options on top. */
static CbOptions *list_own_flags(const CbExplainState *state, const CbOptions *base)
{
    CbOptions *flags = cb_options_copy(NULL);
    for (CbSide side = 0; side < CB_N_SIDES; side++) {
        const CbOptions *options = state->sides->options[side];
        if (!options || g_strcmp0(cb_options_value_of(options, CB_OPTION_BUILD_TYPE),
                                  cb_options_value_of(base, CB_OPTION_BUILD_TYPE)) != 0)
            continue;
        const CbRecordedFlags *recorded =
            cb_builder_recorded_flags(state->sides->bisect->builder, state->sides->c, options);
        const CbOptions *own = recorded ? recorded->own : NULL;
        CB_FOR_EACH (const CbOption, flag, own)
            if (!cb_options_displace(base, flag))
                g_ptr_array_add(flags, (void *)flag);
    }
    return flags;
}

CbOptions *cb_explain_with_lines(const CbExplainState *state, const CbOptions *base)
{
    g_autoptr(CbOptions) flags = list_own_flags(state, base);
    cb_options_append(flags, base);
    gboolean has_lines = cb_options_contain(flags, cb_option_from_text("-G"));
    return cb_explain_add_flags(state, base, has_lines ? "" : "-lineinfo");
}

CbOptions *cb_explain_strict_options(const CbExplainState *state, const CbOptions *base)
{
    g_autoptr(CbOptions) rest = cb_options_without(base, CB_TRAIT_NUMERIC);
    g_autoptr(CbOptions) own = list_own_flags(state, rest);
    g_autoptr(CbOptions) own_numeric = cb_options_with(own, CB_TRAIT_NUMERIC);
    cb_options_add_removals(rest, own_numeric);
    return cb_explain_add_flags(state, rest,
                                "-fmad=false -ftz=false -prec-div=true -prec-sqrt=true");
}

static void take_output(G_GNUC_UNUSED const CbBuild *build, const CbProcessResult *run, void *data)
{
    CbRunOutput *output = data;
    if (!run)
        return;
    g_free(output->text);
    *output = (CbRunOutput){ cb_process_text(run), run->truncated };
}

gboolean cb_explain_run(CbExplainState *state, CbTrial *trial, const char *const *env,
                        CbRunOutput *output, GError **error)
{
    *output = (CbRunOutput){ g_strdup(""), FALSE };
    CbVariant variant = { .label = "output", .env = env, .observe = take_output, .data = output };
    trial->variant = &variant;
    trial->runs = 1;
    gboolean tried = cb_runner_try(state->sides->bisect->runner, trial, 1, error);
    trial->variant = NULL;
    return tried;
}

void cb_run_output_clear(CbRunOutput *output)
{
    g_clear_pointer(&output->text, g_free);
}

gboolean cb_explain_test_flags(CbExplainState *state, const CbOptions *base, const char *flags,
                               CbReproduced *seen, GError **error)
{
    g_autoptr(CbOptions) options = cb_explain_add_flags(state, base, flags);
    CbTrial trial = { .options = options };
    *seen = CB_INCONCLUSIVE;
    g_autoptr(CbOptions) added = cb_explain_add_flags(state, NULL, flags);
    return cb_space_excludes(state->sides->bisect->space, options) ||
           !cb_builder_takes(state->sides->bisect->builder, state->sides->c, added) ||
           cb_explain_test(state, &trial, 1, seen, error);
}

char *cb_demangle(const char *name, gboolean in_full, GError **error)
{
    CbCommand command = { .argv = in_full ? CB_WORDS("c++filt", name)
                                          : CB_WORDS("c++filt", "--no-params", name) };
    g_autoptr(CbProcessResult) result = cb_process_run(&command, error);
    if (!result)
        return NULL;
    return cb_process_succeeded(result) ? g_strchomp(g_strdup(result->out->str)) : g_strdup(name);
}

guint cb_explain_sm(const CbExplainState *state)
{
    const CbGpu *gpu = cb_runner_gpu(state->sides->bisect->runner);
    return gpu ? gpu->sm : G_MAXUINT;
}
