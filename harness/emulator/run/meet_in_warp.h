/* Shuffles, votes and __syncwarp, at which the live lanes of a mask wait for each other. */
#pragma once

#include "emulator/run/launch_state.h"

/* Returns whether the lanes may go on at once. If not, the caller sets them aside. */
bool arrive_at_exchange(Launch *launch, Warp *warp, const Instruction *in, LaneSet lanes);

/* Lets go the waiting lanes whose fellows have since come or ended. */
void settle_exchanges(Launch *launch, Warp *warp);
