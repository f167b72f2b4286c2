/* How far the result of a launch has drifted from the passing side's. */
#include "cudabisect/replay/recording.h"

#include <fenv.h>
#include <float.h>
#include <glib.h>
#include <math.h>
#include <string.h>

enum { N_VALUES = 8 };

/* The memory starts as `before` in each place. */
typedef struct {
    const char *name;
    gboolean are_floats;
    double before, passing[N_VALUES], found[N_VALUES];
    double drift; /* as a part of the greatest value */
} Case;

#define THIRDS(a, b)                                                                               \
    {                                                                                              \
        a, b, 1. / 3, 2. / 3, 4. / 3, 5. / 3, 7. / 3, 10                                           \
    }

static const Case cases[] = {
    { "same", FALSE, 0, THIRDS(1, 2), THIRDS(1, 2), 0 },
    { "last-bit-of-a-double", FALSE, 0, THIRDS(1, 2), THIRDS(1 + 0x1p-52, 2), 0x1p-52 / 10 },
    { "last-bit-of-a-float", TRUE, 0, THIRDS(1, 2), THIRDS(1 + 0x1p-23, 2), 0x1p-23 / 10 },
    { "doubles", FALSE, 0, THIRDS(1, 2), THIRDS(1.5, 3), 0.1 },
    { "first-float-of-a-pair", TRUE, 0, THIRDS(1, 2), THIRDS(1.5, 2), 0.05 },
    { "noise-in-place-of-zero", FALSE, 5, THIRDS(0, 2), THIRDS(1e-17, 2), 1e-18 },
    { "sign-of-zero", FALSE, 5, THIRDS(0, 2), THIRDS(-0., 2), 0 },
    { "unwritten-values-give-no-scale", FALSE, 1e30, THIRDS(1e30, 2), THIRDS(1e30, 3), 0.1 },
    { "beyond-all-values", FALSE, 0, THIRDS(1, 2), THIRDS(100, 2), INFINITY },
    { "nan", TRUE, 0, THIRDS(1, 2), THIRDS(NAN, 2), INFINITY },
    { "nan-on-both-sides", FALSE, 0, THIRDS(NAN, 2), THIRDS(NAN, 3), 0.1 },
};

static char device[N_VALUES * sizeof(double)];

static int download(void *to, G_GNUC_UNUSED uint64_t from, size_t size)
{
    memcpy(to, device, size);
    return 0;
}

static void store(const Case *c, char *memory, size_t index, double value)
{
    if (c->are_floats)
        memcpy(memory + index * sizeof(float), &(float){ (float)value }, sizeof(float));
    else
        memcpy(memory + index * sizeof value, &value, sizeof value);
}

static void test_case(const void *row)
{
    const Case *c = row;
    size_t at = sizeof(CbRecording) + sizeof(CbRegion) + 1;
    size_t size = N_VALUES * (c->are_floats ? sizeof(float) : sizeof(double));
    g_autofree CbRecording *recording = g_malloc0(at + 1 + 2 * size);
    recording->n_regions = 1;
    recording->regions[0] = (CbRegion){ .address = 1, .size = size, .at = at };
    for (size_t i = 0; i < N_VALUES; i++) {
        store(c, cb_region_before(recording, recording->regions), i, c->before);
        store(c, cb_region_passing(recording, recording->regions), i, c->passing[i]);
        store(c, device, i, c->found[i]);
    }
    CbReplay replay;
    feclearexcept(FE_ALL_EXCEPT);
    g_assert_cmpint(cb_recording_compare(recording, NULL, download, &replay), ==, 0);
    g_assert_cmpint(fetestexcept(FE_ALL_EXCEPT), ==, 0);
    double drift = replay.difference.drift * (c->are_floats ? FLT_EPSILON : DBL_EPSILON);
    g_assert_cmpfloat(drift, >=, c->drift * 0.999);
    g_assert_cmpfloat(drift, <=, c->drift * 1.001);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *path = g_strconcat("/drift/", cases[i].name, NULL);
        g_test_add_data_func(path, &cases[i], test_case);
    }
    return g_test_run();
}
