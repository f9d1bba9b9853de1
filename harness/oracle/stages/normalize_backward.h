/* The gradients of one group, each beside its bound. */
#pragma once

#include "oracle/stages/norm.h"

void norm_xhat_from_y(Norm *norm); /* widens its errors, under NC_BACKWARD_FROM_Y */
void norm_means(Norm *norm);       /* w, E[w] and E[w * xhat] */
void norm_dx(Norm *norm);

/* dgamma and dbeta. The first returns the number of sums that it has opened. */
int parameter_gradients_open(ParameterSums sums[MOST_NORM_SUMS], const CaseData *data, Pool *pool);
void parameter_gradients_add(const ParameterSums *sums, const Norm *norm);
Estimate parameter_gradient(const Stage *stage, TensorId tensor, int64_t param);

/* The shape of each of their sums. */
Chain parameter_chain(const CaseData *data);
