#include "ptxas_case.h"

#include "cudabisect/base/shell.h"
#include "cudabisect/ptx/ptx.h"
#include "guilty_code.h"
#include "repro.h"

/* The stage that makes a cubin of `file`, or NULL. */
static const CbNvccStage *find_ptxas(const CbGuiltyPtx *file)
{
    const GPtrArray *stages = file->unit->dryrun->stages;
    CB_FOR_EACH (const CbNvccStage, stage, stages)
        if (stage->kind == CB_NVCC_PTXAS && stage->outputs->len > 0 &&
            g_ptr_array_find_with_equal_func(stage->inputs, file->name, g_str_equal, NULL))
            return stage;
    return NULL;
}

static void add_command(GString *script, const CbNvccStage *ptxas, CbSide side,
                        const char *const *more)
{
    g_autoptr(GString) line = g_string_new("\"${PTXAS:-ptxas}\"");
    for (char **word = ptxas->argv + 1; *word; word++)
        if (!g_str_has_prefix(*word, CB_STAGE_DIR) && !g_str_equal(*word, "-o"))
            cb_shell_append(line, *word);
    for (; more && *more; more++)
        cb_shell_append(line, *more);
    g_string_append_printf(script, "%s kernel.ptx -o %s.cubin\n", line->str, cb_side_name(side));
}

gboolean cb_ptxas_case_write(CbExplainState *state, const char *folder, GError **error)
{
    if (!cb_evidence_blames(&state->evidence, CB_STAGE_PTXAS) || !state->evidence.has_kernels)
        return TRUE;
    g_autoptr(GPtrArray) failing = cb_guilty_ptx(state, state->units[CB_FAILING], error);
    g_autoptr(GPtrArray) passing =
        failing ? cb_guilty_ptx(state, state->units[CB_PASSING], error) : NULL;
    if (!passing)
        return FALSE;
    const CbGuiltyPtx *file = failing->len == 1 ? failing->pdata[0] : NULL;
    const CbGuiltyPtx *other = passing->len == 1 ? passing->pdata[0] : NULL;
    const CbNvccStage *ptxas = file ? find_ptxas(file) : NULL;
    if (!ptxas)
        return cb_explain_not_done(
            state, "Bundle",
            "it has no kernel.ptx, since no single run of ptxas makes the failing code");

    /* Where the passing side has other PTX, it was -Xptxas -O0 that showed the stage. */
    gboolean same_ptx = other && g_bytes_equal(file->text, other->text) && find_ptxas(other);
    g_autoptr(GString) script = g_string_new("#!/bin/sh\n# Assembles the guilty kernel both ways.\n"
                                             "set -eu\ncd \"$(dirname \"$0\")\"\n");
    add_command(script, same_ptx ? find_ptxas(other) : ptxas, CB_PASSING,
                same_ptx ? NULL : CB_WORDS("-O0"));
    add_command(script, ptxas, CB_FAILING, NULL);

    g_autoptr(GHashTable) kernels = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < state->kernels->len; i++)
        g_hash_table_add(kernels, state->kernels->pdata[i]);
    g_autofree char *ptx = cb_ptx_share(g_bytes_get_data(file->text, NULL), kernels, TRUE);
    g_autofree char *path = g_build_filename(folder, "kernel.ptx", NULL);
    return g_file_set_contents(path, ptx, -1, error) &&
           cb_script_write(folder, "ptxas.sh", script->str, error);
}
