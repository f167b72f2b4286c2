#include "simulator.h"

enum { SEED = 20, BRUTE_IDS = 8 };

static const CbFlipKind kinds[] = { CB_TRIGGER, CB_CURE };

typedef enum { STAYS, FLIPS, UNKNOWN } Truth;

static double rate_for(Truth truth, CbFlipKind kind)
{
    return truth == UNKNOWN ? UNJUDGED : (truth == FLIPS) == (kind == CB_TRIGGER);
}

/* Lists end with 0. */
typedef struct {
    const char *path;
    guint64 causes[4];
    guint64 masks[2];    /* a set that holds one stays, unless it holds all ids */
    guint64 invalid[3];  /* a set that holds one and does not flip cannot be judged */
    guint64 needs[3][2]; /* a set with the first and without the second cannot be judged */
    guint64 found[4], suspects, knot;
} Shape;

static const Shape shapes[] = {
    { "/search/finds-a-lone-cause", .causes = { ID(5) }, .found = { ID(5) } },
    { "/search/keeps-a-pair-together", .causes = { ID(0) | ID(7) }, .found = { ID(0) | ID(7) } },
    { "/search/keeps-all-if-all-are-needed", .causes = { 0xff }, .found = { 0xff } },
    { "/search/finds-nothing-between-equal-ends", .causes = { 0 } },
    { "/search/finds-disjoint-causes", .causes = { ID(1), ID(2) | ID(6), ID(7) },
      .found = { ID(1), ID(2) | ID(6), ID(7) } },
    { "/search/prefers-low-ids", .causes = { ID(3) | ID(7), ID(3) | ID(4) },
      .found = { ID(3) | ID(4) } },
    { "/search/sees-past-a-mask", .causes = { ID(2) }, .masks = { ID(0) }, .found = { ID(2) } },
    { "/search/is-not-diverted-by-another-failure", .causes = { ID(6) }, .invalid = { ID(1) },
      .found = { ID(6) }, .suspects = ID(1) },
    { "/search/finds-a-cause-beside-a-clash", .causes = { ID(0), ID(6) },
      .invalid = { ID(2) | ID(4) }, .found = { ID(0), ID(6) } },
    { "/search/drops-ids-that-need-each-other", .causes = { ID(3) | ID(4) },
      .needs = { { ID(1), ID(6) }, { ID(6), ID(1) } }, .found = { ID(3) | ID(4) } },
    { "/search/doubts-what-a-cause-cannot-do-without", .causes = { ID(2) },
      .needs = { { ID(2), ID(5) } }, .found = { ID(2) | ID(5) }, .suspects = ID(5) },
    { "/search/only-suspects-an-inseparable-pair", .causes = { ID(2) },
      .needs = { { ID(2), ID(5) }, { ID(5), ID(2) } }, .suspects = ID(2) | ID(5),
      .knot = ID(2) | ID(5) },
};

typedef struct {
    const Shape *shape;
    CbFlipKind kind;
} Shaped;

static Truth truth_of_shape(const Shape *shape, guint64 set)
{
    for (guint i = 0; shape->needs[i][0]; i++) {
        if ((set & shape->needs[i][0]) && !(set & shape->needs[i][1]))
            return UNKNOWN;
    }
    if (set != all_ids(BRUTE_IDS) && holds_any(set, shape->masks))
        return STAYS;
    if (holds_any(set, shape->causes))
        return FLIPS;
    return holds_any(set, shape->invalid) ? UNKNOWN : STAYS;
}

static double shaped_rate(guint64 set, const void *data)
{
    const Shaped *shaped = data;
    return rate_for(truth_of_shape(shaped->shape, set), shaped->kind);
}

static CbCauses *search_or_abort(Simulator *simulator, CbSearch search)
{
    g_autoptr(GError) error = NULL;
    CbCauses *found = simulator_search(simulator, search, &error);
    g_assert_no_error(error);
    return found;
}

