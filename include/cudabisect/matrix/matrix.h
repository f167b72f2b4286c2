/* A checked matrix: axes of options, and the cases to try them on. */
#ifndef CUDABISECT_MATRIX_MATRIX_H
#define CUDABISECT_MATRIX_MATRIX_H

#include "cudabisect/model/case.h"

typedef struct {
    char *label; /* the value's name, or else its text as typed */
    CbOptions *options;
    char *place; /* "FILE:LINE:COLUMN", or NULL if it is from no file */
} CbAxisValue;

typedef struct {
    char *name;
    GPtrArray *values; /* CbAxisValue; the first is the baseline */
} CbAxis;

/* Owns all that it points to. */
typedef struct {
    char *path;   /* absolute and free of links, or NULL if it is from no file */
    char *digest; /* SHA-256 of the file, or NULL */
    CbOptions *flags;
    char *flags_place, *axes_place; /* as a value's `place` */
    GPtrArray *axes;                /* CbAxis */
    GPtrArray *cases;               /* CbCase */
    CbOptions *options_files;       /* each file that -optf read flags from, as a CB_OPTION_FILE */
    GPtrArray *excluded;            /* the entries of `exclude`; see cb_space_excludes() */
    struct CbRows *included;        /* the cells of `include`, sorted; or NULL */
} CbMatrix;

/* Reads and checks a matrix. Every error is CB_ERROR_INPUT, and starts with FILE:LINE:COLUMN, or
 * with FILE if that cannot be read. */
CbMatrix *cb_matrix_load(const char *path, GError **error);

/* The same from memory, with no `path`. `name` is for messages; `dir` is absolute. */
CbMatrix *cb_matrix_parse(const char *name, const char *dir, const char *bytes, gsize length,
                          GError **error);

/* A matrix with nothing in it, to be filled from a command line. */
CbMatrix *cb_matrix_new(void);
void cb_matrix_free(CbMatrix *matrix);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CbMatrix, cb_matrix_free)

/* The matrix owns the axis. The axis keeps a reference to `options`. */
CbAxis *cb_matrix_add_axis(CbMatrix *matrix, const char *name);
void cb_axis_add_value(CbAxis *axis, const char *label, CbOptions *options);

/* All that case `c` may be given, with no regard to which option replaces which; and the matrix's
 * options files. */
CbOptions *cb_matrix_possible_options(const CbMatrix *matrix, const CbCase *c);

/* The place of the first flags or value that has `option`, or NULL. */
const char *cb_matrix_place_of(const CbMatrix *matrix, const CbOption *option);

/* Drops all cases but those in `names`, if there are any. A name that no case has is
 * CB_ERROR_INPUT. */
gboolean cb_matrix_select_cases(CbMatrix *matrix, const char *const *names, GError **error);

#endif
