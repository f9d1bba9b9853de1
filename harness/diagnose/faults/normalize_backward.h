/* Faults in the backward's formula. */
#pragma once

#include "diagnose/fault_kind.h"

extern const FaultKind MISSING_DX_TERM, EXTRA_DX_TERM, WRONG_DX_TERM, WRONG_DGAMMA_TERM,
    BATCH_NOT_SUMMED, OVERWRITES;
