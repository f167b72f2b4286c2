#include "stock.h"

#include "cudabisect/folder.h"
#include "cudabisect/shutdown.h"

typedef struct {
    const void *owner;
    CbProduct *product;
    guint weight;
} Item;

struct CbStock {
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

CbStock *cb_stock_new(guint capacity)
{
    CbStock *stock = g_new0(CbStock, 1);
    g_mutex_init(&stock->lock);
    stock->capacity = capacity;
    return stock;
}

static CbProduct *withdraw(CbStock *stock, GList *link)
{
    g_autofree Item *item = link->data;
    g_queue_delete_link(&stock->items, link);
    stock->load -= item->weight;
    return item->product;
}

void cb_stock_free(CbStock *stock)
{
    while (stock->items.tail)
        cb_product_free(withdraw(stock, stock->items.tail));
    g_mutex_clear(&stock->lock);
    g_free(stock);
}

void cb_stock_put(CbStock *stock, const void *owner, CbProduct *product, guint weight)
{
    Item *item = g_new(Item, 1);
    *item = (Item){ owner, product, weight };
    GSList *evicted = NULL;

    g_mutex_lock(&stock->lock);
    g_queue_push_head(&stock->items, item);
    stock->load += weight;
    while (stock->load > stock->capacity)
        evicted = g_slist_prepend(evicted, withdraw(stock, stock->items.tail));
    g_mutex_unlock(&stock->lock);
    g_slist_free_full(evicted, (GDestroyNotify)cb_product_free);
}

CbProduct *cb_stock_take(CbStock *stock, const void *owner)
{
    g_mutex_lock(&stock->lock);
    GList *link = stock->items.head;
    while (link && ((Item *)link->data)->owner != owner)
        link = link->next;
    CbProduct *product = link ? withdraw(stock, link) : NULL;
    g_mutex_unlock(&stock->lock);
    return product;
}
