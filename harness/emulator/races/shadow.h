/* Keeps, for each few bytes of memory, the accesses that a later one could race with. */
#pragma once

#include "emulator/memory/address_space.h"
#include "emulator/races/order.h"

typedef struct ShadowCell {
    AccessRecord write; /* the last that was no atomic */
    AccessRecord atomic;
    AccessRecord reads[2];
} ShadowCell;

typedef struct {
    ShadowCell *cells;
    size_t count;
} ShadowBuffer;

/* Each launch uses the buffers again, in the order that it first touches its allocations. What is
 * left in them is too old to count, so they are never cleared. Zero has none. */
typedef struct {
    ShadowBuffer *buffers;
    int64_t count, capacity, in_use;
    uint64_t launch;
} ShadowMemory;

void shadow_begin_launch(ShadowMemory *memory);

/* Gives the allocation cells no larger than an access of `size` bytes. False if memory runs out. */
bool shadow_prepare(ShadowMemory *memory, Allocation *allocation, size_t size);

void shadow_free(ShadowMemory *memory);
