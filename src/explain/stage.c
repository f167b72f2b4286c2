/* Finds the stage of the toolchain in whose output the failure first is. */
#include "cross.h"
#include "ptx.h"
#include "steps.h"

/* A place where the two sides can be crossed: after `stage`, by the files that it makes. */
typedef struct {
    CbStage stage;
    const char *suffix;
    const char *product, *rest;
} Cut;

static const Cut cuts[] = {
    { CB_STAGE_PREPROCESSOR, ".ii", "preprocessed source", "compilers" },
    { CB_STAGE_CICC, ".ptx", "PTX", "ptxas and host code" },
    { CB_STAGE_PTXAS, ".fatbin.c", "device code", "host code" },
    { CB_STAGE_HOST, ".o", "object code", "link" },
    { CB_STAGE_LINK, CB_PROGRAM, "program", "environment" },
};

static void set_stage(CbInquiry *inquiry, CbStage stage)
{
    inquiry->facts.has_stage = TRUE;
    inquiry->facts.stage = stage;
}

static gboolean in_stage(const CbInquiry *inquiry, CbStage stage)
{
    return inquiry->facts.has_stage && inquiry->facts.stage == stage;
}

static CbKept *keep_side(const CbInquiry *inquiry, CbSide side)
{
    return cb_kept_new(inquiry->c, inquiry->options[side], inquiry->folder, cb_side_name(side));
}

static CbStage stage_of_step(const CbNvccStage *step)
{
    switch (step->kind) {
    case CB_NVCC_PREPROCESS:
        return CB_STAGE_PREPROCESSOR;
    case CB_NVCC_CICC:
        return CB_STAGE_CICC;
    case CB_NVCC_PTXAS:
    case CB_NVCC_FATBINARY:
        return CB_STAGE_PTXAS;
    case CB_NVCC_NVLINK:
    case CB_NVCC_LINK:
        return CB_STAGE_LINK;
    default:
        return CB_STAGE_HOST;
    }
}

/* For a build that cannot be made stage by stage, the tool may have signed its own failure. */
static gboolean read_build_failure(CbInquiry *inquiry)
{
    static const struct {
        const char *pattern;
        CbStage stage;
    } signs[] = {
        { "(?m)^cicc crashed", CB_STAGE_CICC },
        { "(?m)^ptxas\\b", CB_STAGE_PTXAS },
        { "(?m)^(nvlink\\b|link error)", CB_STAGE_LINK },
    };
    g_autofree char *seen =
        g_strjoin("\n", inquiry->facts.signature, inquiry->failure->detail, NULL);
    for (guint i = 0; i < G_N_ELEMENTS(signs); i++) {
        if (g_regex_match_simple(signs[i].pattern, seen, G_REGEX_RAW, 0)) {
            set_stage(inquiry, signs[i].stage);
            return TRUE;
        }
    }
    return cb_inquiry_skip(inquiry, "Stage", "the diagnostic does not say which tool gave it");
}

static gboolean find_failing_step(CbInquiry *inquiry, GError **error)
{
    if (inquiry->c->kind != CB_CASE_SOURCES)
        return read_build_failure(inquiry);
    g_autoptr(CbKept) kept = keep_side(inquiry, CB_FAILING);
    CbTrial trial = { kept->options, .variant = &kept->variant, .runs = 1, .build_only = TRUE };
    if (!cb_subject_try(inquiry->hunt->subject, &trial, 1, error))
        return FALSE;
    if (!kept->failed)
        return read_build_failure(inquiry);
    g_autofree char *tool = g_path_get_basename(kept->failed->argv[0]);
    cb_inquiry_say(inquiry, "Run one by one, nvcc's stages get as far as %s.", tool);
    set_stage(inquiry, stage_of_step(kept->failed));
    return TRUE;
}

/* The controls: nothing made of the kept files is believed unless they still make the difference.
 */
static gboolean keep_sides(CbInquiry *inquiry, GError **error)
{
    if (inquiry->c->kind != CB_CASE_SOURCES) {
        inquiry->why_not_kept =
            g_strdup("the case builds itself, so nvcc's work files are out of reach");
        return TRUE;
    }
    g_autoptr(CbKept) passing = keep_side(inquiry, CB_PASSING);
    g_autoptr(CbKept) failing = keep_side(inquiry, CB_FAILING);
    CbTrial trials[] = { { passing->options, .variant = &passing->variant },
                         { failing->options, .variant = &failing->variant } };
    CbSign signs[CB_N_SIDES];
    if (!cb_inquiry_test(inquiry, trials, CB_N_SIDES, signs, error))
        return FALSE;
    if (!passing->built || !failing->built) {
        inquiry->why_not_kept = g_strdup_printf("the case cannot be built stage by stage (%s)",
                                                (passing->built ? failing : passing)->why_not);
    } else if (signs[CB_PASSING] != CB_SIGN_ABSENT || signs[CB_FAILING] != CB_SIGN_SHOWN) {
        inquiry->why_not_kept = g_strdup("built stage by stage, the two sides no longer differ");
    } else {
        inquiry->kept[CB_PASSING] = g_steal_pointer(&passing);
        inquiry->kept[CB_FAILING] = g_steal_pointer(&failing);
    }
    return TRUE;
}

