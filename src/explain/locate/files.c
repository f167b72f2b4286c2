/* Names the sources that must be built with the failing side's options. */
#include "cudabisect/bisect/files.h"

#include "../experiments.h"
#include "../front_end_units.h"

static gboolean run(CbExplainState *state, GError **error)
{
    g_autofree char *why_not = NULL;
    if (!state->sides->finding->files &&
        !cb_files_narrow(state->sides->bisect, state->sides->finding, &why_not, error))
        return FALSE;
    state->explanation->files = g_strdupv(state->sides->finding->files);
    for (CbSide side = 0; side < CB_N_SIDES; side++)
        cb_front_end_units_drop_innocent(state, state->units[side]);
    cb_front_end_units_keep_inputs(state);
    return !why_not || cb_explain_not_done(state, "File", "%s", why_not);
}

static gboolean applies(const CbEvidence *evidence)
{
    return evidence->flips;
}

const CbExperiment cb_experiment_files = { .name = "File", .applies = applies, .run = run };
