/* The stages that turn y into codes: q = clamp(y / step). The pass rule then does the cast, and so
 * accepts exactly the codes that y's budget allows. The backward passes dy straight through. */
#pragma once

#include "oracle/stage.h"

extern const StageKind QUANTIZE_BY_GIVEN_SCALE;

/* It judges the kernel's scales, and takes its steps from them, right or wrong. */
extern const StageKind QUANTIZE_BY_OWN_SCALES;
