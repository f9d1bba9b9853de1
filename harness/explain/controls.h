/* A loose hypothesis only widens the budget, so that any small error fits it. But each also
 * predicts data on which the kernel is right, and is named only if the kernel then is. */
#pragma once

#include "explain/investigation.h"

/* False too if the experiment cannot be made. */
bool survives_control(Investigation *investigation, int finding, int hypothesis);

/* Whether failures that fit a hypothesis pass on plain data, or fail there for a known reason. */
bool needs_hostile_data(Investigation *investigation, int finding, int hypothesis);
