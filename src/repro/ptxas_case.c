#include "parts.h"

#include "cudabisect/base/path.h"
#include "cudabisect/ptx/ptx.h"

/* The stage that makes a cubin of a side's PTX, or NULL. */
static const CbNvccStage *find_ptxas(const CbPtxasCase *failure, CbSide side)
{
    const GPtrArray *stages = failure->units[side] ? failure->units[side]->dryrun->stages : NULL;
    CB_FOR_EACH (const CbNvccStage, stage, stages)
        if (stage->kind == CB_NVCC_PTXAS && stage->outputs->len > 0 &&
            cb_words_have(stage->inputs, failure->ptx[side]))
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

gboolean cb_ptxas_case_write(const CbRepro *repro, const char *folder, GError **error)
{
    const CbPtxasCase *failure = repro->ptxas;
    const CbNvccStage *ptxas = find_ptxas(failure, CB_FAILING);
    const CbNvccStage *other = find_ptxas(failure, CB_PASSING);
    if (!ptxas)
        return cb_explanation_not_done(
            repro->explanation, "Bundle",
            "it has no kernel.ptx, since no single run of ptxas makes the failing code");

    g_autoptr(GBytes) failing =
        cb_unit_read(failure->units[CB_FAILING], failure->ptx[CB_FAILING], error);
    g_autoptr(GBytes) passing =
        failing && other ? cb_unit_read(failure->units[CB_PASSING], failure->ptx[CB_PASSING], error)
                         : NULL;
    if (!failing || (other && !passing))
        return FALSE;

    /* Where the passing side has other PTX, it was -Xptxas -O0 that showed the stage. */
    gboolean same_ptx = passing && g_bytes_equal(failing, passing);
    g_autoptr(GString) script = g_string_new("#!/bin/sh\n# Assembles the guilty kernel both ways.\n"
                                             "set -eu\ncd \"$(dirname \"$0\")\"\n");
    add_command(script, same_ptx ? other : ptxas, CB_PASSING, same_ptx ? NULL : CB_WORDS("-O0"));
    add_command(script, ptxas, CB_FAILING, NULL);

    g_autoptr(GHashTable) kernels = g_hash_table_new(g_str_hash, g_str_equal);
    CB_FOR_EACH (char, kernel, failure->kernels)
        g_hash_table_add(kernels, kernel);
    g_autofree char *ptx = cb_ptx_share(g_bytes_get_data(failing, NULL), kernels);
    return cb_folder_write(folder, "kernel.ptx", ptx, error) &&
           cb_script_write(folder, "ptxas.sh", script->str, error);
}
