#include "sentences.h"

#include "cudabisect/options/options.h"
#include "survey.h"
#include "text.h"

#include <math.h>
#include <string.h>

enum { MAX_REASONS = 6 };

void cb_say_list(GString *text, const char *const *items, guint count, const char *conjunction)
{
    for (guint i = 0; i < count; i++) {
        if (i > 0 && i + 1 == count)
            g_string_append_printf(text, " %s ", conjunction);
        else if (i > 0)
            g_string_append(text, ", ");
        g_string_append(text, items[i]);
    }
}

static void append_array(GString *text, const GPtrArray *items)
{
    cb_say_list(text, (const char *const *)items->pdata, items->len, "and");
}

/* Takes `sentence`. */
static void add_sentence(GPtrArray *sentences, GString *sentence)
{
    if (sentence->len > 0 && sentence->str[sentence->len - 1] != '.')
        g_string_append_c(sentence, '.');
    g_ptr_array_add(sentences, g_string_free(sentence, FALSE));
}

static void add_copies(GPtrArray *sentences, const GPtrArray *texts)
{
    for (guint i = 0; i < texts->len; i++)
        g_ptr_array_add(sentences, g_strdup(texts->pdata[i]));
}

static void add_jit_note(GPtrArray *notes, const CbRun *run)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (guint i = 0; i < run->cases->len; i++) {
        const CbRunCase *c = run->cases->pdata[i];
        if (c->baseline && c->baseline->jit)
            g_ptr_array_add(names, (char *)c->name);
    }
    if (names->len == 0)
        return;
    GString *note = g_string_new(NULL);
    if (names->len > 1 && names->len == run->cases->len)
        g_string_append(note, "Every case");
    else
        append_array(note, names);
    g_string_append(note, " ran through the driver's JIT, for lack of machine code for this GPU or "
                          "because the environment forces it. "
                          "To test what this toolkit's ptxas makes, add -arch=sm_native");
    add_sentence(notes, note);
}

GPtrArray *cb_say_run_notes(const CbRun *run)
{
    const CbRunHeader *header = &run->header;
    GPtrArray *notes = g_ptr_array_new_with_free_func(g_free);
    add_jit_note(notes, run);
    if (!run->complete && !cb_run_is_plan(run)) {
        GString *note = g_string_new("This run is not complete: ");
        g_string_append(note, run->stopped ? run->stopped : "it was killed, or is still at work");
        add_sentence(notes, note);
    }
    add_copies(notes, run->notes);
    if (header->shard > 0)
        g_ptr_array_add(notes, g_strdup_printf("This is shard %u of %u; 'cudabisect report RUN...' "
                                               "merges it with the others.",
                                               header->shard, header->n_shards));
    if (header->build_only)
        g_ptr_array_add(notes,
                        g_strdup("Nothing was run (--build-only): a cell passes if it builds."));
    if (header->cover > 0)
        g_ptr_array_add(notes,
                        g_strdup("The cells cover every pair of values (--cover 2). A failure "
                                 "that needs three values together may be missed."));
    for (guint i = 0; i < run->cases->len; i++) {
        if (cb_survey_host_levels(run->cases->pdata[i])) {
            g_ptr_array_add(notes,
                            g_strdup("nvcc's -O0 to -O3 reach only the host code. For device "
                                     "code, the levels are -Xptxas -On and -Xcicc -On."));
            break;
        }
    }
    return notes;
}

static void append_item(GString *text, const char *prefix, const char *item)
{
    if (item)
        g_string_append_printf(text, "%s%s%s", text->len > 0 ? ", " : "", prefix, item);
}

char *cb_say_environment(const CbRunHeader *header)
{
    GString *text = g_string_new(NULL);
    append_item(text, "nvcc ", header->nvcc);
    append_item(text, "", header->host_compiler);
    append_item(text, "driver ", header->driver);
    for (const char **gpu = header->gpus, **next; gpu && *gpu; gpu = next) {
        for (next = gpu; *next == *gpu;)
            next++;
        g_autofree char *count = g_strdup_printf("%td x ", next - gpu);
        append_item(text, next - gpu > 1 ? count : "", *gpu);
    }
    return g_string_free(text, FALSE);
}

char *cb_say_run(const CbRun *run)
{
    const CbRunStats *stats = &run->stats;
    g_autofree char *environment = cb_say_environment(&run->header);
    return g_strdup_printf("Run %s: %u build%s and %u run%s in %.1f s%s%s.", run->id, stats->builds,
                           cb_text_plural(stats->builds), stats->runs, cb_text_plural(stats->runs),
                           stats->seconds, *environment ? "; " : "", environment);
}

