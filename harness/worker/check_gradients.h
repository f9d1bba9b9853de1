/* A backward's gradients beside finite differences: of the float64 forward, and of its own. */
#pragma once

#include "worker/pass.h"

void check_gradients(Pass *pass, Pass *forward);
