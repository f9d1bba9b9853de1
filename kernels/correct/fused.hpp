// Correct fused kernels that round in other ways than `cpu` and `cuda` do.
#ifndef KERNELS_CORRECT_FUSED_HPP
#define KERNELS_CORRECT_FUSED_HPP

#include "common/every_fusion.h"
#include "fused/variation.hpp"

namespace fused {

// As serving kernels are written: a fast exp, reciprocals, vLLM's floor, and a norm of the sum as
// it was stored.
struct Fast : Right {
    ON_BOTH static float sigmoid(float v) {
#ifdef __CUDA_ARCH__
        return __fdividef(1, 1 + __expf(fminf(-v, 80)));
#else
        return 1 / (1 + exp2f(-v * 1.442695F));
#endif
    }
    ON_BOTH static float after_store(const Call &c, float sum) {
        return c.sum.data ? float(rounded_to(c.sum.dtype, sum)) : sum;
    }
    ON_BOTH static float kept_scale(const Call &c) {
        return 1 / (1 - float(c.dropout));
    }
    ON_BOTH static float modulate(float n, float one, float scale, float shift) {
        return fmaf(n, scale, n * one + shift);
    }
    ON_BOTH static float step_for(const Call &c, float largest) {
        return fmaxf(largest, 1.0F / 512) * (1 / float(c.y_limit));
    }
    ON_BOTH static float in_steps(float y, float step) {
        return y * (1 / step);
    }
    ON_BOTH static float whole(float spacings) { // ties go away from zero
        return roundf(spacings);
    }
};

// As a chain of separate operations rounds, with TransformerEngine's scale for a row of zeros.
struct Chained : Right {
    ON_BOTH static float passed_on(const Call &c, float value) {
        return float(rounded_to(c.x.dtype, value));
    }
    ON_BOTH static float sigmoid(float v) {
        return (1 + tanhf(v / 2)) / 2;
    }
    ON_BOTH static float step_for(const Call &c, float largest) {
        return largest > 0 || c.scale_format != NC_SCALE_F32
                   ? fmaxf(largest, 1e-30F) / float(c.y_limit)
                   : 1;
    }
};

// A GPU's one-instruction tanh. The host keeps as many bits of its own.
struct RoughTanh : Right {
    ON_BOTH static float sigmoid(float v) {
        float tanh = v / 2;
#if __CUDA_ARCH__ >= 750
        asm("tanh.approx.f32 %0, %0;" : "+f"(tanh));
#else
        tanh = from_f16(to_f16(tanhf(tanh)));
#endif
        return (1 + tanh) / 2;
    }
};

template <typename Where>
void add_styles(const Variations<Where> &styles) {
    nc_subject *s = styles.template add<Fast>("fused-fast", EVERY_OP, 0);
    s->accepts = EVERY_CALL;
    accept_every_fusion(s);

    s = styles.template add<Chained>("fused-chained", EVERY_OP, 0);
    s->accepts = NC_RESIDUAL | NC_OPTIONAL_AFFINE;
    s->conventions = NC_NARROW_INTERMEDIATES | NC_GELU_TANH | NC_SIGMOID_GATE | NC_PLAIN_MOD_SCALE |
                     NC_INVERSE_SCALE;
    accept_every_fusion(s);

    s = styles.template add<RoughTanh>("rough-tanh", NC_RMS_NORM | NC_GROUP_NORM,
                                       NC_SILU | NC_GELU);
    s->accepts = NC_GATE_AFTER | NC_GATE_BEFORE;
    s->conventions = NC_APPROXIMATE_TANH | NC_GELU_TANH;

    s = styles.template add<Right>("from-y", NC_LAYER_NORM | NC_RMS_NORM | NC_L2_NORM, 0);
    s->conventions = NC_BACKWARD_FROM_Y;

    s = styles.template add<Fast>("amd-fp8", NC_RMS_NORM, NC_QUANT_STATIC | NC_QUANT_ROWS,
                                  NC_E4M3_FNUZ);
    s->accepts = NC_RESIDUAL | NC_IN_PLACE | NC_AMAX_BOUND;
    s->y_limit = 224;
    s->conventions = NC_BATCH_INVARIANT;
}

} // namespace fused

#endif