char *cb_say_census(const CbRunCase *c)
{
    CbCensus census = cb_survey_count(c);
    const struct {
        guint count;
        const char *word;
    } parts[] = {
        { census.pass, "pass" },       { census.fail, "fail" },       { census.flaky, "flaky" },
        { census.invalid, "invalid" }, { census.skipped, "skipped" },
    };
    GString *text = g_string_new(NULL);
    g_string_printf(text, c->swept ? "%u cell%s" : "%u set%s tried", census.cells,
                    cb_text_plural(census.cells));
    const char *separator = ": ";
    for (guint i = 0; i < G_N_ELEMENTS(parts); i++) {
        if (parts[i].count > 0) {
            g_string_append_printf(text, "%s%u %s", separator, parts[i].count, parts[i].word);
            separator = ", ";
        }
    }
    return g_string_free(text, FALSE);
}

static void append_counts(GString *text, const CbFinding *finding, const CbOutcome *failing,
                          const CbOutcome *passing)
{
    g_string_append_printf(
        text, "Seen in %u of %u run%s %s the change, and in %u of %u %s it",
        cb_outcome_count(failing, finding->failure), failing->runs, cb_text_plural(failing->runs),
        finding->kind == CB_CURE ? "without" : "with", cb_outcome_count(passing, finding->failure),
        passing->runs, finding->kind == CB_CURE ? "with" : "without");
    /* Rounded down: chance is never ruled out entirely. */
    if (failing->verdict == CB_VERDICT_FLAKY)
        g_string_append_printf(text, " (flaky; %.1f%% confidence)",
                               MIN(floor(finding->confidence * 1000) / 10, 99.9));
    g_string_append(text, ". ");
}

char *cb_say_evidence(const CbRun *run, const CbRunCase *c, const CbFinding *finding)
{
    const CbOutcome *failing = c->outcomes->pdata[finding->failing];
    const CbOutcome *passing = c->outcomes->pdata[finding->passing];
    GString *text = g_string_new(NULL);
    if (!finding->ran || run->header.build_only)
        g_string_append(text, "The side that builds was not run here, so it may yet fail. ");
    else
        append_counts(text, finding, failing, passing);
    g_string_append(text, finding->confirmed ? "Confirmed without the cache." : "Not confirmed.");
    return g_string_free(text, FALSE);
}

/* For a flag that nvcc names in its refusal. */
static void append_suggestion(GString *text, const CbLot *lot)
{
    for (guint i = 0; i < lot->flags->len; i++) {
        const CbOption *option = cb_option_from_text(lot->flags->pdata[i]);
        const char *meant = cb_option_suggest(option);
        if (meant && strstr(cb_outcome_reason(lot->example), option->text))
            g_string_append_printf(text, " (did you mean %s?)", meant);
    }
}

static void add_unjudged_notes(GPtrArray *notes, const CbRunCase *c)
{
    g_autoptr(GPtrArray) lots = cb_survey_unjudged(c);
    const char *noun = c->swept ? "cell" : "set";
    guint n_listed = 0, n_unlisted = 0;
    /* Then the headline has said it all. */
    if (lots->len == 1 && c->baseline && !cb_outcome_judged(c->baseline) &&
        ((CbLot *)lots->pdata[0])->n_cells == cb_survey_count(c).cells &&
        ((CbLot *)lots->pdata[0])->example->reason == c->baseline->reason)
        return;
    for (guint i = 0; i < lots->len; i++) {
        const CbLot *lot = lots->pdata[i];
        /* A search makes its own sets. That some are refused is nothing for the user to mend. */
        if (!c->swept && lot->example->verdict == CB_VERDICT_INVALID)
            continue;
        if (n_listed++ >= MAX_REASONS) {
            n_unlisted += lot->n_cells;
            continue;
        }
        GString *note = g_string_new(NULL);
        g_string_printf(note, "%u %s%s %s", lot->n_cells, noun, lot->n_cells == 1 ? " is" : "s are",
                        cb_verdict_name(lot->example->verdict));
        if (lot->flags->len > 0 && (c->swept || lot->flags->len <= 2)) {
            g_string_append(note, lot->n_cells == 1 ? ", with " : ", all with ");
            append_array(note, lot->flags);
        }
        g_string_append_printf(note, ": %s", cb_outcome_reason(lot->example));
        if (lot->example->verdict == CB_VERDICT_INVALID)
            append_suggestion(note, lot);
        add_sentence(notes, note);
    }
    if (n_unlisted > 0)
        g_ptr_array_add(
            notes,
            g_strdup_printf("%u more could not be judged; --json has the reasons.", n_unlisted));
}

