/* A summary for a CI job, in GitHub's and GitLab's Markdown. It does not grow with the cells. */
#include "cudabisect/report/report.h"
#include "sentences.h"
#include "text.h"

#include <string.h>

enum { GRID_WIDTH = 100 };

static gboolean needs_backslash(const char *line, const char *at)
{
    /* Inside a word, as in most names and flags, an underscore is no markup. */
    if (*at == '_')
        return at == line || !g_ascii_isalnum(at[-1]) || !g_ascii_isalnum(at[1]);
    /* At the start, these would open a list or a rule. */
    if (at == line + strspn(line, "0123456789") && strchr("-+.)=", *at))
        return TRUE;
    return strchr("\\`*[]|~#$@", *at) || g_str_has_prefix(at, "://");
}

static void put_text(FILE *out, const char *before, const char *text, const char *after)
{
    g_autofree char *line = g_strstrip(cb_text_line(text));
    g_autoptr(GString) escaped = g_string_new(before);
    for (const char *at = line; *at; at++) {
        if (strchr("<>&", *at)) {
            g_string_append(escaped, *at == '<' ? "&lt;" : *at == '>' ? "&gt;" : "&amp;");
            continue;
        }
        if (needs_backslash(line, at))
            g_string_append_c(escaped, '\\');
        g_string_append_c(escaped, *at);
    }
    cb_putf(out, "%s%s", escaped->str, after);
}

static void put_bullets(FILE *out, const char *const *texts)
{
    for (; *texts; texts++)
        put_text(out, "- ", *texts, texts[1] ? "\n" : "\n\n");
}

/* Takes `texts`. */
static void put_notes(FILE *out, GPtrArray *texts)
{
    put_bullets(out, cb_words_view(texts));
    g_ptr_array_unref(texts);
}

static void put_code(FILE *out, const char *text)
{
    g_autofree char *block = g_strchomp(cb_text_block(text));
    g_autoptr(GString) fence = g_string_new("```");
    while (strstr(block, fence->str))
        g_string_append_c(fence, '`');
    cb_putf(out, "%s\n%s\n%s\n\n", fence->str, block, fence->str);
}

static void put_diff(FILE *out, const CbDiff *diff)
{
    g_autofree char *headline = cb_say_diff(diff);
    put_text(out, "**", headline, "**\n\n");
    if (!diff)
        return;
    put_notes(out, cb_say_diff_notes(diff));
    for (CbDiffKind kind = 0; kind < CB_DIFF_KINDS; kind++) {
        const GPtrArray *groups = diff->groups[kind];
        if (groups->len > 0)
            cb_putf(out, "### %s\n\n", cb_say_diff_kind(kind));
        for (guint i = 0; i < groups->len; i++) {
            const CbDiffGroup *group = groups->pdata[i];
            g_autofree char *sentence = cb_say_diff_group(group);
            put_text(out, "- **", group->example->c->name, "** ");
            put_text(out, "", sentence, i + 1 < groups->len ? "\n" : "\n\n");
        }
    }
}

static void put_finding(FILE *out, const CbRun *run, const CbRunCase *c, const CbFinding *finding)
{
    const CbOutcome *failing = c->outcomes->pdata[finding->failing];
    g_autofree char *title = cb_say_finding(c, finding);
    g_autofree char *evidence = cb_say_evidence(run, c, finding);
    g_autofree char *good = cb_say_command(c->outcomes->pdata[finding->passing]);
    g_autofree char *bad = cb_say_command(failing);
    put_text(out, "**", title, ".** ");
    put_text(out, "", evidence, "\n\n");
    if (failing->detail)
        put_text(out, "> ", failing->detail, "\n\n");
    if (good && bad) {
        g_autofree char *commands =
            g_strdup_printf("# Without the failure\n%s\n# With it\n%s", good, bad);
        put_code(out, commands);
    }
    if (finding->files && finding->files[0]) {
        g_autofree char *files = g_strjoinv(", ", finding->files);
        put_text(out, "Files: ", files, "\n\n");
    }
    if (finding->workaround)
        put_code(out, finding->workaround);
}

