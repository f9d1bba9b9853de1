/* The two checks of a gradient that do not rest on the analytic backward. Both follow a walk of
 * the backward, whose budgets they use, and return false if memory runs out. */
#pragma once

#include "checks/central_difference.h"

/* Against central differences of the float64 forward. */
bool finite_differences(Oracle *o, const Tensors *got, Differences *differences);

/* Runs the subject's forward on other inputs. False if it gave no y. */
typedef struct {
    bool (*run)(void *context, const Tensors *inputs, const Values *y);
    void *context;
} OwnForward;

/* Against central differences of the subject's own forward; also false if that gives out. */
bool consistency(Oracle *o, const Tensors *got, OwnForward forward, Differences *differences);
