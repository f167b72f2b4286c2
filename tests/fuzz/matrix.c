/* Any file is refused with a place, or gives a matrix whose cells are all allowed. */
#include "cudabisect/base/error.h"
#include "cudabisect/matrix/space.h"

#include <stdint.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum { MAX_CELLS = 300 };

/* Takes `rows`. */
static void check_rows(const CbSpace *space, CbRows *rows)
{
    g_assert_nonnull(rows);
    for (guint axis = 0; axis < cb_space_matrix(space)->axes->len; axis++)
        g_assert_cmpuint(cb_rows_at(rows, 0)[axis], ==, 0);
    for (guint i = 0; i < cb_rows_count(rows); i++) {
        g_autoptr(CbOptions) options = cb_space_options(space, cb_rows_at(rows, i));
        g_assert_false(cb_space_excludes(space, options));
    }
    g_array_unref(cb_space_shard(space, rows, 2, 3, 1));
    cb_rows_free(rows);
}

static void check_matrix(const CbMatrix *matrix)
{
    double n_cells = 1;
    for (guint i = 0; i < matrix->axes->len; i++)
        n_cells *= ((const CbAxis *)matrix->axes->pdata[i])->values->len;
    if (n_cells > MAX_CELLS)
        return;
    g_autoptr(CbSpace) space = cb_space_new(matrix, matrix->cases->pdata[0], 90);
    check_rows(space, cb_space_all(space, NULL));
    check_rows(space, cb_space_cover(space, NULL, NULL, NULL));
    check_rows(space, cb_space_neighbours(space));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* With no slash, and no folder, a glob does not walk this machine's files. */
    g_autofree char *bytes = g_malloc(size + 1);
    for (size_t i = 0; i < size; i++)
        bytes[i] = (char)(data[i] == '/' ? '_' : data[i]);

    g_autoptr(GError) error = NULL;
    g_autoptr(CbMatrix) matrix = cb_matrix_parse("m", "/nowhere", bytes, size, &error);
    if (matrix) {
        check_matrix(matrix);
    } else {
        g_assert_error(error, CB_ERROR, CB_ERROR_INPUT);
        g_assert_true(g_str_has_prefix(error->message, "m:") && g_ascii_isdigit(error->message[2]));
    }
    return 0;
}
