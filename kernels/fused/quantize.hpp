// Scales and codes for one group.
#ifndef KERNELS_FUSED_QUANTIZE_HPP
#define KERNELS_FUSED_QUANTIZE_HPP

#include "fused/steps.hpp"

namespace fused {

struct SmallFloat {
    int fraction_bits, least_exponent;
    int sign, largest, overflow; // codes
    bool has_one_zero;
};

ON_BOTH SmallFloat small_float(nc_dtype dtype) {
    switch (dtype) {
    case NC_E4M3:
        return {3, -6, 0x80, 0x7e, 0x7f, false};
    case NC_E5M2:
        return {2, -14, 0x80, 0x7b, 0x7c, false};
    case NC_E4M3_FNUZ:
        return {3, -7, 0x80, 0x7f, 0x80, true};
    case NC_E5M2_FNUZ:
        return {2, -15, 0x80, 0x7f, 0x80, true};
    default:
        return {1, 0, 0x8, 0x7, 0x7, false};
    }
}

// The cast, which does not saturate.
template <typename S, typename Real>
ON_BOTH uint8_t code_of(nc_dtype dtype, Real q) {
    const Real past_every_code = Real(1e6);
    q = fmax(fmin(q, past_every_code), -past_every_code);
    if (dtype == NC_INT8)
        return uint8_t(int(S::whole(q)));
    SmallFloat format = small_float(dtype);
    int exponent = int(float_bits(float(q)) >> 23 & 0xff) - 127;
    exponent = exponent > format.least_exponent ? exponent : format.least_exponent;
    Real per_spacing = bits_float(uint32_t(127 + format.fraction_bits - exponent) << 23);
    int code = int(fabs(S::whole(q * per_spacing))) +
               ((exponent - format.least_exponent) << format.fraction_bits);
    code = code > format.largest ? format.overflow : code;
    return uint8_t(q < 0 && (code || !format.has_one_zero) ? code | format.sign : code);
}

ON_BOTH float from_e4m3(int code) {
    return code < 8 ? ldexpf(float(code), -9) : ldexpf(float(8 + code % 8), code / 8 - 10);
}

// Writes the scale for a largest |y|, and returns the step that it stands for as it is stored.
template <typename S, typename Real>
ON_BOTH Real write_scale(const Call &c, int64_t entry, Real largest, bool writes) {
    largest = fmin(largest, Real(c.amax_bound.get(0, INFINITY)));
    auto step = float(S::step_for(c, largest));
    if (c.scale_format == NC_SCALE_E4M3) {
        auto global = float(c.global_scale.get(0));
        uint8_t code = code_of<Steps<float>>(NC_E4M3, fminf(global * step, 448));
        if (writes)
            c.y_scale.byte(entry) = code;
        return from_e4m3(code) / global;
    }
    if (c.scale_format == NC_SCALE_E8M0_FLOOR)
        step = ldexpf(1, ilogbf(fmaxf(float(largest), 1e-12F)) - ilogbf(float(c.y_limit)));
    else if (c.scale_format != NC_SCALE_F32) // rounds up, by a carry into the exponent
        step = bits_float((float_bits(step) + 0x7fffff) & 0x7f800000);
    if (writes && c.y_scale.dtype == NC_E8M0)
        c.y_scale.byte(entry) = uint8_t(float_bits(step) >> 23);
    else if (writes)
        c.y_scale.put(entry, c.has(NC_INVERSE_SCALE) ? 1 / step : step);
    return step;
}

template <typename S, typename Real, typename Team>
ON_BOTH void write_codes(const Call &c, int64_t g, const Real *y, int64_t first, int64_t count,
                         Real step, Team team) {
    int per_byte = c.y.dtype == NC_E2M1 ? 2 : 1;
    for (int64_t j = first + team.lane * per_byte; j < first + count; j += team.size * per_byte) {
        int byte = 0;
        for (int half = 0; half < per_byte; half++) {
            Real q = step > 0 ? S::in_steps(y[j + half], step) : 0;
            byte |= code_of<S>(c.y.dtype, S::clamp(c, q)) << 4 * half;
        }
        int64_t i = c.element(g, j);
        c.y.byte(per_byte == 2 ? i / 2 : i) = S::stored(uint8_t(byte), i);
    }
}

template <typename S, typename Real, typename Team>
ON_BOTH Real largest_of(const Real *y, int64_t count, Team team) {
    Real largest = 0;
    for (int64_t j = team.lane; j < count; j += team.size)
        largest = fmax(largest, S::magnitude(y[j]));
    return team.max(largest);
}

template <typename S, typename Real, typename Team>
ON_BOTH void quantize_group(const Call &c, int64_t g, const Real *y, Team team) {
    if (c.has(NC_QUANT_STATIC)) {
        auto given = Real(c.y_scale.get(0));
        write_codes<S>(c, g, y, 0, c.size, c.has(NC_INVERSE_SCALE) ? 1 / given : given, team);
        return;
    }
    int64_t blocks = c.size / c.scale_block;
    for (int64_t block = 0; block < blocks; block++) {
        int64_t first = block * c.scale_block;
        Real largest = largest_of<S>(y + first, c.scale_block, team);
        Real step = write_scale<S>(c, g * blocks + block, largest, team.lane == 0);
        write_codes<S>(c, g, y, first, c.scale_block, step, team);
    }
}

} // namespace fused

#endif
