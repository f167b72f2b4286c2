/* Makes one result of a project's build and of the receipts of its compiler calls. */
#include "project.h"

#include "cudabisect/base/error.h"
#include "cudabisect/base/path.h"
#include "cudabisect/capture/records.h"
#include "stale.h"

#include <string.h>

#define QUOTED_LINES 12

/* What the receipts come to. It points into them. */
typedef struct {
    const CbCallRecord *objection;
    const CbCallRecord *failure; /* the gravest */
    const CbCallRecord *sample;  /* a call of nvcc; where it can be, one that compiled something */
    const CbCallRecord *last;    /* the call of nvcc that ended last */
    gboolean overlapped;
} Summary;

static Summary summarise(const GPtrArray *receipts)
{
    Summary summary = { 0 };
    for (guint i = 0; i < receipts->len; i++) {
        const CbCallRecord *receipt = receipts->pdata[i];
        if (receipt->objection > (summary.objection ? summary.objection->objection : 0))
            summary.objection = receipt;
        if (receipt->diagnosis.fault > (summary.failure ? summary.failure->diagnosis.fault : 0))
            summary.failure = receipt;
        if (*receipt->nvcc && (!summary.sample || !summary.sample->files[0]))
            summary.sample = receipt;
        if (*receipt->nvcc && (!summary.last || receipt->ended_us > summary.last->ended_us))
            summary.last = receipt;
        summary.overlapped |= receipt->overlapped;
    }
    return summary;
}

static const CbOptions *options_of(const CbSite *site, const CbCallRecord *receipt)
{
    return receipt && receipt->mixed ? site->request->plan->options : site->request->options;
}

static CbOptions *own_options(const CbCallRecord *receipt)
{
    CbOptions *own = cb_options_parse_command((const char *const *)receipt->own, NULL, NULL);
    return own ? own : cb_options_copy(NULL);
}

static void note_files(CbSite *site, const GPtrArray *receipts)
{
    g_autoptr(CbWords) files = cb_words_new();
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&site->project->lock);
    for (guint i = 0; i < receipts->len; i++) {
        const CbCallRecord *receipt = receipts->pdata[i];
        site->build->staged |= receipt->staged;
        for (char **note = receipt->notes; *note; note++)
            g_info("%s", *note);
        for (char **file = receipt->files; *file; file++) {
            g_hash_table_replace(site->project->outputs, g_strdup(*file),
                                 g_strdup(receipt->output));
            if (!g_strv_contains(cb_words_view(files), *file))
                cb_words_add(files, *file);
        }
    }
    site->build->files = cb_words_copy(files);
}

/* The project may have had its own way with the compiler and the targets. */
static gboolean note_toolchain(CbSite *site, const CbCallRecord *sample, GError **error)
{
    CbBuild *build = site->build;
    g_autoptr(CbOptions) own = own_options(sample);
    g_autoptr(CbOptions) all = cb_options_layer(own, options_of(site, sample));
    g_ptr_array_unref(build->targets);
    build->targets = cb_options_with(all, CB_TRAIT_TARGET);
    build->machine_code = cb_options_make_machine_code(all);
    /* A wrapper within the copy is gone with it. */
    if (!cb_path_below(site->work, sample->nvcc))
        build->toolkit = cb_toolkit_get(sample->nvcc, error);
    return build->toolkit != NULL;
}

static gboolean skip(CbBuild *build, char *reason)
{
    build->status = CB_BUILD_SKIPPED;
    build->failure = NULL;
    g_free(build->reason);
    build->reason = reason;
    return TRUE;
}

static gboolean uphold(const CbSite *site, const CbCallRecord *receipt, GError **error)
{
    if (receipt->objection == CB_OBJECTION_SKIP)
        return skip(site->build, g_strdup(receipt->reason));
    return cb_fail(error,
                   receipt->objection == CB_OBJECTION_INPUT ? CB_ERROR_INPUT : CB_ERROR_SYSTEM,
                   "%s: %s", site->request->c->name, receipt->reason);
}

static char *end_of(const char *log)
{
    g_autofree char *text = g_strstrip(g_strdup(log));
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    guint count = g_strv_length(lines);
    g_autofree char *end = g_strjoinv("\n  ", lines + count - MIN(count, QUOTED_LINES));
    return count ? g_strconcat("; it ended with\n  ", end, NULL) : g_strdup("");
}

static gboolean fail_unreached(const CbSite *site, GError **error)
{
    g_autofree char *end = end_of(site->build->log);
    return cb_fail(error, CB_ERROR_INPUT,
                   "%s: the build compiled nothing with nvcc, so no option reached it%s\n"
                   "hint: it may take its outputs for up to date (then build with `make -B`, or "
                   "clean first), or run nvcc in a container or a cleared environment (then use a "
                   "`script` case)",
                   site->request->c->name, end);
}

static gboolean has_more_than_flags(const CbOptions *options)
{
    return cb_options_value_of(options, CB_OPTION_ENV) ||
           cb_options_value_of(options, CB_OPTION_COMPILER) ||
           cb_options_value_of(options, CB_OPTION_BUILD_TYPE);
}

/* No flag can have had a part in a failure before the first compiler call. */
static gboolean stop_early(const CbSite *site, const CbDiagnosis *diagnosis, GError **error)
{
    if (has_more_than_flags(site->request->options))
        return skip(site->build, g_strconcat("the build stopped before it compiled anything: ",
                                             diagnosis->line, NULL));
    g_autofree char *end = end_of(site->build->log);
    return cb_fail(error, CB_ERROR_INPUT, "%s: the build stopped before it compiled anything%s",
                   site->request->c->name, end);
}

