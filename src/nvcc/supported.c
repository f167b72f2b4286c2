#include "graph.h"

#include "cudabisect/base/error.h"

#include <string.h>

/* clang-format off */
/* Options of nvcc's own that its dry run does not show: those that change which files it leaves, and
 * those that only make it print more. */
static const char *const nvcc_changes_files[] = {
    "-dryrun", "--dryrun", "-clean", "--clean-targets", "-keep", "--keep", "-save-temps",
    "--save-temps", "-fdevice-time-trace*", "--fdevice-time-trace*", NULL,
};
static const char *const nvcc_reports[] = { "-v", "--verbose", "-time*", "--time*", NULL };

/* The toolkit's own tools have few options that read or write other files, so these are listed. */
static const char *const device_unknown[] = {
    "@*", "-optf*", "--optf*", "*-options-file*", "*-show-src*", "*-time-trace*", "-time*",
    "--time*", "*-dot-file*", "-dot", NULL,
};

/* A host compiler has many, so it is the harmless ones that are listed, and then the exceptions. */
static const char *const host_known[] = {
    "-[cEow]", "-[UlOWfgmux]*", "-std=*", "--std=*", "-stdlib=*", "-include",
    "-imacros", "-isystem*", "-iquote*", "-idirafter*", "--sysroot*", "-pthread", "-pedantic*",
    "-ansi", "-pipe", "-nostd*", "-shared*", "-static*", "-rdynamic", "-pie", "-no-pie", "-s", "-z",
    "-Xlinker", "--param*", NULL,
};

static const char *const host_unknown[] = {
    "-W[ap],*", "-Wl,*@*", "*-Map*", "*-dependency-file*", "*-out-implib*", "*-plugin*",
    "-gsplit-dwarf*", "-flto*", "-f*profile*", "-f*coverage*", "-fbranch-probabilities", "-fplugin*",
    "-fdump-*", "-fopt-info*", "-fsave-*", "-fstack-usage", "-fcallgraph-info*", "-f*-report*",
    "-ftime-trace*", "-f*module*", "-f*pch*", "-fsanitize-*list*", "-fsyntax-only",
    "-frecord-*", "-fcompare-debug*", "-fdiagnostics-format*", "-fdeps-*", "-mllvm", "-wrapper", NULL,
};
/* clang-format on */

static gboolean refuse_option(const char *word, const char *tool, GError **error)
{
    return cb_fail(error, CB_ERROR_INPUT, "cudabisect does not know every effect of %s on %s", word,
                   tool);
}

static gboolean check_absent(const char *const *args, const char *const *patterns, GError **error)
{
    for (const char *const *word = args; *word; word++) {
        if (cb_word_matches(*word, CB_WORDS("-X*[a-z]", "--*-options")) && !strchr(*word, '=') &&
            word[1])
            word++;
        else if (cb_word_matches(*word, patterns))
            return refuse_option(*word, "nvcc", error);
    }
    return TRUE;
}

static gboolean is_host(const CbNvccStage *stage)
{
    return stage->kind == CB_NVCC_PREPROCESS || stage->kind == CB_NVCC_COMPILE ||
           stage->kind == CB_NVCC_LINK;
}

static gboolean is_known(const CbNvccStage *stage, const char *before, const char *word)
{
    if (!is_host(stage))
        return !cb_word_matches(word, device_unknown);
    if (cb_word_matches(word, CB_WORDS("[!@-]*", "-[DIL]*")))
        return TRUE;
    gboolean for_linker = g_str_equal(before, "-Xlinker") && *word != '@';
    return (for_linker || cb_word_matches(word, host_known)) &&
           !cb_word_matches(word, host_unknown);
}

static gboolean check_outputs(const CbNvccStage *stage, GError **error)
{
    guint outputs = 0;
    for (char **word = stage->argv + 1; *word; word++)
        outputs += g_str_equal(*word, "-o");
    if (outputs > 1)
        return refuse_option("a second -o", stage->argv[0], error);
    if (is_host(stage) && stage->outputs->len != (stage->product ? 0 : 1))
        return cb_fail(error, CB_ERROR_INPUT, "%s would write more than one file", stage->argv[0]);
    return !stage->product || stage->kind == CB_NVCC_COMPILE || stage->kind == CB_NVCC_LINK ||
           cb_fail(error, CB_ERROR_INPUT, "%s is neither an object nor a program", stage->product);
}

static guint count_stages(const CbDryrun *dryrun, CbNvccStageKind kind)
{
    guint count = 0;
    CB_FOR_EACH (const CbNvccStage, stage, dryrun->stages)
        count += stage->kind == kind;
    return count;
}

gboolean cb_check_stages(const char *const *args, const CbDryrun *dryrun, GError **error)
{
    if (!check_absent(args, nvcc_changes_files, error))
        return FALSE;
    CB_FOR_EACH (const CbNvccStage, stage, dryrun->stages)
        if (!check_outputs(stage, error))
            return FALSE;
    const CbNvccStage *last = dryrun->stages->pdata[dryrun->stages->len - 1];
    return (last->product && count_stages(dryrun, CB_NVCC_LINK) == (last->kind == CB_NVCC_LINK)) ||
           cb_fail(error, CB_ERROR_INPUT, "it makes neither objects nor a program");
}

gboolean cb_check_cacheable(const char *const *args, const CbDryrun *dryrun, GError **error)
{
    if (!check_absent(args, nvcc_reports, error))
        return FALSE;
    CB_FOR_EACH (const CbNvccStage, stage, dryrun->stages)
        for (char **word = stage->argv + 1; *word; word++)
            if (!is_known(stage, word[-1], *word))
                return refuse_option(*word, stage->argv[0], error);
    /* A device link comes with one compile, of nvcc's own stub. Which libraries it reads is found
     * out from the link that follows it. */
    gboolean device_link = count_stages(dryrun, CB_NVCC_NVLINK) > 0;
    if (count_stages(dryrun, CB_NVCC_COMPILE) <= (guint)device_link)
        return cb_fail(error, CB_ERROR_INPUT, "it compiles no source");
    return !device_link || count_stages(dryrun, CB_NVCC_LINK) > 0 ||
           cb_fail(error, CB_ERROR_INPUT, "it links device code, but makes no program");
}
