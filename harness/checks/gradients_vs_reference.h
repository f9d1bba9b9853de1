/* Checks gradients against central differences of the float64 forward. */
#pragma once

#include "checks/central_difference.h"

/* False if memory runs out. */
bool finite_differences(const Gradients *gradients, Differences *differences);
