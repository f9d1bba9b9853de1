/* Intermediates that leave the range of their format. */
#pragma once

#include "diagnose/fault_kind.h"

extern const FaultKind INTERMEDIATE_OVERFLOW, OVERFLOWING_SQUARES, SQUARE_IN_F16, EPS_LOST_IN_F16;
