/* The functions of activations and gates, with their slopes, each beside its bound. */
#pragma once

#include "oracle/bounded.h"
#include "oracle/rounding.h"

/* No call asks for the last two, but kernels use them by mistake. */
typedef enum {
    CURVE_SILU,
    CURVE_GELU,
    CURVE_GELU_TANH,
    CURVE_RELU,
    CURVE_SIGMOID,
    CURVE_QUICK_GELU,
    CURVE_IDENTITY,
    CURVE_COUNT
} Curve;

/* `in` may be exact. */
void curve_apply(Curve curve, const Precision *precision, Bounded in, int64_t count, Bounded value,
                 Bounded slope);
