/* Typos in scales, clamps and casts. */
#pragma once

#include "diagnose/fault_kind.h"

extern const FaultKind SCALE_INVERTED, WRONG_QMAX, WRONG_LARGEST, WRONG_AMAX, WRONG_CLAMP,
    CAST_WRAPS, CAST_OVERFLOWS, CAST_TRUNCATES;
