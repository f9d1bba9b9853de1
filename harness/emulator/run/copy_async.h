/* cp.async. Its destination holds NaNs until the thread has waited for it. */
#pragma once

#include "emulator/run/launch_state.h"

void start_copies(Launch *launch, Warp *warp, const Instruction *in, LaneSet lanes);
void commit_copies(Warp *warp, LaneSet lanes);
void wait_for_copies(Launch *launch, Warp *warp, const Instruction *in, LaneSet lanes);
