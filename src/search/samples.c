#include "cudabisect/search/odds.h"

#include <math.h>

/* A sweep judges thousands of sets, and asks after each sample. With fewer samples than this, one
 * of them would now and then agree closely on a wrong value. */
enum { FEWEST_TO_BREAK = 6 };

enum { TRIMMED_PART = 8, HALVINGS = 40 };

static const double CONFIDENCE = 0.99;
static const double DRIFT = 0.1;        /* of a machine, from one day to the next */
static const double ROUNDING = 1e-12;   /* so that 110 / 100 is at most 1.1 */
static const double LEAST_RATIO = 1e-9; /* stands for zero, which has no logarithm */

CbEstimate cb_estimate_exact(double value)
{
    return (CbEstimate){ value, value, value };
}

/* The probability that Student's t with `df` degrees of freedom lies within sqrt(df) * tan(angle)
 * of zero. For a whole `df` that is a finite series in the cosine. */
static double t_within(double angle, guint df)
{
    double cosine = cos(angle);
    double sum = 0;
    double term = df % 2 ? cosine : 1;
    for (guint power = df % 2; power + 2 <= df; power += 2) {
        sum += term;
        term *= cosine * cosine * (power + 1) / (power + 2);
    }
    return df % 2 ? (angle + sin(angle) * sum) / G_PI_2 : sin(angle) * sum;
}

static double t_quantile(guint df)
{
    double low = 0, high = G_PI_2;
    for (guint i = 0; i < HALVINGS; i++) {
        double middle = (low + high) / 2;
        if (t_within(middle, df) < CONFIDENCE)
            low = middle;
        else
            high = middle;
    }
    return sqrt(df) * tan(high);
}

static int compare_doubles(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* The interval of a trimmed mean comes from the variance of the samples once those that were
 * trimmed are moved in to the nearest that was kept (Tukey and McLaughlin's method). */
CbEstimate cb_samples_estimate(const GArray *samples)
{
    g_autoptr(GArray) sorted = g_array_new(FALSE, FALSE, sizeof(double));
    g_array_append_vals(sorted, samples->data, samples->len);
    g_array_sort(sorted, compare_doubles);
    const double *x = &g_array_index(sorted, double, 0);
    guint n = sorted->len, cut = n / TRIMMED_PART, kept = n - 2 * cut;
    double least = x[cut], most = x[n - 1 - cut];
    if (least == most)
        return cb_estimate_exact(least);

    double mean = 0, clamped_mean = 0, squares = 0;
    for (guint i = cut; i < n - cut; i++)
        mean += x[i] / kept;
    for (guint i = 0; i < n; i++)
        clamped_mean += CLAMP(x[i], least, most) / n;
    for (guint i = 0; i < n; i++)
        squares += pow(CLAMP(x[i], least, most) - clamped_mean, 2);
    double margin = t_quantile(kept - 1) * sqrt(squares / (kept * (kept - 1.0)));
    return (CbEstimate){ mean, MAX(mean - margin, -G_MAXDOUBLE), MIN(mean + margin, G_MAXDOUBLE) };
}

/* By logarithms, so that twice as much and half as much cancel out. */
CbEstimate cb_samples_ratio(const GArray *samples, const GArray *references)
{
    g_autoptr(GArray) logarithms = g_array_new(FALSE, FALSE, sizeof(double));
    for (guint i = 0; i < samples->len; i++) {
        double ratio = g_array_index(samples, double, i) / g_array_index(references, double, i);
        double logarithm = log(CLAMP(ratio, LEAST_RATIO, G_MAXFLOAT));
        g_array_append_val(logarithms, logarithm);
    }
    CbEstimate mean = cb_samples_estimate(logarithms);
    return (CbEstimate){ exp(mean.value), exp(mean.low), MIN(exp(mean.high), G_MAXDOUBLE) };
}

gboolean cb_estimates_differ(CbEstimate a, CbEstimate b)
{
    double gap = MAX(a.low - b.high, b.low - a.high);
    return gap > DRIFT * MIN(fabs(a.value), fabs(b.value));
}

gboolean cb_bound_holds(CbBound bound, double number)
{
    if (fabs(number - bound.value) <= ROUNDING * fabs(bound.value))
        return !bound.strict;
    return bound.at_least ? number > bound.value : number < bound.value;
}

CbBoundVerdict cb_bound_judge(CbBound bound, CbEstimate estimate, guint n_samples, gboolean last)
{
    gboolean low_holds = cb_bound_holds(bound, estimate.low);
    if (n_samples < CB_SAMPLES_FEWEST || low_holds != cb_bound_holds(bound, estimate.high))
        return CB_BOUND_UNDECIDED;
    if (low_holds)
        return CB_BOUND_KEPT;
    return n_samples >= FEWEST_TO_BREAK || last ? CB_BOUND_BROKEN : CB_BOUND_UNDECIDED;
}
