/* What memory holds where a kernel has no business to look. */
#pragma once

#include "model/dtypes.h"
#include "model/tensors.h"

/* Zero asks for NaNs everywhere. */
typedef struct {
    bool finite; /* large numbers instead, which survive max() and show a write of the same NaN */
    /* These hold zeros, to find out where a NaN came from. Each may have SCRATCH. */
    TensorSet zeroed_outputs, zeroed_borders;
} Poison;

/* The 16 bits that are repeated through an unwritten output, and round a tensor. They read as the
 * same kind of value in every dtype of two bytes or more. For a one-byte dtype, both bytes are
 * alike. Canaries differ between tensors, so that copying one's border into another's shows. */
uint16_t poison_pattern(const Poison *poison, TensorId tensor, Dtype dtype);
uint16_t canary_pattern(const Poison *poison, TensorId tensor, Dtype dtype);
