/* The sizes of well-known models, for which kernels have paths of their own. */
#pragma once

#include "plan/builder.h"

/* Each of them, or each that the subject lists. */
void add_real_sizes(PlanBuilder *builder);
