/* Gets what one run writes to a file, and nothing that an earlier or a simultaneous run wrote.
 *
 * While a thread holds the file, no other thread or cudabisect process can. What was at its path
 * waits beside it under a hidden name, and the run finds a copy. Needs cb_shutdown_prepare(). */
#ifndef CUDABISECT_CAPTURE_RESULT_FILE_H
#define CUDABISECT_CAPTURE_RESULT_FILE_H

#include <glib.h>

typedef struct CbResultFile CbResultFile;

/* Waits for the file `name` of a run that starts in `dir`, and puts a copy in its place. To
 * hold several, take them in the order of their paths. */
CbResultFile *cb_result_file_hold(const char *dir, const char *name, GError **error);

/* Sets `content` to what the run has written, or to NULL if it has not written the file. A large
 * file is mapped, and not read into memory. */
gboolean cb_result_file_read(const CbResultFile *file, GBytes **content, GError **error);

/* Removes what the run wrote, moves back what was there, and frees `file` even if that fails. */
gboolean cb_result_file_release(CbResultFile *file, GError **error);

/* Moves back the files that were held when the tool ended. It is for the reaper. */
void cb_result_files_clean_up(void);

#endif
