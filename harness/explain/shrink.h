/* Greedy shrinking: take any simpler case that still fails the same way, until none is left. */
#pragma once

#include "explain/investigation.h"

/* Sets the finding's smallest case. */
void shrink(Investigation *investigation, int finding);

/* One group hides a wrong stride, and in a group of under four elements many faults look alike. The
 * first edition's reports shrink past that. */
bool can_teach(const Investigation *investigation, const Case *c);
