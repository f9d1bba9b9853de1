/* The calls that come before a case in its process. */
#pragma once

#include "model/histories.h"
#include "model/subject.h"

typedef struct {
    const Case *before; /* each is called forward and then backward, and is not judged */
    int64_t count;
    const Case *between; /* its forward comes between the case's two directions; or NULL */
} Sequence;

static inline bool history_is_stacked(History history) {
    return history == STACKED || history == STACKED_WIDER || history == STACKED_OTHER_MODE;
}

static inline int calls_before(History history) {
    if (history == AFTER_EMPTY)
        return EMPTY_CALLS;
    return history == AFTER_WARM_UP ? WARM_UP_CALLS : 1;
}

/* The other call of a case's history. False if it has none, or the subject takes no such call. */
bool other_call_of(const Subject *subject, const Case *c, Case *other);
