// The path of the `cpu` subject for calls with fusions. It takes a group through one stage after
// another, each as a loop over an array.
#include "common/every_fusion.h"
#include "cpu/fused_arrays.hpp"
#include "fused/on_host.hpp"

using namespace fused;

namespace {

struct Group : GroupArrays {
    double *sum{}, *xhat{}, *affine{}, *y{}, *slope{}, *gate{}, *gate_slope{};
    double *d{};     // the gradient, on its way back
    double *other{}; // for the second input or output
    const RunningTotals *totals{};

    explicit Group(const Call &call) : GroupArrays(call) {}

    void gather(Summed which, const double *terms, const double *factors = nullptr) const {
        GroupArrays::gather(c.summed[which], totals->of[which], terms, factors);
    }
};

bool take_arrays(const nc_call *call, Group &s) {
    double **arrays[] = {&s.spare, &s.sum,        &s.xhat, &s.affine, &s.y,
                         &s.slope, &s.gate_slope, &s.gate, &s.d,      &s.other};
    auto *room = OnHost::take<double>(call, int64_t(sizeof arrays / sizeof *arrays) * s.c.size);
    if (!room)
        return false;
    for (double **array : arrays) {
        *array = room;
        room += s.c.size;
    }
    return true;
}

// Replaces each value by the curve's. Only f64 needs the slower functions of doubles.
template <typename Function>
void apply_curve(const Call &c, double *values, double *slopes, Function curve) {
    auto apply = [&](auto steps) {
        using Real = typename decltype(steps)::Real;
        for (int64_t j = 0; !slopes && j < c.size; j++)
            values[j] = curve(steps, Real(values[j])).value;
        for (int64_t j = 0; slopes && j < c.size; j++) {
            Curve<Real> point = curve(steps, Real(values[j]));
            values[j] = point.value;
            slopes[j] = point.slope;
        }
    };
    if (c.x.dtype == NC_F64)
        apply(Steps<double>());
    else
        apply(Steps<float>());
}

WITH_AVX2_TOO void draw_mask(const Group &s, const View &mask, int which) {
    auto *bytes = static_cast<uint8_t *>(mask.data);
    s.each_stretch(mask, [&](Stretch part) {
        int64_t i = s.c.element(s.g, part.first);
        for (int64_t k = 0; k < part.count; k++)
            bytes[part.offset + k * part.step] = Steps<double>::keeps(s.c, i + k, which);
    });
}

// Fills `sum` and the gate, and leaves what is to be normalized in `xhat`.
void before_norm(const Group &s) {
    const Call &c = s.c;
    s.read(c.x, s.sum);
    s.multiply(c.row_scale, s.sum);
    s.multiply(c.pre_scale, s.sum);
    s.drop(c.mask, s.sum);
    s.add(c.pre_bias, s.sum);
    if (c.x1.data) {
        s.read(c.x1, s.other);
        s.drop(c.mask1, s.other);
        s.add(s.other, s.sum);
    }
    s.add(c.pre_skip, s.sum);
    s.add(c.residual, s.sum);
    s.copy(s.sum, s.xhat);
    if (c.has(NC_GATE_BEFORE | NC_GATE_AFTER)) {
        s.read(c.gate, s.gate);
        apply_curve(c, s.gate, s.gate_slope,
                    [&](auto steps, auto z) { return gate_curve<decltype(steps)>(c, z); });
    }
    if (c.has(NC_GATE_BEFORE))
        s.multiply(s.gate, s.xhat);
}

Moments find_moments(const Group &s) {
    const Call &c = s.c;
    if (c.frozen)
        return {c.running_mean.get(s.g % c.channels), c.running_var.get(s.g % c.channels), 0};
    double mean = c.centered ? total(s.xhat, c.size) / double(c.size) : 0;
    for (int64_t j = 0; j < c.size; j++)
        s.spare[j] = (s.xhat[j] - mean) * (s.xhat[j] - mean);
    return {mean, total(s.spare, c.size) / double(c.divisor), 0};
}

void normalize(const Group &s, double mean, double rstd) {
    for (int64_t j = 0; j < s.c.size; j++)
        s.xhat[j] = (s.xhat[j] - mean) * rstd;
}

double mod_offset(const Call &c) {
    return c.has(NC_PLAIN_MOD_SCALE) ? 0 : 1;
}

// From `xhat` to `y`, short of the gate.
void after_norm(const Group &s, double *slopes) {
    const Call &c = s.c;
    s.copy(s.xhat, s.affine);
    s.multiply(c.gamma, s.affine);
    s.add(c.beta, s.affine);
    s.copy(s.affine, s.y);
    s.multiply(c.mod_scale, s.y, mod_offset(c));
    s.add(c.mod_shift, s.y);
    s.add(c.addend, s.y);
    if (c.has(NC_SILU | NC_GELU | NC_RELU))
        apply_curve(c, s.y, slopes,
                    [&](auto steps, auto v) { return activation<decltype(steps)>(c, v); });
}

Moments forward(const Group &s) {
    const Call &c = s.c;
    draw_mask(s, c.mask, 0);
    draw_mask(s, c.mask1, 1);
    before_norm(s);
    s.write(c.sum, s.sum);
    Moments moments = find_moments(s);
    double rstd = 1 / sqrt(moments.var + c.eps);
    c.mean.put(s.g, moments.mean);
    c.rstd.put(s.g, rstd);
    normalize(s, moments.mean, rstd);
    after_norm(s, nullptr);
    if (c.has(NC_GATE_AFTER))
        s.multiply(s.gate, s.y);
    if (c.amax.data)
        moments.largest = largest_of<Steps<double>>(s.y, c.size, OneLane());
    if (c.has(NC_QUANT_STATIC | NC_QUANT_ROWS | NC_QUANT_BLOCKS))
        quantize_group<Steps<double>>(c, s.g, s.y, OneLane());
    else
        s.write(c.y, s.y);
    if (c.y1.data) {
        s.multiply(c.gamma1, s.xhat);
        s.add(c.beta1, s.xhat);
        s.write(c.y1, s.xhat);
    }
    return moments;
}

// `gated` is what the gate multiplied.
void back_through_gate(const Group &s, const double *gated) {
    s.multiply(s.d, s.gate_slope);
    s.multiply(gated, s.gate_slope);
    s.write(s.c.dgate, s.gate_slope);
    s.multiply(s.gate, s.d);
}

// Leaves the gradient of xhat in `d`.
void back_to_xhat(const Group &s) {
    const Call &c = s.c;
    after_norm(s, s.slope);
    s.read(c.dy, s.d);
    if (c.has(NC_GATE_AFTER))
        back_through_gate(s, s.y);
    if (c.has(NC_SILU | NC_GELU | NC_RELU))
        s.multiply(s.slope, s.d);
    s.write(c.daddend, s.d);
    s.gather(DMOD_SHIFT, s.d);
    s.gather(DMOD_SCALE, s.d, s.affine);
    s.multiply(c.mod_scale, s.d, mod_offset(c));
    s.gather(DBETA, s.d);
    s.gather(DGAMMA, s.d, s.xhat);
    s.multiply(c.gamma, s.d);
    if (c.dy1.data) {
        s.read(c.dy1, s.other);
        s.gather(DBETA1, s.other);
        s.gather(DGAMMA1, s.other, s.xhat);
        s.multiply(c.gamma1, s.other);
        s.add(s.other, s.d);
    }
}

void back_through_norm(const Group &s, double rstd) {
    const Call &c = s.c;
    double mean_d = c.centered ? total(s.d, c.size) / double(c.size) : 0;
    s.copy(s.d, s.spare);
    s.multiply(s.xhat, s.spare);
    double mean_d_xhat = total(s.spare, c.size) / double(c.divisor);
    for (int64_t j = 0; j < c.size; j++)
        s.d[j] = rstd * (c.frozen ? s.d[j] : s.d[j] - mean_d - s.xhat[j] * mean_d_xhat);
}

void back_to_inputs(const Group &s) {
    const Call &c = s.c;
    if (c.has(NC_GATE_BEFORE))
        back_through_gate(s, s.sum);
    s.add(c.dsum, s.d);
    s.write(c.dresidual, s.d);
    s.gather(DPRE_SKIP, s.d);
    s.gather(DPRE_BIAS, s.d);
    if (c.dx1.data) {
        s.copy(s.d, s.other);
        s.drop(c.mask1, s.other);
        s.write(c.dx1, s.other);
    }
    s.drop(c.mask, s.d);
    s.multiply(c.row_scale, s.d);
    if (c.pre_scale.data) {
        s.read(c.x, s.other);
        s.gather(DPRE_SCALE, s.d, s.other);
        s.multiply(c.pre_scale, s.d);
    }
    s.write(c.dx, s.d);
}

void backward(const Group &s) {
    const Call &c = s.c;
    double mean = c.frozen ? find_moments(s).mean : c.mean.get(s.g);
    double rstd = c.frozen ? 1 / sqrt(find_moments(s).var + c.eps) : c.rstd.get(s.g);
    if (c.has(NC_BACKWARD_FROM_Y)) {
        for (int64_t j = 0; j < c.size; j++)
            s.xhat[j] = xhat_from_y<double>(c, c.element(s.g, j));
    } else {
        before_norm(s);
        normalize(s, mean, rstd);
    }
    back_to_xhat(s);
    back_through_norm(s, rstd);
    back_to_inputs(s);
}

} // namespace

nc_status fused_forward(const nc_call *call) {
    const Call c = call_of(call);
    Group s(c);
    if (!take_arrays(call, s))
        return NC_UNSUPPORTED;
    return OnHost::forward_groups(call, c, [&](int64_t g) {
        s.g = g;
        return forward(s);
    });
}

nc_status fused_backward(const nc_call *call) {
    const Call c = call_of(call);
    Group s(c);
    if (!take_arrays(call, s))
        return NC_UNSUPPORTED;
    return OnHost::backward_groups(call, c, [&](int64_t g, const RunningTotals &totals) {
        s.g = g;
        s.totals = &totals;
        backward(s);
    });
}
