#include "setting.h"

#include "cudabisect/base/error.h"
#include "cudabisect/base/intern.h"

/* What sm_native stands for where there is neither a GPU nor an nvcc to ask. */
enum { OLDEST_CURRENT_SM = 75 };

/* All that the case may be given, with no regard to which replaces which. */
static CbOptions *possible_options(const CbSession *session, const CbCase *c)
{
    CbOptions *all = cb_matrix_possible_options(session->matrix, c);
    for (guint i = 0; session->extra && i < session->extra->len; i++)
        g_ptr_array_add(all, session->extra->pdata[i]);
    return all;
}

static gboolean has_native_target(const CbOptions *options)
{
    g_autoptr(CbOptions) resolved = cb_options_resolve_native(options, OLDEST_CURRENT_SM);
    for (guint i = 0; i < options->len; i++)
        if (!cb_options_contain(resolved, cb_options_at(options, i)))
            return TRUE;
    return FALSE;
}

static CbGpus *find_gpus(const CbSession *session, GError **error)
{
    gboolean runs = FALSE;
    gboolean native = FALSE;
    for (guint i = 0; i < session->matrix->cases->len; i++) {
        const CbCase *c = session->matrix->cases->pdata[i];
        g_autoptr(CbOptions) options = possible_options(session, c);
        runs |= c->gpu && session->work && !session->header.build_only;
        native |= has_native_target(options);
    }
    if (!runs && !native)
        return cb_gpus_none("none is needed");

    g_autoptr(CbGpus) gpus = cb_gpus_find(session->args->gpus, error);
    if (gpus && runs) {
        cb_gpus_hold(gpus);
        if (!cb_gpus_keep_working(gpus, error))
            return NULL;
    }
    return g_steal_pointer(&gpus);
}

/* The toolkit that `options` choose. A script may do without, as may a mere plan. */
static gboolean find_toolkit(const CbSession *session, const CbCase *c, const CbOptions *options,
                             const CbToolkit **toolkit, GError **error)
{
    g_autoptr(CbOptions) anchored = cb_options_anchor(options, c->dir);
    const char *named = cb_options_value_of(anchored, CB_OPTION_COMPILER);
    const char *nvcc = named ? named : session->args->nvcc;
    gboolean optional = !session->work || (cb_case_traits(c)->hides_compiles && !nvcc);
    *toolkit = cb_toolkit_get(nvcc, optional ? NULL : error);
    return *toolkit || optional;
}

/* Notes each toolkit among the case's inputs. The newest default target is one that all accept. */
static gboolean add_toolkits(const CbSession *session, const CbCase *c, const CbOptions *options,
                             CbCaseSetting *its, GError **error)
{
    for (guint i = 0; i < options->len; i++) {
        const CbOption *option = cb_options_at(options, i);
        if (option->kind != CB_OPTION_COMPILER)
            continue;
        g_autoptr(CbOptions) alone = g_ptr_array_new();
        g_ptr_array_add(alone, (gpointer)option);
        const CbToolkit *toolkit;
        if (!find_toolkit(session, c, alone, &toolkit, error)) {
            const char *place = cb_matrix_place_of(session->matrix, option);
            g_prefix_error(error, "%s: ", place ? place : option->text);
            return FALSE;
        }
        if (toolkit) {
            g_hash_table_insert(its->digests, (gpointer)cb_intern(option->text),
                                (gpointer)cb_intern(toolkit->version));
            its->sm = MAX(its->sm, toolkit->default_sm);
        }
    }
    return TRUE;
}

static gboolean set_case(CbSession *session, CbSetting *setting, guint index, GError **error)
{
    const CbCase *c = session->matrix->cases->pdata[index];
    CbCaseSetting *its = &g_array_index(setting->cases, CbCaseSetting, index);
    g_autoptr(CbOptions) options = possible_options(session, c);
    its->inputs = cb_inputs_new(c, options, session->args->out_dir);
    its->digests = cb_inputs_digests(its->inputs);

    g_autoptr(CbSpace) space = cb_space_new(session->matrix, c, OLDEST_CURRENT_SM);
    g_autoptr(CbOptions) cell = cb_space_options(space, NULL);
    g_autoptr(CbOptions) baseline = cb_options_layer(cell, session->extra);
    const CbToolkit *toolkit;
    if (!add_toolkits(session, c, options, its, error) ||
        !find_toolkit(session, c, baseline, &toolkit, error))
        return FALSE;
    if (toolkit && !session->header.nvcc) {
        session->header.nvcc = cb_intern(toolkit->version);
        session->header.host_compiler = cb_intern(toolkit->host_compiler);
    }

    /* Cases take turns among the GPUs, which spreads them over models in proportion. */
    const GPtrArray *devices = setting->gpus->devices;
    its->gpu = devices->len ? devices->pdata[index % devices->len] : NULL;
    if (!its->gpu && c->gpu && session->work && !session->header.build_only)
        g_ptr_array_add(setting->notes, g_strdup("With no GPU, a program is run only if it is said "
                                                 "to need none: by --host-only, or 'gpu: false'."));
    its->sm = MAX(its->sm, toolkit ? toolkit->default_sm : OLDEST_CURRENT_SM);
    if (its->gpu)
        its->sm = its->gpu->sm;
    else if (has_native_target(options))
        g_ptr_array_add(
            setting->notes,
            g_strdup_printf("There is no GPU, so sm_native and compute_native stand for "
                            "nvcc's default target, %u.",
                            its->sm));
    return TRUE;
}

static void clear_case_setting(gpointer data)
{
    CbCaseSetting *its = data;
    g_clear_pointer(&its->inputs, cb_inputs_free);
    g_clear_pointer(&its->digests, g_hash_table_unref);
}

CbSetting *cb_setting_new(CbSession *session, GError **error)
{
    CbGpus *gpus = find_gpus(session, error);
    if (!gpus)
        return NULL;
    g_autoptr(CbSetting) setting = g_new0(CbSetting, 1);
    setting->gpus = gpus;
    setting->notes = g_ptr_array_new_with_free_func(g_free);
    setting->cases = g_array_new(FALSE, TRUE, sizeof(CbCaseSetting));
    g_array_set_clear_func(setting->cases, clear_case_setting);
    g_array_set_size(setting->cases, session->matrix->cases->len);

    setting->gpu_names = g_new0(const char *, gpus->devices->len + 1);
    for (guint i = 0; i < gpus->devices->len; i++)
        setting->gpu_names[i] = cb_intern(((const CbGpu *)gpus->devices->pdata[i])->name);
    session->header.gpus = setting->gpu_names;
    session->header.driver = cb_intern(gpus->driver);

    for (guint i = 0; i < setting->cases->len; i++)
        if (!set_case(session, setting, i, error))
            return NULL;
    return g_steal_pointer(&setting);
}

void cb_setting_free(CbSetting *setting)
{
    g_array_unref(setting->cases);
    g_ptr_array_unref(setting->notes);
    cb_gpus_free(setting->gpus);
    g_free(setting->gpu_names);
    g_free(setting);
}
