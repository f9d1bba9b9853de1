/* One direction of one case while it is being checked. */
#pragma once

#include "worker/call_subject.h"

typedef struct {
    Caller *caller;
    CaseData *data;
    Direction direction;
    PassResult *result;
    Outputs first;           /* of the first call, or of the first one to go wrong */
    Poison poison;           /* of that call */
    Comparisons comparisons; /* of that call */
    Kept kept;               /* for the checks that follow */
    Outputs again;           /* of the latest call */
} Pass;

/* Calls the subject and records a bad status or damaged memory. True if there are outputs. */
bool pass_call(Pass *pass, Poison poison, bool busy, Outputs *outputs);

/* As outputs_judge, by way of the GPU filter while that is on. */
bool pass_judge(Pass *pass, const Outputs *outputs, Kept *kept, Comparisons *comparisons);

/* The first output that is not the same in `first` and `again`, bit for bit; or NO_TENSOR. */
TensorId pass_first_changed(const Pass *pass);

/* Whether the latest call, which follows a good one, is outside its budget. If so it becomes the
 * first, and the failure's message starts with `when`. */
bool pass_went_wrong(Pass *pass, const char *when, Failure *failure);
