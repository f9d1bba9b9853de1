/* A loaded subject on its device: everything needed to make one call. */
#pragma once

#include <fenv.h>
#include <pthread.h>
#include <sys/types.h>

#include "emulator/run_options.h"
#include "filter/filter.h"
#include "memory/captured_outputs.h"
#include "memory/scratch.h"
#include "memory/tensor_buffers.h"
#include "worker/framework_call.h"
#include "worker/shared_state.h"

typedef struct {
    SharedState *shared;
    const Library *library;
    const nc_subject *entry;
    const Subject *subject;
    Device *device;
    Buffers buffers;
    Scratch scratch;
    Filter filter;
    fenv_t environment; /* the subject's own: -ffast-math sets flush-to-zero on loading */
    pid_t process;
    pthread_mutex_t lock;
    bool busy;
    FrameworkCall framework;
    double copy_speed; /* once it is measured */
    size_t refused_bytes;
    char reason[480];
} Caller;

/* Opens the device and runs the subject's setup. On false the shared state says why. */
bool caller_open(Caller *caller, const Library *library, int index, SharedState *shared);
void caller_close(Caller *caller);

/* Gives back the memory that calls have used. */
void caller_trim(Caller *caller);

typedef enum {
    CALL_CLEAN,
    CALL_DAMAGED, /* the outputs were read, but other memory changed too, or it raced */
    CALL_FAILED,
    CALL_UNSUPPORTED,
    CALL_TOO_LONG,  /* for the emulator */
    CALL_IN_TROUBLE /* normcheck lacked memory or an instruction, as the shared result says */
} CallEnd;

typedef struct {
    Direction direction;
    const Tensors *inputs;
    Poison poison;
    bool busy; /* the inputs arrive on the call's stream, and only after the call has returned */
    CallMode mode;
    const Derivatives *derivatives;
    RunOptions emulation;
} CallPlan;

/* Makes one call. `failure` describes every end but a clean one. */
CallEnd call_subject(Caller *caller, CaseData *data, const CallPlan *plan, Outputs *outputs,
                     Failure *failure);

/* Only enters the subject, on tensors that are in place, with scratch that is not poisoned. */
nc_status call_subject_unchecked(Caller *caller, const Buffers *buffers, Direction direction);

/* Of the call that this process is in. */
FrameworkCall *current_framework_call(void);
