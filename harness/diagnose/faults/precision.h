/* Faults of rounding. Most have no one result to predict, so they widen the budget instead. */
#pragma once

#include "diagnose/fault_kind.h"

extern const FaultKind TRUNCATING_STORE, TRUNCATING_IN_PART, STOCHASTIC_ROUNDING, ONE_PASS_VARIANCE,
    SHIFTED_VARIANCE, NEGATIVE_VARIANCE, NARROW_INTERMEDIATES, NARROW_ACCUMULATOR, F64_IN_F32,
    NARROW_PARTIAL_SUMS, LONG_SUM;
