/* The wording of reports, which all formats share.
 *
 * Results are raw text, for each format to escape. The caller frees a string, and unrefs an array
 * of strings. */
#ifndef CUDABISECT_REPORT_SENTENCES_H
#define CUDABISECT_REPORT_SENTENCES_H

#include "aggregate.h"
#include "cudabisect/store/diff.h"

/* ---- Parts of sentences, in phrases.c */

/* "ptxas=-Xptxas -O1, debug=(none)"; for a search, the flags. */
char *cb_say_cell(const CbRunCase *c, const CbCell *cell);

/* `label`, or "(none)" if it is empty. Not to be freed. */
const char *cb_say_label(const char *label);

/* "a, b and c", with `conjunction` for "and". `items` ends in NULL. */
char *cb_say_list(const char *const *items, const char *conjunction);

/* ---- The result of a case, in headline.c */

/* Follows the name of the case: "fails as it is (exit 1). Cured by -Xptxas -O1 (and -O0)." */
char *cb_say_case(const CbRun *run, const CbRunCase *c);

/* "Triggered by -use_fast_math, because of -ftz=true (exit 1)" */
char *cb_say_finding(const CbRunCase *c, const CbFinding *finding);

/* ---- Details, in sentences.c */

/* Notes on the whole run, to be shown first. */
GPtrArray *cb_say_run_notes(const CbRun *run);

/* "nvcc 13.0.88, gcc 13.3.0, driver 580.178.04, NVIDIA H100"; may be empty. */
char *cb_say_environment(const CbRunHeader *header);

/* "Run ID: 2 builds and 4 runs in 2.9 s; nvcc 13.0.88, ..." */
char *cb_say_run(const CbRun *run);

/* "48 cells: 12 pass, 36 fail", or "31 sets tried: ..." */
char *cb_say_counts(const CbRunCase *c);

/* What a finding rests on: counts, confidence, and what was not done. */
char *cb_say_evidence(const CbRun *run, const CbRunCase *c, const CbFinding *finding);

/* Suspects, the search's notes, cells that were not judged, and values that changed nothing. */
GPtrArray *cb_say_case_notes(const CbRunCase *c);

/* "exit 1 in 12 cells" */
char *cb_say_failures(const CbRunCase *c, const CbCellGroup *group);

/* "ptxas: hidden at -Xptxas -O1 and below" */
char *cb_say_ladder(const CbLadder *ladder);

/* "pass", "fail (exit 1)", "flaky (exit 1 in 3 of 9 runs)", "skipped: no GPU" */
char *cb_say_outcome(const CbOutcome *outcome);

/* The command that builds and runs it, in the case's folder; NULL if it has no command. */
char *cb_say_command(const CbOutcome *outcome);

/* Pairs of a title and its text: the stage, files, kernels, pass and sanitizer, where known. */
GPtrArray *cb_say_explanation(const CbExplanation *explanation);

/* ---- Metrics, in numbers.c */

/* Each is a sentence and a space, or empty. The first is for a finding of a broken limit. */
char *cb_say_limit_sides(const CbRunCase *c, const CbFinding *finding);
char *cb_say_cost(const CbFinding *finding);

/* Each adds to `notes`: "What a cure costs: -Xptxas -O1: 1.03x the time; -G: 41x."; and the first
 * few numbers that changed. */
void cb_say_costs(const CbRunCase *c, CbWords *notes);
void cb_say_diff_numbers(const CbDiff *diff, CbWords *notes);

/* ---- Comparisons, in diff_text.c */

/* "Since RUN: 24 cells newly fail, 3 are fixed." `diff` may be NULL. */
char *cb_say_diff(const CbDiff *diff);

/* "Newly failing". Not to be freed. */
const char *cb_say_diff_kind(CbDiffKind kind);

/* Follows the name of the case: "with -G (24 cells): pass -> fail (exit 1)" */
char *cb_say_diff_group(const CbDiffGroup *group);

/* What changed beside the verdicts, and which cells were left out. `diff` may be NULL. */
GPtrArray *cb_say_diff_notes(const CbDiff *diff);

/* ---- grid.c: The verdicts of a sweep as a table of text, without the axes that make no
 * difference. */

/* Lines, each indented by two spaces and safe for a terminal; the caller frees them. NULL if there
 * is nothing to draw: for a search, for a cover, and where all cells ended alike. */
char *cb_grid_draw(const CbRun *run, const CbRunCase *c, guint width, gboolean colour);

/* The escape sequence that starts the colour of a verdict. */
const char *cb_grid_colour(CbVerdict verdict);

#define CB_COLOUR_END "\033[0m"

#endif
