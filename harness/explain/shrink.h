/* Greedy shrinking: take any simpler case that still fails the same way, until none is left. */
#pragma once

#include "explain/investigation.h"

/* Sets the finding's smallest case. */
void shrink(Investigation *investigation, int finding);
