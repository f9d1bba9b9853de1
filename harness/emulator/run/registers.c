#include "emulator/run/registers.h"

#include "base/simd.h"
#include "emulator/instructions/vectorized.h"

VECTORIZED void read_operand(const Warp *warp, Operand operand, uint64_t values[LANES]) {
    const void *data = operand_data(warp, operand);
    if (operand.bits > 32) {
        memcpy(values, data, LANES * sizeof *values);
    } else if (operand.bits > 1) {
        for (int i = 0; i < LANES; i++)
            values[i] = ((const uint32_t *)data)[i];
    } else {
        LaneSet set = operand.bits ? read_predicate(warp, operand) : 0;
        for (int i = 0; i < LANES; i++)
            values[i] = (set & LANE_BITS[i]) != 0;
    }
}

IN_VECTORIZED void blend(const Warp *warp, Operand operand, const void *values, LaneSet lanes) {
    if (operand.bits > 32) {
        uint64_t *to = operand_data(warp, operand);
#pragma omp simd
        for (int i = 0; i < LANES; i++)
            to[i] ^= (to[i] ^ ((const uint64_t *)values)[i]) &
                     (uint64_t)(int64_t) - (int32_t)((lanes & LANE_BITS[i]) != 0);
    } else if (operand.bits > 1) {
        uint32_t *to = operand_data(warp, operand);
#pragma omp simd
        for (int i = 0; i < LANES; i++)
            to[i] ^=
                (to[i] ^ ((const uint32_t *)values)[i]) & -(uint32_t)((lanes & LANE_BITS[i]) != 0);
    } else if (operand.bits) {
        LaneSet *to = operand_data(warp, operand);
        *to ^= (*to ^ *(const LaneSet *)values) & lanes;
    }
}

VECTORIZED void blend_operand(const Warp *warp, Operand operand, const void *values,
                              LaneSet lanes) {
    blend(warp, operand, values, lanes);
}

VECTORIZED void write_operand(const Warp *warp, Operand operand, const uint64_t values[LANES],
                              LaneSet lanes) {
    if (operand.bits > 32) {
        blend(warp, operand, values, lanes);
    } else if (operand.bits > 1) {
        uint32_t narrow[LANES];
        uint32_t kept = (uint32_t)low_bits(operand.bits);
        for (int i = 0; i < LANES; i++)
            narrow[i] = (uint32_t)values[i] & kept;
        blend(warp, operand, narrow, lanes);
    } else if (operand.bits) {
        LaneSet set = 0;
        for (int i = 0; i < LANES; i++)
            set |= LANE_BITS[i] & -(LaneSet)(values[i] & 1);
        blend(warp, operand, &set, lanes);
    }
}

VECTORIZED void write_uniform(const Warp *warp, Operand operand, uint64_t value, LaneSet lanes) {
    if (operand.bits > 32) {
        uint64_t wide[LANES];
        for (int i = 0; i < LANES; i++)
            wide[i] = value;
        blend(warp, operand, wide, lanes);
        return;
    }
    uint32_t narrow[LANES];
    value &= low_bits(operand.bits);
    for (int i = 0; i < LANES; i++)
        narrow[i] = operand.bits == 1 ? -(uint32_t)value : (uint32_t)value;
    blend(warp, operand, narrow, lanes);
}
