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
    Outputs first;           /* of the first call, or of the first one to go wrong */
    Dressing dressing;       /* of that call */
    Comparisons comparisons; /* of that call */
    Outputs again;           /* of the latest call */
} Trial;

/* Calls the subject and records a bad status or damaged memory. True if there are outputs. */
bool trial_call(Trial *trial, Dressing dressing, bool busy, Outputs *outputs);

/* The first output that is not the same in `first` and `again`, bit for bit; or NO_ROLE. */
Role trial_first_changed(const Trial *trial);

/* Looks for poison that is left in the first call's outputs, or has flowed into them. */
void trial_trace_poison(Trial *trial);

/* Diagnoses the failures, and answers the inquiry on the board. */
void gather_evidence(Trial trials[DIRECTION_COUNT]);

/* Runs a case through every check, into the board's result. */
void check_case(Rig *rig, const Case *c, const Settings *settings);

#endif
