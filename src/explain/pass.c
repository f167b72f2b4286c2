/* Finds the first of NVVM's passes that brings the failure, by having cicc stop after N of them. */
#include "cudabisect/words.h"
#include "scrape.h"
#include "steps.h"

enum { NO_LIMIT = -1, MAX_WIDTH = 7 };

typedef struct {
    CbInquiry *inquiry;
    CbOptions *options; /* the failing side's, perhaps for fewer targets */
    char *listing;      /* what cicc printed with no limit */
    guint clean, bad;   /* limits at which it was seen to pass, and to fail */
} Bisection;

/* A trial with a limit. It points into itself, so it must not move. */
typedef struct {
    CbOptions *limited;
    CbMix mix;
    CbVariant variant;
    CbTrial trial;
} Limit;

static CbOptions *limit_options(const Bisection *bisection, int limit)
{
    g_autofree char *flags = g_strdup_printf("-Xcicc --Xopt,-opt-bisect-limit=%d", limit);
    return cb_inquiry_layer(bisection->inquiry, bisection->options, flags);
}

/* The files to limit, or NULL for all. */
static const char *const *guilty_files(const CbInquiry *inquiry)
{
    gboolean one_file = inquiry->c->kind == CB_CASE_SOURCES && !inquiry->c->sources[1];
    return one_file ? NULL : (const char *const *)inquiry->finding->files;
}

static void init_limit(Limit *limit, const Bisection *bisection, int n)
{
    const char *const *files = guilty_files(bisection->inquiry);
    limit->limited = limit_options(bisection, n);
    limit->mix = (CbMix){ limit->limited, files };
    limit->variant = (CbVariant){ .label = "passes" };
    limit->trial = (CbTrial){
        .options = files ? bisection->options : limit->limited,
        .mix = files ? &limit->mix : NULL,
        .variant = &limit->variant,
        .runs = 1,
    };
}

static void clear_limit(Limit *limit)
{
    g_ptr_array_unref(limit->limited);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Limit, clear_limit)

static gboolean test_limit(const Bisection *bisection, int n, CbSign *sign, GError **error)
{
    g_auto(Limit) limit;
    init_limit(&limit, bisection, n);
    return cb_inquiry_test(bisection->inquiry, &limit.trial, 1, sign, error);
}

/* A script builds as it runs. */
static void take_listing(const CbBuild *build, const CbProcessResult *run, void *data)
{
    Bisection *bisection = data;
    g_free(bisection->listing);
    bisection->listing = build->log || !run ? g_strdup(build->log) : cb_process_text(run);
}

static gboolean list_passes(Bisection *bisection, CbSign *sign, CbPassLog *log, GError **error)
{
    g_auto(Limit) limit;
    init_limit(&limit, bisection, NO_LIMIT);
    limit.variant.observe = take_listing;
    limit.variant.data = bisection;
    if (!cb_inquiry_test(bisection->inquiry, &limit.trial, 1, sign, error))
        return FALSE;
    *log = cb_scrape_passes(bisection->listing ? bisection->listing : "", 0);
    return TRUE;
}

/* A build's log keeps only the two ends of a long listing. */
static gboolean list_passes_in_full(Bisection *bisection, GError **error)
{
    const CbInquiry *inquiry = bisection->inquiry;
    CbCase guilty = *inquiry->c;
    if (guilty_files(inquiry))
        guilty.sources = inquiry->finding->files;
    g_autoptr(CbOptions) options = limit_options(bisection, NO_LIMIT);
    g_autoptr(CbProcessResult) result =
        cb_inquiry_nvcc(inquiry, &guilty, options, CB_WORDS("-c", "-odir", inquiry->folder), error);
    if (!result)
        return FALSE;
    g_free(bisection->listing);
    bisection->listing = cb_process_text(result);
    return TRUE;
}

/* Each run of cicc counts for itself, so a number means one pass only if there is one run. */
static gboolean find_ends(Bisection *bisection, const char **why_not, GError **error)
{
    CbInquiry *inquiry = bisection->inquiry;
    CbSign sign;
    CbPassLog log;
    if (!list_passes(bisection, &sign, &log, error))
        return FALSE;
    if (log.n_runs > 1 && cb_subject_gpu(inquiry->hunt->subject)) {
        g_ptr_array_unref(bisection->options);
        bisection->options = cb_inquiry_layer(inquiry, inquiry->options[CB_FAILING],
                                              "-gencode arch=compute_native,code=sm_native");
        if (!list_passes(bisection, &sign, &log, error))
            return FALSE;
    }
    bisection->bad = log.n_passes;
    if (log.n_passes == 0)
        *why_not = "cicc lists no passes under -opt-bisect-limit";
    else if (sign != CB_SIGN_SHOWN)
        *why_not = "the failure does not show under -opt-bisect-limit";
    else if (!test_limit(bisection, 0, &sign, error))
        return FALSE;
    else if (sign == CB_SIGN_SHOWN)
        *why_not = "it fails even with all of NVVM's optional passes left out";
    else if (sign == CB_SIGN_UNKNOWN)
        *why_not = "the case cannot be judged with NVVM's optional passes left out";
    return TRUE;
}

/* Tries limits spread between the ends, side by side, and moves the ends in. One run is enough to
 * show the failure, but only the limit that becomes the clean end gets the runs to rule it out. */
