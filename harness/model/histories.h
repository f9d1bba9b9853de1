/* What a process has been through when a case is called, as in `history=narrower`. A kernel that
 * keeps a plan, a workspace or a counter is right or wrong by that. model/sequence.c has the calls.
 */
#pragma once

typedef enum {
    NO_HISTORY,
    /* One call comes first, which differs from the case in this way. */
    AFTER_OTHER_VALUES,
    AFTER_OTHER_X, /* these four leave every other tensor as it is */
    AFTER_OTHER_GAMMA,
    AFTER_OTHER_BETA,
    AFTER_OTHER_RUNNING,
    AFTER_NARROWER,
    AFTER_WIDER,
    AFTER_SHORTER,
    AFTER_TALLER,
    AFTER_RESHAPED,
    AFTER_OTHER_SCALARS,
    AFTER_OTHER_DTYPE,
    AFTER_OTHER_OP,
    AFTER_OTHER_MODE,
    AFTER_OTHER_AFFINE,
    AFTER_OTHER_LAYOUT,
    AFTER_OTHER_GROUPS,
    AFTER_OVERFLOW,
    AFTER_WARM_UP, /* WARM_UP_CALLS come first, with other values and scalars */
    AFTER_EMPTY,   /* EMPTY_CALLS come first, with no rows */
                   /* Another layer's forward comes between the case's forward and its backward. */
    STACKED,
    STACKED_WIDER,
    STACKED_OTHER_MODE,
    /* The call is made MANY_CALLS times. */
    MANY_STEPS,
    HISTORY_COUNT
} History;

/* Past the wrap of an 8-bit counter, and past a ring or a period of 1,000 or 1,024. */
enum { MANY_CALLS = 1100 };

/* More than a kernel waits for before it tunes itself, or captures a graph. */
enum { WARM_UP_CALLS = 40 };

/* An idle expert makes such calls. These are enough to drain a pool of 256 that each leaks from. */
enum { EMPTY_CALLS = 300, MOST_CALLS_BEFORE = EMPTY_CALLS };

extern const char *const HISTORY_NAMES[HISTORY_COUNT];
