/* The commonest forms again, for 32 lanes at once. They take most of a kernel's instructions, and
 * run ten times as fast as their lane functions. A test holds the two to the same bits. */
#pragma once

#include "emulator/instructions/form.h"

extern const VectorizedFamily VECTORIZED_FORMS[];

/* A loop that indexes this can be vectorized, where one that shifts may not be. */
extern const LaneSet LANE_BITS[LANES];