static gboolean close_in(Bisection *bisection, guint width, GError **error)
{
    guint gap = bisection->bad - bisection->clean;
    guint n = MIN(width, gap - 1);
    guint numbers[MAX_WIDTH];
    Limit limits[MAX_WIDTH];
    CbTrial trials[MAX_WIDTH];
    for (guint i = 0; i < n; i++) {
        numbers[i] = bisection->clean + (guint)((guint64)gap * (i + 1) / (n + 1));
        init_limit(&limits[i], bisection, (int)numbers[i]);
        trials[i] = limits[i].trial;
    }
    gboolean ok = cb_subject_try(bisection->inquiry->hunt->subject, trials, n, error);

    guint first = 0;
    while (ok && first < n &&
           cb_outcome_count(trials[first].outcome, bisection->inquiry->facts.signature) == 0)
        first++;
    if (first < n)
        bisection->bad = numbers[first];
    CbSign sign = CB_SIGN_UNKNOWN;
    for (guint i = first; ok && sign != CB_SIGN_ABSENT && i-- > 0;) {
        ok = cb_inquiry_test(bisection->inquiry, &trials[i], 1, &sign, error);
        if (ok && sign != CB_SIGN_UNKNOWN)
            *(sign == CB_SIGN_SHOWN ? &bisection->bad : &bisection->clean) = numbers[i];
    }
    for (guint i = 0; i < n; i++)
        clear_limit(&limits[i]);
    return ok;
}

/* Stops short if no limit between the ends can be judged. */
static gboolean bisect(Bisection *bisection, GError **error)
{
    guint width = MIN(cb_lab_jobs(cb_subject_lab(bisection->inquiry->hunt->subject)), MAX_WIDTH);
    for (guint gap; (gap = bisection->bad - bisection->clean) > 1;) {
        if (!close_in(bisection, width, error))
            return FALSE;
        if (bisection->bad - bisection->clean == gap) {
            if (width == MAX_WIDTH)
                break;
            width = MAX_WIDTH;
        }
    }
    return TRUE;
}

static gboolean show_effect(const Bisection *bisection, GError **error)
{
    CbInquiry *inquiry = bisection->inquiry;
    if (inquiry->kernels->len == 0)
        return TRUE;
    g_autoptr(CbOptions) clean = limit_options(bisection, (int)bisection->clean);
    g_autoptr(CbOptions) bad = limit_options(bisection, (int)bisection->bad);
    g_autoptr(CbKept) before = cb_kept_new(inquiry->c, clean, inquiry->folder, "before");
    g_autoptr(CbKept) after = cb_kept_new(inquiry->c, bad, inquiry->folder, "after");
    CbTrial trials[] = { { clean, .variant = &before->variant, .runs = 1, .build_only = TRUE },
                         { bad, .variant = &after->variant, .runs = 1, .build_only = TRUE } };
    if (!cb_subject_try(inquiry->hunt->subject, trials, G_N_ELEMENTS(trials), error))
        return FALSE;
    return !before->built || !after->built ||
           cb_difference_show_ptx(inquiry, (CbKept *[]){ before, after },
                                  CB_WORDS("before that pass", "after it"), "pass.diff", error);
}

static gboolean name_pass(Bisection *bisection, GError **error)
{
    CbInquiry *inquiry = bisection->inquiry;
    g_auto(CbPassLog) log = cb_scrape_passes(bisection->listing, bisection->bad);
    if (!log.name && inquiry->c->kind == CB_CASE_SOURCES) {
        if (!list_passes_in_full(bisection, error))
            return FALSE;
        log = cb_scrape_passes(bisection->listing, bisection->bad);
    }
    if (!log.name)
        return cb_inquiry_skip(inquiry, "Pass", "it is number %u, but %s", bisection->bad,
                               log.n_runs > 1 ? "cicc runs several times, and counts for each"
                                              : "the build's log is too long to hold its name");

    g_autofree char *function = log.function ? cb_demangle(log.function, FALSE, error) : NULL;
    if (log.function && !function)
        return FALSE;
    inquiry->explanation->pass = g_strdup(log.name);
    cb_inquiry_say(inquiry,
                   "The failure comes with NVVM's pass %u, %s%s%s: it is absent with "
                   "-Xcicc --Xopt,-opt-bisect-limit=%u, and there with %u.",
                   bisection->bad, log.name, function ? ", on " : "", function ? function : "",
                   bisection->clean, bisection->bad);
    return show_effect(bisection, error);
}

static gboolean find_pass(Bisection *bisection, GError **error)
{
    const char *why_not = NULL;
    if (!find_ends(bisection, &why_not, error))
        return FALSE;
    if (why_not)
        return cb_inquiry_skip(bisection->inquiry, "Pass", "%s", why_not);
    if (!bisect(bisection, error))
        return FALSE;
    if (bisection->bad - bisection->clean > 1)
        return cb_inquiry_skip(bisection->inquiry, "Pass",
                               "it is one of %u to %u, between which the case cannot be judged",
                               bisection->clean + 1, bisection->bad);
    return name_pass(bisection, error);
}

gboolean cb_explain_pass(CbInquiry *inquiry, GError **error)
{
    const CbFacts *facts = &inquiry->facts;
    if (!facts->has_stage || facts->stage != CB_STAGE_CICC ||
        g_str_equal(facts->signature, "compile error"))
        return TRUE;
    Bisection bisection = { inquiry, g_ptr_array_ref(inquiry->options[CB_FAILING]), NULL, 0, 0 };
    gboolean ok = find_pass(&bisection, error);
    g_ptr_array_unref(bisection.options);
    g_free(bisection.listing);
    return ok;
}
