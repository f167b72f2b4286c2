/* Runs a project's build with the hook in every process, and with orders for the shim. */
#include "project.h"

#include "cudabisect/base/path.h"
#include "cudabisect/capture/preload.h"
#include "cudabisect/capture/records.h"

#include <string.h>

/* The hook's library is part of the program, so that there is nothing to install or to find. */
__asm__(".pushsection .rodata\n"
        "hook_start: .incbin \"" CB_PRELOAD_FILE "\"\n"
        "hook_end:\n"
        ".popsection\n");
extern const char hook_start[] __attribute__((visibility("hidden")));
extern const char hook_end[] __attribute__((visibility("hidden")));

/* The path of the library, which is written the first time. */
static char *unpack_hook(CbBuilder *builder, GError **error)
{
    g_autofree char *path = g_build_filename(builder->scratch, "hook.so", NULL);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&builder->lock);
    if (!g_file_test(path, G_FILE_TEST_EXISTS) &&
        !g_file_set_contents(path, hook_start, hook_end - hook_start, error))
        return NULL;
    return g_steal_pointer(&path);
}

/* A library that an option names within the project is the one that this cell builds. */
static const CbOption *move_into_copy(const CbSite *site, const CbOption *option)
{
    g_autofree char *path = cb_path_real(NULL, option->value);
    const char *inside = cb_path_below(site->project->tree->root, path);
    if (!inside || !cb_path_below(site->mirror, site->sources))
        return option;
    g_autofree char *text = g_strdup_printf("%s%s/%s", option->name, site->sources, inside);
    return cb_option_from_text(text);
}

/* Unless the user has asked for a compiler, the project keeps the one that it calls. */
static CbOptions *options_for_shim(const CbSite *site, const CbOptions *options, GError **error)
{
    g_autoptr(CbOptions) anchored = cb_options_anchor(options, site->request->c->dir);
    g_autoptr(CbOptions) passed = cb_options_copy(NULL);
    for (guint i = 0; i < anchored->len; i++) {
        const CbOption *option = cb_options_at(anchored, i);
        if (option->kind == CB_OPTION_FILE || g_str_equal(option->name, "-L"))
            option = move_into_copy(site, option);
        if (*option->words)
            g_ptr_array_add(passed, (gpointer)option);
    }
    if (site->builder->nvcc || cb_options_value_of(options, CB_OPTION_COMPILER)) {
        const CbToolkit *toolkit =
            cb_builder_toolkit(site->builder, site->request->c, options, error);
        if (!toolkit)
            return NULL;
        g_ptr_array_add(passed, (gpointer)cb_option_of_compiler(toolkit->nvcc));
    }
    return g_steal_pointer(&passed);
}

static gboolean post_orders(const CbSite *site, GError **error)
{
    const CbBuildRequest *request = site->request;
    const CbBuildPlan *plan = request->plan;
    g_autoptr(CbOptions) options = options_for_shim(site, request->options, error);
    g_autoptr(CbOptions) mixed =
        options ? options_for_shim(site, plan ? plan->options : NULL, error) : NULL;
    if (!mixed)
        return FALSE;
    CbBuildPlan passed = plan ? *plan : (CbBuildPlan){ 0 };
    passed.options = mixed;
    CbWrapperSettings orders = { .options = options,
                                 .plan = plan ? &passed : NULL,
                                 .work = site->work,
                                 .mirror = site->mirror,
                                 .sources = site->sources,
                                 .binary_dirs = site->binary_dirs,
                                 .root = site->root,
                                 .root_as = site->root_as,
                                 .cache_dir = request->plain ? NULL : site->builder->cache_dir,
                                 .any_language = request->c->kind == CB_CASE_CMAKE,
                                 .jobs = site->jobs };
    return cb_wrapper_settings_write(&orders, site->post, error);
}

/* Adds `item` to a variable that holds a list. */
static void extend(const CbSite *site, CbWords *env, const char *name, const char *item)
{
    const char *before = cb_build_getenv(site->build, name);
    cb_words_add_printf(env, "%s=%s%s%s", name, before ? before : "", before ? ":" : "", item);
}

CbProcessResult *cb_site_intercept(CbSite *site, const char *const *argv, const char *dir,
                                   GError **error)
{
    g_autofree char *hook = unpack_hook(site->builder, error);
    if (!hook || !post_orders(site, error))
        return NULL;
    g_autoptr(CbWords) env = cb_words_new();
    extend(site, env, "LD_PRELOAD", hook);
    /* A program with AddressSanitizer would refuse to start behind any preloaded library. */
    extend(site, env, "ASAN_OPTIONS", "verify_asan_link_order=0");
    cb_words_add_printf(env, CB_PRELOAD_WRAPPER_VARIABLE "=%s", cb_process_self());
    cb_words_add_printf(env, CB_PRELOAD_NVCC_VARIABLE "=%s", site->build->toolkit->nvcc);
    cb_words_add_printf(env, CB_POST_VARIABLE "=%s", site->post);
    return cb_site_run(site, argv, dir, cb_words_view(env), error);
}
