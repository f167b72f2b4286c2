/* Finds, in a module that a program loads, the PTX from which its code for a GPU was made. */
#ifndef CUDABISECT_TOOLCHAIN_MODULE_PTX_H
#define CUDABISECT_TOOLCHAIN_MODULE_PTX_H

#include <glib.h>

typedef struct {
    char *text;   /* NULL if the module has no PTX that can be assembled for that GPU by itself */
    char **flags; /* that ptxas was given, with the target, as in -arch=sm_90 */
} CbModulePtx;

void cb_module_ptx_clear(CbModulePtx *ptx);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CbModulePtx, cb_module_ptx_clear)

/* Chooses for a GPU such as 90 from `listing`, which is PTX or the output of `cuobjdump -ptx`. */
CbModulePtx cb_module_ptx_choose(const char *listing, guint sm);

/* The same for the file `image`: a fatbin, a cubin or PTX. cuobjdump, which a fatbin needs, is
 * looked for in `tools_dir` and then on PATH. */
gboolean cb_module_ptx_read(const char *image, guint sm, const char *tools_dir, CbModulePtx *ptx,
                            GError **error);

/* A cubin holds no PTX. These two keep that, and its flags, in `folder` and find it again. */
gboolean cb_module_ptx_keep(const char *folder, GBytes *cubin, const char *ptx,
                            const char *const *flags, GError **error);
CbModulePtx cb_module_ptx_recall(const char *folder, GBytes *cubin);

#endif
