#include "internal.h"

static void note_places(CbBisect *bisect, const CbOption *flag)
{
    g_auto(GStrv) places = cb_builder_find_flag(bisect->builder, bisect->c, flag);
    g_autofree char *list = g_strjoinv(", ", places);
    cb_conclusion_note(bisect->conclusion, "%s is the project's own flag%s%s.", flag->text,
                       *list ? ": see " : "", list);
}

/* Notes the options that `side` has and `other` lacks. */
static void note_side(CbBisect *bisect, guint side, guint other)
{
    g_autoptr(CbOptions) options = cb_runner_options(bisect->runner, side);
    CB_FOR_EACH (const CbOption, option, options) {
        if (cb_outcome_has(cb_runner_outcome(bisect->runner, other), option->text))
            continue;
        if (option->removes)
            note_places(bisect, option->removes);
        else if (option->kind == CB_OPTION_HOST_FLAGS)
            cb_conclusion_note(
                bisect->conclusion,
                "While the options reach nvcc alone, they change nothing. The finding "
                "needs them in the host compiler's files too, as --host-flags has it.");
    }
}

void cb_project_note_findings(CbBisect *bisect)
{
    CB_FOR_EACH (const CbFinding, finding, bisect->conclusion->findings) {
        note_side(bisect, finding->passing, finding->failing);
        note_side(bisect, finding->failing, finding->passing);
    }
}
