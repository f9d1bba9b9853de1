/* The cases for shapes that the user gives. A cell is one shape with one op, dtype and call. */
#pragma once

#include "plan/builder.h"

void add_user_shapes(PlanBuilder *builder);
