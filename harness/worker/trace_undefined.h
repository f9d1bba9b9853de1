/* Finds out whether wrong outputs come of a value that a GPU leaves undefined. */
#pragma once

#include "worker/pass.h"

/* Only the emulator knows where a kernel met such values. */
void trace_undefined(Pass *pass);
