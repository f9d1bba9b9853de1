/* Finds that a call of a filtered case passes, without the CPU walking all of it. */
#pragma once

#include "filter/filter.h"

/* True if every output is within its budget, and then `comparisons` and `kept` are as `judge` would
 * leave them. On false nothing is known of the call, and the filter may have a disagreement. */
bool filter_clears(Filter *filter, Direction direction, const Tensors *got, Kept *kept,
                   Comparisons *comparisons);
