/* Faults of rounding. Most have no one result to predict, so they widen the budget instead. */
#pragma once

#include "diagnose/fault_kind.h"

extern const FaultKind TRUNCATING_STORE, TRUNCATING_IN_PART, ONE_PASS_VARIANCE,
    NARROW_INTERMEDIATES, NARROW_ACCUMULATOR, NARROW_PARTIAL_SUMS, INTERMEDIATE_OVERFLOW;
