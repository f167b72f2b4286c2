/* What must be said beside an answer that names no flag. */
#include "cudabisect/script.h"
#include "evidence.h"

static gboolean flags_were_varied(const CbHunt *hunt)
{
    for (guint id = 0; id < cb_subject_count(hunt->subject); id++) {
        g_autoptr(CbOptions) options = cb_subject_options(hunt->subject, id);
        if (cb_hunt_changes_flags(hunt, options))
            return TRUE;
    }
    return FALSE;
}

void cb_negative_qualify(CbHunt *hunt, const char *untried)
{
    CbConclusion *conclusion = hunt->conclusion;
    if (conclusion->findings->len > 0 || conclusion->unjudged)
        return;
    const char *text = cb_subject_case(hunt->subject)->script;
    g_autoptr(CbScript) script = text ? cb_script_read(text) : NULL;
    if (script && script->use == CB_SCRIPT_IGNORES_FLAGS && flags_were_varied(hunt)) {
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
