#include "cudabisect/bisect/bisect.h"

#include "cudabisect/base/words.h"
#include "cudabisect/cases/build.h"

/* The flag that the user may have meant, of those that they or the project gave; or NULL. */
static const char *find_meant(const CbBisect *bisect, const CbOptions *given, const CbOption *flag)
{
    const CbRecordedFlags *recorded =
        cb_builder_recorded_flags(bisect->builder, bisect->c, bisect->baseline);
    g_autoptr(CbOptions) known = cb_options_copy(recorded ? recorded->own : NULL);
    CB_FOR_EACH (const CbOption, option, given)
        if (option->kind == CB_OPTION_FLAG)
            g_ptr_array_add(known, (void *)option);
    g_autofree const char **texts = cb_options_texts(known);
    return cb_nearest(flag->text, texts);
}

void cb_removals_note_unused(CbBisect *bisect, const CbOptions *given)
{
    const CbCaseTraits *traits = cb_case_traits(bisect->c);
    CB_FOR_EACH (const CbOption, option, given) {
        const CbOption *flag = option->removes;
        if (!flag || cb_options_contain(given, flag))
            continue;
        if (traits->hides_compiles) {
            cb_conclusion_note(bisect->conclusion,
                               "%s removed nothing: cudabisect cannot change the compiler calls "
                               "inside a script.",
                               option->text);
        } else if (traits->has_loose_sources ||
                   cb_builder_found_none_to_remove(bisect->builder, bisect->c, flag)) {
            const char *meant = find_meant(bisect, given, flag);
            cb_conclusion_note(bisect->conclusion,
                               "%s removed nothing: that flag was found in no compiler call.%s%s%s",
                               option->text, meant ? " Did you mean " : "", meant ? meant : "",
                               meant ? "?" : "");
        }
    }
}
