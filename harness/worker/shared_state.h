/* The memory that a worker shares with the supervisor. The worker keeps it current as it goes, so
 * whatever happens to it, the supervisor can say how far it got. */
#pragma once

#include <stdatomic.h>

#include "base/machine.h"
#include "model/settings.h"
#include "results/element_details.h"
#include "worker/load_subjects.h"

typedef enum {
    PHASE_LOADING,   /* the library and the device */
    PHASE_SETUP,     /* in the subject's setup */
    PHASE_CHECKING,  /* in normcheck's own code */
    PHASE_CALLING,   /* in the subject, or waiting for its work */
    PHASE_TIMING,    /* in the subject, on a case that it has passed */
    PHASE_DIAGNOSING /* the verdict is final */
} Phase;

/* Where a tensor or a block of scratch lies, for naming the one that a fault is near. */
typedef struct {
    uintptr_t start;
    size_t bytes, element_size;
    TensorId tensor;
} Placement;

enum { MOST_PLACEMENTS = TENSOR_COUNT + 32, MOST_JOBS = 32 };

typedef struct {
    Case c;
    Settings settings;
} Job;

typedef struct {
    /* From the supervisor. */
    Job jobs[MOST_JOBS];
    atomic_int job_count; /* may be lowered while the worker is at them */
    DetailsRequest details_request;

    /* From the worker. */
    _Atomic Phase phase;
    _Atomic double since;
    Direction direction;
    CaseResult result;                 /* of the latest job that it has begun */
    CaseResult earlier[MOST_JOBS - 1]; /* and of those before */
    atomic_int earlier_count;
    bool unavailable; /* the subject cannot run here, for the reason in `error` */
    bool in_trouble;  /* and that is a fault of the machine, and no mere lack of a GPU */
    bool broken;      /* its setup failed or it faulted the device, which counts as a crash */
    bool retire;      /* this process is no longer to be trusted */
    Error error;
    Machine machine;

    Placement placements[MOST_PLACEMENTS];
    int placement_count;
    uintptr_t fault_address;
    enum { NO_FAULT, FAULT_TOUCH, FAULT_READ, FAULT_WRITE } fault_kind;

    int subject_count;
    Subject subjects[MOST_SUBJECTS];
} SharedState;

static inline void enter_phase(SharedState *shared, Phase phase) {
    shared->since = seconds_now();
    shared->phase = phase;
}

static inline bool phase_is_in_subject(Phase phase) {
    return phase == PHASE_CALLING || phase == PHASE_SETUP;
}
