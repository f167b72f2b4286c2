/* What options do to a build: what they cost, what they stand for, and which do not go together. */
#include "option.h"

#include <fnmatch.h>

/* The first pattern that matches the text counts. */
static const struct {
    const char *pattern;
    guint cost;
} costs[] = {
    { "CUDA_LAUNCH_BLOCKING=*", 14 },
    { "CUDA_FORCE_*JIT=*", 48 },
    { "-lineinfo", 15 },
    { "-g", 15 },
    { "-D*", 20 },
    { "-U*", 20 },
    { "-fmad=*", 26 },
    { "-use_fast_math", 34 },
    { "-rdc=*", 36 },
    { "-dlto", 38 },
    { "-maxrregcount=*", 39 },
    { "-O3", 40 },
    { "-O2", 41 },
    { "-O1", 42 },
    { "-O0", 43 },
    { "-Xcompiler -O3", 40 },
    { "-Xcompiler -O2", 41 },
    { "-Xcompiler -O0", 43 },
    { "-Xcompiler -O*", 42 },
    { "-Xptxas -O3", 50 },
    { "-Xptxas -O2", 52 },
    { "-Xptxas -O1", 54 },
    { "-Xptxas -O0", 56 },
    { "-Xcicc -O3", 60 },
    { "-Xcicc -O2", 62 },
    { "-Xcicc -O1", 64 },
    { "-Xcicc -O0", 66 },
    { "-Ofc=*", 70 },
    { "-G", 80 },
};

/* The first test is only for speed, and holds where a pattern's second character is no wildcard. */
static gboolean matches(const char *text, const char *pattern)
{
    return text[0] && text[1] == pattern[1] && fnmatch(pattern, text, 0) == 0;
}

guint cb_option_cost(const CbOption *option)
{
    for (gsize i = 0; i < G_N_ELEMENTS(costs); i++) {
        if (matches(option->text, costs[i].pattern))
            return costs[i].cost;
    }
    if (option->traits & CB_TRAIT_TARGET)
        return 46;
    if (option->traits & CB_TRAIT_NUMERIC)
        return 28;

    static const guint by_kind[] = {
        [CB_OPTION_ENV] = 10,        [CB_OPTION_FLAG] = 24,     [CB_OPTION_FILE] = 24,
        [CB_OPTION_BUILD_TYPE] = 44, [CB_OPTION_COMPILER] = 90,
    };
    return by_kind[option->kind];
}

/* Neither is the sum of its parts: -use_fast_math also swaps library calls for intrinsics, and -G
 * also keeps every variable where a debugger can find it. */
static const struct {
    const char *text;
    const char *parts[5];
} wholes[] = {
    { "-use_fast_math", { "-ftz=true", "-prec-div=false", "-prec-sqrt=false", "-fmad=true" } },
    { "-G", { "-lineinfo", "-D__CUDACC_DEBUG__", "-Xptxas -O0", "-Xcicc -O0" } },
};

CbOptions *cb_option_parts(const CbOption *option)
{
    CbOptions *parts = g_ptr_array_new();
    for (gsize i = 0; i < G_N_ELEMENTS(wholes); i++) {
        if (!g_str_equal(wholes[i].text, option->text))
            continue;
        for (const char *const *part = wholes[i].parts; *part; part++)
            g_ptr_array_add(parts, (void *)cb_option_from_text(*part));
    }
    return parts;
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
        if (matches(cb_options_at(options, i)->text, pattern))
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
