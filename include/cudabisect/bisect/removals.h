/* Tells the user of an option without=FLAG that removed nothing, as when the flag is mistyped. */
#ifndef CUDABISECT_BISECT_REMOVALS_H
#define CUDABISECT_BISECT_REMOVALS_H

#include "cudabisect/bisect/bisect.h"

/* Call it once the case's builds are done. `given` is every option that the user gave the case. */
void cb_removals_note_unused(CbBisect *bisect, const CbOptions *given);

#endif
