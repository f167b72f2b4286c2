/* The table of the kinds of case. */
#include "builder.h"

static const CbKind *const kinds[] = {
    [CB_CASE_SOURCES] = &cb_kind_sources,
    [CB_CASE_SCRIPT] = &cb_kind_script,
    [CB_CASE_CMAKE] = &cb_kind_cmake,
    [CB_CASE_BUILD] = &cb_kind_custom,
};

const CbKind *cb_kind_of(const CbCase *c)
{
    return kinds[c->kind];
}

const CbCaseTraits *cb_case_traits(const CbCase *c)
{
    return &cb_kind_of(c)->traits;
}

gboolean cb_case_only_builds(const CbCase *c)
{
    return c->compile_only || (c->project && !c->run);
}

const char *cb_case_shell_text(const CbCase *c)
{
    return c->script ? c->script : c->run;
}
