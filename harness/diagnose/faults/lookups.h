/* Faults that fetch the right kind of value from the wrong place. Every stage inherits the first,
 * for its operands that have an entry for each column or channel. */
#pragma once

#include "diagnose/fault_kind.h"

extern const FaultKind OPERAND_INDEX, GAMMA_INDEX_IN_DX, STATS_INDEX;
