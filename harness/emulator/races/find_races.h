/* Two accesses race if they overlap, come from different threads, one of them writes, they are not
 * both atomic, and nothing orders them. */
#pragma once

#include "emulator/races/shadow.h"
#include "emulator/races/trace_order.h"

/* What one instruction did in one allocation, whose shadow is prepared for it. */
typedef struct {
    const Allocation *allocation;
    bool is_shared;
    const uint64_t *offsets; /* for each lane */
    size_t size;
    LaneSet lanes;
    LaneSet changed; /* those whose store changed the memory */
    int warp, instruction;
    Strength strength;
} WarpAccess;

typedef struct {
    AccessRecord earlier, later;
    uint64_t offset;
    bool lacks_only_a_fence;
} Race;

/* Each records the access, unless it finds a race, and then is true. */
bool race_in_read(Order *order, const WarpAccess *access, Race *race);
bool race_in_write(Order *order, const WarpAccess *access, Race *race);

/* Whether the current block has written the shared memory that each lane reads. */
bool is_written_in_block(const Order *order, const WarpAccess *access);
