/* One direction of one case while it is being checked. */
#pragma once

#include "memory/captured_outputs.h"
#include "worker/call_subject.h"

typedef struct {
    Caller *caller;
    CaseData *problem;
    Oracle *oracle;
    Direction direction;
    PassResult *pass;
    Outputs first;           /* of the first call, or of the first one to go wrong */
    Poison poison;           /* of that call */
    Comparisons comparisons; /* of that call */
    Outputs again;           /* of the latest call */
} Pass;

/* Calls the subject and records a bad status or damaged memory. True if there are outputs. */
bool pass_call(Pass *trial, Poison poison, bool busy, Outputs *outputs);

/* The first output that is not the same in `first` and `again`, bit for bit; or NO_TENSOR. */
TensorId pass_first_changed(const Pass *trial);

/* Looks for poison that is left in the first call's outputs, or has flowed into them. */
void trace_poison(Pass *trial);

/* Diagnoses the failures, and answers the details_request on the shared. */
void gather_evidence(Pass trials[DIRECTION_COUNT]);

/* Runs a case through every check, into the shared's result. */
void check_case(Caller *caller, const Case *c, const Settings *settings);
