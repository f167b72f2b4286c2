/* Makes one kind of edit everywhere in some intermediate files, and if that flips the verdict,
 * finds the fewest places that matter.
 *
 * The search is always for a cure: on the failing side the fewest edits to make, and on the passing
 * side the fewest to leave out. A few edits, made alone, could break a passing program in a way of
 * their own, which a test runner such as CTest reports with the same exit status. */
#ifndef CUDABISECT_EXPLAIN_EDIT_SEARCH_H
#define CUDABISECT_EXPLAIN_EDIT_SEARCH_H

#include "cudabisect/model/edit.h"
#include "cudabisect/nvcc/unit.h"
#include "state.h"

typedef struct CbEditSearch CbEditSearch;

/* `what` names the edit in the list of what was not done. On the failing side the edits are to cure
 * the failure, and on the passing side to bring one. The files are those of `units`, which were
 * built with `options`, and are all PTX or all preprocessed source. Their host code is kept as it
 * is; with no `units` it is made again, so that an edit can change it. */
CbEditSearch *cb_edit_search_new(CbExplainState *state, const char *what, CbSide side,
                                 const CbOptions *options, const GPtrArray *units);
void cb_edit_search_free(CbEditSearch *search);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CbEditSearch, cb_edit_search_free)

/* Adds the file `name` of `unit`. Keeps a reference to its `text`, and takes `edits`. */
void cb_edit_search_add(CbEditSearch *search, const CbUnit *unit, const char *name, GBytes *text,
                        CbEdits *edits);

guint cb_edit_search_count(const CbEditSearch *search);

/* Sets the answer of `clue`, which is CB_NO if there is nothing to edit. With CB_YES it gets the
 * subject and the lines of the edits that are needed, where those can be told. */
gboolean cb_edit_search_run(CbEditSearch *search, CbClue *clue, GError **error);

#endif
