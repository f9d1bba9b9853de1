/* Every stage that a call can have. */
#pragma once

#include "oracle/stage.h"

/* In the order of the forward. The last that a call has gives y. */
enum { STAGE_COUNT = 18 };
extern const StageInfo STAGES[STAGE_COUNT];
