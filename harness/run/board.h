/* The memory that a worker shares with the supervisor. The worker keeps it current as it goes, so
 * whatever happens to it, the supervisor can say how far it got. */
#ifndef RUN_BOARD_H
#define RUN_BOARD_H

#include <stdatomic.h>

#include "core/closeup.h"
#include "core/settings.h"
#include "run/library.h"

typedef enum {
    STAGE_LOADING,   /* the library and the device */
    STAGE_SETUP,     /* in the subject's setup */
    STAGE_CHECKING,  /* in normcheck's own code */
    STAGE_CALLING,   /* in the subject, or waiting for its work */
    STAGE_TIMING,    /* in the subject, on a case that it has passed */
    STAGE_DIAGNOSING /* the verdict is final */
} Stage;

/* Where a tensor or a block of scratch lies, for naming the one that a fault is near. */
typedef struct {
    uintptr_t start;
    size_t bytes, element_size;
    Role role;
} Extent;

enum { MOST_EXTENTS = 48, MOST_ORDERS = 32 };

typedef struct {
    Case c;
    Settings settings;
} Order;

typedef struct {
    /* From the supervisor. */
    Order orders[MOST_ORDERS];
    atomic_int order_count; /* may be lowered while the worker is at them */
    Inquiry inquiry;

    /* From the worker. */
    _Atomic Stage stage;
    _Atomic double since;
    Direction direction;
    Result result;                   /* of the latest order that it has begun */
    Result earlier[MOST_ORDERS - 1]; /* and of those before */
    atomic_int earlier_count;
    bool unavailable; /* the subject cannot run here, for the reason in `error` */
    bool broken;      /* its setup failed or it faulted the device, which counts as a crash */
    bool retire;      /* this process is no longer to be trusted */
    Error error;
    Machine machine;

    Extent extents[MOST_EXTENTS];
    int extent_count;
    uintptr_t fault_address;
    enum { NO_FAULT, FAULT_TOUCH, FAULT_READ, FAULT_WRITE } fault_kind;

    int subject_count;
    Subject subjects[MOST_SUBJECTS];
} Board;

static inline void board_enter(Board *board, Stage stage) {
    board->since = seconds_now();
    board->stage = stage;
}

#endif
