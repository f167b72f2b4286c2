#include "step_result.h"

static void clear_blob(void *blob)
{
    g_bytes_unref(((CbBlob *)blob)->bytes);
}

CbStepResult *cb_step_result_new(void)
{
    CbStepResult *yield = g_new0(CbStepResult, 1);
    yield->references = 1;
    yield->result = cb_process_result_new();
    yield->blobs = g_array_new(FALSE, FALSE, sizeof(CbBlob));
    g_array_set_clear_func(yield->blobs, clear_blob);
    g_mutex_init(&yield->lock);
    return yield;
}

CbStepResult *cb_step_result_ref(CbStepResult *yield)
{
    g_atomic_int_inc(&yield->references);
    return yield;
}

void cb_step_result_unref(CbStepResult *yield)
{
    if (!g_atomic_int_dec_and_test(&yield->references))
        return;
    cb_process_result_free(yield->result);
    g_array_unref(yield->blobs);
    g_free(yield->trouble);
    g_mutex_clear(&yield->lock);
    g_clear_pointer(&yield->second_opinion, cb_process_result_free);
    g_free(yield);
}

void cb_step_result_add(CbStepResult *yield, GBytes *bytes)
{
    cb_step_result_add_known(yield, bytes,
                             cb_digest_of(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)));
}

void cb_step_result_add_known(CbStepResult *yield, GBytes *bytes, CbDigest digest)
{
    CbBlob blob = { bytes, digest };
    g_array_append_val(yield->blobs, blob);
}

void cb_step_result_add_digest(CbStepResult *yield, CbDigest digest)
{
    cb_step_result_add_known(yield, g_bytes_new(NULL, 0), digest);
}

gboolean cb_step_result_take_result(CbStepResult *yield, CbProcessResult *result)
{
    if (!result)
        return FALSE;
    cb_process_result_free(yield->result);
    yield->result = result;
    return TRUE;
}

gboolean cb_step_result_succeeded(const CbStepResult *yield)
{
    return !yield->trouble && cb_process_succeeded(yield->result);
}

gsize cb_step_result_size(const CbStepResult *yield)
{
    gsize size = yield->result->out->len + yield->result->err->len;
    for (guint i = 0; i < yield->blobs->len; i++)
        size += g_bytes_get_size(g_array_index(yield->blobs, CbBlob, i).bytes);
    return size;
}
