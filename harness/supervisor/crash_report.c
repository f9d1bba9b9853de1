#include "supervisor/crash_report.h"

#include <ctype.h>
#include <signal.h>
#include <sys/wait.h>

#include "device/device.h"

static const char *activity(const SharedState *shared) {
    Phase phase = shared->phase;
    switch (phase) {
    case PHASE_LOADING:
        return "loading the subject";
    case PHASE_SETUP:
        return "setup";
    case PHASE_TIMING:
        return "a timed call";
    case PHASE_CALLING:
        return DIRECTION_NAMES[shared->direction == BACKWARD];
    default:
        return "the worker, outside a call,";
    }
}

static const Placement *nearest_placement(const SharedState *shared) {
    const Placement *nearest = NULL;
    uintptr_t least = GUARD_BYTES;
    uintptr_t address = shared->fault_address;
    for (int i = 0; i < MIN(shared->placement_count, MOST_PLACEMENTS); i++) {
        const Placement *placement = &shared->placements[i];
        uintptr_t distance = address < placement->start
                                 ? placement->start - address
                                 : address - (placement->start + placement->bytes);
        if (distance < least && placement->element_size && placement->tensor <= NO_TENSOR) {
            least = distance;
            nearest = placement;
        }
    }
    return nearest;
}

static void describe_signal(const SharedState *shared, int signal, Failure *failure) {
    static const char *const VERBS[] = {
        [FAULT_TOUCH] = "touched", [FAULT_READ] = "read", [FAULT_WRITE] = "written"};
    enum { NEAR_NULL = 1 << 24 }; /* a null pointer plus an index */
    bool addressed = signal == SIGSEGV && shared->fault_kind != NO_FAULT;
    const Placement *near = addressed ? nearest_placement(shared) : NULL;
    if (!near) {
        APPEND(failure->message, " crashed with signal %d (%s)", signal, strsignal(signal));
        if (addressed && shared->fault_address < NEAR_NULL)
            APPEND(failure->message, " through a null pointer");
        return;
    }
    failure->check = CHECK_MEMORY;
    failure->symptom = SAW_OVERRUN;
    failure->tensor = near->tensor;
    SET_TEXT(failure->message, "%s was %s %s at least, in %s",
             near->tensor == NO_TENSOR ? "a block of scratch" : TENSOR_NAMES[near->tensor],
             VERBS[MIN((unsigned)shared->fault_kind, FAULT_WRITE)],
             describe_outside((int64_t)(shared->fault_address - near->start), near->bytes,
                              near->element_size)
                 .text,
             activity(shared));
}

Failure crash_report(const Process *process, int status, double waited) {
    const SharedState *shared = process->shared;
    Failure failure = {.check = CHECK_STATUS, .symptom = SAW_CRASH, .tensor = NO_TENSOR};
    SET_TEXT(failure.message, "%s", activity(shared));
    if (waited > 0) {
        failure.symptom = SAW_TIMEOUT;
        APPEND(failure.message, " timed out after %.3g s", waited);
    } else if (WIFSIGNALED(status)) {
        describe_signal(shared, WTERMSIG(status), &failure);
    } else {
        APPEND(failure.message, " ended the process with exit(%d)", WEXITSTATUS(status));
    }
    int length = (int)strlen(process->printed);
    while (length > 0 && isspace((unsigned char)process->printed[length - 1]))
        length--;
    if (length)
        APPEND(failure.message, "; it last printed: %.*s", length, process->printed);
    return failure;
}
