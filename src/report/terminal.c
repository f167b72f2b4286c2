/* The report for a terminal or a pipe. Colour only repeats what the words say. */
#include "cudabisect/report/report.h"
#include "sentences.h"
#include "text.h"

#include <string.h>
#include <sys/stat.h>

enum { PIPE_WIDTH = 100, MAX_NAME_WIDTH = 28, TAG_WIDTH = 8, GAP = 2 };

#define BOLD "\033[1m"

typedef struct {
    FILE *out;
    const CbReport *report;
    const CbRun *run;
    gboolean one_folder; /* all cases have the same, which is named once */
} Terminal;

/* Writes `text` and pads it to `width`. Returns the columns used. */
static guint put_styled(const Terminal *term, const char *style, const char *text, guint width)
{
    g_autofree char *line = cb_text_line(text);
    gboolean styled = style && term->report->colour;
    guint used = cb_text_width(line);
    cb_putf(term->out, "%s%s%s%*s", styled ? style : "", line, styled ? CB_COLOUR_END : "",
            (int)(width - MIN(used, width)), "");
    return MAX(used, width);
}

/* Writes the rest of a line that has reached `column`. Further lines are indented that far. */
static void put_wrapped(const Terminal *term, guint column, const char *style, const char *text)
{
    g_autofree char *line = cb_text_line(text);
    g_auto(GStrv) words = g_strsplit(line, " ", -1);
    guint width = term->report->width, used = column;
    gboolean styled = style && term->report->colour;
    cb_put(term->out, styled ? style : "");
    for (guint i = 0; words[i]; i++) {
        /* "-Xptxas -O1" is one option, and stays on one line. */
        gboolean is_value = i > 0 && g_str_has_prefix(words[i - 1], "-X");
        guint needed = cb_text_width(words[i]);
        guint ahead =
            g_str_has_prefix(words[i], "-X") && words[i + 1] ? cb_text_width(words[i + 1]) + 1 : 0;
        if (i > 0 && !is_value && width > 0 && used + 1 + needed + ahead > width) {
            cb_putf(term->out, "\n%*s", (int)column, "");
            used = column;
        } else if (i > 0) {
            cb_put(term->out, " ");
            used++;
        }
        cb_put(term->out, words[i]);
        used += needed;
    }
    cb_put(term->out, styled ? CB_COLOUR_END "\n" : "\n");
}

static void put_paragraphs(const Terminal *term, const char *lead, const char *const *texts)
{
    for (; *texts; texts++)
        put_wrapped(term, put_styled(term, NULL, lead, 0), NULL, *texts);
}

static void put_heading(const Terminal *term, const char *title)
{
    cb_put(term->out, "\n  ");
    put_wrapped(term, 2, BOLD, title);
}

static void put_block(const Terminal *term, const char *indent, const char *text)
{
    g_autofree char *block = g_strchomp(cb_text_block(text));
    g_auto(GStrv) lines = g_strsplit(block, "\n", -1);
    for (char **line = lines; *line; line++)
        cb_putf(term->out, "%s%s\n", **line ? indent : "", *line);
}

/* Does not wrap `text`, which may be a command to paste. */
static void put_tagged(const Terminal *term, const char *style, const char *tag, const char *text)
{
    if (!text)
        return;
    g_autofree char *block = g_strchomp(cb_text_block(text));
    cb_put(term->out, "    ");
    put_styled(term, style, tag, TAG_WIDTH);
    cb_putf(term->out, "%s\n", block);
}

/* `path` from the current folder, if it is below that. */
static const char *shorten(const char *path)
{
    g_autofree char *here = g_get_current_dir();
    const char *rest = path + strlen(here);
    if (!g_str_has_prefix(path, here) || (*rest && *rest != '/'))
        return path;
    return *rest ? rest + 1 : rest;
}

static void put_folder(const Terminal *term, const CbRunCase *c, const char *before,
                       const char *after)
{
    const char *dir = c->dir ? shorten(c->dir) : "";
    if (!*dir)
        return;
    g_autofree char *safe = g_strconcat(*dir == '-' ? "./" : "", dir, NULL);
    g_autofree char *command = cb_shell_join(NULL, (const char *[]){ "cd", safe, NULL });
    g_autofree char *line = cb_text_line(command);
    cb_putf(term->out, "%sFor the commands below: %s\n%s", before, line, after);
}

static gboolean has_commands(const CbRunCase *c)
{
    return cb_aggregate_count(c).failed > 0 || c->conclusion->findings->len > 0;
}

/* Names the folder now, if several cases have the same one. */
static void put_shared_folder(Terminal *term)
{
    const GPtrArray *cases = term->run->cases;
    gboolean needed = cb_run_is_plan(term->run);
    term->one_folder = cases->len > 1;
    CB_FOR_EACH (const CbRunCase, c, cases) {
        term->one_folder &= c->dir == ((CbRunCase *)cases->pdata[0])->dir;
        needed |= has_commands(c);
    }
    if (term->one_folder && needed)
        put_folder(term, cases->pdata[0], "", "\n");
}

