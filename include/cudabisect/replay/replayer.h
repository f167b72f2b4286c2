/* Runs kernels on a recorded launch, in a process that stays ready between them.
 *
 * That process has the recorded memory at its recorded addresses if the driver grants them. It is
 * started by the first run, and again after a fault or a hang. A recording may lack something that
 * the launch depended on, such as the state of a cache. So trust it only once the failing side's
 * module has failed in it, and the passing side's has given CB_REPLAY_SAME.
 *
 * One thread at a time may use a replayer. It takes no job slot and no lock on a GPU. */
#ifndef CUDABISECT_REPLAY_REPLAYER_H
#define CUDABISECT_REPLAY_REPLAYER_H

#include "cudabisect/base/process.h"
#include "cudabisect/replay/recording.h"

typedef struct CbReplayer CbReplayer;

/* The file `recording` must last as long as the replayer. One that is damaged is CB_ERROR_INPUT.
 * `env` is as in CbCommand; the first GPU that it leaves visible is used. */
CbReplayer *cb_replayer_new(const char *recording, const char *const *env, GError **error);
void cb_replayer_free(CbReplayer *replayer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CbReplayer, cb_replayer_free)

/* Runs the recorded kernel of `module`, a cubin, a fatbin or PTX. It hangs if it takes longer than
 * ten times the recorded time, and at least a second. What the kernel does is a result; an error
 * means that no replay can be made. */
gboolean cb_replayer_run(CbReplayer *replayer, GBytes *module, CbReplay *result, GError **error);

/* Lends what was printed during the last run, by the kernel or about a failed assertion. */
const char *cb_replayer_output(const CbReplayer *replayer);

/* Runs it once in a new process under `wrapper`, such as compute-sanitizer and its options. Each
 * allocation has its own bounds there, but all of it counts as initialised. Unless the wrapper
 * changes the exit status, that is 0 for the recorded result, 1 for another, and 2 for no replay.
 */
CbProcessResult *cb_replayer_run_under(CbReplayer *replayer, GBytes *module,
                                       const char *const *wrapper, double timeout_s,
                                       GError **error);

/* The replayer as one C file that needs only the C library to build, and the driver to run. Its
 * first comment says how. */
const char *cb_replayer_source(void);

#endif
