/* Keeps recent builds, so that a repeat needs no rebuild and a sweep does not fill the disk. */
#ifndef CUDABISECT_TRIAL_STOCK_H
#define CUDABISECT_TRIAL_STOCK_H

#include "cudabisect/build.h"

/* A build with the folder that holds its files. */
typedef struct {
    CbBuild *build; /* or NULL */
    char *folder;
} CbProduct;

/* With a new, empty folder in the scratch folder, which freeing it removes. */
CbProduct *cb_product_new(GError **error);
void cb_product_free(CbProduct *product);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CbProduct, cb_product_free)

/* Any thread may use a stock. */
typedef struct CbStock CbStock;

CbStock *cb_stock_new(guint capacity);
void cb_stock_free(CbStock *stock);

/* Takes over `product`, which uses up `weight` of the capacity; the oldest make room. */
void cb_stock_put(CbStock *stock, const void *owner, CbProduct *product, guint weight);

/* Hands back the product of `owner`, or NULL. */
CbProduct *cb_stock_take(CbStock *stock, const void *owner);

#endif
