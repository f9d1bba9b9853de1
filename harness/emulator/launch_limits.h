/* The sizes at which a GPU refuses a launch. */
#pragma once

#include "emulator/ptx/program.h"
#include "emulator/runtime/interface.h"

int most_threads_of(const Program *program);

/* Such as "65,537 blocks along y, and the limit is 65,535"; empty if it is within all limits. */
Text launch_excess(const Program *program, const EmulatedLaunch *launch);
