/* The instructions that only read and write registers. */
#pragma once

#include "emulator/run/registers.h"

/* By the form's lane function. */
void compute_by_lane(const Warp *warp, const Instruction *in, LaneSet lanes);
void join_registers(const Warp *warp, const Instruction *in, LaneSet lanes);
void split_register(const Warp *warp, const Instruction *in, LaneSet lanes);

static inline void compute_at_once(const Warp *warp, const Instruction *in, LaneSet lanes) {
    _Alignas(64) char aside[LANES * sizeof(uint64_t)];
    bool keeps_some = warp->live & ~lanes;
    in->for_warp(keeps_some ? aside : operand_data(warp, in->results[0]),
                 operand_data(warp, in->sources[0]), operand_data(warp, in->sources[1]),
                 operand_data(warp, in->sources[2]));
    if (keeps_some)
        blend_operand(warp, in->results[0], aside, lanes);
}