static void say_cross(CbInquiry *inquiry, const Cut *cut, const CbSign signs[CB_N_SIDES])
{
    static const char *const reverse[] = {
        [CB_SIGN_SHOWN] = "fails",
        [CB_SIGN_ABSENT] = "passes",
        [CB_SIGN_UNKNOWN] = "cannot be judged",
    };
    cb_inquiry_say(inquiry, "The failing side's %s %s with the passing side's %s; the reverse %s.",
                   cut->product, reverse[signs[CB_FAILING]], cut->rest, reverse[signs[CB_PASSING]]);
}

static void say_same(CbInquiry *inquiry, const Cut **same)
{
    if (*same)
        cb_inquiry_say(inquiry, "Both sides have the same %s.", (*same)->product);
    *same = NULL;
}

/* The stage is the first whose output fails however it is finished. */
static gboolean cross_sides(CbInquiry *inquiry, GError **error)
{
    /* One toolkit's compilers are not made for another's headers. */
    gboolean one_toolkit = inquiry->kept[CB_PASSING]->toolkit == inquiry->kept[CB_FAILING]->toolkit;
    const Cut *same = NULL;
    for (const Cut *cut = cuts + !one_toolkit; cut < cuts + G_N_ELEMENTS(cuts); cut++) {
        gboolean is_same;
        CbSign signs[CB_N_SIDES];
        if (!cb_cross_same(inquiry, cut->suffix, &is_same, error))
            return FALSE;
        if (is_same) {
            same = cut;
            continue;
        }
        if (!cb_cross_test(inquiry, cut->suffix, signs, error))
            return FALSE;
        /* If both crosses fail, it may be the crossing that broke them. */
        if (signs[CB_FAILING] == CB_SIGN_UNKNOWN ||
            (signs[CB_FAILING] == CB_SIGN_SHOWN && signs[CB_PASSING] == CB_SIGN_SHOWN))
            return cb_inquiry_skip(inquiry, "Crossing", "one side's %s does not fit the other's %s",
                                   cut->product, cut->rest);
        say_same(inquiry, &same);
        say_cross(inquiry, cut, signs);
        if (signs[CB_FAILING] == CB_SIGN_SHOWN) {
            set_stage(inquiry, cut->stage);
            return TRUE;
        }
    }
    say_same(inquiry, &same);
    set_stage(inquiry, CB_STAGE_RUNTIME);
    return TRUE;
}

static gboolean is_macro(const CbOption *option)
{
    return option->setting && g_str_has_prefix(option->setting, "-D");
}

/* Whether the options that differ all go to one stage and no other. Most that reach cicc reach
 * ptxas too. */
static gboolean find_sole_stage(const CbOptions *changes, CbStage *stage)
{
    for (guint i = 0; i < changes->len; i++) {
        const CbOption *option = cb_options_at(changes, i);
        if (option->stage != cb_options_at(changes, 0)->stage ||
            (option->stage == CB_STAGE_PREPROCESSOR && !is_macro(option)) ||
            (option->stage == CB_STAGE_CICC && !g_str_equal(option->name, "-Xcicc")))
            return FALSE;
        *stage = option->stage;
    }
    return changes->len > 0;
}

/* Whatever cicc is told changes what ptxas is given, so it can hide a bug that is ptxas's own. */
static gboolean tell_cicc_from_ptxas(CbInquiry *inquiry, GError **error)
{
    const CbOptions *failing = inquiry->options[CB_FAILING];
    CbSign sign;
    if (!cb_inquiry_probe(inquiry, failing, "-Xptxas -O0", &sign, error))
        return FALSE;
    if (sign == CB_SIGN_ABSENT) {
        cb_inquiry_say(inquiry, "The failing side's PTX passes with -Xptxas -O0, so the failure "
                                "needs ptxas to optimise it.");
        set_stage(inquiry, CB_STAGE_PTXAS);
    }
    if (sign != CB_SIGN_SHOWN)
        return TRUE;
    cb_inquiry_say(inquiry, "It fails with -Xptxas -O0 too.");
    if (inquiry->facts.has_stage)
        return TRUE;
    if (!cb_inquiry_probe(inquiry, failing, "-Xcicc -O0", &sign, error))
        return FALSE;
    if (sign == CB_SIGN_ABSENT) {
        cb_inquiry_say(inquiry, "It passes with -Xcicc -O0.");
        set_stage(inquiry, CB_STAGE_CICC);
    }
    return TRUE;
}

