/* The sums over all rows that give dgamma and dbeta, and their differences, in a filtered case. */
#pragma once

#include "filter/filter.h"

/* Takes them on the GPU, into `sums` and the filter's probes. The CPU takes those of a strip of
 * columns too. False if they cannot be taken, or if the two disagree in any bit. */
bool sum_columns(Filter *filter, ParameterSums sums[MOST_NORM_SUMS]);
