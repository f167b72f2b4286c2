#include "cudabisect/options/options.h"

void cb_options_add_removals(CbOptions *options, const CbOptions *flags)
{
    g_autoptr(CbOptions) removals = cb_options_copy(NULL);
    CB_FOR_EACH (const CbOption, flag, flags)
        g_ptr_array_add(removals, (void *)cb_option_of_removal(flag));
    cb_options_override(options, removals);
}

/* nvcc itself lets -G override -lineinfo, but with a warning that -Werror makes fatal. */
static gboolean overrides(const CbOption *option, const CbOption *own)
{
    return (own->setting && option->setting == own->setting) ||
           (g_str_equal(option->text, "-G") && g_str_equal(own->text, "-lineinfo"));
}

gboolean cb_options_displace(const CbOptions *options, const CbOption *own)
{
    CB_FOR_EACH (const CbOption, option, options)
        if (option->removes == own || overrides(option, own))
            return TRUE;
    return FALSE;
}

const char **cb_options_removed_texts(const CbOptions *options, const CbOptions *own)
{
    g_autoptr(CbOptions) removed = cb_options_copy(NULL);
    CB_FOR_EACH (const CbOption, option, options)
        if (option->removes && cb_options_contain(own, option->removes))
            g_ptr_array_add(removed, (void *)option->removes);
    return cb_options_texts(removed);
}

/* Moves each removal from `from` to `to`, as the flag that it removes. */
static void move_removals(CbOptions *from, CbOptions *to)
{
    for (guint i = 0; i < from->len;) {
        const CbOption *flag = cb_options_at(from, i)->removes;
        if (!flag) {
            i++;
            continue;
        }
        g_ptr_array_remove_index(from, i);
        if (!cb_options_contain(to, flag))
            g_ptr_array_add(to, (void *)flag);
    }
}

void cb_options_restate_removals(CbOptions *added, CbOptions *dropped)
{
    move_removals(added, dropped);
    move_removals(dropped, added);
}

const CbOption *cb_options_find_obstacle(const CbOptions *options, const CbOptions *own)
{
    g_autoptr(CbOptions) kept = cb_options_copy(NULL);
    CB_FOR_EACH (const CbOption, flag, own)
        if (!cb_options_displace(options, flag))
            g_ptr_array_add(kept, (void *)flag);
    g_autoptr(CbOptions) together = cb_options_layer(kept, options);
    if (!cb_options_conflict(together) || cb_options_conflict(options))
        return NULL;

    /* A conflict that the project has by itself is no fault of the options. */
    g_autoptr(CbOptions) growing = cb_options_copy(options);
    CB_FOR_EACH (const CbOption, flag, kept) {
        g_ptr_array_add(growing, (void *)flag);
        if (cb_options_conflict(growing))
            return cb_options_conflict(kept) ? NULL : flag;
    }
    return NULL;
}