static void put_failures(FILE *out, const CbRunCase *c, const CbCellGroup *group)
{
    g_autofree char *title = cb_say_failures(c, group);
    g_autofree char *command = cb_say_command(group->example);
    put_text(out, "**", title, ".**\n\n");
    if (group->example->detail)
        put_text(out, "> ", group->example->detail, "\n\n");
    if (command)
        put_code(out, command);
}

static void put_ladder(FILE *out, const CbRunCase *c, const CbLadder *ladder)
{
    g_autofree char *title = cb_say_ladder(ladder);
    put_text(out, "**", title, "**\n\n| Level | Verdict |\n| --- | --- |\n");
    CB_FOR_EACH (const CbRung, rung, ladder->rungs) {
        g_autofree char *verdict = cb_say_outcome(c->outcomes->pdata[rung->outcome]);
        put_text(out, "| ", rung->level, " | ");
        put_text(out, "", verdict, " |\n");
    }
    cb_put(out, "\n");
}

static void put_section(FILE *out, const char *title, char **sentences)
{
    if (*sentences)
        cb_putf(out, "%s:\n\n", title);
    put_bullets(out, cb_words_of(sentences));
}

static void put_explanation(FILE *out, const CbExplanation *explanation)
{
    g_autoptr(GPtrArray) pairs = cb_say_explanation(explanation);
    cb_put(out, "#### Explanation\n\n");
    if (explanation->summary)
        put_text(out, "", explanation->summary, "\n\n");
    if (explanation->excerpt)
        put_code(out, explanation->excerpt);
    put_section(out, "What to do next", explanation->advice);
    for (guint i = 0; i < pairs->len; i += 2) {
        put_text(out, "- ", pairs->pdata[i], ": ");
        put_text(out, "", pairs->pdata[i + 1], i + 2 < pairs->len ? "\n" : "\n\n");
    }
    put_section(out, "Evidence", explanation->evidence);
    put_section(out, "Not done", explanation->not_done);
    CB_FOR_EACH (const CbAttachment, attachment, explanation->attachments) {
        put_text(out, "", attachment->title, ":\n\n");
        put_code(out, attachment->text);
    }
}

static void put_case(FILE *out, const CbRun *run, const CbRunCase *c)
{
    const CbConclusion *conclusion = c->conclusion;
    g_autofree char *grid = cb_grid_draw(run, c, GRID_WIDTH, FALSE);
    g_autofree char *counts = cb_say_counts(c);
    put_text(out, "### ", c->name, "\n\n");
    put_text(out, "", counts, ".\n\n");
    if (grid)
        put_code(out, grid);
    put_notes(out, cb_say_case_notes(c));
    CB_FOR_EACH (const CbLadder, ladder, conclusion->ladders)
        put_ladder(out, c, ladder);
    g_autoptr(GPtrArray) unexplained = cb_aggregate_unexplained(c);
    if (c->dir && conclusion->findings->len + unexplained->len > 0)
        put_text(out, "Commands start in ", c->dir, ".\n\n");
    CB_FOR_EACH (const CbFinding, finding, conclusion->findings)
        put_finding(out, run, c, finding);
    CB_FOR_EACH (const CbCellGroup, group, unexplained)
        put_failures(out, c, group);
    if (conclusion->explanation)
        put_explanation(out, conclusion->explanation);
}

void cb_report_markdown(FILE *out, const CbReport *report)
{
    const CbRun *run = report->run;
    g_autofree char *environment = cb_say_environment(&run->header);
    put_text(out, "## cudabisect ", run->header.command, " ");
    put_text(out, "", run->id, "\n\n");
    put_notes(out, cb_say_run_notes(run));
    if (report->against)
        put_diff(out, report->diff);

    cb_put(out, "| Case | Result |\n| --- | --- |\n");
    CB_FOR_EACH (const CbRunCase, c, run->cases) {
        g_autofree char *headline = cb_say_case(run, c);
        put_text(out, "| ", c->name, " | ");
        put_text(out, "", headline, " |\n");
    }
    put_text(out, "\n", environment, *environment ? "\n\n" : "");
    for (guint i = 0; i < run->cases->len; i++)
        put_case(out, run, run->cases->pdata[i]);
}
