/* A stage that multiplies by a factor: its operand itself, 1 + mod_scale, a gate's curve, or the
 * mask of dropout. */
#pragma once

#include "oracle/stage.h"

extern const StageKind MULTIPLY;
