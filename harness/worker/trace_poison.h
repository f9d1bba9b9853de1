/* Finds where the NaNs in an output came from, by calling again with one source of poison at a
 * time. */
#pragma once

#include "worker/pass.h"

/* Looks for poison that is left in the first call's outputs, or has flowed into them. */
void trace_poison(Pass *pass);
