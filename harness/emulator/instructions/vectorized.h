/* The commonest forms again, for 32 lanes at once. They take most of a kernel's instructions, and
 * run ten times as fast as their lane functions. A test holds the two to the same bits. */
#pragma once

#include "emulator/instructions/form.h"

extern const VectorizedFamily VECTORIZED_FORMS[];

typedef enum { PRODUCT_PLUS_C, PRODUCT_MINUS_C, C_MINUS_PRODUCT, FUSION_COUNT } Fusion;

/* With one rounding, in f32 and in f64. */
extern WarpFunction *const FUSED_F32[FUSION_COUNT], *const FUSED_F64[FUSION_COUNT];

/* A loop that indexes this can be vectorized, where one that shifts may not be. */
extern const LaneSet LANE_BITS[LANES];
