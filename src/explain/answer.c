/* What the user is told: the first sentence, the lines, the fix and the exhibits. */
#include "experiment.h"
#include "lines.h"

enum { HEAD_LINES = 20, TAIL_LINES = 45 };

/* A longer diff is of two quite different compilations, and no part of it tells anything. */
enum { MOST_DIFF_LINES = 30 };

enum { MOST_SOURCE_LINES = 5, NEIGHBOURING_INSTRUCTIONS = 4 };

void cb_explain_attach(CbExplainState *state, const char *title, const char *file, const char *text)
{
    g_hash_table_insert(state->texts, g_strdup(file), g_strdup(text));
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    guint n_lines = g_strv_length(lines);
    if (g_str_has_suffix(file, ".diff") && n_lines > MOST_DIFF_LINES)
        return;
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

/* Shows the PTX around the first of `instructions` that is `guilty`; FALSE if there is none. */
static gboolean show_instruction(CbExplainState *state, const GPtrArray *instructions,
                                 const char *guilty)
{
    g_autoptr(CbWords) texts = cb_words_new();
    CB_FOR_EACH (const CbPtxInstruction, instruction, instructions)
        g_ptr_array_add(texts, cb_ptx_instruction_text(instruction));
    guint at;
    if (!g_ptr_array_find_with_equal_func(texts, guilty, g_str_equal, &at))
        return FALSE;
    g_autoptr(GString) shown = g_string_new(NULL);
    CB_FOR_EACH (const char, text, texts)
        if (MAX(at, text_index) - MIN(at, text_index) <= NEIGHBOURING_INSTRUCTIONS)
            g_string_append_printf(shown, "%s %s;\n", text_index == at ? ">" : " ", text);
    cb_explanation_attach(state->explanation, "The failing side's PTX there", shown->str);
    return TRUE;
}

static void show_code(CbExplainState *state, const CbSourceLine *line)
{
    const GPtrArray *modules = line->instruction ? cb_traced_modules(state, NULL) : NULL;
    CB_FOR_EACH (const CbModule, module, modules)
        if (show_instruction(state, module->instructions, line->instruction))
            return;
}

static char *summarise(const CbExplainState *state, const CbClassification *verdict)
{
    if (!verdict->record)
        return g_strconcat("Cannot tell whose bug it is. ", verdict->reason, NULL);
    if (verdict->class == CB_CLASS_BUILD)
        return g_strdup(verdict->reason);

    const CbRecord *record = verdict->record;
    const char *phrase = cb_cause_text(record->cause).phrase;
    CbStage stage = state->location->stage;
    GString *sentence = g_string_new(NULL);
    if (verdict->class == CB_CLASS_PROGRAM)
        g_string_printf(sentence, "%s program's bug: %s", verdict->certain ? "Your" : "Likely your",
                        phrase);
    else if (verdict->class == CB_CLASS_NUMERICS)
        g_string_printf(sentence, "%s point, not a bug: %s",
                        verdict->certain ? "Floating" : "Likely floating", phrase);
    else if (verdict->class == CB_CLASS_COMPILER_SUSPECTED)
        g_string_printf(sentence, "Likely a bug in %s: %s",
                        stage == CB_STAGE_JIT ? "the driver's JIT" : cb_stage_name(stage), phrase);
    else
        g_string_printf(sentence, "A bug in %s: it crashes", state->sides->finding->failure->name);

    g_autofree char *place = cb_lines_place(record->lines);
    g_string_append(sentence, place);
    char **kernels = state->explanation->kernels;
    if (kernels && kernels[0] && !kernels[1] && record->cause != CB_CAUSE_STREAM_ORDER)
        g_string_append_printf(sentence, ", in %s", kernels[0]);
    if (record->detail)
        g_string_append_printf(sentence, ": %s", record->detail);
    return g_string_free(g_string_append_c(sentence, '.'), FALSE);
}

/* The experiments count their runs on the rate at which the failing side was seen to fail. */
static void doubt_unsteady_failure(CbExplainState *state)
{
    const CbSides *sides = state->sides;
    if (!cb_runner_is_flaky(sides->bisect->runner, sides->finding->failure))
        return;
    CbRecord *record = cb_evidence_add(state->evidence, "Runs");
    record->whom = CB_CLASS_UNKNOWN;
    cb_record_doubt(record, "The failure comes and goes, as a race does.",
                    "Look for threads, blocks or streams that share global memory with nothing to "
                    "order them.");
    cb_explain_say(state, "One build has both passed and failed.");
}

CbClass cb_explain_answer(CbExplainState *state)
{
    const CbSides *sides = state->sides;
    CbExplanation *explanation = state->explanation;
    if (state->location->stage != CB_NO_STAGE)
        explanation->stage = g_strdup(cb_stage_name(state->location->stage));
    else if (sides->options[CB_PASSING] && !cb_sides_fail_to_build(sides))
        cb_explain_not_done(state, "Stage",
                            "no experiment shows which step of the build brings the failure");

    doubt_unsteady_failure(state);
    CbClassification verdict = cb_classify(state->evidence);
    g_autofree char *reason = verdict.reason;
    const CbRecord *record = verdict.record;
    explanation->class = g_strdup(cb_class_name(verdict.class));
    explanation->certain = verdict.certain;
    explanation->cause = record ? g_strdup(cb_cause_text(record->cause).name) : NULL;
    if (record && record->lines->len == 0 &&
        cb_lines_add_python_launch(state->location, record->lines))
        cb_explain_say(state, "No line of the kernel is known, so the line is that of its launch.");
    explanation->summary = summarise(state, &verdict);
    if (record && record->lines->len > 0) {
        explanation->lines = g_ptr_array_ref(record->lines);
        g_ptr_array_set_size(record->lines, (int)MIN(record->lines->len, MOST_SOURCE_LINES));
        explanation->excerpt = cb_lines_excerpt(state->location, record->lines->pdata[0]);
        show_code(state, record->lines->pdata[0]);
    }
    if (!g_str_equal(reason, explanation->summary))
        cb_explain_say(state, "%s", reason);
    cb_explanation_advise(explanation, "%s", verdict.advice);
    const CbCaseTraits *traits = cb_case_traits(sides->c);
    if ((verdict.class == CB_CLASS_COMPILER_SUSPECTED ||
         verdict.class == CB_CLASS_COMPILER_CRASH) &&
        (traits->has_loose_sources || traits->copies_tree))
        cb_explanation_advise(explanation, "--reduce shrinks the source for the report.");
    return verdict.class;
}
