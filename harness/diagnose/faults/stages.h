/* Faults in the order of the stages. Every stage inherits them. */
#pragma once

#include "diagnose/fault_kind.h"

extern const FaultKind STAGE_SKIPPED, STAGES_SWAPPED;
