/* What the search costs and how often it is right, on simulated cases. Exits 1 if it misses one of
 * its bounds. The figures are counts from a fixed seed, and so the same on every machine. */
#include "../tests/unit/simulator.h"

#include <stdio.h>

enum { SEED = 1, TRIALS = 1000, FLAKY_IDS = 16 };

static const CbFlipKind kinds[] = { CB_TRIGGER, CB_CURE };
static const char *const kind_names[] = { [CB_TRIGGER] = "trigger", [CB_CURE] = "cure" };

typedef struct {
    guint count, total, worst;
} Cost;

static void add_cost(Cost *cost, guint amount)
{
    cost->count++;
    cost->total += amount;
    cost->worst = MAX(cost->worst, amount);
}

static double mean(Cost cost)
{
    return (double)cost.total / cost.count;
}

static gboolean print_verdict(gboolean met)
{
    printf("  %s\n", met ? "met" : "MISSED");
    return met;
}

/* The other methods get one run of each set, and like the search pay once for a set. */
static gboolean hits(Simulator *simulator, guint64 mask)
{
    g_autoptr(GArray) set = g_array_new(FALSE, FALSE, sizeof(guint));
    for (guint id = 0; id < 64; id++) {
        if (mask & ID(id))
            g_array_append_val(set, id);
    }
    return simulator_answer(simulator, &(CbSample){ .set = set, .runs = 1 }).hits > 0;
}

static guint64 one_at_a_time(Simulator *simulator, guint64 set)
{
    for (guint id = 0; id < 64; id++) {
        if ((set & ID(id)) && hits(simulator, set & ~ID(id)))
            set &= ~ID(id);
    }
    return set;
}

static guint size_of(guint64 set)
{
    return __builtin_popcountll(set);
}

static guint64 part_of(guint64 set, guint part, guint n_parts)
{
    guint64 members = 0;
    for (guint id = 0, rank = 0; id < 64; id++) {
        if ((set & ID(id)) && rank++ * n_parts / size_of(set) == part)
            members |= ID(id);
    }
    return members;
}

/* The first of the parts of `set`, or of their complements, that fails; or 0. */
static guint64 failing_part(Simulator *simulator, guint64 set, guint n_parts, gboolean complement)
{
    for (guint part = 0; part < n_parts; part++) {
        guint64 smaller = part_of(set, part, n_parts) ^ (complement ? set : 0);
        if (hits(simulator, smaller))
            return smaller;
    }
    return 0;
}

/* Delta debugging, after Zeller and Hildebrandt. */
static guint64 ddmin(Simulator *simulator, guint64 set)
{
    for (guint n_parts = 2; size_of(set) > 1;) {
        n_parts = MIN(n_parts, size_of(set));
        guint64 smaller = failing_part(simulator, set, n_parts, FALSE);
        if (smaller) {
            n_parts = 2;
        } else if ((smaller = failing_part(simulator, set, n_parts, TRUE))) {
            n_parts = MAX(n_parts - 1, 2);
        } else if (n_parts < size_of(set)) {
            n_parts *= 2;
            continue;
        } else {
            break;
        }
        set = smaller;
    }
    return set;
}

typedef struct {
    guint sets, runs;
    gboolean right;
} Attempt;

static Attempt attempt_with(guint64 (*method)(Simulator *, guint64), const Planted *planted,
                            guint n_ids, GRand *rand)
{
    g_auto(Simulator) simulator = simulator_start(planted_rate, planted, rand);
    hits(&simulator, 0);
    hits(&simulator, all_ids(n_ids));
    gboolean right = method(&simulator, all_ids(n_ids)) == planted->causes[0];
    return (Attempt){ g_hash_table_size(simulator.tried), simulator.runs, right };
}

static Attempt attempt(const Planted *planted, guint n_ids, gboolean first, GRand *rand)
{
    g_auto(Simulator) simulator = simulator_start(planted_rate, planted, rand);
    CbSearch search = { .kind = planted->kind, .n_ids = n_ids, .width = 1, .first = first };
    g_autoptr(CbCauses) found = simulator_search(&simulator, search, NULL);
    gboolean right = found_exactly(found, planted->causes) && found->suspects->len == 0;
    return (Attempt){ g_hash_table_size(simulator.tried), simulator.runs, right };
}

