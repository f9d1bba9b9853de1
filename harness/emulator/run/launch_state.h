/* A kernel while it runs. One block is alive at a time. */
#pragma once

#include "emulator/findings.h"
#include "emulator/races/shadow.h"
#include "emulator/run_options.h"

/* A cp.async of one lane that has not been waited for. */
typedef struct {
    uint64_t address;
    uint32_t group;
    int instruction;
    uint8_t lane, size;
    char bytes[16];
} PendingCopy;

typedef struct {
    char *banks[BANK_COUNT];
    char *local;
    int number;
    LaneSet live;
    LaneSet runnable;   /* the other live ones wait, just after the instruction that holds them */
    LaneSet exchanging; /* those of them that wait for lanes of this warp */
    LaneSet yielded;    /* runnable ones that poll, and let the others go first */
    int next[LANES];    /* the instruction of each lane that is not running */
    Exchange exchange;
    PendingCopy *copies;
    int64_t copy_count, copy_capacity;
    uint32_t committed_groups[LANES];
    uint64_t polled_address;
    bool has_polled; /* since it last went round a loop */
} Warp;

typedef struct {
    LaneSet arrived[MOST_WARPS]; /* of the warps that are not complete yet */
    LaneSet waiting[MOST_WARPS];
    uint32_t complete_warps; /* a set */
    int expected_threads;    /* or 0 for the whole block */
    int first_instruction, first_thread;
    bool is_in_use;
    int ayes, voters;
} Barrier;

/* What outlasts a launch. Zero is ready, given `space`, `findings` and `options`. */
typedef struct {
    AddressSpace *space;
    Findings *findings;
    RunOptions options;
    int64_t steps; /* of this call */
    Order order;
    ShadowMemory shadow;
    char *memory; /* registers, shared and local memory */
    size_t memory_size;
    Warp warps[MOST_WARPS];

    /* Of the current launch. */
    const Program *program;
    unsigned grid[3], block[3];
    int64_t block_count, blocks_begun;
    bool is_reversed;
    int warp_count;
    uint32_t live_warps; /* a set */
    Allocation parameters, shared[SHARED_SLOT_COUNT];
    Barrier barriers[BARRIER_COUNT];
    int64_t block_start_steps;
    int64_t idle_polls;     /* since the block last did anything else with memory */
    bool touched_given;     /* memory that the harness gave */
    Allocation *recent[64]; /* what an instruction found last, by its number */
} Launch;

static inline int number_of(const Launch *launch, const Instruction *in) {
    return (int)(in - launch->program->code);
}
