/* Cases that come after other calls, as those of a real job do. */
#pragma once

#include "plan/builder.h"

void add_histories(PlanBuilder *builder);
