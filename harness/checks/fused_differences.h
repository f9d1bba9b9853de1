/* Finite differences of the float64 forward, for a call with fusions. No theorem bounds their
 * truncation, so it is measured: an element's slope lies between its slopes on the two sides of the
 * step, even across ReLU's kink. */
#pragma once

#include "checks/central_difference.h"

/* False if memory runs out. */
bool fused_differences(const Gradients *gradients, Differences *differences);
