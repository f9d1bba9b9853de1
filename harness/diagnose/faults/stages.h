/* Faults in how a stage joins the others. Every stage inherits them. */
#pragma once

#include "diagnose/fault_kind.h"

extern const FaultKind STAGE_SKIPPED, STAGES_SWAPPED, NARROWED_TENSOR;
