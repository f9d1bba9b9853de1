/* Stages that add an operand. */
#pragma once

#include "oracle/stage.h"

extern const StageKind ADD_RESIDUAL;
extern const StageKind ADD; /* any other, which dropout may act on first */

/* It adds nothing, so that its input is stored as the sum. */
extern const StageKind STORE;
