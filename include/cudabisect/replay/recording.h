/* A recording: one launch of a kernel, with the memory that it can reach as that was before the
 * launch and as the passing side's kernel left it. Plain C.
 *
 * The file is a CbRecording, its regions, the kernel's name, and then for each region its
 * variable's name, which may be empty, and its two contents. Each name ends in a zero byte. */
#ifndef CUDABISECT_REPLAY_RECORDING_H
#define CUDABISECT_REPLAY_RECORDING_H

#include <inttypes.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CB_RECORDING_MAGIC "cudabisect launch 1\n"

enum { CB_MAX_ARGUMENT_BYTES = 32768, CB_ERROR_NAME_SIZE = 64, CB_CHECKSUM_START = 32 };

typedef struct {
    uint32_t grid[3], block[3], shared_bytes;
    uint32_t cluster[3]; /* 0 unless the launch gave one */
    uint32_t is_cooperative;
} CbLaunchShape;

/* A kernel's arguments, laid out as it gets them. */
typedef struct {
    uint32_t size;
    uint16_t owners[CB_MAX_ARGUMENT_BYTES / 8]; /* the argument that each word is part of */
    uint64_t words[CB_MAX_ARGUMENT_BYTES / 8];
} CbArguments;

/* An allocation, or a variable of the kernel's module. */
typedef struct {
    uint64_t address, size;
    uint64_t at; /* where in the file its name starts */
} CbRegion;

typedef struct {
    char magic[24];
    uint64_t checksum; /* of all that follows, from CB_CHECKSUM_START */
    uint64_t size;     /* of the file */
    uint64_t n_regions;
    uint64_t stack_bytes;
    uint64_t normal_us; /* how long the slower side's kernel took */
    CbLaunchShape shape;
    CbArguments arguments;
    CbRegion regions[]; /* by address */
} CbRecording;

/* Rounding alone seldom gives a launch more drift than this. */
enum { CB_USUAL_DRIFT = 256 };

/* How a result differs from the passing side's. The first difference is the one at the lowest
 * address. It is in a variable; or else `argument` points to it or to a place before it; or else
 * its allocation is one that no argument points into. */
typedef struct {
    uint64_t bytes;            /* that differ, in all. If it is 0, the rest means nothing. */
    char variable[256];        /* mangled, and cut to fit; or empty */
    int32_t argument;          /* from 0; or -1 */
    uint64_t offset;           /* in bytes, from the variable, the pointer or the allocation */
    uint32_t passing, failing; /* the four bytes there */

    /* The greatest difference, in ULPs of the greatest value that the kernel wrote near it;
     * infinite if it is as great as that value. Memory is read as floats or doubles, so this means
     * something only where the sides differ in rounding. */
    double drift;
} CbDifference;

typedef enum {
    CB_REPLAY_SAME,    /* as the passing side's result, in every byte */
    CB_REPLAY_DIFFERS, /* see `difference` */
    CB_REPLAY_REFUSED, /* the driver did not start the launch */
    CB_REPLAY_FAULTS,
    CB_REPLAY_HANGS,
    CB_REPLAY_UNUSABLE, /* the module does not load, or lacks the kernel, or a variable is resized
                         */
} CbReplayOutcome;

/* What came of running some module's kernel on a recording. */
typedef struct {
    CbReplayOutcome outcome;
    char error[CB_ERROR_NAME_SIZE]; /* the driver's, as in "CUDA_ERROR_ILLEGAL_ADDRESS"; or empty */
    CbDifference difference;
    uint64_t digest; /* of the memory that it left, to tell whether two results are the same */
    uint64_t kernel_us;
    bool is_moved; /* the memory is at other addresses, and its pointers were changed to fit */
} CbReplay;

/* How the replayer prints, with --sanitize, the digest of a kernel that ended. */
#define CB_REPLAY_DIGEST "  digest %016" PRIx64 "\n"

/* A quick digest that tells apart contents that differ by accident. It is never 0. */
uint64_t cb_checksum(const void *bytes, size_t size);

/* What is wrong with the file whose content is given, or NULL. Only a file that passes may be used
 * as a CbRecording. */
const char *cb_recording_check(const void *bytes, size_t size);

const char *cb_recording_kernel(const CbRecording *recording);
char *cb_region_variable(const CbRecording *recording, const CbRegion *region);
char *cb_region_before(const CbRecording *recording, const CbRegion *region);
char *cb_region_passing(const CbRecording *recording, const CbRegion *region);

/* Compares the device's memory with the passing side's result, and sets `difference` and `digest`.
 * `addresses` says where each region is, unless it is NULL. Returns 0 or the error of `download`,
 * which is cuMemcpyDtoH(). One thread at a time may call it. */
int cb_recording_compare(const CbRecording *recording, const uint64_t *addresses,
                         int (*download)(void *to, uint64_t from, size_t size), CbReplay *result);

#endif
