#include "measure.h"

#include "cudabisect/nvcc/diagnosis.h"

/* A cost is advice and no verdict, so it gets few runs: until it is known to within this factor. */
static const double COST_PRECISION = 1.05;
enum { COST_ROUNDS = 10, COST_S = 10 };

CbJob *cb_spare_job_new(CbCaseRuns *runs, const CbOptions *options)
{
    CbSet *set = g_new0(CbSet, 1);
    set->outcome = cb_outcome_new(G_MAXUINT, cb_options_texts(options));
    return CB_NEW(CbJob, .runs = runs, .set = set,
                  .trial = { .options = cb_options_copy(options), .outcome = set->outcome });
}

void cb_spare_job_free(CbJob *job)
{
    if (!job)
        return;
    g_clear_pointer(&job->folder, cb_build_folder_unref);
    g_ptr_array_unref((CbOptions *)job->trial.options);
    cb_outcome_free(job->set->outcome);
    g_free(job->set);
    g_free(job);
}

CbMeasurement cb_measurement_start(CbMetricSource source, CbJob *job, CbJob *reference)
{
    return (CbMeasurement){
        .source = source,
        .job = job,
        .reference = reference,
        .samples = g_ptr_array_new_with_free_func((GDestroyNotify)g_hash_table_unref),
        .references = g_ptr_array_new_with_free_func((GDestroyNotify)g_hash_table_unref),
    };
}

void cb_measurement_clear(CbMeasurement *measurement)
{
    g_ptr_array_unref(measurement->samples);
    g_ptr_array_unref(measurement->references);
}

static gboolean time_build(CbMeasurement *measurement, const CbJob *job, GHashTable **numbers,
                           CbRunResult *result, GError **error)
{
    CbBuildRequest request = {
        .options = job->trial.options, .plan = job->trial.plan, .plain = TRUE, .retry_alone = TRUE
    };
    g_autoptr(CbBuild) build = cb_job_build_aside(job, request, error);
    if (!build)
        return FALSE;
    *result = (CbRunResult){ 0 };
    if (build->status != CB_BUILD_DONE)
        result->judgement.reason = cb_intern("it did not build again, so its build was not timed");
    cb_numbers_set(numbers, CB_METRIC_BUILD_TIME, cb_estimate_exact(build->seconds));
    measurement->seconds += build->seconds;
    return TRUE;
}

static gboolean take_sample(CbMeasurement *measurement, CbJob *job, GHashTable **numbers,
                            CbRunResult *result, GError **error)
{
    if (measurement->source == CB_SOURCE_BUILD)
        return time_build(measurement, job, numbers, result, error);
    job->numbers = numbers;
    gboolean ran = cb_job_run_once(job, result, error);
    job->numbers = NULL;
    const CbEstimate *time = cb_numbers_get(*numbers, CB_METRIC_TIME);
    measurement->seconds += time ? time->value : 0;
    return ran;
}

gboolean cb_measurement_add_round(CbMeasurement *measurement, CbRunResult *result, GError **error)
{
    g_autoptr(GHashTable) sample = NULL;
    g_autoptr(GHashTable) reference = NULL;
    CbRunResult of_reference = { 0 };
    /* The sides take turns at going first, so that a drift in speed favours neither. */
    gboolean goes_first = measurement->rounds++ % 2 == 1;
    if (goes_first && !take_sample(measurement, measurement->job, &sample, result, error))
        return FALSE;
    if (measurement->reference &&
        !take_sample(measurement, measurement->reference, &reference, &of_reference, error))
        return FALSE;
    if (!goes_first && !take_sample(measurement, measurement->job, &sample, result, error))
        return FALSE;

    const CbJudgement *theirs = &of_reference.judgement;
    if (!cb_judgement_passed(&result->judgement) || theirs->reason ||
        (theirs->failure && theirs->failure != measurement->tolerated))
        return TRUE;
    measurement->refused_in_sample = result->refused_number;
    measurement->refused_in_reference = of_reference.refused_number;
    if (sample)
        g_ptr_array_add(measurement->samples, g_steal_pointer(&sample));
    if (reference)
        g_ptr_array_add(measurement->references, g_steal_pointer(&reference));
    return TRUE;
}

guint cb_measurement_value(const CbMeasurement *measurement, const char *metric, CbEstimate *value)
{
    g_autoptr(GArray) values = g_array_new(FALSE, FALSE, sizeof(double));
    CB_FOR_EACH (GHashTable, sample, measurement->samples) {
        const CbEstimate *number = cb_numbers_get(sample, metric);
        if (number)
            g_array_append_vals(values, &number->value, 1);
    }
    if (values->len < CB_SAMPLES_FEWEST)
        return 0;
    *value = cb_samples_estimate(values);
    return values->len;
}

