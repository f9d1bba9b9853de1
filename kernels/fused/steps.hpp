// The steps of a fused kernel that act on one element, as a correct kernel takes them. A style or a
// fault derives from this, and replaces some.
#ifndef KERNELS_FUSED_STEPS_HPP
#define KERNELS_FUSED_STEPS_HPP

#include "fused/call.hpp"

namespace fused {

template <typename R>
struct Steps {
    using Real = R;

    ON_BOTH static Real operand(const Call &, const View &view, int64_t i, Real absent) {
        return Real(view.get(i, absent));
    }

    // A value on its way from one stage to the next.
    ON_BOTH static Real passed_on(const Call &, Real value) {
        return value;
    }

    // What is normalized, once the sum has been stored.
    ON_BOTH static Real after_store(const Call &, Real sum) {
        return sum;
    }

    // SplitMix64, at a place of its own for each element of each mask.
    ON_BOTH static bool keeps(const Call &c, int64_t i, int mask) {
        uint64_t bits =
            c.seed * 0x632be59bd9b4e019 + uint64_t(2 * i + mask + 1) * 0x9e3779b97f4a7c15;
        bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
        bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
        return double(bits >> 32) / 4294967296.0 >= c.dropout;
    }

    ON_BOTH static Real kept_scale(const Call &c) {
        return Real(1 / (1 - c.dropout));
    }

    ON_BOTH static Real sigmoid(Real v) {
        return 1 / (1 + exp(-v));
    }

    ON_BOTH static Real silu_slope(Real v, Real sigmoid) {
        return sigmoid * (1 + v * (1 - sigmoid));
    }

    ON_BOTH static Real modulate(Real n, Real one, Real scale, Real shift) {
        return n * (one + scale) + shift;
    }

    ON_BOTH static Real magnitude(Real y) {
        return fabs(y);
    }

    // The step for a largest |y|. Its floor keeps a row of zeros from dividing by zero.
    ON_BOTH static Real step_for(const Call &c, Real largest) {
        return fmax(largest, Real(1e-12)) / Real(c.y_limit);
    }

    ON_BOTH static Real in_steps(Real y, Real step) {
        return y / step;
    }

    ON_BOTH static Real clamp(const Call &c, Real q) {
        Real highest = Real(c.y_limit);
        return fmin(fmax(q, c.y.dtype == NC_INT8 ? -highest - 1 : -highest), highest);
    }

    // To a whole number of the spacing of the codes.
    ON_BOTH static Real whole(Real spacings) {
        return rint(spacings);
    }

    ON_BOTH static uint8_t stored(uint8_t code, int64_t) {
        return code;
    }
};

} // namespace fused

#endif
