/* Ordinary things that jobs do at a model's size, where a kernel has its fast paths. */
#pragma once

#include "plan/builder.h"

void add_real_calls(PlanBuilder *builder);
