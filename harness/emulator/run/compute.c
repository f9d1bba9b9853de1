#include "emulator/run/compute.h"

#include <fenv.h>

static int rounding_mode(uint32_t modifiers) {
    if (modifiers & TOWARD_ZERO)
        return FE_TOWARDZERO;
    return modifiers & DOWNWARD ? FE_DOWNWARD : FE_UPWARD;
}

void compute_by_lane(const Warp *warp, const Instruction *in, LaneSet lanes) {
    uint64_t sources[MOST_SOURCES][LANES];
    uint64_t results[LANES] = {0};
    for (int i = 0; i < in->source_count; i++)
        read_operand(warp, in->sources[i], sources[i]);
    uint32_t modifiers = in->spelling.modifiers;
    bool is_directed = (modifiers & DIRECTED_ROUNDING) && !(modifiers & TO_WHOLE);
    if (is_directed)
        fesetround(rounding_mode(modifiers));
    uint64_t values[MOST_SOURCES] = {0};
    uint64_t result = 0;
    bool is_new = true;
    FOR_EACH_LANE(lane, lanes) { /* which often have the same values */
        for (int i = 0; i < in->source_count; i++) {
            is_new |= values[i] != sources[i][lane];
            values[i] = sources[i][lane];
        }
        if (is_new)
            result = in->family->for_lane(&in->spelling, values);
        results[lane] = result;
        is_new = false;
    }
    if (is_directed)
        fesetround(FE_TONEAREST);
    write_operand(warp, in->results[0], results, lanes);
    if (in->result_count < 2)
        return;
    for (int lane = 0; lane < LANES; lane++)
        results[lane] >>= 1;
    write_operand(warp, in->results[1], results, lanes);
}

void join_registers(const Warp *warp, const Instruction *in, LaneSet lanes) {
    int bits = TYPES[in->spelling.type].bits / in->source_count;
    uint64_t whole[LANES] = {0};
    uint64_t part[LANES];
    for (int i = 0; i < in->source_count; i++) {
        read_operand(warp, in->sources[i], part);
        for (int lane = 0; lane < LANES; lane++)
            whole[lane] |= (part[lane] & low_bits(bits)) << i * bits;
    }
    write_operand(warp, in->results[0], whole, lanes);
}

void split_register(const Warp *warp, const Instruction *in, LaneSet lanes) {
    int bits = TYPES[in->spelling.type].bits / in->result_count;
    uint64_t whole[LANES];
    uint64_t part[LANES];
    read_operand(warp, in->sources[0], whole);
    for (int i = 0; i < in->result_count; i++) {
        for (int lane = 0; lane < LANES; lane++)
            part[lane] = whole[lane] >> i * bits & low_bits(bits);
        write_operand(warp, in->results[i], part, lanes);
    }
}
