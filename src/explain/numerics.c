/* Finds whether floating-point options alone flip the verdict. */
#include "steps.h"

/* A finding for the same failure that holds nothing but floating-point options, or NULL. */
static const CbFinding *numeric_finding(const CbInquiry *inquiry)
{
    const GPtrArray *findings = inquiry->hunt->conclusion->findings;
    for (guint i = 0; i < findings->len; i++) {
        const CbFinding *finding = findings->pdata[i];
        gboolean numeric = *finding->flags && !*finding->without &&
                           finding->kind == inquiry->finding->kind &&
                           (finding->failing == inquiry->finding->failing) &&
                           g_str_equal(finding->signature, inquiry->facts.signature);
        for (char **flag = finding->flags; *flag; flag++)
            numeric &= (cb_option_from_text(*flag)->traits & CB_TRAIT_NUMERIC) != 0;
        if (numeric)
            return finding;
    }
    return NULL;
}

static void say_finding(CbInquiry *inquiry, const CbFinding *finding)
{
    g_autofree char *flags = g_strjoinv(" ", finding->flags);
    g_autofree char *because = g_strjoinv(" or ", finding->because);
    cb_inquiry_say(inquiry, "%s%s%s %s the failure, and changes floating-point results by design.",
                   flags, *because ? ", through " : "", *because ? because : "",
                   finding->kind == CB_CURE ? "removes" : "brings");
}

gboolean cb_explain_numerics(CbInquiry *inquiry, GError **error)
{
    if (inquiry->facts.build_fails || !inquiry->facts.flips)
        return TRUE;
    const CbFinding *finding = numeric_finding(inquiry);
    if (finding) {
        say_finding(inquiry, finding);
        inquiry->facts.numerics = CB_YES;
        return TRUE;
    }
    if (!inquiry->c->gpu ||
        (inquiry->facts.has_stage && !cb_facts_blame_device_code(&inquiry->facts)))
        return TRUE;

    /* A project's own options cannot be taken out, only overridden. */
    static const char strict[] = "-fmad=false -ftz=false -prec-div=true -prec-sqrt=true";
    g_autoptr(CbOptions) rest = cb_options_without(inquiry->options[CB_FAILING], CB_TRAIT_NUMERIC);
    CbSign sign;
    if (!cb_inquiry_probe(inquiry, rest, strict, &sign, error))
        return FALSE;
    if (sign == CB_SIGN_UNKNOWN)
        return cb_inquiry_skip(inquiry, "Numerics", "the case cannot be judged with %s", strict);
    inquiry->facts.numerics = sign == CB_SIGN_ABSENT ? CB_YES : CB_NO;
    cb_inquiry_say(inquiry, "With strict floating point (-fmad=false, no fast math) it %s.",
                   sign == CB_SIGN_ABSENT ? "passes" : "still fails");
    return TRUE;
}
