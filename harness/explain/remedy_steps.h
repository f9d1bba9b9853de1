/* The changes to a declaration that a subject's failures make worth a try. */
#pragma once

#include "results/run_result.h"

/* A step of an earlier rank is preferred, as a later one can hide what that would put right. */
typedef enum { AS_STRICT, WIDER_BUDGET, CHECKS_LESS, STEP_RANK_COUNT } StepRank;

/* Turns one convention on or off, or sets a built-in eps. */
typedef struct {
    uint64_t convention;
    double eps;
    StepRank rank;
} RemedyStep;

enum { MOST_REMEDY_STEPS = 32 };

/* Returns how many there are: none if every failure is a fault that no declaration describes. */
int remedy_steps(const SubjectRun *run, bool hides_wrong_affine,
                 RemedyStep steps[MOST_REMEDY_STEPS]);