static void test_shape(const void *row)
{
    const Shape *shape = row;
    g_autoptr(GRand) rand = g_rand_new_with_seed(SEED);
    for (gsize i = 0; i < G_N_ELEMENTS(kinds); i++) {
        Shaped shaped = { shape, kinds[i] };
        g_auto(Simulator) simulator = simulator_start(shaped_rate, &shaped, rand);
        g_autoptr(CbCauses) found =
            search_or_abort(&simulator, (CbSearch){ .kind = kinds[i], .n_ids = BRUTE_IDS });
        g_assert_true(found_exactly(found, shape->found));
        g_assert_cmphex(mask_of(found->suspects), ==, shape->suspects);
        g_assert_cmphex(found->unsplittable->len ? mask_of(found->unsplittable->pdata[0]) : 0, ==,
                        shape->knot);
    }
}

/* A predicate written out in full, so that brute force can check any answer. */
typedef struct {
    CbFlipKind kind;
    guint n_ids;
    Truth truth[1 << BRUTE_IDS];
} Table;

typedef struct {
    const char *path;
    double noise;   /* the share of sets that go against the planted causes */
    double unknown; /* the share that cannot be judged */
} Property;

static const Property properties[] = {
    { "/search/brute-force/monotone", 0, 0 },
    { "/search/brute-force/not-monotone", 0.15, 0 },
    { "/search/brute-force/arbitrary", 0.5, 0 },
    { "/search/brute-force/monotone-with-unknowns", 0, 0.25 },
    { "/search/brute-force/not-monotone-with-unknowns", 0.15, 0.25 },
    { "/search/brute-force/mostly-unknown", 0.15, 0.9 },
};

static double table_rate(guint64 set, const void *data)
{
    const Table *table = data;
    return rate_for(table->truth[set], table->kind);
}

static Table random_table(GRand *rand, const Property *property)
{
    Table table = { kinds[g_rand_boolean(rand)], g_rand_int_range(rand, 1, BRUTE_IDS + 1), { 0 } };
    guint64 all = all_ids(table.n_ids);
    guint64 causes[4] = { 0 };
    for (int i = g_rand_int_range(rand, 0, 3); i >= 0; i--)
        causes[i] = random_ids(rand, all, g_rand_int_range(rand, 1, MIN((int)table.n_ids, 4) + 1));
    for (guint64 set = 1; set < all; set++) {
        gboolean flips = holds_any(set, causes) != (g_rand_double(rand) < property->noise);
        table.truth[set] = g_rand_double(rand) < property->unknown ? UNKNOWN
                           : flips                                 ? FLIPS
                                                                   : STAYS;
    }
    table.truth[all] = FLIPS;
    return table;
}

static void assert_minimal(const Table *table, guint64 cause, guint64 suspects, gboolean monotone)
{
    g_assert_cmpint(table->truth[cause], ==, FLIPS);
    for (guint64 part = (cause - 1) & cause; part; part = (part - 1) & cause) {
        gboolean near = __builtin_popcountll(part) == 1 || __builtin_popcountll(cause ^ part) == 1;
        if (near || monotone)
            g_assert_cmpint(table->truth[part], !=, FLIPS);
    }
    g_assert_cmphex(cause & ~suspects, !=, 0);
}

static void assert_true_of(const Table *table, const CbCauses *found, const Property *property)
{
    guint64 suspects = mask_of(found->suspects);
    guint64 blamed = 0;
    for (guint i = 0; i < found->causes->len; i++) {
        guint64 cause = mask_of(found->causes->pdata[i]);
        assert_minimal(table, cause, suspects, property->noise == 0 && property->unknown == 0);
        g_assert_cmphex(cause & blamed, ==, 0);
        blamed |= cause;
    }
    g_assert_cmphex(blamed | suspects, !=, 0);
    if (property->unknown == 0) {
        g_assert_cmphex(suspects, ==, 0);
        g_assert_cmpint(table->truth[all_ids(table->n_ids) & ~blamed], ==, STAYS);
    }
}

static void assert_same(const CbCauses *found, const CbCauses *other)
{
    g_assert_cmpuint(found->causes->len, ==, other->causes->len);
    for (guint i = 0; i < found->causes->len; i++)
        g_assert_cmphex(mask_of(found->causes->pdata[i]), ==, mask_of(other->causes->pdata[i]));
    g_assert_cmphex(mask_of(found->suspects), ==, mask_of(other->suspects));
}

