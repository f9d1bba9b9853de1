/* Reads and writes an operand in all the lanes of a warp. */
#pragma once

#include "emulator/run/launch_state.h"

static inline void *operand_data(const Warp *warp, Operand operand) {
    return warp->banks[operand.bank] + operand.offset;
}

static inline LaneSet read_predicate(const Warp *warp, Operand operand) {
    return *(const LaneSet *)operand_data(warp, operand) ^ -(LaneSet)operand.is_negated;
}

void read_operand(const Warp *warp, Operand operand, uint64_t values[LANES]);

/* Keeps as many bits of each value as the register has. */
void write_operand(const Warp *warp, Operand operand, const uint64_t values[LANES], LaneSet lanes);
void write_uniform(const Warp *warp, Operand operand, uint64_t value, LaneSet lanes);

/* The same from values that are laid out as the register is. */
void blend_operand(const Warp *warp, Operand operand, const void *values, LaneSet lanes);
