/* The cases of a generated kernel at its task's own shape. */
#pragma once

#include "plan/builder.h"

/* Adds none unless the subject has a task. */
void add_task_cases(PlanBuilder *builder);