/* A path that climbs out of the project, which the build missed and which the original has. */
static char *missed_neighbour(const CbSite *site)
{
    g_autoptr(GRegex) missed = g_regex_new(
        "(?|((?:\\.\\./)+[^\\s:']+)'?: No such file|No rule to make target '(\\.\\./[^']+)')",
        G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(missed, site->build->log, 0, &match))
        return NULL;
    g_autofree char *path = g_match_info_fetch(match, 1);
    g_autofree char *original = cb_path_real(site->project->tree->root, path);
    gboolean exists = g_file_test(original, G_FILE_TEST_EXISTS);
    return exists && !cb_path_below(site->project->tree->root, original)
               ? g_steal_pointer(&original)
               : NULL;
}

/* Fails if the build missed something that the user's tree has and its copy lacks. */
static gboolean check_copy(const CbSite *site, GError **error)
{
    const char *name = site->request->c->name;
    if (!site->sources || !cb_path_below(site->mirror, site->sources))
        return TRUE;
    const CbEntry *stale = cb_stale_missed(site->project->tree, site->mirror, site->build->log);
    if (stale)
        return cb_fail(error, CB_ERROR_INPUT,
                       "%s: the build needs %s, which an earlier build made from the project's "
                       "sources, and does not make it again, so no option would reach it\n"
                       "hint: give a build command that makes it too",
                       name, stale->path);
    g_autofree char *neighbour = missed_neighbour(site);
    if (neighbour)
        return cb_fail(error, CB_ERROR_INPUT,
                       "%s: the build needs %s, which is outside the folder that is copied\n"
                       "hint: give a `dir` that holds both, and build with `make -C FOLDER`",
                       name, neighbour);
    return TRUE;
}

/* Skips a failure that the options and the project's own flags bring about only together. */
static gboolean check_clash(const CbSite *site, const CbCallRecord *failure, CbFailedBuild charge,
                            GError **error)
{
    g_autoptr(CbOptions) own = own_options(failure);
    g_autoptr(CbOptions) together = cb_options_layer(own, charge.options);
    const char *clash, *refusal;
    charge.options = together;
    if (!cb_flag_check_try_options(site->builder->flag_check, &charge, &clash, error))
        return FALSE;
    if (!clash)
        return TRUE;
    charge.options = own;
    if (!cb_flag_check_try_options(site->builder->flag_check, &charge, &refusal, error))
        return FALSE;
    return refusal ||
           skip(site->build,
                g_strconcat("these options cannot displace the project's own: ", clash, NULL));
}

static gboolean misses_device_link(const CbSite *site)
{
    return strstr(site->build->log, "__cudaRegisterLinkedBinary") &&
           cb_project_needs_device_link(site->request->options);
}

static gboolean judge(const CbSite *site, const CbDiagnosis *diagnosis, const CbCallRecord *failure,
                      GError **error)
{
    CbBuild *build = site->build;
    if (diagnosis->fault == CB_FAULT_LINK && misses_device_link(site))
        return skip(build, g_strdup("relocatable device code needs a device link, and the project "
                                    "links with the host compiler alone"));

    /* The libraries among them may be the project's, which an empty program would not find. */
    g_autoptr(CbOptions) options =
        cb_options_without(options_of(site, failure), CB_TRAIT_LINK_INPUT);
    CbFailedBuild charge = { diagnosis, build->toolkit, options, site->request->c->dir,
                             site->request->plain };
    if (!cb_flag_check_judge(site->builder->flag_check, &charge, build, error))
        return FALSE;
    return build->status != CB_BUILD_FAILED || !failure || !options->len ||
           check_clash(site, failure, charge, error);
}

static gboolean is_machines(CbFault fault)
{
    return fault == CB_FAULT_TIMEOUT || fault == CB_FAULT_KILLED || fault == CB_FAULT_DISK;
}

/* The call of nvcc that the build failed by, or NULL. A build that succeeds may have tried calls
 * that it can do without; but if its last one failed, it has only lost the status, as `make | tee`
 * does. */
static const CbCallRecord *find_failure(const Summary *summary, CbFault whole)
{
    if (is_machines(whole))
        return NULL;
    return whole || (summary->last && summary->last->diagnosis.fault) ? summary->failure : NULL;
}

gboolean cb_site_conclude(CbSite *site, const CbProcessResult *result, gboolean *killed,
                          GError **error)
{
    g_autoptr(GPtrArray) receipts = cb_call_records_read(site->post, error);
    if (!receipts)
        return FALSE;
    Summary summary = summarise(receipts);
    g_auto(CbDiagnosis) whole = { 0 };
    cb_diagnosis_read(&whole, result);
    const CbCallRecord *failure = find_failure(&summary, whole.fault);
    const CbDiagnosis *diagnosis = failure ? &failure->diagnosis : &whole;
    if (killed && diagnosis->fault == CB_FAULT_KILLED) {
        g_info("%s: %s; building it again alone", site->request->c->name, diagnosis->line);
        *killed = TRUE;
        return TRUE;
    }

    site->build->log = cb_process_text(result);
    note_files(site, receipts);
    if (summary.objection)
        return uphold(site, summary.objection, error);
    if (summary.sample && !note_toolchain(site, summary.sample, error))
        return FALSE;
    if (diagnosis->fault == CB_FAULT_NONE) {
        g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&site->project->lock);
        site->project->serial = site->request->c->kind == CB_CASE_BUILD && !summary.overlapped;
        return (summary.sample && summary.sample->files[0]) || fail_unreached(site, error);
    }
    if (is_machines(diagnosis->fault))
        return judge(site, diagnosis, NULL, error);
    if (!check_copy(site, error))
        return FALSE;
    return receipts->len ? judge(site, diagnosis, failure, error)
                         : stop_early(site, diagnosis, error);
}
