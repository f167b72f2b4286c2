/* The difference between two lists of options, as changes that can be made one by one. */
#ifndef CUDABISECT_OPTIONS_CHANGES_H
#define CUDABISECT_OPTIONS_CHANGES_H

#include "cudabisect/options/options.h"

/* A change adds one option (replacing those of its setting), removes one that nothing replaces, or
 * puts the options that both lists have in their new order. Changes have the ids 0 to count - 1,
 * cheapest first. Below, `ids` is an ascending GArray of guint, and NULL means all. */
typedef struct CbChanges CbChanges;

CbChanges *cb_changes_new(const CbOptions *from, const CbOptions *to);
void cb_changes_free(CbChanges *changes);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CbChanges, cb_changes_free)

guint cb_changes_count(const CbChanges *changes);

/* `from` with those changes made. With all of them, it has the cb_options_key() of `to`. */
CbOptions *cb_changes_apply(const CbChanges *changes, const GArray *ids);

/* What those changes add, or move, and what they remove. */
CbOptions *cb_changes_added(const CbChanges *changes, const GArray *ids);
CbOptions *cb_changes_removed(const CbChanges *changes, const GArray *ids);

/* Whether change `id` is also one of `other`, which must start from the same list. */
gboolean cb_changes_shared(const CbChanges *changes, guint id, const CbChanges *other);

/* Whether every change of `part` is one of `whole`. */
gboolean cb_changes_within(const CbChanges *part, const CbChanges *whole);

#endif
