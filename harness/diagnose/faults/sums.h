/* Faults at the end of a loop, in a form for every way that the work may be cut up. A stage that
 * declares its sums inherits the first three. */
#pragma once

#include "diagnose/fault_kind.h"

extern const FaultKind DROPPED_TERMS, PADDED_DIVISOR, RUNS_PAST_GROUP, DROPPED_FROM_MOMENTS,
    PADDING_IN_MOMENTS, WRONG_REMAINDER, DROPPED_ROWS;
