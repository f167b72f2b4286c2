#include "cudabisect/matrix/matrix.h"

#include "cudabisect/base/error.h"
#include "rows.h"

static void free_value(void *data)
{
    CbAxisValue *value = data;
    g_free(value->label);
    g_ptr_array_unref(value->options);
    g_free(value->place);
    g_free(value);
}

static void free_axis(void *data)
{
    CbAxis *axis = data;
    g_free(axis->name);
    g_ptr_array_unref(axis->values);
    g_free(axis);
}

CbMatrix *cb_matrix_new(void)
{
    CbMatrix *matrix = g_new0(CbMatrix, 1);
    matrix->flags = g_ptr_array_new();
    matrix->axes = g_ptr_array_new_with_free_func(free_axis);
    matrix->cases = g_ptr_array_new_with_free_func((GDestroyNotify)cb_case_free);
    matrix->options_files = g_ptr_array_new();
    matrix->excluded = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    return matrix;
}

void cb_matrix_free(CbMatrix *matrix)
{
    g_free(matrix->path);
    g_free(matrix->digest);
    g_ptr_array_unref(matrix->flags);
    g_free(matrix->flags_place);
    g_free(matrix->axes_place);
    g_ptr_array_unref(matrix->axes);
    g_ptr_array_unref(matrix->cases);
    g_ptr_array_unref(matrix->options_files);
    g_ptr_array_unref(matrix->excluded);
    cb_rows_free(matrix->included);
    g_free(matrix);
}

CbAxis *cb_matrix_add_axis(CbMatrix *matrix, const char *name)
{
    CbAxis *axis = g_new(CbAxis, 1);
    axis->name = g_strdup(name);
    axis->values = g_ptr_array_new_with_free_func(free_value);
    g_ptr_array_add(matrix->axes, axis);
    return axis;
}

void cb_axis_add_value(CbAxis *axis, const char *label, CbOptions *options)
{
    CbAxisValue *value = CB_NEW(CbAxisValue, .label = g_strdup(label),
                                .options = options ? g_ptr_array_ref(options) : g_ptr_array_new());
    g_ptr_array_add(axis->values, value);
}

CbOptions *cb_matrix_possible_options(const CbMatrix *matrix, const CbCase *c)
{
    CbOptions *all = cb_options_copy(matrix->flags);
    cb_options_append(all, c->flags);
    CB_FOR_EACH (const CbAxis, axis, matrix->axes)
        CB_FOR_EACH (const CbAxisValue, value, axis->values)
            cb_options_append(all, value->options);
    cb_options_append(all, matrix->options_files);
    return all;
}

const char *cb_matrix_place_of(const CbMatrix *matrix, const CbOption *option)
{
    if (cb_options_contain(matrix->flags, option))
        return matrix->flags_place;
    CB_FOR_EACH (const CbCase, c, matrix->cases)
        if (cb_options_contain(c->flags, option))
            return c->flags_place;
    CB_FOR_EACH (const CbAxis, axis, matrix->axes) {
        CB_FOR_EACH (const CbAxisValue, value, axis->values)
            if (cb_options_contain(value->options, option))
                return value->place;
    }
    return NULL;
}

gboolean cb_matrix_select_cases(CbMatrix *matrix, const char *const *names, GError **error)
{
    if (!names || !*names)
        return TRUE;
    g_autofree const char **known = g_new0(const char *, matrix->cases->len + 1);
    for (guint i = 0; i < matrix->cases->len; i++)
        known[i] = ((const CbCase *)matrix->cases->pdata[i])->name;
    for (const char *const *name = names; *name; name++) {
        if (!g_strv_contains(known, *name)) {
            g_autofree char *hint = cb_nearest_hint(*name, known);
            return cb_fail(error, CB_ERROR_INPUT, "there is no case '%s'\nhint: %s", *name, hint);
        }
    }
    for (guint i = matrix->cases->len; i-- > 0;) {
        if (!g_strv_contains(names, known[i]))
            g_ptr_array_remove_index(matrix->cases, i);
    }
    return TRUE;
}
