#include "emulator/run/barriers.h"

#include <string.h>

#include "emulator/ptx/places.h"
#include "emulator/run/registers.h"
#include "emulator/run/report.h"

static uint32_t value_in_first_lane(const Warp *warp, Operand operand, LaneSet lanes) {
    uint64_t values[LANES];
    read_operand(warp, operand, values);
    return (uint32_t)values[__builtin_ctz(lanes)];
}

static uint64_t tally(const Barrier *barrier, const Instruction *in) {
    if (in->spelling.modifiers & WITH_AND)
        return barrier->ayes == barrier->voters;
    return (uint64_t)(in->spelling.modifiers & WITH_OR ? barrier->ayes > 0 : barrier->ayes);
}

static void release(Launch *launch, int number) {
    Barrier *barrier = &launch->barriers[number];
    bool is_whole = true;
    for (int w = 0; w < launch->warp_count; w++)
        is_whole &= barrier->waiting[w] == launch->warps[w].live;
    if (is_whole)
        order_note(&launch->order, (Event){.kind = WHOLE_BLOCK_MEETS});
    for (int w = 0; w < launch->warp_count; w++) {
        Warp *warp = &launch->warps[w];
        LaneSet lanes = barrier->waiting[w];
        warp->runnable |= lanes;
        if (lanes && barrier->expected_threads)
            order_note(&launch->order,
                       (Event){(uint64_t)number, lanes, .kind = LANES_DEPART, .warp = (uint8_t)w});
        FOR_EACH_LANE(lane, barrier->voters ? lanes : 0) {
            const Instruction *in = &launch->program->code[warp->next[lane] - 1];
            write_uniform(warp, in->results[0], tally(barrier, in), 1U << lane);
        }
    }
    memset(barrier, 0, sizeof *barrier);
}

/* A GPU counts whole warps, each once all its live lanes have come. */
static void settle(Launch *launch, int number, const Warp *warp) {
    Barrier *barrier = &launch->barriers[number];
    LaneSet *arrived = &barrier->arrived[warp->number];
    if (*arrived && !(warp->live & ~*arrived)) {
        barrier->complete_warps |= 1U << warp->number;
        *arrived = 0;
    }
    int expected_warps = barrier->expected_threads / LANES;
    bool has_its_count =
        expected_warps && __builtin_popcount(barrier->complete_warps) >= expected_warps;
    bool has_all_left =
        !(launch->live_warps & ~barrier->complete_warps) && expected_warps <= launch->warp_count;
    if (has_its_count || has_all_left)
        release(launch, number);
}

/* __syncthreads in a branch is allowed only if the whole block takes that branch. */
static bool is_elsewhere(const Launch *launch, const Barrier *barrier, const Instruction *in) {
    const Instruction *first = &launch->program->code[barrier->first_instruction];
    return !barrier->expected_threads &&
           (first->spelling.modifiers & in->spelling.modifiers & IS_ALIGNED) &&
           !places_are_same(launch->program, first->place, in->place);
}

void arrive_at_barrier(Launch *launch, Warp *warp, const Instruction *in, LaneSet lanes) {
    int number = (int)(value_in_first_lane(warp, in->sources[0], lanes) % BARRIER_COUNT);
    int thread = warp->number * LANES + __builtin_ctz(lanes);
    bool votes = in->result_count > 0;
    Barrier *barrier = &launch->barriers[number];
    if (!barrier->is_in_use) {
        barrier->is_in_use = true;
        barrier->first_instruction = number_of(launch, in);
        barrier->first_thread = thread;
        if (in->source_count - votes > 1)
            barrier->expected_threads =
                (int)MIN(value_in_first_lane(warp, in->sources[1], lanes), 2 * MOST_THREADS);
    } else if (is_elsewhere(launch, barrier, in)) {
        report_divergent_barrier(launch, barrier, in, thread);
    }
    if (votes) {
        LaneSet ayes = read_predicate(warp, in->sources[in->source_count - 1]) & lanes;
        barrier->ayes += __builtin_popcount(ayes);
        barrier->voters += __builtin_popcount(lanes);
    }
    if (barrier->expected_threads)
        order_note(&launch->order, (Event){(uint64_t)number, lanes, .kind = LANES_ARRIVE,
                                           .warp = (uint8_t)warp->number});
    barrier->arrived[warp->number] |= lanes;
    if (in->action == DO_BARRIER)
        barrier->waiting[warp->number] |= lanes;
    settle(launch, number, warp);
}

void settle_barriers(Launch *launch, const Warp *warp) {
    for (int number = 0; number < BARRIER_COUNT; number++)
        if (launch->barriers[number].is_in_use)
            settle(launch, number, warp);
}
