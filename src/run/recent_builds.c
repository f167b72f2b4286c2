#include "resources.h"

#include "cudabisect/base/path.h"

/* A single program weighs 1. */
enum { CAPACITY = 256, PROJECT_WEIGHT = 32 };

typedef struct {
    char *key;
    CbBuildFolder *folder;
    guint weight;
} Item;

struct CbRecentBuilds {
    GMutex lock;
    GQueue items; /* Item, newest first */
    guint load;
};

void cb_build_folder_unref(CbBuildFolder *folder)
{
    if (!g_atomic_int_dec_and_test(&folder->references))
        return;
    cb_build_free(folder->build);
    cb_folder_remove(folder->path);
    g_free(folder->path);
    g_free(folder);
}

CbRecentBuilds *cb_recent_builds_new(void)
{
    CbRecentBuilds *recent = g_new0(CbRecentBuilds, 1);
    g_mutex_init(&recent->lock);
    return recent;
}

static CbBuildFolder *remove_item(CbRecentBuilds *recent, GList *link)
{
    g_autofree Item *item = link->data;
    g_queue_delete_link(&recent->items, link);
    recent->load -= item->weight;
    g_free(item->key);
    return item->folder;
}

void cb_recent_builds_free(CbRecentBuilds *recent)
{
    while (recent->items.tail)
        cb_build_folder_unref(remove_item(recent, recent->items.tail));
    g_mutex_clear(&recent->lock);
    g_free(recent);
}

void cb_recent_builds_put(CbRecentBuilds *recent, const char *key, CbBuildFolder *folder,
                          const CbCase *c)
{
    Item *item =
        CB_NEW(Item, g_strdup(key), folder, cb_case_traits(c)->copies_tree ? PROJECT_WEIGHT : 1);
    GSList *evicted = NULL;

    g_mutex_lock(&recent->lock);
    g_queue_push_head(&recent->items, item);
    recent->load += item->weight;
    while (recent->load > CAPACITY)
        evicted = g_slist_prepend(evicted, remove_item(recent, recent->items.tail));
    g_mutex_unlock(&recent->lock);
    g_slist_free_full(evicted, (GDestroyNotify)cb_build_folder_unref);
}

CbBuildFolder *cb_recent_builds_take(CbRecentBuilds *recent, const char *key)
{
    g_mutex_lock(&recent->lock);
    GList *link = recent->items.head;
    while (link && !g_str_equal(((Item *)link->data)->key, key))
        link = link->next;
    CbBuildFolder *folder = link ? remove_item(recent, link) : NULL;
    g_mutex_unlock(&recent->lock);
    return folder;
}
