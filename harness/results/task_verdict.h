/* How a generated kernel fared at its task's own shape, and at the others. */
#pragma once

#include "results/run_result.h"

typedef enum { OWN_SHAPE, OTHER_SHAPES, TASK_PART_COUNT } TaskPart;

typedef struct {
    Tally of[TASK_PART_COUNT];
    Cause cause[TASK_PART_COUNT]; /* of the first failure */
    Shape own_shape;
} TaskVerdict;

/* False if the subject has no task. */
bool task_verdict(const SubjectRun *subject, TaskVerdict *verdict);

/* "right", "wrong" or "not checked". */
const char *task_word(const TaskVerdict *verdict, TaskPart part);
