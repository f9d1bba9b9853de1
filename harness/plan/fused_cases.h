/* The second edition's chosen cases for each fusion that a subject declares: hostile values of its
 * operands, the ends of a quantizer's range, and the shapes that tell its operands apart. */
#pragma once

#include "plan/builder.h"

void add_fused_cases(PlanBuilder *builder);
