/* A loaded subject on its device: everything needed to make one call. */
#ifndef RUN_RIG_H
#define RUN_RIG_H

#include <fenv.h>
#include <pthread.h>

#include "run/board.h"
#include "run/scratch.h"

typedef struct {
    Board *board;
    const Library *library;
    const nc_subject *entry;
    const Subject *subject;
    Device *device;
    Buffers buffers;
    Scratch scratch;
    fenv_t environment; /* the subject's own: -ffast-math sets flush-to-zero on loading */
    pthread_mutex_t lock;
    bool busy;
    bool timing;
    double copy_speed; /* once it is measured */
    size_t refused_bytes;
    char reason[480];
} Rig;

/* Opens the device and runs the subject's setup. On false the board says why. */
bool rig_open(Rig *rig, const Library *library, int index, Board *board);
void rig_close(Rig *rig);

/* Gives back the memory that calls have used. */
void rig_trim(Rig *rig);

typedef enum {
    CALL_CLEAN,
    CALL_DAMAGED, /* the outputs were read, but other memory changed too */
    CALL_FAILED,
    CALL_UNSUPPORTED
} CallEnd;

typedef struct {
    Direction direction;
    const Tensors *inputs;
    Dressing dressing;
    bool busy; /* the inputs arrive on the call's stream, and only after the call has returned */
} CallPlan;

/* Makes one call. `failure` describes every end but a clean one. */
CallEnd rig_call(Rig *rig, Problem *p, const CallPlan *plan, Outputs *outputs, Failure *failure);

/* Only enters the subject, on tensors that are in place, with scratch that is not poisoned. */
nc_status rig_call_bare(Rig *rig, const Buffers *buffers, Direction direction);

/* Whether this process is in such a call. */
bool rig_is_timing(void);

#endif
