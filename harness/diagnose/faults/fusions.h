/* Typos in activations, gates, modulation, broadcast operands and dropout. */
#pragma once

#include "diagnose/fault_kind.h"

extern const FaultKind WRONG_CURVE, WRONG_SLOPE, ACTIVATION_BEFORE_AFFINE, WRONG_MODULATION,
    BROADCAST_INDEX, WRONG_DROPOUT;
