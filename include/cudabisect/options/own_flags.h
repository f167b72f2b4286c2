/* Options that act on a project's own flags, which are those that its build files pass. */
#ifndef CUDABISECT_OPTIONS_OWN_FLAGS_H
#define CUDABISECT_OPTIONS_OWN_FLAGS_H

#include "cudabisect/options/options.h"

/* Makes `options` take each of `flags` out of every compiler call, by adding removals to it. */
void cb_options_add_removals(CbOptions *options, const CbOptions *flags);

/* Whether a call that gets `options` loses the project's flag `own`: one of them removes it, or has
 * its setting, or is -G where `own` is -lineinfo. */
gboolean cb_options_displace(const CbOptions *options, const CbOption *own);

/* The texts of those of `own` that `options` have a removal for. The caller frees the list. */
const char **cb_options_removed_texts(const CbOptions *options, const CbOptions *own);

/* Restates a change, given as the options that it adds and drops, in terms of flags: to add the
 * removal of a flag is to drop that flag, and to drop the removal is to add it. */
void cb_options_restate_removals(CbOptions *added, CbOptions *dropped);

/* The first of `own` that `options` neither displace nor can work beside, or NULL. */
const CbOption *cb_options_find_obstacle(const CbOptions *options, const CbOptions *own);

#endif
