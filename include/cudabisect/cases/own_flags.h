/* What a project's compilers were told in one of its builds, and where its build files say so. */
#ifndef CUDABISECT_CASES_OWN_FLAGS_H
#define CUDABISECT_CASES_OWN_FLAGS_H

#include "cudabisect/cases/build.h"

/* Paths, libraries and outputs are not among these flags. Each list has a flag once. */
typedef struct {
    CbOptions *own;          /* the project's flags that no option displaced in some call */
    CbOptions *given;        /* the flags that some call had in the end, the options' among them */
    CbOptions *removed;      /* the flags that an option without=FLAG took out of some call */
    CbOptions *not_found;    /* the flags that such an option names, and no call had */
    char *digest;            /* equal for builds that gave each file the same compiler and flags */
    gboolean has_host_files; /* gcc or clang compiled a source, and got no option for it */
} CbRecordedFlags;

/* Of the build of `c` with `options` and no plan. NULL if this process has made no such build, as
 * for any case but a project. It lasts as long as the builder. */
const CbRecordedFlags *cb_builder_recorded_flags(CbBuilder *builder, const CbCase *c,
                                                 const CbOptions *options);

/* Whether builds of `c` had the option without=`flag`, and none of them had the flag to remove. */
gboolean cb_builder_found_none_to_remove(CbBuilder *builder, const CbCase *c, const CbOption *flag);

/* The lines of the project's build files that spell `flag`, as "Makefile:3". The caller frees them.
 */
char **cb_builder_find_flag(CbBuilder *builder, const CbCase *c, const CbOption *flag);

#endif
