/* printf and assert in a kernel. */
#pragma once

#include "emulator/run/launch_state.h"

void print(Launch *launch, const Warp *warp, const Instruction *in, LaneSet lanes);
void fail_assertion(Launch *launch, const Warp *warp, const Instruction *in, LaneSet lanes);
