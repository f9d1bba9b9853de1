/* The tall, the wide and the very long cases of real jobs, where kernels take other paths. */
#pragma once

#include "plan/builder.h"

void add_real_loads(PlanBuilder *builder);
