/* Decides, from what one run of a program did, whether it passed. */
#ifndef CUDABISECT_RUN_JUDGE_H
#define CUDABISECT_RUN_JUDGE_H

#include "cudabisect/base/process.h"
#include "cudabisect/model/case.h"
#include "cudabisect/model/failure.h"

/* With neither a failure nor a reason, a pass. Strings are interned. */
typedef struct {
    const CbFailure *failure; /* it failed */
    const char *reason;       /* it says nothing about the options */
    const char *detail;
    gboolean no_image;    /* no code for this GPU: the caller picks `failure` or `reason` */
    gboolean gpu_suspect; /* the GPU may be at fault, or have been harmed */
    gboolean has_nan;     /* it passed, though it printed NaN or infinity */
    gboolean reordered;   /* it failed only because its lines came in another order */
} CbJudgement;

gboolean cb_judgement_passed(const CbJudgement *judgement);

typedef struct CbJudge CbJudge;

/* How many numbers and NaNs were printed at each label; see nan.h. */
typedef struct CbNanLabels CbNanLabels;

/* Adds those of `text`, which is whole lines. */
void cb_nan_labels_read(CbNanLabels *labels, const char *text, gsize length);

/* Each may be NULL. */
typedef struct {
    GHashTable *usual_lines; /* those of a passing run, from cb_complaint_list_lines() */
    CbNanLabels *labels;     /* gets all of the run's output */
} CbJudgeExtras;

/* For one run of `c`, which it borrows. */
CbJudge *cb_judge_new(const CbCase *c, CbJudgeExtras extras);
void cb_judge_free(CbJudge *judge);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CbJudge, cb_judge_free)

/* A CbOutputFunc, so that what is judged does not depend on how much output is kept. */
void cb_judge_watch(CbStream stream, const char *bytes, gsize length, void *data);

/* The `poll` of the run's command. */
void cb_judge_poll(int pid, void *data);

CbJudgement cb_judge_decide(CbJudge *judge, const CbProcessResult *result);

/* After cb_judge_decide(), adds to the table `numbers` each metric that the program printed. The
 * last line that matches counts, and standard output goes before standard error. Returns why the
 * first metric that is missing was refused; NULL if none is missing, or that one was never printed.
 */
const char *cb_judge_read_numbers(const CbJudge *judge, GHashTable **numbers);

/* ---- complaint.c: Chooses the line that says most about a failed run: the program's complaint,
 * and not its banner, or what mpirun, make or CTest adds. Each returns an interned line, fit to be
 * shown, or NULL. */

/* The line of `text` that holds `at`. */
const char *cb_line_around(const char *text, gsize length, const char *at);

/* A new set of the lines that a run has printed, or of the first of them if there are many. */
GHashTable *cb_complaint_list_lines(const CbProcessResult *result);

/* The first line of `text` that clearly speaks of a failure, and is not in the set `usual`, which
 * may be NULL. */
const char *cb_complaint_find(const char *text, gsize length, GHashTable *usual);

/* `found` has, by CbStream, the first line that cb_complaint_find() gave. */
const char *cb_complaint_choose(const CbProcessResult *result, const char *const *found,
                                GHashTable *usual);

/* ---- printed_number.c: Reads a metric from a program's output. The user's pattern says where the
 * number is; the number is then read whole, even where the pattern takes only part of it, or it is
 * refused. */

typedef struct {
    gboolean found; /* a line had the metric: as `value`, unless there is a `refusal` */
    double value;
    const char *refusal; /* interned: "'nan' is not a finite number" */
} CbPrintedNumber;

typedef struct CbNumberReader CbNumberReader;

/* The first group of `pattern`, which is borrowed, is at the number. */
CbNumberReader *cb_number_reader_new(const GRegex *pattern);
void cb_number_reader_free(CbNumberReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CbNumberReader, cb_number_reader_free)

/* The metric in the last line of `text` that has it. A carriage return or a backspace also ends a
 * line, and a terminal's colours are ignored. */
CbPrintedNumber cb_number_reader_find(const CbNumberReader *reader, const char *text, gsize length);

/* ---- runtime_errors.c: The table of the CUDA runtime's errors. */

typedef enum {
    CB_CUDA_FAILURE,  /* the program's own */
    CB_CUDA_FAULT,    /* the same, but the GPU may be broken now */
    CB_CUDA_ABSENT,   /* the machine gave the program no GPU, or took it away */
    CB_CUDA_NO_IMAGE, /* the program holds no code that this GPU and driver can run */
} CbCudaErrorKind;

/* Whether a program might print the words of a message for reasons of its own. */
typedef enum {
    CB_WORDING_UNIQUE, /* no: "unspecified launch failure" */
    CB_WORDING_PHRASE, /* within a sentence: "misaligned address" */
    CB_WORDING_COMMON, /* even by themselves: "out of memory" */
} CbWording;

typedef struct {
    const char *name; /* without "cudaError" */
    CbCudaErrorKind kind;
    CbWording wording;
    const char *message; /* or NULL */
} CbRuntimeError;

/* Ends with a row that has no name. An error has a row for each message that it has had. */
extern const CbRuntimeError cb_runtime_errors[];

/* ---- cuda_errors.c: Recognises the errors of CUDA and its libraries in what a program prints. */

typedef struct {
    const char *name; /* the runtime's name for it, or a library's; interned; NULL if none */
    const char *at;   /* where in the text */
    CbCudaErrorKind kind;
} CbCudaMention;

/* The first error that `text` names, or whose message it quotes. */
CbCudaMention cb_cuda_error_find(const char *text, gsize length);

#endif
