/* The options of each cell. */
#include "fitted.h"

static CbOptions *fit(const CbSpace *space, const CbOptions *options)
{
    CbOptions *fitted = cb_options_resolve_native(options, space->sm);
    for (guint i = fitted->len; i-- > 0;) {
        if (cb_options_at(fitted, i)->kind == CB_OPTION_BUILD_TYPE &&
            space->c->kind != CB_CASE_CMAKE)
            g_ptr_array_remove_index(fitted, i);
    }
    return fitted;
}

CbOptions *cb_space_layer(const CbSpace *space, const CbOptions *base, const CbOptions *over)
{
    g_autoptr(CbOptions) fitted = fit(space, over);
    return cb_options_layer(base, fitted);
}

CbSpace *cb_space_new(const CbMatrix *matrix, const CbCase *c, guint sm)
{
    CbSpace *space = g_new(CbSpace, 1);
    *space = (CbSpace){ .matrix = matrix, .c = c, .sm = sm, .n_axes = matrix->axes->len };
    g_autoptr(CbOptions) flags = fit(space, matrix->flags);
    space->common = cb_space_layer(space, flags, c->flags);
    space->sizes = g_new(guint, space->n_axes);
    space->values = g_new(CbOptions **, space->n_axes);
    for (guint axis = 0; axis < space->n_axes; axis++) {
        const GPtrArray *values = ((const CbAxis *)matrix->axes->pdata[axis])->values;
        space->sizes[axis] = values->len;
        space->values[axis] = g_new(CbOptions *, values->len);
        for (guint i = 0; i < values->len; i++)
            space->values[axis][i] = fit(space, ((const CbAxisValue *)values->pdata[i])->options);
    }
    return space;
}

void cb_space_free(CbSpace *space)
{
    if (!space)
        return;
    for (guint axis = 0; axis < space->n_axes; axis++) {
        for (guint i = 0; i < space->sizes[axis]; i++)
            g_ptr_array_unref(space->values[axis][i]);
        g_free(space->values[axis]);
    }
    g_free(space->values);
    g_free(space->sizes);
    g_ptr_array_unref(space->common);
    g_free(space);
}

const CbMatrix *cb_space_matrix(const CbSpace *space)
{
    return space->matrix;
}

CbOptions *cb_space_options(const CbSpace *space, const guint *row)
{
    CbOptions *options = cb_options_copy(space->common);
    for (guint axis = 0; axis < space->n_axes; axis++)
        cb_options_override(options, space->values[axis][row ? row[axis] : 0]);
    return options;
}
