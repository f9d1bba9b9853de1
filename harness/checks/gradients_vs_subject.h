/* Checks gradients against central differences of the subject's own forward. */
#pragma once

#include "checks/central_difference.h"

/* Runs the subject's forward on other inputs. False if it gave no y. */
typedef struct {
    bool (*run)(void *context, const Tensors *inputs, const Values *y);
    void *context;
} OwnForward;

/* False if memory runs out, or the forward gives out. */
bool consistency(const Gradients *gradients, OwnForward forward, Differences *differences);
