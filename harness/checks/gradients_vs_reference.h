/* Checks gradients against central differences of the float64 forward. */
#pragma once

#include "checks/central_difference.h"

/* False if memory runs out. */
bool finite_differences(const Gradients *gradients, Differences *differences);

#define AFFINE_GRADIENTS (TENSOR(DGAMMA) | TENSOR(DBETA))

/* The forward that is differenced rounds as float64 does. */
Computation in_float64(const CaseData *data);

/* Differences the forward of a piece, with every entry of gamma or of beta moved by 1 each way. */
void parameter_probe_step(const ParameterProbe *probe, const Norm *piece, TensorId tensor);
