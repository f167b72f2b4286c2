/* Writes repro.sh, which builds and runs both sides from a snapshot with nothing but nvcc. */
#ifndef CUDABISECT_REPRO_SCRIPT_H
#define CUDABISECT_REPRO_SCRIPT_H

#include "snapshot.h"

/* Where the script expects the snapshot's files, beside itself. */
#define CB_REPRO_SOURCES "sources"

gboolean cb_script_write_repro(const CbSides *sides, const CbSnapshot *snapshot, const char *folder,
                               GError **error);

/* Writes an executable file. */
gboolean cb_script_write(const char *folder, const char *name, const char *text, GError **error);

#endif
