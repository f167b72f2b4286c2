/* Tells the user how the findings of a project bear on its build. */
#ifndef CUDABISECT_BISECT_PROJECT_NOTES_H
#define CUDABISECT_BISECT_PROJECT_NOTES_H

#include "cudabisect/bisect/bisect.h"

/* Notes where the build files set each flag that a finding removes on one side, and whether a
 * finding needs its options to reach the host compiler. */
void cb_project_note_findings(CbBisect *bisect);

#endif
