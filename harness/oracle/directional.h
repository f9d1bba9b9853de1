/* Derivatives of the reference's outputs along one direction in x, gamma and beta. They are central
 * differences in float64, so they need no formula of their own. */
#pragma once

#include "oracle/case_data.h"

/* The tensors that move, and those that are differentiated. */
#define TANGENT_TENSORS (TENSOR(X) | TENSOR(GAMMA) | TENSOR(BETA))
#define DIFFERENTIATED_OUTPUTS (TENSOR(Y) | TENSOR(DX) | TENSOR(DGAMMA) | TENSOR(DBETA))

/* All are dense and f64. */
typedef struct {
    Tensors tangents; /* of those that the call wants a gradient for */
    Tensors first, second;
    double first_budget[TENSOR_COUNT], second_budget[TENSOR_COUNT]; /* for any one element */
} Directional;

/* Its memory is from the case's pool. False if that runs out. */
bool directional_derivatives(CaseData *data, Directional *along);