static void put_command(const Terminal *term, const char *tag, const CbOutcome *outcome)
{
    g_autofree char *command = cb_say_command(outcome);
    put_tagged(term, cb_grid_colour(outcome->verdict), tag, command);
}

static void put_detail_and_log(const Terminal *term, const CbOutcome *outcome)
{
    g_autofree char *log = cb_run_log_path(term->run, outcome);
    g_autofree char *detail = outcome->detail ? cb_text_line(outcome->detail) : NULL;
    put_tagged(term, NULL, "shows", detail);
    struct stat status;
    if (log && !(stat(log, &status) == 0 && status.st_size == 0))
        put_tagged(term, NULL, "log", shorten(log));
}

static void put_finding(const Terminal *term, const CbRunCase *c, guint index)
{
    const GPtrArray *findings = c->conclusion->findings;
    const CbFinding *finding = findings->pdata[index];
    const CbOutcome *failing = c->outcomes->pdata[finding->failing];
    const CbOutcome *passing = c->outcomes->pdata[finding->passing];
    g_autofree char *title = cb_say_finding(c, finding);
    g_autofree char *evidence = cb_say_evidence(term->run, c, finding);
    const char *good = finding->ran && !term->run->header.build_only ? "passes" : "builds";

    put_heading(term, title);
    put_paragraphs(term, "    ", CB_WORDS(evidence));
    put_command(term, cb_outcome_failed(passing) ? "as is" : good, passing);
    put_command(term, "fails", failing);
    if (index == 0 || ((CbFinding *)findings->pdata[index - 1])->failing != finding->failing)
        put_detail_and_log(term, failing);
    if (finding->files && finding->files[0]) {
        g_autofree char *files = g_strjoinv(", ", finding->files);
        put_tagged(term, NULL, "files", files);
    }
    if (finding->workaround) {
        cb_put(term->out, "    To work around it in just those files:\n");
        put_block(term, "      ", finding->workaround);
    }
}

static void put_unexplained(const Terminal *term, const CbRunCase *c)
{
    g_autoptr(GPtrArray) groups = cb_aggregate_unexplained(c);
    CB_FOR_EACH (const CbCellGroup, group, groups) {
        g_autofree char *title = cb_say_failures(c, group);
        put_heading(term, title);
        put_command(term, "fails", group->example);
        put_detail_and_log(term, group->example);
    }
}

static void put_ladder(const Terminal *term, const CbRunCase *c, const CbLadder *ladder)
{
    guint width = 0;
    CB_FOR_EACH (const CbRung, rung, ladder->rungs)
        width = MAX(width, (guint)strlen(rung->level));
    g_autofree char *title = cb_say_ladder(ladder);
    put_heading(term, title);
    CB_FOR_EACH (const CbRung, rung, ladder->rungs) {
        const CbOutcome *outcome = c->outcomes->pdata[rung->outcome];
        g_autofree char *verdict = cb_say_outcome(outcome);
        cb_put(term->out, "    ");
        guint column = 4 + put_styled(term, NULL, rung->level, width + GAP);
        put_wrapped(term, column, cb_grid_colour(outcome->verdict), verdict);
    }
}

static void put_bullets(const Terminal *term, const char *title, char **sentences)
{
    if (*sentences)
        put_heading(term, title);
    put_paragraphs(term, "    - ", cb_words_of(sentences));
}

/* What the user came for: whose bug it is, on which line, and what to do. */
static void put_answer(const Terminal *term, const CbExplanation *explanation)
{
    cb_put(term->out, "\n");
    if (explanation->summary)
        put_paragraphs(term, "  ", CB_WORDS(explanation->summary));
    if (explanation->excerpt) {
        cb_put(term->out, "\n");
        put_block(term, "  ", explanation->excerpt);
        cb_put(term->out, "\n");
    }
    put_paragraphs(term, "  ", cb_words_of(explanation->advice));
}

static void put_explanation(const Terminal *term, const CbRunCase *c)
{
    const CbExplanation *explanation = c->conclusion->explanation;
    g_autoptr(GPtrArray) pairs = cb_say_explanation(explanation);
    put_heading(term, "Explanation");
    if (explanation->finding >= 0) {
        g_ptr_array_insert(pairs, 0, g_strdup("finding"));
        g_ptr_array_insert(pairs, 1,
                           cb_say_finding(c, c->conclusion->findings->pdata[explanation->finding]));
    }
    for (guint i = 0; i < pairs->len; i += 2) {
        cb_put(term->out, "    ");
        guint column = 4 + put_styled(term, NULL, pairs->pdata[i], sizeof "sanitizer" - 1 + GAP);
        put_wrapped(term, column, NULL, pairs->pdata[i + 1]);
    }
    put_bullets(term, "Evidence", explanation->evidence);
    put_bullets(term, "Not done", explanation->not_done);
    CB_FOR_EACH (const CbAttachment, attachment, explanation->attachments) {
        put_heading(term, attachment->title);
        put_block(term, "    ", attachment->text);
    }
}

static void put_headline(const Terminal *term, const CbRunCase *c, guint name_width)
{
    g_autofree char *headline = cb_say_case(term->run, c);
    guint column = put_styled(term, BOLD, c->name, name_width);
    cb_put(term->out, "  ");
    put_wrapped(term, MIN(column, MAX_NAME_WIDTH) + GAP, NULL, headline);
}

