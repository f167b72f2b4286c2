#include "parts.h"

#include "cudabisect/base/bytes.h"
#include "cudabisect/base/error.h"
#include "cudabisect/base/path.h"
#include "cudabisect/replay/replayer.h"

#define FOLDER "launch"

CB_EMBED(replay_script, CB_FILE("repro/assets/replay.sh"));

gboolean cb_launch_case_write(const CbRepro *repro, const char *folder, GError **error)
{
    const CbLaunchCase *launch = repro->launch;
    g_autofree char *own = g_build_filename(folder, FOLDER, NULL);
    g_autofree char *recording = g_build_filename(own, "recording", NULL);
    struct stat status;
    if (stat(launch->recording, &status) < 0)
        return cb_fail_errno(error, "read", launch->recording);
    if (!cb_folder_make(own, error) ||
        !cb_file_copy(launch->recording, recording, 0666, status.st_mtim, error) ||
        !cb_folder_write(own, "replay.c", cb_replayer_source(), error) ||
        !cb_script_write(own, "replay.sh", replay_script, error))
        return FALSE;
    for (CbSide side = 0; side < CB_N_SIDES; side++) {
        g_autofree char *path = g_strdup_printf("%s/%s.module", own, cb_side_name(side));
        if (!cb_bytes_write(path, launch->modules[side], FALSE, error))
            return FALSE;
    }
    g_autofree char *size = g_format_size((guint64)status.st_size);
    cb_explanation_advise(repro->explanation,
                          "The report's " FOLDER "/recording holds %s of your program's data on "
                          "the GPU. " FOLDER "/replay.sh shows the failure with nothing else.",
                          size);
    return TRUE;
}

void cb_launch_case_narrow(CbSnapshot *snapshot, guint source)
{
    char *name = g_strdup(snapshot->sources->pdata[source]);
    g_ptr_array_set_size(snapshot->sources, 0);
    g_ptr_array_add(snapshot->sources, name);
    g_ptr_array_set_size(snapshot->args, 0);
    for (CbSide side = 0; side < CB_N_SIDES; side++) {
        g_autoptr(CbOptions) all = snapshot->options[side];
        snapshot->options[side] = cb_options_without(all, CB_TRAIT_LINK_INPUT);
        g_ptr_array_add(snapshot->options[side], (void *)cb_option_from_text("-fatbin"));
        snapshot->runs[side] = g_strdup("\"$here\"/../" FOLDER "/replay.sh ./*.fatbin");
    }
}
