#include "run/postmortem.h"

#include <ctype.h>
#include <signal.h>
#include <sys/wait.h>

#include "device/device.h"
#include "run/describe.h"

static const char *activity(const Board *board) {
    Stage stage = board->stage;
    switch (stage) {
    case STAGE_LOADING:
        return "loading the subject";
    case STAGE_SETUP:
        return "setup";
    case STAGE_TIMING:
        return "a timed call";
    case STAGE_CALLING:
        return DIRECTION_NAMES[board->direction == BACKWARD];
    default:
        return "the worker, outside a call,";
    }
}

static const Extent *nearest_extent(const Board *board) {
    const Extent *nearest = NULL;
    uintptr_t least = GUARD_BYTES;
    uintptr_t address = board->fault_address;
    for (int i = 0; i < MIN(board->extent_count, MOST_EXTENTS); i++) {
        const Extent *extent = &board->extents[i];
        uintptr_t distance = address < extent->start ? extent->start - address
                                                     : address - (extent->start + extent->bytes);
        if (distance < least && extent->element_size && extent->role <= NO_ROLE) {
            least = distance;
            nearest = extent;
        }
    }
    return nearest;
}

static void describe_signal(const Board *board, int signal, Failure *failure) {
    bool addressed = signal == SIGSEGV && board->fault_kind != NO_FAULT;
    const Extent *near = addressed ? nearest_extent(board) : NULL;
    if (!near) {
        APPEND(failure->message, " crashed with signal %d (%s)", signal, strsignal(signal));
        if (addressed && board->fault_address < 1 << 24)
            APPEND(failure->message, " through a null pointer");
        return;
    }
    failure->check = CHECK_MEMORY;
    failure->symptom = SAW_OVERRUN;
    failure->role = near->role;
    SET_TEXT(failure->message, "%s was %s %s, in %s",
             near->role == NO_ROLE ? "a block of scratch" : ROLE_NAMES[near->role],
             board->fault_kind == FAULT_WRITE  ? "written"
             : board->fault_kind == FAULT_READ ? "read"
                                               : "touched",
             describe_outside((int64_t)(board->fault_address - near->start), near->bytes,
                              near->element_size)
                 .text,
             activity(board));
}

Failure postmortem(const Process *process, int status, double waited) {
    const Board *board = process->board;
    Failure failure = {.check = CHECK_STATUS, .symptom = SAW_CRASH, .role = NO_ROLE};
    SET_TEXT(failure.message, "%s", activity(board));
    if (waited > 0) {
        failure.symptom = SAW_TIMEOUT;
        APPEND(failure.message, " timed out after %.3g s", waited);
    } else if (WIFSIGNALED(status)) {
        describe_signal(board, WTERMSIG(status), &failure);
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
