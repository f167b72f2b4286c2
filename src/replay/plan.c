/* A plan is the files that the hook will find in its folder. */
#include "cudabisect/base/bytes.h"
#include "cudabisect/base/shutdown.h"
#include "cudabisect/base/words.h"
#include "cudabisect/capture/libraries.h"
#include "cudabisect/replay/hook.h"

#include <string.h>

struct CbHookPlan {
    GHashTable *files; /* name -> GBytes */
    gboolean runs_kernels, compares;
};

guint64 cb_hook_digest(GBytes *image)
{
    gsize size;
    const void *bytes = g_bytes_get_data(image, &size);
    return size ? cb_checksum(bytes, cb_image_size(bytes, size)) : 0;
}

CbHookPlan *cb_hook_plan_new(const CbHookLimits *limits)
{
    /* Field by field, since the padding goes into the key. */
    CbHookLimits *settings = g_new0(CbHookLimits, 1);
    if (limits) {
        settings->keeps_images = limits->keeps_images;
        settings->compares_all = limits->compares_all;
        settings->measures_drift = limits->measures_drift;
        settings->budget_s = limits->budget_s;
        settings->max_bytes = limits->max_bytes;
        settings->stack_bytes = limits->stack_bytes;
        settings->waits_always = limits->waits_always;
        settings->wait_until = limits->wait_until;
        settings->delays = limits->delays;
        settings->only_rank = limits->only_rank;
    }
    CbHookPlan *plan = g_new0(CbHookPlan, 1);
    plan->files = cb_table_new((GDestroyNotify)g_bytes_unref);
    g_hash_table_insert(plan->files, g_strdup("settings"),
                        g_bytes_new_take(settings, sizeof *settings));
    return plan;
}

void cb_hook_plan_free(CbHookPlan *plan)
{
    g_hash_table_unref(plan->files);
    g_free(plan);
}

static void add_file(CbHookPlan *plan, guint64 module, const char *suffix, GBytes *content)
{
    g_hash_table_insert(plan->files, g_strdup_printf(CB_HOOK_MODULE_FILE, ".", module, suffix),
                        g_bytes_ref(content));
}

void cb_hook_plan_add(CbHookPlan *plan, const CbHookRule *rule)
{
    g_assert(rule->images[CB_HOOK_OTHER] || rule->action == CB_HOOK_COMPARE);
    g_autoptr(GBytes) rules = cb_rules_write(rule);
    add_file(plan, rule->module, "rules", rules);
    for (int side = CB_HOOK_OTHER; side < CB_HOOK_N_SIDES; side++)
        if (rule->images[side])
            add_file(plan, rule->module, (char[]){ (char)('0' + side), '\0' }, rule->images[side]);
    plan->runs_kernels = TRUE;
    plan->compares |= rule->action == CB_HOOK_COMPARE;
}

void cb_hook_plan_wait_after(CbHookPlan *plan, const GArray *callers)
{
    GString *text = g_string_new(NULL);
    CB_FOR_EACH_STRUCT (const guint64, digest, callers)
        g_string_append_printf(text, CB_HOOK_DIGEST "\n", *digest);
    g_hash_table_insert(plan->files, g_strdup("waits"), g_string_free_to_bytes(text));
}

gboolean cb_hook_plan_has_rules(const CbHookPlan *plan)
{
    return g_hash_table_size(plan->files) > 1;
}

static char *digest_settings(GBytes *content)
{
    CbHookLimits settings;
    memcpy(&settings, g_bytes_get_data(content, NULL), sizeof settings);
    settings.budget_s = 0;
    return g_compute_checksum_for_data(G_CHECKSUM_SHA256, (const guchar *)&settings,
                                       sizeof settings);
}

char *cb_hook_plan_key(const CbHookPlan *plan)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autofree const char **names = cb_words_keys(plan->files);
    for (const char **name = names; *name; name++) {
        GBytes *content = g_hash_table_lookup(plan->files, *name);
        g_autofree char *digest = g_str_equal(*name, "settings")
                                      ? digest_settings(content)
                                      : g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, content);
        g_string_append_printf(text, "%s %s\n", *name, digest);
    }
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, text->str, -1);
}

char **cb_hook_prepare(const CbHookPlan *plan, const char *folder, const char *const *env,
                       GError **error)
{
    CB_FOR_EACH_ENTRY (name, content, plan->files) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        if (!cb_bytes_write(path, content, FALSE, error))
            return NULL;
    }
    g_autofree char *preload = cb_library_preload(CB_LIBRARY_HOOK, env, error);
    if (!preload)
        return NULL;
    g_autoptr(CbWords) words = cb_words_from(CB_WORDS(preload));
    cb_words_add_printf(words, CB_HOOK_VARIABLE "=%s", folder);
    /* A program with AddressSanitizer would refuse to start behind any preloaded library. */
    g_ptr_array_add(words, cb_variable_append(env, "ASAN_OPTIONS", "verify_asan_link_order=0"));
    /* JAX would put all its arrays into one allocation of most of the GPU, too large to save. */
    if (plan->compares)
        cb_words_add(words, "XLA_PYTHON_CLIENT_PREALLOCATE=false");
    /* The driver compiles the hook's kernel, and would keep that in the user's cache. */
    if (plan->runs_kernels && !(env && g_environ_getenv((char **)env, "CUDA_CACHE_PATH")))
        cb_words_add_printf(words, "CUDA_CACHE_PATH=%s/driver", cb_shutdown_scratch());
    return cb_words_copy(words);
}
