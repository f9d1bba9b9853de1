/* A stretch of device memory with canaries on both sides, and unmapped addresses beyond one. */
#pragma once

#include "device/device.h"
#include "memory/poison.h"

/* Which end of a block lies against unmapped addresses. */
typedef enum { GUARD_END, GUARD_START, NO_GUARD } Guard;

/* The guard of the memory that a subject asks for during this case. */
Guard guard_for_allocations(const Case *c);

/* With NO_GUARD, this many bytes lie between a block and unmapped addresses. */
enum { WIDE_BORDER = 256 << 10 };

/* Libraries expect the alignment of cudaMalloc, so canaries fill what is left before the guard. */
enum { BLOCK_ALIGNMENT = 256, BLOCK_BORDER = 256, LONGEST_BORDER = BLOCK_ALIGNMENT + BLOCK_BORDER };

typedef struct {
    char *data;
    size_t bytes;
    size_t before, after; /* bytes of canary */
    uint16_t canary;
    const char *seen_before, *seen_after; /* the canaries as they came back */
} GuardedBlock;

/* The bytes that a block takes with its two borders, and a region that is to hold it alone. */
size_t block_room(size_t bytes);
size_t block_region_size(size_t bytes, Guard guard);

/* A block whose first border starts at `room`, and one that has a region to itself. */
GuardedBlock block_at(char *room, size_t bytes);
GuardedBlock block_in(const Region *region, size_t bytes, Guard guard);

/* These queue work on the device. `readback` has room for two of the longest borders. */
void block_write_canaries(const GuardedBlock *block, Device *device);
void block_download_canaries(GuardedBlock *block, Device *device, char *readback);

/* Whether a canary changed. If so, `offset` is that of a changed byte, from the block's start. */
bool block_is_overrun(const GuardedBlock *block, int64_t *offset);

/* Follows describe_outside with how far an overrun went: "at least", if to the canaries' end. */
Text describe_reach(const GuardedBlock *block, int64_t offset, size_t element_size);