static void test_property(const void *row)
{
    g_autoptr(GRand) rand = g_rand_new_with_seed(SEED);
    for (guint trial = 0; trial < 400; trial++) {
        Table table = random_table(rand, row);
        CbSearch search = { .kind = table.kind, .n_ids = table.n_ids, .width = 1 };
        g_auto(Simulator) narrow = simulator_start(table_rate, &table, rand);
        g_autoptr(CbCauses) found = search_or_abort(&narrow, search);
        assert_true_of(&table, found, row);
        g_assert_cmpuint(narrow.widest, ==, 1);

        search.width = g_rand_int_range(rand, 2, 20);
        search.certain = g_rand_boolean(rand);
        g_auto(Simulator) wide = simulator_start(table_rate, &table, rand);
        g_autoptr(CbCauses) again = search_or_abort(&wide, search);
        assert_same(found, again);
        g_assert_cmpuint(wide.widest, <=, search.width);
        if (search.certain)
            g_assert_cmpuint(wide.runs, ==, g_hash_table_size(wide.tried));
    }
}

static void test_cost_of_one_cause(void)
{
    g_autoptr(GRand) rand = g_rand_new_with_seed(SEED);
    for (guint log_n = 1; log_n <= 6; log_n++) {
        guint n = 1 << log_n;
        for (guint trial = 0; trial < 50; trial++) {
            guint k = g_rand_int_range(rand, 1, MIN((int)n, 8) + 1);
            Planted planted = { kinds[trial % 2], 1, { random_ids(rand, all_ids(n), k) } };
            g_auto(Simulator) simulator = simulator_start(planted_rate, &planted, rand);
            g_autoptr(CbCauses) found = search_or_abort(
                &simulator, (CbSearch){ .kind = planted.kind, .n_ids = n, .first = TRUE });
            g_assert_true(found_exactly(found, planted.causes));
            guint sets = g_hash_table_size(simulator.tried);
            g_assert_cmpuint(sets, <=, 2 * k * log_n + 4);
            /* Two sets fail 8 times, and the empty one and the cause less each id pass 5 times. */
            g_assert_cmpuint(simulator.runs, <=, sets + 2 * 7 + (k + 1) * 4);
        }
    }
}

static void test_first(void)
{
    g_autoptr(GRand) rand = g_rand_new_with_seed(SEED);
    Planted planted = { CB_TRIGGER, 1, { ID(9), ID(3) } };
    g_auto(Simulator) simulator = simulator_start(planted_rate, &planted, rand);
    g_autoptr(CbCauses) found =
        search_or_abort(&simulator, (CbSearch){ .n_ids = 16, .first = TRUE });
    g_assert_true(found_exactly(found, (guint64[]){ ID(3), 0 }));
}

static void test_width_saves_rounds(void)
{
    g_autoptr(GRand) rand = g_rand_new_with_seed(SEED);
    Planted planted = { CB_TRIGGER, 1, { ID(41) } };
    g_auto(Simulator) simulator = simulator_start(planted_rate, &planted, rand);
    g_autoptr(CbCauses) found =
        search_or_abort(&simulator, (CbSearch){ .n_ids = 64, .width = 8, .first = TRUE });
    g_assert_true(found_exactly(found, planted.causes));
    /* The ends, two rounds of three steps, and the cause alone. */
    g_assert_cmpuint(simulator.rounds, ==, 4);
}

/* Trials with one cause of two ids among 16, of which `wrong` may end in any other answer. */
typedef struct {
    const char *path;
    double rate;  /* of the failing side */
    double aided; /* of the failing side, if it holds id 15 */
    double spoilage;
    guint wrong;
} Luck;

static const Luck lucks[] = {
    { "/search/chance/one-in-five", 0.2, 0.2, 0, 2 },
    { "/search/chance/one-in-two", 0.5, 0.5, 0, 2 },
    { "/search/chance/often-looks-deterministic", 0.85, 0.85, 0, 2 },
    { "/search/chance/another-failure-spoils-runs", 0.4, 0.4, 0.3, 2 },
    { "/search/chance/an-option-changes-the-rate", 0.5, 0.8, 0, 4 },
};

typedef struct {
    Planted planted;
    const Luck *luck;
} Lucky;

static double lucky_rate(guint64 set, const void *data)
{
    const Lucky *lucky = data;
    return planted_rate(set, &lucky->planted) *
           (set & ID(15) ? lucky->luck->aided : lucky->luck->rate);
}

