/* Fingerprints of the files that stages read by themselves: tools, libraries, headers. */
#ifndef CUDABISECT_NVCC_FINGERPRINTS_H
#define CUDABISECT_NVCC_FINGERPRINTS_H

#include "cudabisect/base/digest.h"

typedef struct CbFingerprints CbFingerprints;

/* Any thread may call the functions that take it. */
CbFingerprints *cb_fingerprints_new(void);
void cb_fingerprints_free(CbFingerprints *fingerprints);

/* Adds to `sum` the file at the absolute `path`, or that there is none. A small file counts by
 * content. A large one counts by inode, size and times: its change time moves with every write, and
 * unlike its modification time cannot be set back. */
void cb_fingerprints_add(CbFingerprints *fingerprints, GChecksum *sum, const char *path);

/* Whether every file that was added is still as it was. If not, a stage may have read something
 * other than what its key says, and what it made must not be stored. */
gboolean cb_fingerprints_unchanged(CbFingerprints *fingerprints);

#endif
