#include "shelf.h"

#include "cudabisect/folder.h"
#include "cudabisect/shutdown.h"

typedef struct {
    const void *owner;
    CbProduct *product;
    guint weight;
} Item;

struct CbShelf {
    GMutex lock;
    GQueue items; /* Item, newest first */
    guint capacity, load;
};

CbProduct *cb_product_new(GError **error)
{
    char *folder = cb_folder_make_unique(cb_shutdown_scratch(), "cell", error);
    if (!folder)
        return NULL;
    CbProduct *product = g_new0(CbProduct, 1);
    product->folder = folder;
    return product;
}

void cb_product_free(CbProduct *product)
{
    if (product->build)
        cb_build_free(product->build);
    cb_folder_remove(product->folder);
    g_free(product->folder);
    g_free(product);
}

CbShelf *cb_shelf_new(guint capacity)
{
    CbShelf *shelf = g_new0(CbShelf, 1);
    g_mutex_init(&shelf->lock);
    shelf->capacity = capacity;
    return shelf;
}

static CbProduct *unshelve(CbShelf *shelf, GList *link)
{
    g_autofree Item *item = link->data;
    g_queue_delete_link(&shelf->items, link);
    shelf->load -= item->weight;
    return item->product;
}

void cb_shelf_free(CbShelf *shelf)
{
    while (shelf->items.tail)
        cb_product_free(unshelve(shelf, shelf->items.tail));
    g_mutex_clear(&shelf->lock);
    g_free(shelf);
}

void cb_shelf_put(CbShelf *shelf, const void *owner, CbProduct *product, guint weight)
{
    Item *item = g_new(Item, 1);
    *item = (Item){ owner, product, weight };
    GSList *evicted = NULL;

    g_mutex_lock(&shelf->lock);
    g_queue_push_head(&shelf->items, item);
    shelf->load += weight;
    while (shelf->load > shelf->capacity)
        evicted = g_slist_prepend(evicted, unshelve(shelf, shelf->items.tail));
    g_mutex_unlock(&shelf->lock);
    g_slist_free_full(evicted, (GDestroyNotify)cb_product_free);
}

CbProduct *cb_shelf_take(CbShelf *shelf, const void *owner)
{
    g_mutex_lock(&shelf->lock);
    GList *link = shelf->items.head;
    while (link && ((Item *)link->data)->owner != owner)
        link = link->next;
    CbProduct *product = link ? unshelve(shelf, link) : NULL;
    g_mutex_unlock(&shelf->lock);
    return product;
}
