/* The memory that a subject asks for during a call. */
#pragma once

#include "memory/guarded_block.h"

/* So many requests get a guard each. Any more share regions, with canaries between them. */
enum { GUARDED_PIECES = 32 };

typedef struct {
    Device *device;
    Region *regions;
    int64_t region_count, region_capacity, regions_in_use;
    size_t shared_used; /* of the last region in use, once pieces share */
    GuardedBlock *pieces;
    int64_t piece_count, piece_capacity;
    char *readback;
    size_t readback_size;
    Poison poison;
    Guard guard;
} Scratch;

/* Forgets the last call's pieces. */
void scratch_begin(Scratch *scratch, const Poison *poison, const Case *c);

/* Queues the poisoning on the device. NULL if memory runs out. */
void *scratch_take(Scratch *scratch, size_t bytes, bool poisoned);

/* Queues the canaries' way back. False if memory runs out. */
bool scratch_download(Scratch *scratch);

/* False, with `damage` set, if a canary changed. */
bool scratch_inspect(const Scratch *scratch, Failure *damage);

void scratch_free(Scratch *scratch);
