/* The hook and the replayer are built from this file too, so it cannot use GLib. */
#include "cudabisect/replay/recording.h"

#include <fenv.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

static uint64_t mix(uint64_t sum, uint64_t word)
{
    sum = (sum ^ word) * 0x9E3779B97F4A7C15;
    return sum ^ sum >> 29;
}

/* Four sums, which the processor works on at once. */
uint64_t cb_checksum(const void *bytes, size_t size)
{
    uint64_t sums[4] = { 1, 2, 3, 4 }, words[4], rest[4] = { 0 };
    const char *next = bytes;
    for (size_t left = size / sizeof words; left > 0; left--, next += sizeof words) {
        memcpy(words, next, sizeof words);
        for (int i = 0; i < 4; i++)
            sums[i] = mix(sums[i], words[i]);
    }
    memcpy(rest, next, size % sizeof words);
    uint64_t sum = size;
    for (int i = 0; i < 4; i++)
        sum = mix(mix(sum, sums[i]), rest[i]);
    return sum ? sum : 1;
}

const char *cb_recording_kernel(const CbRecording *recording)
{
    return (const char *)(recording->regions + recording->n_regions);
}

char *cb_region_variable(const CbRecording *recording, const CbRegion *region)
{
    return (char *)recording + region->at;
}

char *cb_region_before(const CbRecording *recording, const CbRegion *region)
{
    return strchr(cb_region_variable(recording, region), '\0') + 1;
}

char *cb_region_passing(const CbRecording *recording, const CbRegion *region)
{
    return cb_region_before(recording, region) + region->size;
}

static bool has_sound_layout(const CbRecording *recording)
{
    const uint64_t max_address = UINT64_MAX / 4;
    const char *start = (const char *)recording, *end = start + recording->size;
    if (recording->n_regions > (recording->size - sizeof *recording) / sizeof(CbRegion))
        return false;
    const char *next = cb_recording_kernel(recording);
    next += strnlen(next, (size_t)(end - next)) + 1;
    uint64_t lowest = 1;
    for (uint64_t i = 0; i < recording->n_regions; i++) {
        const CbRegion *region = &recording->regions[i];
        if (next >= end || region->at != (uint64_t)(next - start) || region->address < lowest ||
            region->address > max_address)
            return false;
        next += strnlen(next, (size_t)(end - next)) + 1;
        if (next > end || region->size == 0 || region->size > (uint64_t)(end - next) / 2)
            return false;
        next += 2 * region->size;
        lowest = region->address + region->size;
    }
    return next == end && recording->arguments.size <= CB_MAX_ARGUMENT_BYTES;
}

const char *cb_recording_check(const void *bytes, size_t size)
{
    const CbRecording *recording = bytes;
    if (size < sizeof recording->magic ||
        memcmp(bytes, (char[sizeof recording->magic]){ CB_RECORDING_MAGIC },
               sizeof recording->magic) != 0)
        return "it is not a recorded launch";
    if (size < sizeof *recording || size < recording->size)
        return "it is cut short";
    uint64_t sum = cb_checksum((const char *)bytes + CB_CHECKSUM_START, size - CB_CHECKSUM_START);
    return size == recording->size && sum == recording->checksum && has_sound_layout(recording)
               ? NULL
               : "it is damaged";
}

/* Several arguments may point into one allocation, so the nearest before the place is taken. */
static void name_place(const CbRecording *recording, const CbRegion *region, uint64_t offset,
                       CbDifference *difference)
{
    const CbArguments *arguments = &recording->arguments;
    (void)snprintf(difference->variable, sizeof difference->variable, "%s",
                   cb_region_variable(recording, region));
    difference->argument = -1;
    difference->offset = offset;
    for (uint32_t i = 0; !*difference->variable && i < arguments->size / 8; i++) {
        uint64_t distance = region->address + offset - arguments->words[i];
        if (distance < difference->offset + (difference->argument < 0)) {
            difference->argument = arguments->owners[i];
            difference->offset = distance;
        }
    }
}

