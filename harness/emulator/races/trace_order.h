/* The slow test of order, for an access that barriers alone do not settle. */
#pragma once

#include "emulator/races/order.h"

typedef enum {
    UNORDERED,
    ORDERED_BUT_FOR_A_FENCE, /* by a flag that was set with no fence before it */
    ORDERED
} Ordering;

/* How an earlier access to `address` stands to what `thread` of the current block does now. */
Ordering trace_order(Order *order, AccessRecord earlier, uint64_t address, unsigned thread);