/* Gives the failing side's PTX to whichever of ptxas and the driver did not assemble it. */
static gboolean tell_ptxas_from_jit(CbInquiry *inquiry, GError **error)
{
    const CbOptions *failing = inquiry->options[CB_FAILING];
    guint sm = cb_inquiry_sm(inquiry);
    guint target = sm;
    gboolean jit = cb_options_need_jit(failing, sm, inquiry->toolkit->default_sm);
    if (inquiry->kept[CB_FAILING]) {
        g_autofree char *ptx = cb_kept_ptx(inquiry->kept[CB_FAILING], sm, error);
        if (!ptx)
            return FALSE;
        target = cb_ptx_target(ptx);
    } else if (in_stage(inquiry, CB_STAGE_JIT)) {
        set_stage(inquiry, jit ? CB_STAGE_JIT : CB_STAGE_PTXAS);
        return TRUE;
    } else {
        return cb_inquiry_skip(inquiry, "The driver's JIT", "%s", inquiry->why_not_kept);
    }

    g_autofree char *flags =
        jit ? g_strdup_printf("-gencode arch=compute_%u,code=sm_%u CUDA_FORCE_PTX_JIT=0", target,
                              sm)
            : g_strdup_printf("-arch=compute_%u", target);
    CbSign sign;
    if (!cb_inquiry_probe(inquiry, failing, flags, &sign, error))
        return FALSE;
    set_stage(inquiry, jit && sign != CB_SIGN_SHOWN ? CB_STAGE_JIT : CB_STAGE_PTXAS);
    if (sign == CB_SIGN_UNKNOWN)
        return cb_inquiry_skip(inquiry, "The driver's JIT", "the case cannot be judged with %s",
                               flags);
    cb_inquiry_say(inquiry, "Assembled by %s, the same PTX %s.",
                   jit ? "ptxas instead of the driver's JIT" : "the driver's JIT instead of ptxas",
                   sign == CB_SIGN_SHOWN ? "fails too" : "passes");
    return TRUE;
}

static gboolean find_by_experiment(CbInquiry *inquiry, GError **error)
{
    if (!keep_sides(inquiry, error))
        return FALSE;
    g_autoptr(CbOptions) changes = cb_inquiry_changes(inquiry->hunt, inquiry->finding);
    CbStage sole;
    gboolean has_sole = find_sole_stage(changes, &sole);

    /* A crossing would not see a macro at work in a file that only the host compiler reads. */
    if (!has_sole || (sole != CB_STAGE_PREPROCESSOR && sole != CB_STAGE_JIT)) {
        if (!inquiry->kept[CB_FAILING])
            cb_inquiry_skip(inquiry, "Crossing", "%s", inquiry->why_not_kept);
        else if (!cross_sides(inquiry, error))
            return FALSE;
    }
    if (has_sole && !inquiry->facts.has_stage) {
        cb_inquiry_say(inquiry, "The options that differ go to one stage alone: %s.",
                       cb_stage_name(sole));
        set_stage(inquiry, sole);
    }

    if (!inquiry->c->gpu || !inquiry->toolkit)
        return TRUE;
    if ((!inquiry->facts.has_stage || in_stage(inquiry, CB_STAGE_CICC)) &&
        !tell_cicc_from_ptxas(inquiry, error))
        return FALSE;
    return !(in_stage(inquiry, CB_STAGE_PTXAS) || in_stage(inquiry, CB_STAGE_JIT)) ||
           tell_ptxas_from_jit(inquiry, error);
}

gboolean cb_explain_stage(CbInquiry *inquiry, GError **error)
{
    if (inquiry->facts.build_fails) {
        if (!find_failing_step(inquiry, error))
            return FALSE;
    } else if (inquiry->facts.flips) {
        if (!find_by_experiment(inquiry, error))
            return FALSE;
        if (!inquiry->facts.has_stage)
            cb_inquiry_skip(inquiry, "Stage", "no experiment singles one out");
    }
    if (inquiry->facts.has_stage)
        inquiry->explanation->stage = g_strdup(cb_stage_name(inquiry->facts.stage));
    return TRUE;
}
