/* What, other than flags, differs between two runs: the first place to look for a cause. */
#include "diff_parts.h"

#include "cudabisect/base/words.h"
#include <string.h>

static void clear_shift(void *data)
{
    CbDiffSetting *shift = data;
    g_free(shift->old);
    g_free(shift->new);
}

static void note_shift(GArray *settings_changed, const char *key, const char *old, const char *new)
{
    if (g_strcmp0(old, new) == 0)
        return;
    CbDiffSetting shift = { key, g_strdup(old), g_strdup(new) };
    g_array_append_val(settings_changed, shift);
}

static void add_once(GPtrArray *list, const char *interned)
{
    if (!g_ptr_array_find(list, interned, NULL))
        g_ptr_array_add(list, (char *)interned);
}

/* How many GPUs of a model there are makes no difference to a verdict. */
static char *list_models(const char **gpus)
{
    g_autoptr(GPtrArray) models = g_ptr_array_new();
    for (; gpus && *gpus; gpus++)
        add_once(models, *gpus);
    if (models->len == 0)
        return NULL;
    g_ptr_array_sort(models, cb_words_compare);
    g_ptr_array_add(models, NULL);
    return g_strjoinv(", ", (char **)models->pdata);
}

/* Each night may have a checkout of its own, so an input is known by its name and content. */
static char *identify(const char *path, const char *digest)
{
    g_autofree char *name = g_path_get_basename(path);
    return g_strconcat(name, "/", digest, NULL);
}

/* The paths in `inputs` of what `others` lacks. With `any_content`, a name is enough. */
static void add_lacking(GHashTable *paths, GHashTable *inputs, GHashTable *others,
                        gboolean any_content)
{
    g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GHashTableIter iter;
    void *path, *digest;
    g_hash_table_iter_init(&iter, others);
    while (g_hash_table_iter_next(&iter, &path, &digest))
        g_hash_table_add(known, identify(path, any_content ? "" : digest));

    g_hash_table_iter_init(&iter, inputs);
    while (g_hash_table_iter_next(&iter, &path, &digest)) {
        g_autofree char *identity = identify(path, any_content ? "" : digest);
        if (!g_hash_table_contains(known, identity))
            g_hash_table_add(paths, path);
    }
}

static GPtrArray *list_changed_sources(const CbRun *old, const CbRun *new)
{
    g_autoptr(GHashTable) paths = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < new->cases->len; i++) {
        const CbRunCase *c = new->cases->pdata[i], *twin = cb_run_find_case(old, c->name);
        if (twin && twin->inputs_version != c->inputs_version) {
            /* What only the later release lists has not changed. */
            add_lacking(paths, twin->inputs, c->inputs, FALSE);
        } else if (twin) {
            add_lacking(paths, c->inputs, twin->inputs, FALSE);
            add_lacking(paths, twin->inputs, c->inputs, TRUE);
        }
    }
    GPtrArray *sources = g_ptr_array_new();
    g_autoptr(GList) keys = g_hash_table_get_keys(paths);
    for (const GList *key = keys; key; key = key->next)
        g_ptr_array_add(sources, key->data);
    g_ptr_array_sort(sources, cb_words_compare);
    return sources;
}

void cb_diff_compare_environments(CbDiff *diff)
{
    const CbRunHeader *old = &diff->old->header, *new = &diff->new->header;
    g_autofree char *old_models = list_models(old->gpus);
    g_autofree char *new_models = list_models(new->gpus);
    diff->settings_changed = g_array_new(FALSE, FALSE, sizeof(CbDiffSetting));
    g_array_set_clear_func(diff->settings_changed, clear_shift);
    note_shift(diff->settings_changed, "nvcc", old->nvcc, new->nvcc);
    note_shift(diff->settings_changed, "host_compiler", old->host_compiler, new->host_compiler);
    note_shift(diff->settings_changed, "driver", old->driver, new->driver);
    note_shift(diff->settings_changed, "gpus", old_models, new_models);
    diff->sources = list_changed_sources(diff->old, diff->new);
    diff->matrix_changed = old->matrix_digest != new->matrix_digest;
}
