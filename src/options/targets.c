/* Which GPUs a program has code for. */
#include "cudabisect/options/options.h"

#include <stdlib.h>
#include <string.h>

CbOptions *cb_options_resolve_native(const CbOptions *options, guint sm)
{
    g_autofree char *number = g_strdup_printf("_%u", sm);
    CbOptions *resolved = cb_options_copy(options);
    for (guint i = 0; i < resolved->len; i++) {
        const CbOption *option = cb_options_at(resolved, i);
        if ((option->traits & CB_TRAIT_TARGET) && strstr(option->text, "_native")) {
            g_autofree char *text = cb_word_replace(option->text, "_native", number);
            resolved->pdata[i] = (void *)cb_option_from_text(text);
        }
    }
    return resolved;
}

/* The names of all that is embedded, such as "sm_90" and "compute_90", among empty strings. */
static char **list_codes(const CbOptions *options, guint default_sm)
{
    g_autoptr(CbOptions) targets = cb_options_with(options, CB_TRAIT_TARGET);
    g_autoptr(GString) codes = g_string_new(NULL);
    g_autofree char *default_arch = g_strdup_printf("sm_%u", default_sm);
    const char *arch = targets->len ? NULL : default_arch;
    gboolean has_code = FALSE;
    CB_FOR_EACH (const CbOption, target, targets) {
        const char *list = strstr(target->value, ",code=");
        has_code = has_code || g_str_equal(target->name, "-code");
        if (g_str_equal(target->name, "-arch"))
            arch = target->value;
        else
            g_string_append_printf(codes, "%s,", list ? list + strlen(",code=") : target->value);
    }
    /* With no -code, nvcc embeds what -arch names, and the PTX for it. */
    if (arch && !has_code) {
        g_string_append_printf(codes, "%s,", arch);
        if (g_str_has_prefix(arch, "sm_"))
            g_string_append_printf(codes, "compute_%lu,", strtoul(arch + strlen("sm_"), NULL, 10));
    }
    return g_strsplit_set(codes->str, ",[]\"", -1);
}

static gboolean is_ptx(const char *code)
{
    return g_str_has_prefix(code, "compute_");
}

gboolean cb_options_make_machine_code(const CbOptions *options)
{
    g_auto(GStrv) codes = list_codes(options, 0);
    for (char **code = codes; *code; code++) {
        if (**code && !is_ptx(*code))
            return TRUE;
    }
    return FALSE;
}

/* Machine code runs on later GPUs of its generation, and PTX on all later ones. The suffix "f"
 * limits PTX to its generation too, and "a" limits either to one GPU. */
static gboolean runs_on(const char *code, guint sm)
{
    const char *underscore = strchr(code, '_');
    if (!underscore || g_str_equal(underscore, "_native"))
        return *code != '\0'; /* native, all, all-major */

    char *suffix;
    gulong number = strtoul(underscore + 1, &suffix, 10);
    if (*suffix == 'a')
        return number == sm;
    return number <= sm && (number / 10 == sm / 10 || (is_ptx(code) && *suffix != 'f'));
}

/* A program inherits cudabisect's own value of the variable, unless an option sets it. */
static gboolean is_switched_on(const CbOptions *options, const char *variable)
{
    const char *value = g_getenv(variable);
    CB_FOR_EACH (const CbOption, option, options)
        if (option->kind == CB_OPTION_ENV && g_str_equal(option->name, variable))
            value = option->value;
    return value && strtol(value, NULL, 10) != 0;
}

gboolean cb_options_need_jit(const CbOptions *options, guint sm, guint default_sm)
{
    gboolean has_ptx = FALSE, has_machine_code = FALSE;
    g_auto(GStrv) codes = list_codes(options, default_sm);
    for (char **code = codes; *code; code++) {
        if (!runs_on(*code, sm))
            continue;
        has_ptx = has_ptx || is_ptx(*code) || g_str_has_prefix(*code, "all");
        has_machine_code = has_machine_code || !is_ptx(*code);
    }
    return has_ptx && (!has_machine_code || is_switched_on(options, "CUDA_FORCE_PTX_JIT") ||
                       is_switched_on(options, "CUDA_FORCE_JIT"));
}
