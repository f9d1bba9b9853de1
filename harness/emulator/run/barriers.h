/* __syncthreads and the named barriers. Threads that have ended count as having come. */
#pragma once

#include "emulator/run/launch_state.h"

/* The lanes have been set aside already, and under DO_BARRIER are no longer runnable. */
void arrive_at_barrier(Launch *launch, Warp *warp, const Instruction *in, LaneSet lanes);

/* After lanes of this warp have ended. */
void settle_barriers(Launch *launch, const Warp *warp);
