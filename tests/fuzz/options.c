/* Any flags string is refused as bad input, or gives options that read back from their texts and
 * that have nothing in their words for nvcc's shell to expand. */
#include "cudabisect/options/options.h"
#include "cudabisect/base/error.h"

#include <stdint.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_option(const CbOption *option)
{
    g_assert_cmpstr(cb_option_from_text(option->text)->text, ==, option->text);
    for (const char *const *word = option->words; *word; word++) {
        for (const char *tick = strchr(*word, '`'); tick; tick = strchr(tick + 1, '`'))
            g_assert_true(tick > *word && tick[-1] == '\\');
    }
}

static void check_list(const CbOptions *options)
{
    g_autoptr(CbOptions) resolved = cb_options_resolve_native(options, 90);
    g_autoptr(CbOptions) anchored = cb_options_absolute(resolved, "/nowhere/it's a,b");
    for (guint i = 0; i < options->len; i++) {
        check_option(cb_options_at(options, i));
        check_option(cb_options_at(resolved, i));
        check_option(cb_options_at(anchored, i));
    }
    if (options->len == 1)
        cb_option_suggest(cb_options_at(options, 0));
    cb_options_need_jit(resolved, 90, 75);

    g_autoptr(CbChanges) changes = cb_changes_new(anchored, options);
    g_autoptr(CbOptions) changed = cb_changes_apply(changes, NULL);
    g_autofree char *key = cb_options_key(options);
    g_autofree char *changed_key = cb_options_key(changed);
    g_assert_cmpstr(changed_key, ==, key);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* With no slash, and no folder, an options file cannot be one of this machine's. */
    g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
    if (strstr(text, "opt"))
        g_strdelimit(text, "/", '_');

    g_autoptr(GError) error = NULL;
    g_autoptr(CbOptions) options = cb_options_parse(text, "/nowhere", &error);
    if (options)
        check_list(options);
    else
        g_assert_error(error, CB_ERROR, CB_ERROR_INPUT);
    return 0;
}
