/* How the harness wants the kernels of a call to be run. */
#pragma once

#include "base/text.h"

typedef struct {
    int64_t endless_steps; /* a block that runs more instructions will never end */
    int64_t most_steps;    /* that the whole call may take */
    unsigned defined;      /* a bit for each Undefined that is to give a harmless value instead */
    bool reverses_blocks;
} RunOptions;
