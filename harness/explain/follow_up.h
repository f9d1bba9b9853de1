/* Experiments for failures that say little by themselves. */
#pragma once

#include "explain/investigation.h"

void examine_device_fault(Investigation *investigation, int finding);
bool examine_overflow(Investigation *investigation, int finding); /* true if that is the cause */
void examine_layout(Investigation *investigation, int finding);
