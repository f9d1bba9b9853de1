/* Faults in the forward's formula. */
#pragma once

#include "diagnose/fault_kind.h"

extern const FaultKind UNBIASED_VARIANCE, BIASED_RUNNING_VARIANCE, WRONG_CENTERING, WRONG_STATISTIC,
    WRONG_DIVISOR, WRONG_ROOT, WRONG_MOMENTUM, WRONG_AFFINE;
