/* An image is what a program gives the driver to load: a fatbin, or a front end's cubin or PTX. The
 * driver's hook replaces kernels by those of another image. */
#ifndef CUDABISECT_EXPLAIN_IMAGES_H
#define CUDABISECT_EXPLAIN_IMAGES_H

#include "variant.h"

typedef struct {
    char *unit, *name; /* the id of its unit on the failing side, and its file there */
    char *ptx_name;    /* that unit's file of PTX for it; NULL if nvlink made it, of several */
    char *ptx;         /* all the PTX of both sides */
    gsize own_length;  /* as in a CbHookRule */
    guint64 digest;    /* by which the hook knows it */
    GBytes *bytes[CB_HOOK_N_SIDES]; /* the own is the failing side's; the unfused may be NULL */
    CbWords *kernels;               /* mangled: those that are to be replaced */
    CbWords *cured; /* others, with faults of their own: they always come from the passing side */
} CbImage;

/* The images (CbImage) in which the two sides differ. Each starts with all of its kernels. */
GPtrArray *cb_images_list(const CbLocation *location, GError **error);

/* What `units`, which are of some other build, have in place of `image`; or NULL. */
GBytes *cb_image_read(const CbImage *image, const GPtrArray *units);

/* Gives those of `images` that have floating point their unfused pair. */
gboolean cb_images_unfuse(const CbLocation *location, const GPtrArray *images, GError **error);

/* Sets `bytes` to the guilty kernels that `made` has in place of `image`, unfused; or to NULL. */
gboolean cb_image_read_unfused(const CbLocation *location, CbImage *image,
                               const CbCompilation *made, GBytes **bytes, GError **error);

/* Adds a rule that replaces the image's `kernels` by those of `other`, and its `cured` ones too.
 * `ptx` is that of `other`, or NULL if it is one of the two sides. */
void cb_image_replace(const CbImage *image, GBytes *other, const char *ptx, CbHookPlan *plan);

#endif
