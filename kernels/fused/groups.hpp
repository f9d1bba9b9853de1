// The forward and the backward of one group. A team of lanes takes it: one lane on the host, and a
// block on a GPU.
#ifndef KERNELS_FUSED_GROUPS_HPP
#define KERNELS_FUSED_GROUPS_HPP

#include "common/accumulator.hpp"
#include "fused/elements.hpp"
#include "fused/quantize.hpp"

namespace fused {

// What a group leaves for the running statistics and for amax.
struct Moments {
    double mean, var, largest;
};

template <typename Real, typename Team>
ON_BOTH Moments moments_of(const Call &c, int64_t g, const Real *x, Team team) {
    if (c.frozen)
        return {c.running_mean.get(g % c.channels), c.running_var.get(g % c.channels), 0};
    Accumulator<Real> sum;
    for (int64_t j = team.lane; c.centered && j < c.size; j += team.size)
        sum.add(x[j]);
    Real mean = team.sum(sum.total) / Real(c.size);
    Accumulator<Real> squares;
    for (int64_t j = team.lane; j < c.size; j += team.size)
        squares.add((x[j] - mean) * (x[j] - mean));
    return {mean, team.sum(squares.total) / Real(c.divisor), 0};
}

// `work` has room for a group.
template <typename S, typename Real, typename Team>
ON_BOTH Moments forward_group(const Call &c, int64_t g, Real *work, Team team) {
    bool quantizes = c.has(NC_QUANT_STATIC | NC_QUANT_ROWS | NC_QUANT_BLOCKS);
    for (int64_t j = team.lane; j < c.size; j += team.size) {
        int64_t i = c.element(g, j);
        if (c.mask.data)
            c.mask.byte(i) = S::keeps(c, i, 0);
        if (c.mask1.data)
            c.mask1.byte(i) = S::keeps(c, i, 1);
        Real sum = sum_of<S>(c, i);
        c.sum.put(i, sum);
        work[j] = S::after_store(c, sum) * gate<S>(c, NC_GATE_BEFORE, i).value;
    }
    Moments moments = moments_of(c, g, work, team);
    auto mean = Real(moments.mean);
    Real rstd = 1 / sqrt(Real(moments.var) + Real(c.eps));
    if (team.lane == 0) {
        c.mean.put(g, mean);
        c.rstd.put(g, rstd);
    }
    for (int64_t j = team.lane; j < c.size; j += team.size) {
        int64_t i = c.element(g, j);
        Real xhat = (work[j] - mean) * rstd;
        AfterNorm<Real> after = after_norm<S>(c, i, xhat);
        work[j] = after.activated.value * after.gate.value;
        if (!quantizes)
            c.y.put(i, work[j]);
        if (c.y1.data)
            c.y1.put(i, xhat * Real(c.gamma1.get(i)) + Real(c.beta1.get(i)));
    }
    team.wait(); // from here on a lane reads what others have written
    if (c.amax.data)
        moments.largest = largest_of<S>(work, c.size, team);
    if (quantizes)
        quantize_group<S>(c, g, work, team);
    team.wait();
    return moments;
}

// For one channel's running statistics. The team of channel 0 takes amax too.
template <typename Team>
ON_BOTH void finish_forward(const Call &c, int64_t channel, const Moments *moments, Team team) {
    double largest = 0;
    for (int64_t g = team.lane; channel == 0 && g < c.count; g += team.size)
        largest = fmax(largest, moments[g].largest);
    largest = team.max(largest);
    if (channel == 0 && team.lane == 0)
        c.amax.put(0, fmax(c.amax.get(0), largest));
    if (!c.updates_running)
        return;
    int64_t samples = c.count / c.channels;
    Accumulator<double> means;
    Accumulator<double> variances;
    for (int64_t sample = team.lane; sample < samples; sample += team.size) {
        means.add(moments[sample * c.channels + channel].mean);
        variances.add(moments[sample * c.channels + channel].var);
    }
    double share = c.momentum / double(samples);
    double mean = share * team.sum(means.total);
    double var = share * team.sum(variances.total) * double(c.size) / double(c.size - 1);
    if (team.lane == 0) {
        c.running_mean.put(channel, (1 - c.momentum) * c.running_mean.get(channel) + mean);
        c.running_var.put(channel, (1 - c.momentum) * c.running_var.get(channel) + var);
    }
}

// From dy back to w, the gradient of xhat.
template <typename S, typename Real, typename Sums>
ON_BOTH Real back_to_xhat(const Call &c, int64_t i, Real xhat, const Sums &sums) {
    AfterNorm<Real> after = after_norm<S>(c, i, xhat);
    auto d = Real(c.dy.get(i));
    if (c.has(NC_GATE_AFTER))
        c.dgate.put(i, d * after.activated.value * after.gate.slope);
    d = d * after.gate.value * after.activated.slope;
    c.daddend.put(i, d);
    sums.add(c, DMOD_SHIFT, i, d);
    sums.add(c, DMOD_SCALE, i, d * after.n);
    d *= after.mod_factor;
    sums.add(c, DGAMMA, i, d * xhat);
    sums.add(c, DBETA, i, d);
    if (!c.dy1.data)
        return d * after.gamma;
    auto dy1 = Real(c.dy1.get(i));
    sums.add(c, DGAMMA1, i, dy1 * xhat);
    sums.add(c, DBETA1, i, dy1);
    return d * after.gamma + dy1 * Real(c.gamma1.get(i));
}

// From `d`, the gradient of what was normalized, back to the inputs.
template <typename S, typename Real, typename Sums>
ON_BOTH void back_to_inputs(const Call &c, int64_t i, Real d, const Sums &sums) {
    if (c.has(NC_GATE_BEFORE)) {
        Curve<Real> gated = gate<S>(c, NC_GATE_BEFORE, i);
        c.dgate.put(i, d * S::after_store(c, sum_of<S>(c, i)) * gated.slope);
        d *= gated.value;
    }
    d += Real(c.dsum.get(i));
    c.dresidual.put(i, d);
    sums.add(c, DPRE_SKIP, i, d);
    sums.add(c, DPRE_BIAS, i, d);
    if (c.dx1.data)
        c.dx1.put(i, d * dropout_factor<S>(c, c.mask1, i));
    d *= dropout_factor<S>(c, c.mask, i) * S::operand(c, c.row_scale, i, 1);
    if (c.pre_scale.data)
        sums.add(c, DPRE_SCALE, i, d * Real(c.x.get(i)));
    c.dx.put(i, d * S::operand(c, c.pre_scale, i, 1));
}

template <typename Real>
ON_BOTH Real xhat_from_y(const Call &c, int64_t i) {
    auto gamma = Real(c.gamma.get(i, 1));
    Real raised = copysign(fmax(fabs(gamma), Real(c.eps)), gamma);
    return (Real(c.y.get(i)) - Real(c.beta.get(i))) / raised;
}

// `work` has room for two groups.
template <typename S, typename Real, typename Team, typename Sums>
ON_BOTH void backward_group(const Call &c, int64_t g, Real *work, Team team, const Sums &sums) {
    Real *xhat = work;
    Real *w = work + c.size;
    auto mean = Real(c.frozen ? c.running_mean.get(g % c.channels) : c.mean.get(g));
    auto rstd =
        Real(c.frozen ? 1 / sqrt(c.running_var.get(g % c.channels) + c.eps) : c.rstd.get(g));
    Accumulator<Real> sum_w;
    Accumulator<Real> sum_w_xhat;
    for (int64_t j = team.lane; j < c.size; j += team.size) {
        int64_t i = c.element(g, j);
        if (c.has(NC_BACKWARD_FROM_Y))
            xhat[j] = xhat_from_y<Real>(c, i);
        else
            xhat[j] =
                (S::after_store(c, sum_of<S>(c, i)) * gate<S>(c, NC_GATE_BEFORE, i).value - mean) *
                rstd;
        w[j] = back_to_xhat<S>(c, i, xhat[j], sums);
        sum_w.add(w[j]);
        sum_w_xhat.add(w[j] * xhat[j]);
    }
    Real mean_w = c.centered ? team.sum(sum_w.total) / Real(c.size) : 0;
    Real mean_w_xhat = team.sum(sum_w_xhat.total) / Real(c.divisor);
    for (int64_t j = team.lane; j < c.size; j += team.size) {
        Real d = c.frozen ? w[j] : w[j] - mean_w - xhat[j] * mean_w_xhat;
        back_to_inputs<S>(c, c.element(g, j), rstd * d, sums);
    }
}

} // namespace fused

#endif
