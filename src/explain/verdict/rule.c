/* The rule that says whose fault a failure is. The answer is the strongest sign that no other
 * contradicts. It is certain if that sign is proven and nothing is in doubt that could undo it. */
#include "evidence.h"

#include "cudabisect/base/containers.h"
#include "cudabisect/model/conclusion.h"

/* Whether `other`, from another experiment, is the half of a proof that `sign` lacks. The two must
 * have a cause and a line in common, unless `other` shows only that the kernels have some fault. */
static gboolean completes(const CbRecord *other, const CbRecord *sign)
{
    if (other->strength < CB_HINT || other->whom != sign->whom ||
        g_str_equal(other->experiment, sign->experiment))
        return FALSE;
    if (other->cause == CB_CAUSE_UNDEFINED)
        return sign->strength == CB_TIED && sign->lines->len > 0;
    if (other->cause != sign->cause || MIN(other->strength, sign->strength) != CB_TIED ||
        MAX(other->strength, sign->strength) != CB_SEEN)
        return FALSE;
    CB_FOR_EACH (const CbSourceLine, line, other->lines)
        if (cb_lines_contain(sign->lines, line->file, line->line))
            return TRUE;
    return FALSE;
}

static CbStrength weigh(const CbEvidence *evidence, const CbRecord *record)
{
    CB_FOR_EACH (const CbRecord, other, evidence)
        if (completes(other, record))
            return CB_PROOF;
    return record->strength;
}

/* These say that the program has no bug, which no one experiment can show. */
static gboolean acquits(CbClass class)
{
    return class == CB_CLASS_NUMERICS || class == CB_CLASS_COMPILER_SUSPECTED;
}

/* A proof stands unless it acquits, and a fault that was seen stands against a hint. Any other sign
 * falls to any sign that points elsewhere. */
static gboolean is_contradicted(const CbEvidence *evidence, const CbRecord *sign)
{
    if (weigh(evidence, sign) == CB_PROOF && !acquits(sign->whom))
        return FALSE;
    CbStrength enough = sign->strength == CB_SEEN ? CB_TIED : CB_HINT;
    CB_FOR_EACH (const CbRecord, rival, evidence)
        if (rival->whom != sign->whom && rival->strength >= enough)
            return TRUE;
    return FALSE;
}

/* The record that keeps an answer of `class` from being sure: the last doubt, or else the first
 * experiment that was not made; or NULL. Blaming the program needs no other check to be clear. */
static const CbRecord *find_gap(const CbEvidence *evidence, CbClass class)
{
    const CbRecord *gap = NULL;
    CB_FOR_EACH (const CbRecord, record, evidence)
        if ((record->strength == CB_DOUBT || (record->strength == CB_NOT_MADE && !gap)) &&
            (class == CB_CLASS_UNKNOWN || acquits(class) || record->whom == CB_CLASS_UNKNOWN))
            gap = record;
    return gap;
}

static CbClassification unknown(const char *start, const CbRecord *gap)
{
    if (gap && gap->strength == CB_DOUBT)
        return (CbClassification){ .reason = g_strconcat(start, gap->reason, NULL),
                                   .advice = gap->advice };
    return (CbClassification){
        .reason = *start ? g_strdup_printf("%sThis was not done: %s.", start, gap->experiment)
                         : g_strdup("No experiment points at the program or at the compiler."),
        .advice = "Supply what any experiment that was not done needs. Look for races within "
                  "a warp, type punning and unset members, which the experiments can miss.",
    };
}

CbClassification cb_classify(const CbEvidence *evidence)
{
    const CbRecord *best = NULL;
    gboolean any_sign = FALSE;
    CB_FOR_EACH (const CbRecord, record, evidence) {
        any_sign |= record->strength >= CB_HINT;
        if (record->strength >= CB_HINT && !is_contradicted(evidence, record) &&
            (!best || weigh(evidence, record) > weigh(evidence, best)))
            best = record;
    }
    if (!any_sign)
        return unknown("", find_gap(evidence, CB_CLASS_UNKNOWN));
    if (!best)
        return (CbClassification){
            .reason = g_strdup("The experiments disagree."),
            .advice = "Fix what the evidence shows in the program, and run explain again.",
        };

    const CbRecord *gap = find_gap(evidence, best->whom);
    if (gap && best->whom == CB_CLASS_COMPILER_SUSPECTED)
        return unknown("An experiment points at the compiler, but that is not enough. ", gap);
    return (CbClassification){
        .class = best->whom,
        .certain = !gap && weigh(evidence, best) == CB_PROOF,
        .record = best,
        .reason = g_strdup(best->reason),
        .advice = best->advice ? best->advice : cb_cause_text(best->cause).fix,
    };
}

CbStrength cb_evidence_strength(const CbEvidence *evidence)
{
    CbStrength most = CB_NOT_MADE;
    CB_FOR_EACH (const CbRecord, record, evidence)
        most = MAX(most, weigh(evidence, record));
    return most;
}
