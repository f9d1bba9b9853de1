/* The values that the operands of the fusions are drawn with. */
#pragma once

#include "oracle/case_data.h"

/* scale * z + shift, for a standard normal z. */
typedef struct {
    double scale, shift;
} Spread;

/* Of an input that is shaped like x, broadcast or a parameter. */
Spread operand_spread(const CaseData *data, TensorId tensor);

/* Of a given y_scale as a step, or of any other scalar. `uniform` lies between 0 and 1. */
double scalar_value(const CaseData *data, TensorId tensor, double uniform);
