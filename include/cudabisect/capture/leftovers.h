/* Takes the compiled code that a watched command has written out of the user's folders again, and
 * puts back what was there. Its results and logs stay. */
#ifndef CUDABISECT_CAPTURE_LEFTOVERS_H
#define CUDABISECT_CAPTURE_LEFTOVERS_H

#include "cudabisect/base/words.h"
#include "cudabisect/capture/watch.h"

typedef enum { CB_CODE_NONE, CB_CODE_HOST, CB_CODE_PTX, CB_CODE_GPU } CbCodeKind;

/* What the file holds. Machine code for a GPU counts wherever it is in the file, as in a library or
 * a database. */
CbCodeKind cb_code_kind_of(const char *path);

/* Whether `path` is hidden or has "cache" in it, apart from the folders that hold `dir` too. */
gboolean cb_path_is_of_cache(const char *dir, const char *path);

/* The saved files of `record` that hold compiled code, or did before. A new file of a cache counts
 * too if it came after a compile, since it may be compressed. `dir` is where the command started,
 * free of links. */
CbWords *cb_leftovers_find_code(const CbFileRecord *record, const char *dir);

/* Puts back the files `code`. A cache or a build folder makes sense only as a whole, so all that
 * `record` has saved in the same folders is put back with them, as are hidden files beside them. */
gboolean cb_leftovers_put_back(const CbFileRecord *record, const CbWords *code, const char *dir,
                               GError **error);

/* Does both for the commands that were running when the tool ended. It is for the reaper. */
void cb_leftovers_clean_up(void);

#endif
