/* Faults in how eps is applied. */
#pragma once

#include "diagnose/fault_kind.h"

extern const FaultKind EPS_OUTSIDE_ROOT, WRONG_EPS, FITTED_EPS, EPS_CONVENTION;
