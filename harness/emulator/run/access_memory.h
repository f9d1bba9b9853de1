/* Loads, stores, atomics and fences. */
#pragma once

#include "emulator/run/launch_state.h"

void load(Launch *launch, Warp *warp, const Instruction *in, LaneSet lanes);
void store(Launch *launch, Warp *warp, const Instruction *in, LaneSet lanes);
void update_atomically(Launch *launch, Warp *warp, const Instruction *in, LaneSet lanes);
void fence(Launch *launch, const Warp *warp, const Instruction *in, LaneSet lanes);
