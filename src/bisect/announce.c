#include "cudabisect/bisect/bisect.h"

static char *describe(const CbFinding *finding)
{
    g_autofree char *change = cb_finding_describe_change(finding);
    return g_strdup_printf("%s %s (%s)", change,
                           finding->kind == CB_CURE ? "cures the failure" : "triggers a failure",
                           finding->failure->signature);
}

void cb_announce_finding(CbBisect *bisect, const CbFinding *finding)
{
    g_autofree char *sentence = describe(finding);
    if (cb_words_add_once(bisect->announced, sentence))
        g_message("%s: confirmed: %s", bisect->c->name, sentence);
}

void cb_announce_withdrawals(const CbBisect *bisect)
{
    g_autoptr(CbWords) standing = cb_words_new();
    CB_FOR_EACH (const CbFinding, finding, bisect->conclusion->findings)
        g_ptr_array_add(standing, describe(finding));
    CB_FOR_EACH (const char, sentence, bisect->announced)
        if (!cb_words_have(standing, sentence))
            g_message("%s: withdrawn after more runs: %s", bisect->c->name, sentence);
}
