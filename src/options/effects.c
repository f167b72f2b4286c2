/* Which options imply others, and which do not go together. */
#include "cudabisect/options/options.h"

#include <fnmatch.h>

/* Each does more than its parts: -use_fast_math also swaps library calls for intrinsics, and -G
 * also keeps every variable where a debugger can find it. */
static const struct {
    const char *text;
    const char *parts[5];
} composites[] = {
    { "-use_fast_math", { "-ftz=true", "-prec-div=false", "-prec-sqrt=false", "-fmad=true" } },
    { "-G", { "-lineinfo", "-D__CUDACC_DEBUG__", "-Xptxas -O0", "-Xcicc -O0" } },
};

CbOptions *cb_option_parts(const CbOption *option)
{
    for (gsize i = 0; i < G_N_ELEMENTS(composites); i++) {
        if (g_str_equal(composites[i].text, option->text))
            return cb_options_from_texts(composites[i].parts);
    }
    return g_ptr_array_new();
}

static const struct {
    const char *one, *other, *unless;
} conflicts[] = {
    { "-G", "-Xptxas -O[1-3]", "-dopt=on" }, { "-G", "-Xcicc -O[0-3]", "-dopt=on" },
    { "-G", "-Ofc=m*", "-dopt=on" },         { "-G", "-lineinfo", NULL },
    { "-Ofc=max", "-Xptxas -O[1-3]", NULL }, { "-Ofc=mi[nd]", "-Xptxas -O[023]", NULL },
    { "-ewp", "-rdc=true", NULL },           { "-dlto", "-rdc=false", NULL },
    { "-dlto", "-G", "-dopt=on" },           { "-dlto", "-arch=compute_*", "-code=*" },
};

static gboolean any_matches(const CbOptions *options, const char *pattern)
{
    for (guint i = 0; options && pattern && i < options->len; i++) {
        /* Comparing the second characters first saves time. No pattern has a wildcard there. */
        const char *text = cb_options_at(options, i)->text;
        if (text[0] && text[1] == pattern[1] && fnmatch(pattern, text, 0) == 0)
            return TRUE;
    }
    return FALSE;
}

gboolean cb_options_conflict(const CbOptions *options)
{
    for (gsize i = 0; i < G_N_ELEMENTS(conflicts); i++) {
        if (any_matches(options, conflicts[i].one) && any_matches(options, conflicts[i].other) &&
            !any_matches(options, conflicts[i].unless))
            return TRUE;
    }
    return FALSE;
}

const char *cb_stage_name(CbStage stage)
{
    static const char *const names[] = {
        [CB_STAGE_PREPROCESSOR] = "preprocessor",
        [CB_STAGE_HOST] = "host",
        [CB_STAGE_CICC] = "cicc",
        [CB_STAGE_PTXAS] = "ptxas",
        [CB_STAGE_LINK] = "link",
        [CB_STAGE_JIT] = "jit",
        [CB_STAGE_RUNTIME] = "runtime",
    };
    return names[stage];
}
