/* Keeps recent builds, so that a repeat needs no rebuild and a sweep does not fill the disk. */
#ifndef CUDABISECT_RUN_RECENT_BUILDS_H
#define CUDABISECT_RUN_RECENT_BUILDS_H

#include "cudabisect/cases/build.h"

/* A build with the folder that holds its files. */
typedef struct {
    CbBuild *build; /* or NULL */
    char *folder;
} CbWorkpiece;

/* With a new, empty folder in the scratch folder, which freeing it removes. */
CbWorkpiece *cb_workpiece_new(GError **error);
void cb_workpiece_free(CbWorkpiece *piece);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CbWorkpiece, cb_workpiece_free)

/* Any thread may use a rack. */
typedef struct CbRack CbRack;

CbRack *cb_rack_new(guint capacity);
void cb_rack_free(CbRack *rack);

/* Takes over `piece`, which uses up `weight` of the capacity; the oldest make room. */
void cb_rack_put(CbRack *rack, const void *owner, CbWorkpiece *piece, guint weight);

/* Hands back the piece of `owner`, or NULL. */
CbWorkpiece *cb_rack_take(CbRack *rack, const void *owner);

#endif
