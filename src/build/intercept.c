/* Runs a project's build with the hook in every process, and with orders for the shim. */
#include "project.h"

#include "hook/hook.h"
#include "orders.h"
#include "path.h"

#include <string.h>

/* The hook's library is part of the program, so that there is nothing to install or to find. */
__asm__(".pushsection .rodata\n"
        "hook_start: .incbin \"" CB_HOOK_FILE "\"\n"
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
static void add_link_path(const CbSite *site, const CbOption *option, CbArgv *words)
{
    g_autofree char *path = cb_path_real(NULL, option->value);
    const char *inside = cb_path_below(site->project->tree->root, path);
    if (inside && cb_path_below(site->mirror, site->sources))
        cb_argv_add_printf(words, "%s%s/%s", option->name, site->sources, inside);
    else
        cb_argv_add_all(words, option->plain_words);
}

static char **words_for_shim(const CbSite *site, const CbOptions *options)
{
    g_autoptr(CbOptions) anchored = cb_options_anchor(options, site->request->c->dir);
    g_autoptr(CbArgv) words = cb_argv_new();
    for (guint i = 0; i < anchored->len; i++) {
        const CbOption *option = cb_options_at(anchored, i);
        if (option->kind == CB_OPTION_FILE || g_str_equal(option->name, "-L"))
            add_link_path(site, option, words);
        else
            cb_argv_add_all(words, option->plain_words);
    }
    return cb_argv_copy(words);
}

/* Unless the user has asked for a compiler, the project keeps the one that it calls. */
static gboolean describe_side(const CbSite *site, const CbOptions *options, CbSide *side,
                              GError **error)
{
    side->words = words_for_shim(site, options);
    if (!site->builder->nvcc && !cb_options_value_of(options, CB_OPTION_COMPILER))
        return TRUE;
    const CbToolkit *toolkit = cb_builder_toolkit(site->builder, site->request->c, options, error);
    side->nvcc = toolkit ? toolkit->nvcc : NULL;
    return toolkit != NULL;
}

static gboolean post_orders(const CbSite *site, GError **error)
{
    const CbBuildRequest *request = site->request;
    const CbMix *mix = request->mix;
    CbOrders orders = { .mixed_files = mix ? (char **)mix->files : NULL,
                        .work = site->work,
                        .mirror = site->mirror,
                        .sources = site->sources,
                        .binary_dirs = site->binary_dirs,
                        .root = site->root,
                        .root_as = site->root_as,
                        .cache_dir = request->plain ? NULL : site->builder->cache_dir,
                        .any_language = request->c->kind == CB_CASE_CMAKE,
                        .jobs = site->jobs };
    gboolean ok = describe_side(site, request->options, &orders.side, error) &&
                  (!mix || describe_side(site, mix->options, &orders.mixed, error)) &&
                  cb_orders_write(&orders, site->post, error);
    g_strfreev(orders.side.words);
    g_strfreev(orders.mixed.words);
    return ok;
}

/* Adds `item` to a variable that holds a list. */
static void extend(const CbSite *site, CbArgv *env, const char *name, const char *item)
{
    const char *before = cb_build_getenv(site->build, name);
    cb_argv_add_printf(env, "%s=%s%s%s", name, before ? before : "", before ? ":" : "", item);
}

CbProcessResult *cb_site_intercept(CbSite *site, const char *const *argv, const char *dir,
                                   GError **error)
{
    g_autofree char *hook = unpack_hook(site->builder, error);
    if (!hook || !post_orders(site, error))
        return NULL;
    g_autoptr(CbArgv) env = cb_argv_new();
    extend(site, env, "LD_PRELOAD", hook);
    /* A program with AddressSanitizer would refuse to start behind any preloaded library. */
    extend(site, env, "ASAN_OPTIONS", "verify_asan_link_order=0");
    cb_argv_add_printf(env, CB_HOOK_SHIM_VARIABLE "=%s", cb_process_self());
    cb_argv_add_printf(env, CB_HOOK_NVCC_VARIABLE "=%s", site->build->toolkit->nvcc);
    cb_argv_add_printf(env, CB_POST_VARIABLE "=%s", site->post);
    return cb_site_run(site, argv, dir, cb_argv_view(env), error);
}
