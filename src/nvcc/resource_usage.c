#include "cudabisect/nvcc/diagnosis.h"

#include "cudabisect/base/words.h"
#include "cudabisect/model/metric.h"

/* A line that names a function, and the lines that follow it:
 *
 *   ptxas info    : Function properties for _Z1kPf
 *       288 bytes stack frame, 552 bytes spill stores, 588 bytes spill loads
 *   ptxas info    : Used 32 registers, used 0 barriers, 288 bytes cumulative stack size
 *   nvlink info    : Function properties for '_Z1kPf':
 *   nvlink info    : used 32 registers, used 0 barriers, 288 stack, 0 bytes smem
 *
 * In relocatable code only nvlink knows what a kernel needs with all that it calls, which is never
 * less than what ptxas said of it. */
#define FUNCTION_LINE "Function properties for '?([^\\s']+)"

static const struct {
    const char *metric, *pattern;
} amounts[] = {
    { CB_METRIC_REGISTERS, " info *: [Uu]sed (\\d+) registers" },
    { CB_METRIC_SPILLS, " (\\d+) bytes spill stores" },
    { CB_METRIC_STACK, " (\\d+) (?:bytes stack frame|bytes cumulative stack size|stack,)" },
};

static CbResourceUse find_most(const char *printed, const char *metric, const char *pattern)
{
    g_autofree char *either = g_strconcat(FUNCTION_LINE "|", pattern, NULL);
    g_autoptr(GPtrArray) lines = cb_words_match(either, printed);
    CbResourceUse most = { .metric = metric };
    const char *function = NULL;
    CB_FOR_EACH (char *, line, lines) {
        guint amount = (guint)g_ascii_strtoull(line[2], NULL, 10);
        if (*line[1])
            function = cb_intern(line[1]);
        else if (!most.function || amount > most.amount)
            most = (CbResourceUse){ metric, function, amount };
    }
    return most;
}

GArray *cb_resource_usage_read(const char *printed)
{
    GArray *uses = g_array_new(FALSE, FALSE, sizeof(CbResourceUse));
    for (guint i = 0; i < G_N_ELEMENTS(amounts); i++) {
        CbResourceUse most = find_most(printed, amounts[i].metric, amounts[i].pattern);
        if (!most.function)
            return g_array_set_size(uses, 0);
        g_array_append_val(uses, most);
    }
    return uses;
}
