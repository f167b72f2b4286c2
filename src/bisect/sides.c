#include "cudabisect/bisect/sides.h"

#include "cudabisect/base/path.h"
#include "cudabisect/base/shutdown.h"

CbSides *cb_sides_new(CbBisect *bisect, CbFinding *finding, gboolean flips, GError **error)
{
    char *folder = cb_folder_make_unique(cb_shutdown_scratch(), "sides", error);
    if (!folder)
        return NULL;
    CbSides *sides = g_new(CbSides, 1);
    *sides = (CbSides){
        .bisect = bisect,
        .c = bisect->c,
        .finding = finding,
        .failure = cb_runner_outcome(bisect->runner, finding->failing),
        .options[CB_PASSING] = flips ? cb_runner_options(bisect->runner, finding->passing) : NULL,
        .options[CB_FAILING] = cb_runner_options(bisect->runner, finding->failing),
        .folder = folder,
    };
    for (CbSide side = flips ? CB_PASSING : CB_FAILING; side < CB_N_SIDES; side++)
        sides->toolkits[side] =
            cb_builder_toolkit(bisect->builder, bisect->c, sides->options[side], NULL);
    return sides;
}

void cb_sides_free(CbSides *sides)
{
    for (CbSide side = 0; side < CB_N_SIDES; side++)
        g_clear_pointer(&sides->options[side], g_ptr_array_unref);
    cb_folder_remove(sides->folder);
    g_free(sides->folder);
    g_free(sides);
}

const char *cb_side_name(CbSide side)
{
    return side == CB_PASSING ? "passing" : "failing";
}

gboolean cb_sides_test(const CbSides *sides, CbTrial *trials, guint n_trials, CbReproduced *seen,
                       GError **error)
{
    return cb_bisect_test_all(sides->bisect, sides->finding, trials, n_trials, seen, error);
}
