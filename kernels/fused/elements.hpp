// What a fused kernel computes for one element, before the norm and after it.
#ifndef KERNELS_FUSED_ELEMENTS_HPP
#define KERNELS_FUSED_ELEMENTS_HPP

#include "fused/steps.hpp"

namespace fused {

template <typename Real>
struct Curve {
    Real value, slope;
};

template <typename S, typename Real>
ON_BOTH Curve<Real> silu(Real v) {
    Real sigmoid = S::sigmoid(v);
    return {v * sigmoid, S::silu_slope(v, sigmoid)};
}

template <typename S, typename Real>
ON_BOTH Curve<Real> gelu_by_tanh(Real v) {
    const Real twice_root = Real(1.5957691216057308); // (1 + tanh t) / 2 is sigmoid(2t)
    const Real cubic = Real(0.044715);
    Real square = fmin(v * v, Real(1e4)); // far past where the share is 0 or 1
    Real share = S::sigmoid(twice_root * v * (1 + cubic * square));
    return {v * share, share + v * (share * (1 - share) * twice_root * (1 + 3 * cubic * square))};
}

template <typename S, typename Real>
ON_BOTH Curve<Real> activation(const Call &c, Real v) {
    if (c.has(NC_SILU))
        return silu<S>(v);
    if (c.has(NC_RELU))
        return {v > 0 ? v : 0, Real(v > 0)};
    if (!c.has(NC_GELU))
        return {v, 1};
    if (c.has(NC_GELU_TANH))
        return gelu_by_tanh<S>(v);
    Real share = (1 + erf(v * Real(0.7071067811865476))) / 2;
    return {v * share, share + v * exp(-v * v / 2) * Real(0.3989422804014327)};
}

template <typename S, typename Real>
ON_BOTH Curve<Real> gate_curve(const Call &c, Real z) {
    if (!c.has(NC_SIGMOID_GATE))
        return silu<S>(z);
    Real sigmoid = S::sigmoid(z);
    return {sigmoid, sigmoid * (1 - sigmoid)};
}

// A factor of 1 unless the call has its gate on this side.
template <typename S, typename Real = typename S::Real>
ON_BOTH Curve<Real> gate(const Call &c, uint64_t side, int64_t i) {
    if (!c.has(side))
        return {1, 0};
    return gate_curve<S>(c, Real(c.gate.get(i)));
}

template <typename S>
ON_BOTH typename S::Real dropout_factor(const Call &c, const View &mask, int64_t i) {
    if (!mask.data)
        return 1;
    return mask.byte(i) ? S::kept_scale(c) : 0;
}

// The masks have been drawn.
template <typename S, typename Real = typename S::Real>
ON_BOTH Real sum_of(const Call &c, int64_t i) {
    Real sum = Real(c.x.get(i));
    if (c.has(NC_ROW_SCALE | NC_PRE_SCALE | NC_DROPOUT))
        sum =
            S::passed_on(c, sum * S::operand(c, c.row_scale, i, 1) *
                                S::operand(c, c.pre_scale, i, 1) * dropout_factor<S>(c, c.mask, i));
    if (c.has(NC_PRE_BIAS | NC_SECOND_INPUT | NC_PRE_SKIP))
        sum = S::passed_on(c, sum + S::operand(c, c.pre_bias, i, 0) +
                                  Real(c.x1.get(i)) * dropout_factor<S>(c, c.mask1, i) +
                                  S::operand(c, c.pre_skip, i, 0));
    return sum + Real(c.residual.get(i));
}

// The steps from xhat to y.
template <typename Real>
struct AfterNorm {
    Real gamma, n, mod_factor;
    Curve<Real> activated, gate;
};

template <typename S, typename Real>
ON_BOTH AfterNorm<Real> after_norm(const Call &c, int64_t i, Real xhat) {
    AfterNorm<Real> after;
    after.gamma = S::operand(c, c.gamma, i, 1);
    after.n = S::passed_on(c, xhat * after.gamma + S::operand(c, c.beta, i, 0));
    after.mod_factor = 1;
    Real v = after.n;
    if (c.mod_scale.data) {
        Real one = c.has(NC_PLAIN_MOD_SCALE) ? 0 : 1;
        Real scale = S::operand(c, c.mod_scale, i, 0);
        after.mod_factor = one + scale;
        v = S::passed_on(c, S::modulate(v, one, scale, S::operand(c, c.mod_shift, i, 0)));
    }
    after.activated = activation<S>(c, v + Real(c.addend.get(i)));
    after.activated.value = S::passed_on(c, after.activated.value);
    after.gate = gate<S>(c, NC_GATE_AFTER, i);
    return after;
}

} // namespace fused

#endif