/* Some memory as it was before the launch, after the passing side, and after this one. */
typedef struct {
    const char *before, *passing, *found;
    size_t size;
} Contents;

static bool is_written(const Contents *contents, size_t at, size_t size)
{
    return memcmp(contents->before + at, contents->passing + at, size) != 0 ||
           memcmp(contents->before + at, contents->found + at, size) != 0;
}

/* Floats that lie side by side are mostly of like size. The halves of a double are not. */
static bool holds_floats(const Contents *contents)
{
    const float like = 1 << 16;
    long votes = 0;
    for (size_t at = 0; at + sizeof(double) <= contents->size; at += sizeof(double)) {
        float halves[2];
        memcpy(halves, contents->passing + at, sizeof halves);
        float ratio = fabsf(halves[0] / halves[1]);
        if (halves[0] != 0 && halves[1] != 0 && is_written(contents, at, sizeof halves))
            votes += ratio < like && ratio > 1 / like ? 1 : -1;
    }
    return votes > 0 || contents->size % sizeof(double) != 0;
}

static double read_number(const char *bytes, size_t size)
{
    union {
        float narrow;
        double wide;
    } number;
    memcpy(&number, bytes, size);
    return size == sizeof(float) ? number.narrow : number.wide;
}

static double measure_drift(const Contents *contents)
{
    size_t step = holds_floats(contents) ? sizeof(float) : sizeof(double);
    double ulp = step == sizeof(float) ? FLT_EPSILON : DBL_EPSILON, scale = 0, most = 0;
    for (size_t at = 0; at + step <= contents->size; at += step) {
        if (!is_written(contents, at, step))
            continue;
        double passing = read_number(contents->passing + at, step);
        double distance = fabs(read_number(contents->found + at, step) - passing);
        if (!isfinite(distance) && memcmp(contents->found + at, contents->passing + at, step) != 0)
            return INFINITY;
        scale = isfinite(passing) && fabs(passing) > scale ? fabs(passing) : scale;
        most = distance > most ? distance : most;
    }
    return most == 0 ? 0 : most < scale ? most / scale / ulp : INFINITY;
}

/* The hook does this on a thread of the user's program, which may trap or report floating-point
 * exceptions. */
static void add_drift(const Contents *contents, CbDifference *difference)
{
    fenv_t of_program;
    feholdexcept(&of_program);
    difference->drift = fmax(difference->drift, measure_drift(contents));
    fesetenv(&of_program);
}

int cb_recording_compare(const CbRecording *recording, const uint64_t *addresses,
                         int (*download)(void *to, uint64_t from, size_t size), CbReplay *result)
{
    static char found[1 << 22];
    CbDifference *difference = &result->difference;
    *difference = (CbDifference){ 0 };
    result->digest = 0;
    for (uint64_t i = 0; i < recording->n_regions; i++) {
        const CbRegion *region = &recording->regions[i];
        for (uint64_t start = 0; start < region->size; start += sizeof found) {
            const char *passing = cb_region_passing(recording, region) + start;
            size_t size = region->size - start < sizeof found ? region->size - start : sizeof found;
            int error = download(found, (addresses ? addresses[i] : region->address) + start, size);
            if (error)
                return error;
            if (memcmp(found, passing, size) == 0)
                continue;
            result->digest = mix(mix(result->digest, region->at + start), cb_checksum(found, size));
            add_drift(
                &(Contents){ cb_region_before(recording, region) + start, passing, found, size },
                difference);
            for (size_t at = 0; at < size; at++) {
                if (found[at] == passing[at] || difference->bytes++ > 0)
                    continue;
                size_t word = at / 4 * 4, length = size - word < 4 ? size - word : 4;
                memcpy(&difference->passing, passing + word, length);
                memcpy(&difference->failing, found + word, length);
                name_place(recording, region, start + word, difference);
            }
        }
    }
    return 0;
}
