/* Fingerprints of the files that stages read by themselves: tools, libraries, headers. */
#ifndef CUDABISECT_NVCC_FINGERPRINTS_H
#define CUDABISECT_NVCC_FINGERPRINTS_H

#include "cudabisect/base/digest.h"

typedef struct CbPrints CbPrints;

/* Any thread may call the functions that take it. */
CbPrints *cb_prints_new(void);
void cb_prints_free(CbPrints *prints);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CbPrints, cb_prints_free)

/* Adds to `sum` what is at `path` under `dir`, or that no file is. A small file counts by content.
 * A large one counts by inode, size and times: its change time moves with every write, and unlike
 * its modification time cannot be set back. */
void cb_prints_add(CbPrints *prints, GChecksum *sum, const char *dir, const char *path);

/* Whether every file that was added is still as it was. If not, a stage may have read something
 * other than what its key says, and what it made must not outlive this process. */
gboolean cb_prints_still_hold(CbPrints *prints);

#endif
