#include "recent_builds.h"

#include "cudabisect/base/folder.h"
#include "cudabisect/base/shutdown.h"

typedef struct {
    const void *owner;
    CbWorkpiece *piece;
    guint weight;
} Item;

struct CbRack {
    GMutex lock;
    GQueue items; /* Item, newest first */
    guint capacity, load;
};

CbWorkpiece *cb_workpiece_new(GError **error)
{
    char *folder = cb_folder_make_unique(cb_shutdown_scratch(), "cell", error);
    if (!folder)
        return NULL;
    CbWorkpiece *piece = g_new0(CbWorkpiece, 1);
    piece->folder = folder;
    return piece;
}

void cb_workpiece_free(CbWorkpiece *piece)
{
    if (piece->build)
        cb_build_free(piece->build);
    cb_folder_remove(piece->folder);
    g_free(piece->folder);
    g_free(piece);
}

CbRack *cb_rack_new(guint capacity)
{
    CbRack *rack = g_new0(CbRack, 1);
    g_mutex_init(&rack->lock);
    rack->capacity = capacity;
    return rack;
}

static CbWorkpiece *withdraw(CbRack *rack, GList *link)
{
    g_autofree Item *item = link->data;
    g_queue_delete_link(&rack->items, link);
    rack->load -= item->weight;
    return item->piece;
}

void cb_rack_free(CbRack *rack)
{
    while (rack->items.tail)
        cb_workpiece_free(withdraw(rack, rack->items.tail));
    g_mutex_clear(&rack->lock);
    g_free(rack);
}

void cb_rack_put(CbRack *rack, const void *owner, CbWorkpiece *piece, guint weight)
{
    Item *item = g_new(Item, 1);
    *item = (Item){ owner, piece, weight };
    GSList *evicted = NULL;

    g_mutex_lock(&rack->lock);
    g_queue_push_head(&rack->items, item);
    rack->load += weight;
    while (rack->load > rack->capacity)
        evicted = g_slist_prepend(evicted, withdraw(rack, rack->items.tail));
    g_mutex_unlock(&rack->lock);
    g_slist_free_full(evicted, (GDestroyNotify)cb_workpiece_free);
}

CbWorkpiece *cb_rack_take(CbRack *rack, const void *owner)
{
    g_mutex_lock(&rack->lock);
    GList *link = rack->items.head;
    while (link && ((Item *)link->data)->owner != owner)
        link = link->next;
    CbWorkpiece *piece = link ? withdraw(rack, link) : NULL;
    g_mutex_unlock(&rack->lock);
    return piece;
}
