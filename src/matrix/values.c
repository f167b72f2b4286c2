#include "node.h"

#include "cudabisect/options/paths.h"

#include <string.h>

enum { MAX_WORDS = 1000 };

/* Adds the words of `item` to `words`, and `item` to `origins` once for each. */
static gboolean split_item(const CbNode *item, CbWords *words, GPtrArray *origins, GError **error)
{
    if (cb_node_is_null(item))
        return TRUE;
    if (!cb_node_check_text(item, "flags", error))
        return FALSE;
    g_auto(GStrv) split = cb_node_split(item, error);
    if (!split)
        return FALSE;
    for (char **word = split; *word; word++) {
        if (item->plain && word[1] && g_str_has_suffix(*word, ","))
            return cb_node_fail(item, error,
                                "'%s' ends in a comma, but there is no list here\n"
                                "hint: put a list in brackets, as in [-O1, -O2]; quote the whole "
                                "value if the comma is meant",
                                *word);
        if (words->len == MAX_WORDS)
            return cb_node_fail(item, error,
                                "more than %d words in one value\n"
                                "hint: put them in a file, and name that with -optf",
                                MAX_WORDS);
        cb_words_add(words, *word);
        g_ptr_array_add(origins, (void *)item);
    }
    return TRUE;
}

static void add_options_files(const char *const *words, const char *dir, CbOptions *files_read)
{
    g_autoptr(CbPaths) paths = cb_paths_new();
    cb_paths_add_words(paths, words, dir);
    const GPtrArray *files = paths->of[CB_PATH_OPTIONS_FILE];
    for (guint i = 0; i < files->len; i++)
        g_ptr_array_add(files_read, (void *)cb_option_from_text(files->pdata[i]));
}

CbOptions *cb_values_read_flags(const CbNode *node, const char *dir, CbOptions *files_read,
                                GError **error)
{
    if (!cb_values_check_commas(node, dir, error))
        return NULL;
    g_autoptr(CbWords) words = cb_words_new();
    g_autoptr(GPtrArray) origins = g_ptr_array_new();
    for (guint i = 0; i < cb_node_n_items(node); i++) {
        if (!split_item(cb_node_item(node, i), words, origins, error))
            return NULL;
    }

    guint bad_index = 0;
    CbOptions *options = cb_options_parse_words(cb_words_view(words), dir, &bad_index, error);
    if (!options)
        cb_node_prefix_error(origins->pdata[bad_index], error);
    else
        add_options_files(cb_words_view(words), dir, files_read);
    return options;
}

static gboolean is_variable_name(const char *name)
{
    gsize length = strspn(name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_");
    return length && !name[length] && !g_ascii_isdigit(name[0]) && !g_str_equal(name, "nvcc");
}

static gboolean add_env(const CbNode *env, CbOptions *options, GError **error)
{
    if (!cb_node_check_map(env, "'env'", NULL, error))
        return FALSE;
    if (cb_node_n_pairs(env) > MAX_WORDS)
        return cb_node_fail(env, error, "more than %d variables\nhint: set them in a script",
                            MAX_WORDS);
    for (guint i = 0; i < cb_node_n_pairs(env); i++) {
        const CbNode *name = cb_node_key(env, i), *value = cb_node_value(env, i);
        if (!is_variable_name(name->text))
            return cb_node_fail(name, error,
                                "'%s' cannot be the name of an environment variable\n"
                                "hint: as in env: {SEED: 1}, with a space after the colon",
                                name->text);
        if (!cb_node_check_text(value, name->text, error))
            return FALSE;
        g_ptr_array_add(options, (void *)cb_option_of_env(name->text, value->text));
    }
    return TRUE;
}

CbOptions *cb_values_read_keys(const CbNode *map, const char *dir, CbOptions *files_read,
                               GError **error)
{
    g_autoptr(CbOptions) options =
        cb_values_read_flags(cb_node_get(map, "flags"), dir, files_read, error);
    g_autofree char *nvcc = NULL;
    if (!options || !add_env(cb_node_get(map, "env"), options, error) ||
        !cb_node_read_text(map, "nvcc", &nvcc, error))
        return NULL;
    if (nvcc)
        g_ptr_array_add(options, (void *)cb_option_of_compiler(nvcc));
    return cb_options_layer(NULL, options);
}

/* "-O0,-O1" is two values; "-code=sm_80,sm_90" is one; "-Xptxas -O1,-v" may be either. */
static gboolean is_cut(const CbNode *before, const CbNode *after, const char *dir)
{
    if (!before->plain || !after->plain || cb_node_is_null(after))
        return FALSE;
    if (g_str_has_prefix(after->text, "code=") || g_str_has_prefix(after->text, "arch="))
        return strstr(before->text, "arch=") || strstr(before->text, "code=");
    if (!after->unspaced || before->text[0] != '-' ||
        strlen(before->text) + strlen(after->text) > MAX_WORDS)
        return FALSE;

    g_autoptr(CbOptions) first = cb_options_parse(before->text, dir, NULL);
    if (!first || !first->len)
        return FALSE;
    const CbOption *last = cb_options_at(first, first->len - 1);
    g_autofree char *word = g_strndup(after->text, strcspn(after->text, " "));
    if (word[0] == '-')
        return cb_option_may_share_list(last, word);
    g_autoptr(CbOptions) second = cb_options_parse(word, dir, NULL);
    return !second && (last->value || g_str_has_prefix(last->text, "-Wl"));
}

gboolean cb_values_check_commas(const CbNode *list, const char *dir, GError **error)
{
    for (guint i = 1; i < cb_node_n_items(list); i++) {
        const CbNode *before = cb_node_item(list, i - 1), *after = cb_node_item(list, i);
        if (is_cut(before, after, dir))
            return cb_node_fail(before, error,
                                "YAML splits '%s,%s' in two at the comma\n"
                                "hint: quote it, as in \"%s,%s\"%s",
                                before->text, after->text, before->text, after->text,
                                after->text[0] == '-' ? "; for two values, put a space after it"
                                                      : "");
    }
    return TRUE;
}
