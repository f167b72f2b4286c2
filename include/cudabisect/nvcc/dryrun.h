/* What `nvcc --dryrun` prints, read into stages that can be run one by one. */
#ifndef CUDABISECT_NVCC_DRYRUN_H
#define CUDABISECT_NVCC_DRYRUN_H

#include "cudabisect/nvcc/compiler.h"

/* Where a stage finds the intermediate files, under the names that --keep would give them.
 * Descriptor 9 is opened on a new folder for each stage. The tools write these paths into
 * programs, so the path has to be the same whatever the folder. */
#define CB_STAGE_DIR "/proc/self/fd/9/"

typedef enum {
    CB_NVCC_PREPROCESS, /* the host compiler with -E */
    CB_NVCC_CUDAFE,
    CB_NVCC_CICC,
    CB_NVCC_PTXAS,
    CB_NVCC_FATBINARY,
    CB_NVCC_COMPILE, /* the host compiler with -c */
    CB_NVCC_NVLINK,
    CB_NVCC_LINK,
} CbNvccStageKind;

typedef struct {
    CbNvccStageKind kind;
    char **argv;       /* argv[0] may be a name on the dry run's PATH */
    GPtrArray *inputs; /* names of the intermediate files that it reads, by #include too: "x.ptx" */
    GPtrArray *outputs; /* names of those that it may write */
    char *product;      /* the path after -o, if that is no intermediate file; or NULL */
} CbNvccStage;

typedef struct {
    GPtrArray *stages; /* CbNvccStage, in nvcc's order */
    char **env;        /* NAME=value: what nvcc adds to the environment of its stages */
    char *warnings;    /* what nvcc itself had to say; often empty */
    char *text;        /* what was read, with CB_STAGE_DIR in place of the temporary folder */
    char *depfile;     /* the file that nvcc itself would write for -MD; or NULL */
    char **scan_flags; /* more flags for the scan of a host compile's headers, as -MD; or NULL */
} CbDryrun;

/* A dry run with no stages and no text. It frees the stages that are added. */
CbDryrun *cb_dryrun_new(void);

/* Reads what nvcc printed on standard error, without --keep and with `tmpdir` as its TMPDIR; or,
 * with no `tmpdir`, the `text` of another dry run. Fails with CB_ERROR_INPUT on any line that is
 * not fully understood. */
CbDryrun *cb_dryrun_parse(const char *text, const char *tmpdir, GError **error);

/* Runs nvcc itself, with or without --dryrun. Takes no slot. */
CbProcessResult *cb_nvcc_run(const CbNvccCall *call, gboolean dryrun, GError **error);

/* Asks nvcc how it would carry out `call`. Takes no slot. Fails with CB_ERROR_INPUT if nvcc refuses
 * the call, too. */
CbDryrun *cb_dryrun_ask(const CbNvccCall *call, GError **error);

void cb_dryrun_free(CbDryrun *dryrun);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CbDryrun, cb_dryrun_free)

/* Runs `command`, a stage's or one made from it, as nvcc would, with CB_STAGE_DIR leading to the
 * absolute `folder`. Takes no slot. A stage that crashes has a `signal`. */
CbProcessResult *cb_dryrun_run(const CbDryrun *dryrun, CbCommand command, const char *folder,
                               GError **error);

#endif
