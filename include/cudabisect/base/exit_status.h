/* The exit statuses of cudabisect. */
#ifndef CUDABISECT_BASE_EXIT_STATUS_H
#define CUDABISECT_BASE_EXIT_STATUS_H

typedef enum {
    CB_EXIT_YES = 0,      /* nothing failed; or, for a search, a finding */
    CB_EXIT_NO = 1,       /* something failed; or, for a search, no flip */
    CB_EXIT_INPUT = 2,    /* bad input or usage */
    CB_EXIT_UNJUDGED = 3, /* no answer can be given here */
} CbExit;

#endif
