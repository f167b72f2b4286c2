/* Makes one kind of edit everywhere in some intermediate files, and if that flips the verdict,
 * finds the fewest places that matter.
 *
 * The search is always for a cure: on the failing side the fewest edits to make, and on the passing
 * side the fewest to leave out. A few edits, made alone, could break a passing program in a way of
 * their own, which a test runner such as CTest reports with the same exit status.
 *
 * In PTX, the instructions of a source line that have one opcode are one place. An unrolled loop
 * would otherwise need dozens. */
#ifndef CUDABISECT_EXPLAIN_EDIT_SEARCH_H
#define CUDABISECT_EXPLAIN_EDIT_SEARCH_H

#include "cudabisect/source/source.h"
#include "experiment.h"

typedef struct CbEditSearch CbEditSearch;

/* The edits are to the files of `base`, which has none of its own. Those files are all PTX or all
 * preprocessed source. On the failing side the edits are to cure the failure, and on the passing
 * side to bring one. */
CbEditSearch *cb_edit_search_new(CbExplainState *state, CbVariant base);
void cb_edit_search_free(CbEditSearch *search);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CbEditSearch, cb_edit_search_free)

/* Adds the file `name` of `unit`. Keeps a reference to its `text`, and takes `edits`. */
void cb_edit_search_add(CbEditSearch *search, const CbUnit *unit, const char *name, GBytes *text,
                        CbEdits *edits);

/* A search of the places for a repair in the guilty functions of `base`. With `only`, a pattern, it
 * has just those whose subjects match; and with `lines` (CbSourceLine), just those on them. */
CbEditSearch *cb_edit_search_of_repair(CbExplainState *state, CbBase base, CbRepairKind kind,
                                       const char *only, const GPtrArray *lines, GError **error);

/* Has the search go on from the place that cures to the one instruction there, if one is enough. */
void cb_edit_search_want_instruction(CbEditSearch *search);

guint cb_edit_search_count(const CbEditSearch *search);

/* Starts to compile the code with all the edits made. */
void cb_edit_search_expect(CbEditSearch *search);

/* Only probes the code with all the edits made. */
gboolean cb_edit_search_probe(CbEditSearch *search, CbResult *result, GError **error);

/* Makes `record` clear if there is nothing to edit, or if the edits change nothing. If they flip
 * the verdict it is tied, with the subject and the lines of those that are needed; or a hint, where
 * those cannot be told. The caller then gives it a cause and a reason. If the edits cannot all be
 * judged, and none is seen to flip the verdict, the experiment is listed as not done. */
gboolean cb_edit_search_run(CbEditSearch *search, CbRecord *record, GError **error);

#endif
