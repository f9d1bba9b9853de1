/* Which accesses of a launch are ordered before which, by its barriers, fences and flags alone. The
 * order in which the emulator happens to run the threads counts for nothing.
 *
 * Blocks run one after another, and one clock rises through them all. So the time of an access also
 * says which launch and which block it was in. */
#pragma once

#include "emulator/ptx/program.h"

enum { MOST_WARPS = 32, MOST_THREADS = MOST_WARPS * LANES, BARRIER_COUNT = 16 };

typedef struct {
    uint32_t time;
    uint32_t thread : 10;
    uint32_t strength : 2;
    uint32_t is_repeated : 1; /* another thread stored the same value */
    uint32_t instruction : INSTRUCTION_NUMBER_BITS;
} AccessRecord;

typedef enum {
    WHOLE_BLOCK_MEETS,
    LANES_MEET,
    LANES_ARRIVE, /* at a barrier for a part of the block */
    LANES_DEPART,
    BLOCK_FENCE,
    DEVICE_FENCE,
    FLAG_ACCESS
} EventKind;

typedef struct {
    uint64_t about; /* the address of a flag, or the number of a barrier */
    LaneSet lanes;
    uint32_t time;
    uint8_t kind, warp;
    bool reads, writes;
    bool may_be_data; /* compare-and-swap also adds and compares numbers that no atomic can */
} Event;

typedef struct {
    uint32_t start_time, first_event;
} BlockRecord;

/* Zero is ready for a launch. */
typedef struct {
    uint32_t now;
    uint32_t launch_start, block_start;
    uint32_t barrier_time;          /* since the whole block last met */
    uint32_t warp_time[MOST_WARPS]; /* and each whole warp */
    Event *events;
    BlockRecord *blocks;
    int64_t event_count, event_capacity, block_count, block_capacity;
    bool block_has_signals; /* a fence or a flag, which later blocks may need */
    int64_t events_searched;
    bool is_exhausted; /* of memory or of time, so that no answer holds */
} Order;

/* Returns whether the clock started again, which voids every record. */
bool order_begin_launch(Order *order);
void order_begin_block(Order *order);

/* The event follows every access so far. */
void order_note(Order *order, Event event);

/* As LANES_MEET, for all the lanes that are left in a warp. */
void order_note_whole_warp(Order *order, int warp);

/* Counts the blocks of the launch, in the order that they ran. */
int64_t order_block_at(const Order *order, uint32_t time);

void order_free(Order *order);

/* The quick test, by barriers alone. Accesses from before `floor` are ordered anyway. */
static inline bool may_be_unordered(const Order *order, AccessRecord earlier, unsigned thread,
                                    uint32_t floor) {
    if (earlier.time < floor)
        return false;
    if (earlier.time < order->block_start)
        return true;
    if (earlier.time < order->barrier_time || earlier.thread == thread)
        return false;
    return earlier.thread / LANES != thread / LANES ||
           earlier.time >= order->warp_time[thread / LANES];
}
