/* The stage of SiLU, GELU or ReLU. */
#pragma once

#include "oracle/stage.h"

extern const StageKind ACTIVATE;
