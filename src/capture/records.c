#include "cudabisect/capture/records.h"

#include <unistd.h>

/* Paths are bytes, not UTF-8: "^ay" is such a string, and "^aay" a list of them. */
#define ORDERS_FORMAT "(^aayv^ay^ay^ay^aay^ay^ay^aybu)"
#define ORDERS_TYPE "(aayvayayayaayayayaybu)"
#define RECEIPT_FORMAT "(^ay^aay^ay^aaybbbxu^ay^ayu^ay^aay)"
#define RECEIPT_TYPE "(ayaayayaaybbbxuayayuayaay)"

#define ORDERS_FILE "orders"
#define RECEIPT_SUFFIX ".receipt"

static const char *text(const char *string)
{
    return string ? string : "";
}

static const char *const *list(char **strings)
{
    static const char *const none[] = { NULL };
    return strings ? (const char *const *)strings : none;
}

static gboolean save(GVariant *floating, const char *post, const char *name, GError **error)
{
    g_autoptr(GVariant) value = g_variant_ref_sink(floating);
    g_autofree char *path = g_build_filename(post, name, NULL);
    return g_file_set_contents(path, g_variant_get_data(value), (gssize)g_variant_get_size(value),
                               error);
}

static GVariant *load(const char *type, const char *post, const char *name, GError **error)
{
    g_autofree char *path = g_build_filename(post, name, NULL);
    char *bytes;
    gsize length;
    if (!g_file_get_contents(path, &bytes, &length, error))
        return NULL;
    return g_variant_ref_sink(
        g_variant_new_from_data(G_VARIANT_TYPE(type), bytes, length, FALSE, g_free, bytes));
}

gboolean cb_wrapper_settings_write(const CbWrapperSettings *o, const char *post, GError **error)
{
    g_autofree const char **options = cb_options_texts(o->options);
    GVariant *value =
        g_variant_new(ORDERS_FORMAT, options, cb_plan_pack(o->plan), text(o->work), text(o->mirror),
                      text(o->sources), list(o->binary_dirs), text(o->root), text(o->root_as),
                      text(o->cache_dir), o->any_language, o->jobs);
    return save(value, post, ORDERS_FILE, error);
}

CbWrapperSettings *cb_wrapper_settings_read(const char *post, GError **error)
{
    g_autoptr(GVariant) value = load(ORDERS_TYPE, post, ORDERS_FILE, error);
    if (!value)
        return NULL;
    CbWrapperSettings *o = g_new0(CbWrapperSettings, 1);
    g_auto(GStrv) options = NULL;
    g_autoptr(GVariant) plan = NULL;
    g_variant_get(value, ORDERS_FORMAT, &options, &plan, &o->work, &o->mirror, &o->sources,
                  &o->binary_dirs, &o->root, &o->root_as, &o->cache_dir, &o->any_language,
                  &o->jobs);
    o->options = cb_options_from_texts((const char *const *)options);
    o->plan = cb_plan_unpack(plan);
    return o;
}

void cb_wrapper_settings_free(CbWrapperSettings *orders)
{
    g_ptr_array_unref(orders->options);
    cb_plan_free(orders->plan);
    g_free(orders->work);
    g_free(orders->mirror);
    g_free(orders->sources);
    g_strfreev(orders->binary_dirs);
    g_free(orders->root);
    g_free(orders->root_as);
    g_free(orders->cache_dir);
    g_free(orders);
}

gboolean cb_call_record_write(const CbCallRecord *r, const char *post, GError **error)
{
    GVariant *value = g_variant_new(
        RECEIPT_FORMAT, text(r->nvcc), list(r->files), text(r->output), list(r->own), r->mixed,
        r->staged, r->overlapped, r->ended_us, r->diagnosis.fault, text(r->diagnosis.line),
        text(r->diagnosis.tool), r->objection, text(r->reason), list(r->notes));
    g_autofree char *name =
        g_strdup_printf("%d-%" G_GINT64_FORMAT RECEIPT_SUFFIX, getpid(), r->ended_us);
    return save(value, post, name, error);
}

static CbCallRecord *read_receipt(const char *post, const char *name, GError **error)
{
    g_autoptr(GVariant) value = load(RECEIPT_TYPE, post, name, error);
    if (!value)
        return NULL;
    CbCallRecord *r = g_new0(CbCallRecord, 1);
    g_variant_get(value, RECEIPT_FORMAT, &r->nvcc, &r->files, &r->output, &r->own, &r->mixed,
                  &r->staged, &r->overlapped, &r->ended_us, &r->diagnosis.fault, &r->diagnosis.line,
                  &r->diagnosis.tool, &r->objection, &r->reason, &r->notes);
    if (!*r->diagnosis.tool)
        g_clear_pointer(&r->diagnosis.tool, g_free);
    return r;
}

void cb_call_record_free(CbCallRecord *receipt)
{
    g_free(receipt->nvcc);
    g_strfreev(receipt->files);
    g_free(receipt->output);
    g_strfreev(receipt->own);
    cb_diagnosis_clear(&receipt->diagnosis);
    g_free(receipt->reason);
    g_strfreev(receipt->notes);
    g_free(receipt);
}

static int compare_receipts(const void *a, const void *b)
{
    const CbCallRecord *first = *(CbCallRecord *const *)a;
    const CbCallRecord *second = *(CbCallRecord *const *)b;
    int order = g_strcmp0(first->files[0], second->files[0]);
    return order ? order : g_strcmp0(first->output, second->output);
}

GPtrArray *cb_call_records_read(const char *post, GError **error)
{
    g_autoptr(GDir) dir = g_dir_open(post, 0, error);
    if (!dir)
        return NULL;
    g_autoptr(GPtrArray) receipts =
        g_ptr_array_new_with_free_func((GDestroyNotify)cb_call_record_free);
    for (const char *name; (name = g_dir_read_name(dir));) {
        if (!g_str_has_suffix(name, RECEIPT_SUFFIX))
            continue;
        CbCallRecord *receipt = read_receipt(post, name, error);
        if (!receipt)
            return NULL;
        g_ptr_array_add(receipts, receipt);
    }
    g_ptr_array_sort(receipts, compare_receipts);
    return g_steal_pointer(&receipts);
}
