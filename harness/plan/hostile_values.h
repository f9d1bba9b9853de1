/* The values that real training gives each tensor and scalar, beyond the fills of x. */
#pragma once

#include "plan/builder.h"

void add_hostile_values(PlanBuilder *builder);