static void put_details(const Terminal *term, const CbRunCase *c)
{
    const CbReport *report = term->report;
    const CbConclusion *conclusion = c->conclusion;
    if (conclusion->explanation)
        put_answer(term, conclusion->explanation);
    g_autofree char *grid =
        cb_grid_draw(term->run, c, report->width ? report->width : PIPE_WIDTH, report->colour);
    if (grid)
        cb_putf(term->out, "\n%s", grid);
    CB_FOR_EACH (const CbLadder, ladder, conclusion->ladders)
        put_ladder(term, c, ladder);

    g_autoptr(GPtrArray) notes = cb_say_case_notes(c);
    if (grid || conclusion->ladders->len > 0)
        cb_put(term->out, notes->len > 0 ? "\n" : "");
    put_paragraphs(term, "  ", cb_words_view(notes));
    if (!term->one_folder && has_commands(c))
        put_folder(term, c, "\n  ", "");
    for (guint i = 0; i < conclusion->findings->len; i++)
        put_finding(term, c, i);
    put_unexplained(term, c);
    if (conclusion->explanation)
        put_explanation(term, c);
    cb_put(term->out, "\n");
}

static guint widest_name(const CbRun *run)
{
    guint width = 0;
    CB_FOR_EACH (const CbRunCase, c, run->cases) {
        g_autofree char *name = cb_text_line(c->name);
        width = MAX(width, cb_text_width(name));
    }
    return MIN(width, MAX_NAME_WIDTH);
}

/* The headline of a single case comes first. Those of several come last, to stay on screen. */
static void put_cases(const Terminal *term)
{
    const GPtrArray *cases = term->run->cases;
    CB_FOR_EACH (const CbRunCase, c, cases) {
        g_autofree char *counts = cb_say_counts(c);
        if (cases->len == 1)
            put_headline(term, c, 0);
        else
            put_styled(term, BOLD, c->name, 0);
        cb_putf(term->out, "  %s\n", counts);
        put_details(term, c);
    }
    if (cases->len < 2)
        return;
    guint width = widest_name(term->run);
    for (guint i = 0; i < cases->len; i++)
        put_headline(term, cases->pdata[i], width);
    cb_put(term->out, "\n");
}

static void put_plan(const Terminal *term)
{
    guint total = 0;
    CB_FOR_EACH (const CbRunCase, c, term->run->cases) {
        put_headline(term, c, 0);
        if (!term->one_folder)
            put_folder(term, c, "  ", "");
        CB_FOR_EACH_STRUCT (const CbCell, cell, c->cells) {
            g_autofree char *settings = cb_say_cell(c, cell);
            g_autofree char *command = cb_say_command(cell->outcome);
            g_autofree char *line = cb_text_line(settings);
            g_autofree char *block = cb_text_block(command);
            cb_putf(term->out, "  %s\n    %s\n", line, block);
        }
        cb_put(term->out, "\n");
        total += c->cells->len;
    }
    cb_putf(term->out, "%u cell%s in all. Nothing was built.\n", total, cb_text_plural(total));
}

void cb_report_diff_terminal(FILE *out, const CbReport *report)
{
    const Terminal term = { .out = out, .report = report, .run = report->run };
    const CbDiff *diff = report->diff;
    g_autofree char *headline = cb_say_diff(diff);
    g_autoptr(GPtrArray) notes = cb_say_diff_notes(diff);
    put_wrapped(&term, 0, BOLD, headline);
    put_paragraphs(&term, "  ", cb_words_view(notes));
    if (!diff)
        return;

    guint width = widest_name(diff->new);
    for (CbDiffKind kind = 0; kind < CB_DIFF_KINDS; kind++) {
        if (diff->groups[kind]->len > 0)
            put_heading(&term, cb_say_diff_kind(kind));
        CB_FOR_EACH (const CbDiffGroup, group, diff->groups[kind]) {
            g_autofree char *sentence = cb_say_diff_group(group);
            cb_put(out, "    ");
            guint column = put_styled(&term, NULL, group->example->c->name, width);
            cb_put(out, "  ");
            put_wrapped(&term, 4 + MIN(column, MAX_NAME_WIDTH) + GAP, NULL, sentence);
        }
    }
}

void cb_report_terminal(FILE *out, const CbReport *report)
{
    Terminal term = { .out = out, .report = report, .run = report->run };
    g_autoptr(GPtrArray) notes = cb_say_run_notes(report->run);
    put_paragraphs(&term, "Note: ", cb_words_view(notes));
    cb_put(out, notes->len > 0 ? "\n" : "");
    put_shared_folder(&term);
    if (cb_run_is_plan(report->run)) {
        put_plan(&term);
        return;
    }
    put_cases(&term);
    g_autofree char *footer = cb_say_run(report->run);
    put_wrapped(&term, 0, cb_grid_colour(CB_VERDICT_SKIPPED), footer);
    if (report->against) {
        cb_put(out, "\n");
        cb_report_diff_terminal(out, report);
    }
}
