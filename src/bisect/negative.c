/* What must be said beside an answer that names no flag. */
#include "cudabisect/cases/script.h"
#include "flip.h"

static gboolean flags_were_varied(const CbBisect *bisect)
{
    for (guint id = 0; id < cb_runner_count(bisect->runner); id++) {
        g_autoptr(CbOptions) options = cb_runner_options(bisect->runner, id);
        if (cb_bisect_changes_flags(bisect, options))
            return TRUE;
    }
    return FALSE;
}

void cb_negative_qualify(CbBisect *bisect, const char *untried)
{
    CbConclusion *conclusion = bisect->conclusion;
    if (conclusion->findings->len > 0 || conclusion->unjudged)
        return;
    g_autoptr(CbScript) script = cb_script_of(cb_runner_case(bisect->runner));
    if (script && script->use == CB_SCRIPT_IGNORES_FLAGS && flags_were_varied(bisect)) {
        conclusion->unjudged =
            g_strdup_printf("the script does not use its arguments, and ends in '%s', so the flags "
                            "reached nothing; write \"$@\" where they belong",
                            script->last);
        return;
    }
    if (!untried)
        return;
    cb_conclusion_note(conclusion, "%s", untried);
    if (script && script->several && script->use == CB_SCRIPT_GETS_FLAGS)
        cb_conclusion_note(conclusion, "Only the script's last command, '%s', was given the flags.",
                           script->last);
}
