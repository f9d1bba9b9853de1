// Fused kernels with one typo each, which the comment above it names. The host and a GPU get the
// same.
#ifndef KERNELS_FAULTY_FUSED_FAULTS_HPP
#define KERNELS_FAULTY_FUSED_FAULTS_HPP

#include "fused/variation.hpp"

namespace fused {

// The bias is never added.
inline void without_bias(Call &c, bool) {
    c.pre_bias.data = nullptr;
}

// The gate multiplies x, where it should multiply y.
inline void gate_on_wrong_side(Call &c, bool) {
    c.fusions ^= NC_GATE_AFTER | NC_GATE_BEFORE;
}

// GELU's tanh formula, where erf is due.
inline void gelu_by_other_formula(Call &c, bool) {
    c.conventions |= NC_GELU_TANH;
}

// The backward forgets ReLU's mask.
inline void relu_in_forward_alone(Call &c, bool is_backward) {
    c.fusions &= is_backward ? ~NC_RELU : ~UINT64_C(0);
}

// n * scale + shift, without the 1.
inline void scale_without_one(Call &c, bool) {
    c.conventions |= NC_PLAIN_MOD_SCALE;
}

// Every head takes the first head's gamma.
inline void gamma_of_first_head(Call &c, bool is_backward) {
    if (!is_backward && c.gamma.levels > 1 && c.gamma.sizes[0] > c.size)
        c.gamma.sizes[0] = c.size;
}

// Tokens are taken to be heads * cols apart.
inline void heads_taken_as_dense(Call &c, bool) {
    c.x.levels = 1;
    c.x.strides[0] = 1;
}

// dy1 never reaches dx.
inline void without_second_gradient(Call &c, bool is_backward) {
    if (is_backward)
        c.gamma1.data = nullptr;
}

// y is multiplied by the step.
inline void scale_taken_as_inverse(Call &c, bool) {
    c.conventions |= NC_INVERSE_SCALE;
}

// AMD's largest code, in NVIDIA's format.
inline void limit_of_other_format(Call &c, bool) {
    c.y_limit = 240;
}

// The bound is accepted and never used.
inline void without_bound(Call &c, bool) {
    c.amax_bound.data = nullptr;
}

// The exponent of a scale is rounded down.
inline void scales_rounded_down(Call &c, bool) {
    c.scale_format = NC_SCALE_E8M0_FLOOR;
}

// The sample is row % batch, where it is row / tokens.
struct SampleByRemainder : Right {
    ON_BOTH static float operand(const Call &c, const View &view, int64_t i, float absent) {
        bool is_modulation = view.data == c.mod_scale.data || view.data == c.mod_shift.data;
        if (!is_modulation || c.dy.data || view.levels < 2)
            return Right::operand(c, view, i, absent);
        int64_t per_sample = c.size == 1 ? view.sizes[0] : view.sizes[1] * c.size;
        int64_t samples = view.levels == 3 || c.size == 1 ? c.count * c.size / per_sample : 1;
        return float(view.at(i / c.size % samples * c.size + i % c.size));
    }
};

// SiLU's slope lacks its second term.
struct HalfSlope : Right {
    ON_BOTH static float silu_slope(float, float sigmoid) {
        return sigmoid;
    }
};

// e^v / (1 + e^v), which is inf / inf for a large v.
struct OverflowingSigmoid : Right {
    ON_BOTH static float sigmoid(float v) {
        return expf(v) / (1 + expf(v));
    }
};

// Each stage's result is stored in x's dtype, and that is not declared.
struct RoundedStages : Right {
    ON_BOTH static float passed_on(const Call &c, float value) {
        return float(rounded_to(c.x.dtype, value));
    }
};

// What is kept is not divided by 1 - p.
struct UnscaledDropout : Right {
    ON_BOTH static float kept_scale(const Call &) {
        return 1;
    }
};

// The random number is the column's, so every row gets the same mask.
struct MaskByColumn : Right {
    ON_BOTH static bool keeps(const Call &c, int64_t i, int mask) {
        return Right::keeps(c, i % c.size, mask);
    }
};

// The cast has no clamp before it.
struct Unclamped : Right {
    ON_BOTH static float clamp(const Call &, float q) {
        return q;
    }
};

// A plain C cast, which drops the fraction.
struct TruncatingCast : Right {
    ON_BOTH static float whole(float spacings) {
        return truncf(spacings);
    }
};

// The largest y, where the largest |y| is due.
struct SignedLargest : Right {
    ON_BOTH static float magnitude(float y) {
        return y;
    }
};

// The step is the largest |y| over 128.
struct StepOf128 : Right {
    ON_BOTH static float step_for(const Call &, float largest) {
        return fmaxf(largest, 1e-12F) / 128;
    }
};

// One element in a hundred is one code off.
struct OneCodeOff : Right {
    ON_BOTH static uint8_t stored(uint8_t code, int64_t i) {
        bool is_at_an_end = (code & 0x7f) >= 0x7e || (code & 0x7f) == 0;
        return i % 100 == 37 && !is_at_an_end ? uint8_t(code + 1) : code;
    }
};

template <typename Where>
void add_fusion_faults(const Variations<Where> &faults) {
    faults.template add<Right, without_bias>("no-pre-bias", NC_LAYER_NORM, NC_PRE_BIAS)->backward =
        nullptr;
    faults.template add<Right, gate_on_wrong_side>("gate-side", NC_RMS_NORM, NC_GATE_AFTER)
        ->backward = nullptr;
    faults.template add<Right, gelu_by_other_formula>("tanh-gelu", NC_LAYER_NORM, NC_GELU);
    faults.template add<Right, relu_in_forward_alone>("unmasked-relu", NC_BATCH_NORM,
                                                      NC_RELU | NC_ADDEND);
    faults.template add<Right, scale_without_one>("plain-modulation", NC_LAYER_NORM, NC_MODULATE);
    faults.template add<Right, gamma_of_first_head>("first-head-gamma", NC_RMS_NORM, NC_ROW_GROUPS);
    faults.template add<Right, heads_taken_as_dense>("dense-heads", NC_RMS_NORM, NC_HEAD_VIEWS);
    faults.template add<Right, without_second_gradient>("no-dy1", NC_LAYER_NORM, NC_SECOND_OUTPUT);
    faults.template add<SampleByRemainder>("sample-by-remainder", NC_LAYER_NORM, NC_MODULATE);
    faults.template add<HalfSlope>("half-slope", NC_GROUP_NORM, NC_SILU);
    faults.template add<OverflowingSigmoid>("overflowing-gate", NC_RMS_NORM, NC_GATE_AFTER);
    faults.template add<RoundedStages>("rounded-stages", NC_LAYER_NORM, NC_MODULATE)->backward =
        nullptr;
    faults.template add<UnscaledDropout>("unscaled-dropout", NC_LAYER_NORM,
                                         NC_DROPOUT | NC_RESIDUAL);
    faults.template add<MaskByColumn>("mask-by-column", NC_LAYER_NORM, NC_DROPOUT);
}

template <typename Where>
void add_quantizer_faults(const Variations<Where> &faults) {
    faults.template add<Right, scale_taken_as_inverse>("inverted-scale", NC_RMS_NORM,
                                                       NC_QUANT_STATIC, NC_E4M3);
    faults.template add<Right, limit_of_other_format>("clamp-240", NC_RMS_NORM, NC_QUANT_STATIC,
                                                      NC_E4M3);
    faults.template add<Right, without_bound>("unbounded-scale", NC_RMS_NORM,
                                              NC_QUANT_ROWS | NC_AMAX_BOUND, NC_E4M3);
    faults
        .template add<Right, scales_rounded_down>("mx-floor", NC_RMS_NORM, NC_QUANT_BLOCKS, NC_E2M1)
        ->scale_format = NC_SCALE_E8M0;
    faults.template add<Unclamped>("wrapping-int8", NC_LAYER_NORM, NC_QUANT_STATIC, NC_INT8);
    faults.template add<Unclamped>("overflowing-fp8", NC_RMS_NORM, NC_QUANT_STATIC, NC_E4M3);
    faults.template add<TruncatingCast>("truncating-cast", NC_RMS_NORM, NC_QUANT_ROWS, NC_INT8);
    faults.template add<SignedLargest>("signed-amax", NC_RMS_NORM, NC_QUANT_STATIC | NC_AMAX,
                                       NC_E5M2);
    faults.template add<StepOf128>("step-of-128", NC_RMS_NORM, NC_QUANT_ROWS, NC_INT8);
    faults.template add<OneCodeOff>("one-code-off", NC_RMS_NORM, NC_QUANT_ROWS, NC_INT8 | NC_E4M3);
}

} // namespace fused

#endif