static gboolean bench_one_cause(guint log_n, guint k, GRand *rand)
{
    guint n = 1 << log_n;
    Cost ours = { 0 };
    Cost further = { 0 };
    Cost delta = { 0 };
    Cost single = { 0 };
    gboolean right = TRUE;
    for (guint trial = 0; trial < TRIALS; trial++) {
        Planted planted = { CB_TRIGGER, 1, { random_ids(rand, all_ids(n), k) } };
        Attempt first = attempt(&planted, n, TRUE, rand);
        Attempt whole = attempt(&planted, n, FALSE, rand);
        right = right && first.right && whole.right;
        add_cost(&ours, first.sets);
        add_cost(&further, whole.sets - first.sets);
        add_cost(&delta, attempt_with(ddmin, &planted, n, rand).sets);
        add_cost(&single, attempt_with(one_at_a_time, &planted, n, rand).sets);
    }
    guint bound = 2 * k * log_n + 4;
    printf("%4u %3u %7.1f %5u %8u %7.1f %5u %14.1f %6u", n, k, mean(ours), ours.worst,
           further.worst, mean(delta), delta.worst, mean(single), bound);
    return print_verdict(right && ours.worst <= bound);
}

static gboolean bench_three_causes(guint k, GRand *rand)
{
    enum { BOUND = 100 };
    Cost sets = { 0 };
    gboolean right = TRUE;
    for (guint trial = 0; trial < TRIALS; trial++) {
        Planted planted = { kinds[trial % 2], 1, { 0 } };
        guint64 unused = all_ids(64);
        for (guint i = 0; i < 3; i++) {
            planted.causes[i] = random_ids(rand, unused, k);
            unused &= ~planted.causes[i];
        }
        Attempt made = attempt(&planted, 64, FALSE, rand);
        right = right && made.right;
        add_cost(&sets, made.sets);
    }
    printf("%4u %7.1f %5u %6u", k, mean(sets), sets.worst, BOUND);
    return print_verdict(right && sets.worst <= BOUND);
}

static gboolean bench_chance(CbFlipKind kind, double rate, GRand *rand)
{
    Cost runs = { 0 };
    Cost sets = { 0 };
    guint right = 0;
    guint delta_right = 0;
    for (guint trial = 0; trial < TRIALS; trial++) {
        Planted planted = { kind, rate, { random_ids(rand, all_ids(FLAKY_IDS), 1 + trial % 2) } };
        Attempt made = attempt(&planted, FLAKY_IDS, FALSE, rand);
        right += made.right;
        add_cost(&runs, made.runs);
        add_cost(&sets, made.sets);
        if (kind == CB_TRIGGER)
            delta_right += attempt_with(ddmin, &planted, FLAKY_IDS, rand).right;
    }
    g_autofree char *delta = g_strdup_printf("%u", delta_right);
    printf("%-8s %4.0f%% %6u %10.1f %10.1f %12s %6u", kind_names[kind], 100 * rate, right,
           mean(runs), mean(sets), kind == CB_TRIGGER ? delta : "-", TRIALS * 99 / 100);
    return print_verdict(right >= TRIALS * 99 / 100);
}

int main(void)
{
    static const double rates[] = { 0.2, 0.3, 0.5, 0.8, 1 };
    g_autoptr(GRand) rand = g_rand_new_with_seed(SEED);
    gboolean met = TRUE;

    printf("Each row is %d simulated searches at -j 1. Counts include both ends.\n\n", TRIALS);
    printf("Distinct sets to find one cause of k options among n; the bound is 2k*log2(n) + 4\n");
    printf("   n   k    mean worst  further   ddmin worst  one at a time  bound\n");
    for (guint log_n = 3; log_n <= 6; log_n++) {
        for (guint k = 1; k <= 4; k++)
            met &= bench_one_cause(log_n, k, rand);
    }

    printf("\nDistinct sets to find three causes, each of k options, among 64\n");
    printf("   k    mean worst  bound\n");
    for (guint k = 1; k <= 3; k++)
        met &= bench_three_causes(k, rand);

    printf("\nRight answers for one cause of 1 or 2 options among %d, by rate of failure\n",
           FLAKY_IDS);
    printf("kind      rate  right  mean runs  mean sets  ddmin right  bound\n");
    for (gsize i = 0; i < G_N_ELEMENTS(kinds); i++) {
        for (gsize j = 0; j < G_N_ELEMENTS(rates); j++)
            met &= bench_chance(kinds[i], rates[j], rand);
    }
    return met ? 0 : 1;
}