static void add_idle_note(GPtrArray *notes, const CbRunCase *c)
{
    g_autoptr(GPtrArray) labels = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < c->axes->len; i++) {
        const CbRunAxis *axis = &g_array_index(c->axes, CbRunAxis, i);
        g_autofree gboolean *idle = cb_survey_idle_values(c, i);
        for (guint value = 1; axis->values[value]; value++)
            if (idle[value])
                g_ptr_array_add(
                    labels,
                    g_strdup_printf("%s (%s)", cb_say_label(axis->values[value]), axis->name));
    }
    if (labels->len == 0)
        return;
    GString *note = g_string_new(NULL);
    append_array(note, labels);
    g_string_append(note, " changed nothing: the program was the same, byte for byte");
    add_sentence(notes, note);
}

GPtrArray *cb_say_case_notes(const CbRunCase *c)
{
    const CbConclusion *conclusion = c->conclusion;
    GPtrArray *notes = g_ptr_array_new_with_free_func(g_free);
    if (conclusion->suspects->len > 0) {
        GString *note = g_string_new("Suspects, which could be neither blamed nor cleared: ");
        append_array(note, conclusion->suspects);
        add_sentence(notes, note);
    }
    add_copies(notes, conclusion->notes);
    if (conclusion->unjudged && conclusion->findings->len > 0)
        add_sentence(notes, g_string_append(g_string_new("The rest could not be judged: "),
                                            conclusion->unjudged));
    add_unjudged_notes(notes, c);
    add_idle_note(notes, c);
    return notes;
}

char *cb_say_failures(const CbRunCase *c, const CbLot *lot)
{
    return g_strdup_printf("%s in %u %s%s", lot->example->failure->signature, lot->n_cells,
                           c->swept ? "cell" : "set", cb_text_plural(lot->n_cells));
}

char *cb_say_ladder(const CbLadder *ladder)
{
    return g_strconcat(ladder->tool, ladder->summary ? ": " : NULL, ladder->summary, NULL);
}

char *cb_say_outcome(const CbOutcome *outcome)
{
    const char *verdict = cb_verdict_name(outcome->verdict);
    if (!cb_outcome_judged(outcome))
        return g_strdup_printf("%s: %s", verdict, cb_outcome_reason(outcome));
    if (outcome->verdict == CB_VERDICT_FLAKY)
        return g_strdup_printf("%s (%s in %u of %u runs)", verdict, outcome->failure->signature,
                               cb_outcome_count(outcome, outcome->failure), outcome->runs);
    if (outcome->verdict == CB_VERDICT_FAIL)
        return g_strdup_printf("%s (%s)", verdict, outcome->failure->signature);
    return g_strdup(verdict);
}

char *cb_say_command(const CbOutcome *outcome)
{
    if (outcome->command && outcome->run_command)
        return g_strconcat(outcome->command, " && ", outcome->run_command, NULL);
    return g_strdup(outcome->command ? outcome->command : outcome->run_command);
}

const char *cb_say_label(const char *label)
{
    return *label ? label : "(none)";
}

char *cb_say_cell(const CbRunCase *c, const CbCell *cell)
{
    if (c->axes->len == 0) {
        g_autofree char *flags = g_strjoinv(" ", (char **)cell->outcome->flags);
        return g_strdup(*flags ? flags : "(no flags)");
    }
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < c->axes->len; i++)
        g_string_append_printf(text, "%s%s=%s", i > 0 ? ", " : "",
                               g_array_index(c->axes, CbRunAxis, i).name,
                               cb_say_label(cb_run_case_label(c, cell, i)));
    return g_string_free(text, FALSE);
}

GPtrArray *cb_say_explanation(const CbExplanation *explanation)
{
    char **files = explanation->files, **kernels = explanation->kernels;
    g_autofree char *file_list = files && *files ? g_strjoinv(", ", files) : NULL;
    g_autofree char *kernel_list = kernels && *kernels ? g_strjoinv("; ", kernels) : NULL;
    const char *const rows[][2] = {
        { "class", explanation->class }, { "stage", explanation->stage },
        { "files", file_list },          { "kernels", kernel_list },
        { "pass", explanation->pass },   { "sanitizer", explanation->sanitizer },
    };
    GPtrArray *pairs = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < G_N_ELEMENTS(rows); i++) {
        if (rows[i][1]) {
            g_ptr_array_add(pairs, g_strdup(rows[i][0]));
            g_ptr_array_add(pairs, g_strdup(rows[i][1]));
        }
    }
    return pairs;
}