guint cb_measurement_ratio(const CbMeasurement *measurement, const char *metric, CbEstimate *ratio)
{
    g_autoptr(GArray) values = g_array_new(FALSE, FALSE, sizeof(double));
    g_autoptr(GArray) references = g_array_new(FALSE, FALSE, sizeof(double));
    for (guint i = 0; i < MIN(measurement->samples->len, measurement->references->len); i++) {
        const CbEstimate *number = cb_numbers_get(measurement->samples->pdata[i], metric);
        const CbEstimate *reference = cb_numbers_get(measurement->references->pdata[i], metric);
        if (number && reference && reference->value > 0) {
            g_array_append_vals(values, &number->value, 1);
            g_array_append_vals(references, &reference->value, 1);
        }
    }
    if (values->len < CB_SAMPLES_FEWEST)
        return 0;
    *ratio = cb_samples_ratio(values, references);
    return values->len;
}

static CbOptions *with_verbose_tools(const CbOptions *options)
{
    g_autoptr(CbOptions) verbose = cb_options_parse("-Xptxas -v -Xnvlink -v", NULL, NULL);
    return cb_options_layer(options, verbose);
}

GArray *cb_measure_kernels(const CbJob *job, const char **why_not, GError **error)
{
    g_autoptr(CbOptions) options = with_verbose_tools(job->trial.options);
    CbBuildPlan plan = job->trial.plan ? *job->trial.plan : (CbBuildPlan){ 0 };
    g_autoptr(CbOptions) mixed = plan.options ? with_verbose_tools(plan.options) : NULL;
    plan.options = mixed;
    CbBuildRequest request = { .options = options,
                               .plan = job->trial.plan ? &plan : NULL,
                               .plain = job->set->rebuilt || job->no_cache };
    g_autoptr(CbBuild) build = cb_job_build_aside(job, request, error);
    if (!build)
        return NULL;

    const char *printed = build->nvcc_output ? build->nvcc_output : build->log;
    GArray *uses = cb_resource_usage_read(printed);
    if (build->status != CB_BUILD_DONE)
        *why_not = cb_intern("it does not build with -Xptxas -v, which gives its kernels' numbers");
    else if (uses->len == 0)
        *why_not = cb_intern("ptxas compiled no kernel, so there are no numbers for the limit");
    else if (g_regex_match_simple("\n\\[\\d+ bytes left out\\]\n", printed, G_REGEX_RAW, 0))
        *why_not = cb_intern("one call of nvcc reports on too many kernels for all to be read");
    else
        return uses;
    return g_array_set_size(uses, 0);
}

/* Sets `known` if no more samples are needed. */
static void set_ratios(const CbMeasurement *measurement, GHashTable **cost, gboolean *known)
{
    *known = TRUE;
    g_autofree const char **names = cb_words_keys(measurement->samples->pdata[0]);
    for (const char **name = names; *name; name++) {
        CbEstimate ratio;
        if (!cb_measurement_ratio(measurement, *name, &ratio))
            continue;
        cb_numbers_set(cost, *name, ratio);
        *known &= ratio.high <= ratio.value * COST_PRECISION;
    }
}

gboolean cb_measure_cost(CbCaseRuns *runs, const CbOptions *options, const CbOptions *failing,
                         const CbFailure *failure, GHashTable **cost, GError **error)
{
    CbJob *job = cb_spare_job_new(runs, options);
    CbJob *reference = cb_spare_job_new(runs, failing);
    g_auto(CbMeasurement) measurement = cb_measurement_start(CB_SOURCE_RUN, job, reference);
    measurement.tolerated = failure;

    CbRunResult result;
    gboolean ok =
        cb_job_run_once(reference, &result, error) && cb_job_run_once(job, &result, error);
    for (gboolean done = FALSE; ok && !done && measurement.rounds < COST_ROUNDS;) {
        ok = cb_measurement_add_round(&measurement, &result, error);
        if (measurement.samples->len >= CB_SAMPLES_FEWEST)
            set_ratios(&measurement, cost, &done);
        done |= measurement.rounds >= CB_SAMPLES_FEWEST && measurement.seconds >= COST_S;
    }
    cb_spare_job_free(job);
    cb_spare_job_free(reference);
    return ok;
}
