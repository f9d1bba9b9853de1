#include "emulator/run/meet_in_warp.h"

#include "base/simd.h"
#include "emulator/instructions/vectorized.h"
#include "emulator/run/registers.h"
#include "emulator/run/report.h"

IN_VECTORIZED void bring(const Warp *warp, Operand operand, uint32_t to[LANES], LaneSet lanes) {
    uint64_t values[LANES];
    read_operand(warp, operand, values);
    for (int i = 0; i < LANES; i++)
        to[i] = lanes & LANE_BITS[i] ? (uint32_t)values[i] : to[i];
}

/* Of the masks that some lanes bring. */
typedef struct {
    LaneSet in_any, in_all;
    LaneSet strangers; /* lanes that their own mask leaves out */
} Masks;

VECTORIZED static Masks bring_operands(Warp *warp, const Instruction *in, LaneSet lanes) {
    Exchange *e = &warp->exchange;
    uint32_t *const roles[] = {e->value, e->selector, e->limits};
    for (int i = 0; i < MIN(in->source_count - 1, COUNT_OF(roles)); i++)
        bring(warp, in->sources[i], roles[i], lanes);
    bring(warp, in->sources[in->source_count - 1], e->members, lanes);
    Masks masks = {.in_all = ALL_LANES};
    for (int i = 0; i < LANES; i++) {
        LaneSet is_here = -(LaneSet)((lanes & LANE_BITS[i]) != 0);
        masks.strangers |= lanes & LANE_BITS[i] & ~e->members[i];
        e->members[i] |= LANE_BITS[i];
        masks.in_any |= e->members[i] & is_here;
        masks.in_all &= e->members[i] | ~is_here;
    }
    return masks;
}

static void deliver(Launch *launch, Warp *warp, const Instruction *in, LaneSet lanes) {
    const Exchange *e = &warp->exchange;
    uint64_t values[LANES];
    for (int i = 0; i < LANES; i++)
        values[i] = e->result[i];
    write_operand(warp, in->results[0], values, lanes);
    blend_operand(warp, in->results[1], &e->found_source, lanes);
    if (!(e->lacked_source & lanes))
        return;
    note_undefined(launch, ABSENT_LANE, in);
    write_uniform(warp, in->results[0],
                  has_bit(launch->options.defined, ABSENT_LANE) ? 0 : UINT64_MAX,
                  e->lacked_source & lanes);
}

/* CUDA promises order in memory only at __syncwarp. GPUs keep it at a shuffle too, and much code
 * counts on that. */
static void note_meetings(Launch *launch, const Warp *warp, LaneSet lanes) {
    while (lanes) {
        LaneSet met = warp->exchange.members[__builtin_ctz(lanes)] & lanes;
        order_note(&launch->order,
                   (Event){.kind = LANES_MEET, .warp = (uint8_t)warp->number, .lanes = met});
        lanes &= ~met;
    }
}

static void exchange_values(Warp *warp, const Instruction *in, LaneSet lanes) {
    warp->exchange.lacked_source = 0;
    if (in->family->exchange)
        in->family->exchange(&in->spelling, &warp->exchange, lanes);
}

bool arrive_at_exchange(Launch *launch, Warp *warp, const Instruction *in, LaneSet lanes) {
    Masks masks = bring_operands(warp, in, lanes);
    if (masks.strangers)
        report_at(launch, FOUND_WRONG_MASK, in,
                  warp->number * LANES + __builtin_ctz(masks.strangers),
                  "a lane is not in the mask that it gives");
    if (masks.in_any & warp->live & ~lanes) {
        warp->exchanging |= lanes;
        return false;
    }
    exchange_values(warp, in, lanes);
    deliver(launch, warp, in, lanes);
    if (warp->live & ~(masks.in_all & lanes))
        note_meetings(launch, warp, lanes);
    else
        order_note_whole_warp(&launch->order, warp->number);
    return true;
}

static const Instruction *holding(const Launch *launch, const Warp *warp, unsigned lane) {
    return &launch->program->code[warp->next[lane] - 1];
}

/* Lanes may meet from different places in the code, if the instruction is of the same form. */
void settle_exchanges(Launch *launch, Warp *warp) {
    FOR_EACH_LANE(leader, warp->exchanging) {
        const Instruction *in = holding(launch, warp, leader);
        LaneSet members = warp->exchange.members[leader] & warp->live;
        LaneSet present = 0;
        FOR_EACH_LANE(lane, members & warp->exchanging)
        if (holding(launch, warp, lane)->spelling.key == in->spelling.key)
            present |= 1U << lane;
        if (present != members)
            continue;
        exchange_values(warp, in, present);
        FOR_EACH_LANE(lane, present)
        deliver(launch, warp, holding(launch, warp, lane), 1U << lane);
        note_meetings(launch, warp, present);
        warp->exchanging &= ~present;
        warp->runnable |= present;
    }
}