static void test_luck(const void *row)
{
    const Luck *luck = row;
    g_autoptr(GRand) rand = g_rand_new_with_seed(SEED);
    guint wrong = 0;
    for (guint trial = 0; trial < 200; trial++) {
        Lucky lucky = { { kinds[trial % 2], 1, { random_ids(rand, all_ids(15), 2) } }, luck };
        g_auto(Simulator) simulator = simulator_start(lucky_rate, &lucky, rand);
        simulator.spoilage = luck->spoilage;
        g_autoptr(CbCauses) found =
            search_or_abort(&simulator, (CbSearch){ .kind = lucky.planted.kind, .n_ids = 16 });
        wrong += !found_exactly(found, lucky.planted.causes);
    }
    g_assert_cmpuint(wrong, <=, luck->wrong);
}

static double same_rate(G_GNUC_UNUSED guint64 set, const void *data)
{
    return *(const double *)data;
}

static void test_no_id_matters(void)
{
    static const double rates[] = { 0, 0.02, 0.1, 0.3, 0.6, 1 };
    g_autoptr(GRand) rand = g_rand_new_with_seed(SEED);
    for (guint trial = 0; trial < 240; trial++) {
        const double *rate = &rates[trial / 2 % G_N_ELEMENTS(rates)];
        g_auto(Simulator) simulator = simulator_start(same_rate, rate, rand);
        g_autoptr(CbCauses) found =
            search_or_abort(&simulator, (CbSearch){ .kind = kinds[trial % 2], .n_ids = 16 });
        g_assert_cmpuint(found->causes->len, ==, 0);
    }
}

static void test_too_rare(void)
{
    g_autoptr(GRand) rand = g_rand_new_with_seed(SEED);
    Planted planted = { CB_CURE, 1, { ID(2) } };
    g_auto(Simulator) simulator = simulator_start(planted_rate, &planted, rand);
    g_autoptr(GArray) none = g_array_new(FALSE, FALSE, sizeof(guint));
    simulator_answer(&simulator, &(CbSample){ .set = none, .runs = 1 });
    planted.rate = 0;

    g_autoptr(CbCauses) found =
        search_or_abort(&simulator, (CbSearch){ .kind = CB_CURE, .n_ids = 4 });
    g_assert_cmpuint(found->causes->len, ==, 0);
    g_assert_cmphex(mask_of(found->suspects), ==, all_ids(4));
}

static void test_error_at_any_call(void)
{
    Planted planted = { CB_TRIGGER, 0.5, { ID(1) | ID(4), ID(6) } };
    for (guint call = 1;; call++) {
        g_autoptr(GRand) rand = g_rand_new_with_seed(SEED);
        g_auto(Simulator) simulator = simulator_start(planted_rate, &planted, rand);
        simulator.fatal_call = call;
        g_autoptr(GError) error = NULL;
        g_autoptr(CbCauses) found =
            simulator_search(&simulator, (CbSearch){ .n_ids = 8, .width = 3 }, &error);
        if (simulator.calls < call) {
            g_assert_true(found_exactly(found, planted.causes));
            return;
        }
        g_assert_null(found);
        g_assert_error(error, CB_ERROR, CB_ERROR_SYSTEM);
        g_assert_cmpuint(simulator.calls, ==, call);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(shapes); i++)
        g_test_add_data_func(shapes[i].path, &shapes[i], test_shape);
    for (gsize i = 0; i < G_N_ELEMENTS(properties); i++)
        g_test_add_data_func(properties[i].path, &properties[i], test_property);
    for (gsize i = 0; i < G_N_ELEMENTS(lucks); i++)
        g_test_add_data_func(lucks[i].path, &lucks[i], test_luck);
    g_test_add_func("/search/chance/blames-nothing-if-no-id-matters", test_no_id_matters);
    g_test_add_func("/search/chance/only-suspects-if-too-rare", test_too_rare);
    g_test_add_func("/search/keeps-to-its-budget", test_cost_of_one_cause);
    g_test_add_func("/search/stops-at-the-first-cause", test_first);
    g_test_add_func("/search/width-saves-rounds", test_width_saves_rounds);
    g_test_add_func("/search/ends-at-any-error", test_error_at_any_call);
    return g_test_run();
}
