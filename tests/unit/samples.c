/* Estimates from noisy samples, and whole searches for a slow-down under simulated noise. */
#include "cudabisect/search/odds.h"

#include <math.h>

enum { SEED = 17, SEARCHES = 1000, N_FLAGS = 30 };

static const double NOISE = 0.1;
static const CbBound LIMIT = { .value = 1.15 };

static GArray *array_of(const double *values, guint count)
{
    return g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(double)), values, count);
}

static void assert_near(double got, double wanted)
{
    g_assert_cmpfloat(fabs(got - wanted), <, 1e-3);
}

/* Student's t at 99% is 9.925 for 2 degrees of freedom, 5.841 for 3 and 4.032 for 5. */
static void test_interval(void)
{
    g_autoptr(GArray) three = array_of((double[]){ 3, 1, 2 }, 3);
    assert_near(cb_samples_estimate(three).high, 2 + 9.925 / sqrt(3));
    g_autoptr(GArray) four = array_of((double[]){ -1, 1, -1, 1 }, 4);
    assert_near(cb_samples_estimate(four).low, -5.841 / sqrt(3));
    g_autoptr(GArray) six = array_of((double[]){ -1, 1, -1, 1, -1, 1 }, 6);
    assert_near(cb_samples_estimate(six).high, 4.032 / sqrt(5));
}

static void test_outlier(void)
{
    g_autoptr(GArray) samples = array_of((double[]){ 1, 1, 1, 90, 1, 1, 1, 1 }, 8);
    assert_near(cb_samples_estimate(samples).high, 1);
}

static void test_exact_ratio(void)
{
    g_autoptr(GArray) samples = array_of((double[]){ 110, 110, 110 }, 3);
    g_autoptr(GArray) references = array_of((double[]){ 100, 100, 100 }, 3);
    CbEstimate ratio = cb_samples_ratio(samples, references);
    g_assert_cmpint(cb_bound_judge((CbBound){ .value = 1.1 }, ratio, 3, FALSE), ==, CB_BOUND_KEPT);
    CbBound below = { .value = 1.1, .strict = TRUE };
    g_assert_cmpint(cb_bound_judge(below, ratio, 3, FALSE), ==, CB_BOUND_UNDECIDED);
    g_assert_cmpint(cb_bound_judge(below, ratio, 3, TRUE), ==, CB_BOUND_BROKEN);
    CbBound above = { .value = 1.2, .at_least = TRUE };
    g_assert_cmpint(cb_bound_judge(above, ratio, 6, FALSE), ==, CB_BOUND_BROKEN);
}

static void test_differ(void)
{
    g_assert_true(cb_estimates_differ((CbEstimate){ 1, 0.9, 1.1 }, (CbEstimate){ 2, 1.8, 2.2 }));
    g_assert_false(cb_estimates_differ((CbEstimate){ 1, 0.5, 1.5 }, (CbEstimate){ 2, 1.4, 2.6 }));
    g_assert_false(cb_estimates_differ(cb_estimate_exact(1), cb_estimate_exact(1.05)));
    g_assert_false(cb_estimates_differ(cb_estimate_exact(0), cb_estimate_exact(0)));
}

typedef struct {
    const char *path;
    double step;          /* the time with the guilty flag */
    double held_up;       /* the share of runs that take three times as long */
    guint least_found;    /* of SEARCHES: those that blame the guilty flag */
    guint most_misblamed; /* and those that blame a flag that keeps the limit */
} Simulation;

static double time_run(GRand *rand, const Simulation *simulation, double mean)
{
    double normal = sqrt(-2 * log(1 - g_rand_double(rand))) * cos(2 * G_PI * g_rand_double(rand));
    return mean * (1 + NOISE * normal) * (g_rand_double(rand) < simulation->held_up ? 3 : 1);
}

static CbBoundVerdict measure(GRand *rand, const Simulation *simulation, double mean)
{
    g_autoptr(GArray) samples = array_of(NULL, 0);
    g_autoptr(GArray) references = array_of(NULL, 0);
    CbBoundVerdict verdict = CB_BOUND_UNDECIDED;
    for (guint n = 1; n <= CB_SAMPLES_MOST && verdict == CB_BOUND_UNDECIDED; n++) {
        g_array_append_vals(samples, &(double){ time_run(rand, simulation, mean) }, 1);
        g_array_append_vals(references, &(double){ time_run(rand, simulation, 1) }, 1);
        if (n >= CB_SAMPLES_FEWEST)
            verdict = cb_bound_judge(LIMIT, cb_samples_ratio(samples, references), n,
                                     n == CB_SAMPLES_MOST);
    }
    return verdict;
}

/* As in a search of the catalogue, each flag is measured, and again if it breaks the limit. */
static gboolean is_blamed(GRand *rand, const Simulation *simulation, double mean)
{
    CbBoundVerdict first = measure(rand, simulation, mean);
    return first == CB_BOUND_BROKEN && measure(rand, simulation, mean) == CB_BOUND_BROKEN;
}

static void test_simulation(const void *row)
{
    const Simulation *simulation = row;
    g_autoptr(GRand) rand = g_rand_new_with_seed(SEED);
    gboolean breaks = simulation->step > LIMIT.value;
    guint found = 0, misblamed = 0;
    for (guint search = 0; search < SEARCHES; search++) {
        gboolean blamed = FALSE;
        for (guint flag = 0; flag < (simulation->step > 1 ? 1 : N_FLAGS); flag++)
            blamed |= is_blamed(rand, simulation, simulation->step);
        found += blamed && breaks;
        misblamed += blamed && !breaks;
    }
    g_test_message("of %d searches, %u found it and %u blamed wrongly", SEARCHES, found, misblamed);
    g_assert_cmpuint(found, >=, simulation->least_found);
    g_assert_cmpuint(misblamed, <=, simulation->most_misblamed);
}

static const Simulation simulations[] = {
    { "/samples/finds-a-step", 1.3, 0, 990, 0 },
    { "/samples/finds-a-step-among-held-up-runs", 1.5, 0.03, 990, 0 },
    { "/samples/blames-nothing-without-a-step", 1, 0, 0, 9 },
    { "/samples/rarely-blames-a-step-at-the-limit", 1.15, 0, 0, 9 },
};

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/samples/interval", test_interval);
    g_test_add_func("/samples/outlier", test_outlier);
    g_test_add_func("/samples/exact-ratio", test_exact_ratio);
    g_test_add_func("/samples/differ", test_differ);
    for (guint i = 0; i < G_N_ELEMENTS(simulations); i++)
        g_test_add_data_func(simulations[i].path, &simulations[i], test_simulation);
    return g_test_run();
}
