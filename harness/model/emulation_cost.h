/* About how long a case takes in the emulator. */
#pragma once

#include "model/case.h"

/* In elements. It follows threads, and most kernels give a warp or a block to each group and to
 * each parameter, however few its elements. */
static inline double emulation_cost(const Case *c) {
    const double for_each_group = 128;
    const double for_each_parameter = 8;
    View view = case_view(c);
    return (double)view.elements + for_each_group * (double)view.groups +
           for_each_parameter * (double)view.parameters;
}
