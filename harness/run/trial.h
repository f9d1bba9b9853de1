/* One direction of one case while it is being checked. */
#ifndef RUN_TRIAL_H
#define RUN_TRIAL_H

#include "run/rig.h"

typedef struct {
    Rig *rig;
    Problem *problem;
    Oracle *oracle;
    Direction direction;
    Side *side;
    Outputs first, again;    /* of the first call, and of the latest one after it */
    Comparisons comparisons; /* of the first call */
} Trial;

/* Calls the subject and records a bad status or damaged memory. True if there are outputs. */
bool trial_call(Trial *trial, Dressing dressing, bool busy, Outputs *outputs);

/* Looks for poison that is left in the first call's outputs, or has flowed into them. */
void trial_trace_poison(Trial *trial);

/* Runs a case through every check, into the board's result. */
void check_case(Rig *rig, const Case *c, const Settings *settings);

#endif
