/* running = (1 - momentum) * running + momentum * new, where the new variance is the unbiased one,
 * and instance norm averages the new values over the batch. */
#pragma once

#include "oracle/stages/norm.h"

/* Returns the number of sums that it has opened, which is 0 if the call updates nothing. */
int running_statistics_open(ParameterSums sums[MOST_NORM_SUMS], const CaseData *data, Pool *pool);
void running_statistics_add(const ParameterSums *sums, const Norm *norm);
Estimate running_statistic(const Stage *stage, TensorId tensor, int64_t channel);
