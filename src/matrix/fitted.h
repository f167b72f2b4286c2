/* What a space is made of, for the files that implement space.h. */
#ifndef CUDABISECT_MATRIX_FITTED_H
#define CUDABISECT_MATRIX_FITTED_H

#include "rules.h"

struct CbSpace {
    const CbMatrix *matrix;
    const CbCase *c;
    guint sm;
    guint n_axes;
    guint *sizes;        /* the number of values of each axis */
    CbOptions *common;   /* the matrix's flags and the case's */
    CbOptions ***values; /* by axis and value, fitted to the case */
};

#endif
