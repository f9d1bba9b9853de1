/* out = in + operand. The gradients of both are that of the result. */
#pragma once

#include "oracle/stage.h"

extern const StageKind ADD;
