#include "host_code.h"

#include "cudabisect/capture/host.h"
#include "cudabisect/capture/records.h"

static gboolean may_be_guilty(const CbExplainState *state, const char *source)
{
    char **guilty = state->finding->files;
    return !guilty || g_strv_contains(cb_words_of(guilty), source);
}

gboolean cb_host_code_is_innocent(const CbExplainState *state, const CbSourceLine *line)
{
    g_auto(GStrv) sources = cb_builder_files(state->bisect->builder, state->c);
    return sources && g_strv_contains(cb_words_of(sources), line->file) &&
           !may_be_guilty(state, line->file);
}

typedef struct {
    const CbExplainState *state;
    char *source; /* one that may be guilty, and that gcc or clang compiled without nvcc; or NULL */
} HostSource;

static void find_host_source(const CbBuild *build, G_GNUC_UNUSED const CbProcessResult *run,
                             void *data)
{
    HostSource *found = data;
    const GPtrArray *calls = build->calls;
    CB_FOR_EACH (const CbCallRecord, call, calls)
        if (!found->source && *call->host_source && may_be_guilty(found->state, call->host_source))
            found->source = g_strdup(call->host_source);
}

/* Tests one side with the option `text` added. `missed` gets a source that may be guilty and did
 * not get the option, or NULL. The caller frees it. */
static gboolean test_side(CbExplainState *state, CbSide side, const char *text, CbReproduced *seen,
                          char **missed, GError **error)
{
    g_autoptr(CbOptions) options = cb_explain_add_flags(state, state->options[side], text);
    g_autoptr(CbOptions) taken = cb_host_taken_options(options);
    HostSource found = { state, NULL };
    CbVariant variant = { .label = "host flag", .observe = find_host_source, .data = &found };
    CbTrial trial = { .options = options };
    if (!cb_options_contain(taken, cb_option_from_text(text)))
        trial.variant = &variant;
    gboolean tested = cb_explain_test_added(state, &trial, text, seen, error);
    *missed = found.source;
    return tested;
}

gboolean cb_host_code_test_flag(CbExplainState *state, const char *what, const char *flag,
                                CbAnswer *removes_flip, GError **error)
{
    *removes_flip = CB_UNTESTED;
    g_autofree char *text = g_strconcat("-Xcompiler ", flag, NULL);
    CbReproduced failing;
    g_autofree char *missed = NULL;
    if (!test_side(state, CB_FAILING, text, &failing, &missed, error))
        return FALSE;
    if (failing == CB_NOT_REPRODUCED) {
        *removes_flip = CB_YES;
        cb_explain_say(state, "The failing side passes with %s.", text);
        return TRUE;
    }
    if (failing == CB_INCONCLUSIVE)
        return cb_explain_not_done(state, what, "the case cannot be judged with %s", text);
    if (missed)
        return cb_explain_not_done(state, what,
                                   "%s does not reach %s, which nvcc does not compile. To try it, "
                                   "add %s to the project's own flags",
                                   text, missed, flag);

    /* A program may pass only because of what the optimiser assumes. */
    CbReproduced passing;
    if (!test_side(state, CB_PASSING, text, &passing, &missed, error))
        return FALSE;
    *removes_flip = passing == CB_REPRODUCED ? CB_YES : CB_NO;
    cb_explain_say(state, "%s with %s.",
                   passing == CB_REPRODUCED ? "The passing side fails too"
                                            : "The failing side still fails",
                   text);
    return TRUE;
}
