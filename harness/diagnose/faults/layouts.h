/* Faults that walk a tensor as if it had another layout. */
#pragma once

#include "diagnose/fault_kind.h"

extern const FaultKind LAYOUT_IGNORED;
