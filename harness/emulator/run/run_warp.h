/* Runs the lanes of one warp. Those at the lowest instruction go first, and are joined by any that
 * they catch up with. */
#pragma once

#include "emulator/run/launch_state.h"

/* Until all its lanes have ended, wait for other warps, or have polled for a while. */
void run_warp(Launch *launch, Warp *warp);

/* Stops the kernel, and is true, if the call has cost more than it may. */
bool is_over_budget(Launch *launch);
