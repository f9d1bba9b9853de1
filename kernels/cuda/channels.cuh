// What the paths of group, instance and batch norm share. Each may have a SiLU after the norm.
#ifndef KERNELS_CUDA_CHANNELS_CUH
#define KERNELS_CUDA_CHANNELS_CUH

#include <algorithm>
#include <type_traits>

#include "parameter_sums.cuh"
#include "silu.cuh"

// A block that holds its part of a tensor in shared memory takes at most this much, so that two
// fit on a Hopper multiprocessor and one loads while the other stores. The rest is for its sums.
inline int64_t most_held_bytes() {
    constexpr int64_t WANTED = 101 << 10, FOR_SUMS = 13 << 10;
    return std::min(WANTED, most_shared_bytes() - FOR_SUMS);
}

// The tensors that it then holds: x, and in a backward dy.
inline int held_tensors(const nc_call *call) {
    return call->dy.data ? 2 : 1;
}

// What the elements of one channel of one sample need.
struct alignas(16) Factors {
    float mean, rstd, gamma, beta;

    __device__ float xhat(float x) const {
        return (x - mean) * rstd;
    }
    template <bool SILU>
    __device__ float y(float x) const {
        float normed = xhat(x) * gamma + beta;
        return SILU ? Silu(normed).value : normed;
    }
    template <bool SILU>
    __device__ float d_normed(float x, float dy) const {
        return SILU ? dy * Silu(y<false>(x)).slope : dy;
    }
    // Adds to the sums that make dbeta and dgamma.
    template <bool SILU>
    __device__ void add_terms(float x, float dy, float2 &sums) const {
        float d = d_normed<SILU>(x, dy);
        sums = {sums.x + d, sums.y + d * xhat(x)};
    }
    // `means` are those of w and of w * xhat.
    template <bool SILU>
    __device__ float dx(float x, float dy, float2 means) const {
        return rstd * (d_normed<SILU>(x, dy) * gamma - means.x - xhat(x) * means.y);
    }
};

// Gamma and beta have x's format. With read_at's branch on the dtype, each load would wait for the
// one before it. An absent parameter has the word `absent` in every place.
template <class Format>
__device__ float entry_of(const Array &parameter, int64_t channel, unsigned absent) {
    using Bits = std::conditional_t<Format::PER_WORD == 1, uint32_t, uint16_t>;
    const auto *entries = static_cast<const Bits *>(parameter.data);
    float of_word[Format::PER_WORD];
    Format::unpack(entries ? entries[channel] : absent, of_word);
    return of_word[0];
}

template <class Format>
__device__ float gamma_of(const Norm &n, int64_t channel) {
    return entry_of<Format>(n.gamma, channel, Format::ONES);
}

// The statistics are left for the caller.
template <class Format>
__device__ Factors parameters_of(const Norm &n, int64_t channel) {
    return {0, 0, gamma_of<Format>(n, channel), entry_of<Format>(n.beta, channel, 0)};
}

template <class Format>
__device__ Factors saved_factors(const Norm &n, int64_t group, int64_t channel) {
    Factors f = parameters_of<Format>(n, channel);
    f.mean = static_cast<const float *>(n.mean.data)[group];
    f.rstd = static_cast<const float *>(n.rstd.data)[group];
    return f;
}

__device__ inline float rstd_of(const Norm &n, float variance) {
    return rsqrtf(variance + float(n.eps));
}

// `moments` is for the running statistics, or null.
__device__ inline void save_statistics(const Norm &n, int64_t group, float mean, float variance,
                                       float2 *moments) {
    put(&n.mean, group, mean);
    put(&n.rstd, group, rstd_of(n, variance));
    if (moments)
        moments[group] = {mean, variance};
}

// Takes one more element into a mean and the sum of squares about it, by Welford's method.
// `weight` is 1 over their number with it.
__device__ inline void take_in(float x, float weight, float2 &so_far) {
    float deviation = x - so_far.x;
    so_far.x += deviation * weight;
    so_far.y += deviation * (x - so_far.x);
}

// Of some elements.
struct alignas(16) Moments {
    float count, mean, variance;
};

// Whether a tuned path can take the call, if the layout suits it.
inline bool is_tunable(const nc_call *c) {
    bool fits = (c->op & (NC_GROUP_NORM | NC_INSTANCE_NORM | NC_BATCH_NORM)) &&
                c->x.dtype != NC_F64 && !(c->fusions & ~NC_SILU) && !c->residual.data &&
                !norm_of(c).frozen && c->batch > 0 && c->channels > 0 && c->spatial > 0;
    for (const nc_tensor *t : {&c->x, &c->y, &c->dy, &c->dx})
        fits = fits && (!t->data || (is_aligned(*t) && t->dtype == c->x.dtype));
    return fits;
}

inline bool has_planes_of_packs(const nc_call *c) {
    constexpr int64_t LEAST_POSITIONS = 128; // fewer would leave most of a warp idle
    bool fits = is_tunable(c) && c->spatial % pack_length(c) == 0 &&
                c->spatial >= LEAST_POSITIONS && c->batch * c->channels <= INT32_MAX;
    for (const nc_tensor *t : {&c->x, &c->y, &c->dy, &c->dx})
        fits = fits && array_of(c, t).dense;
    return fits;
}

inline bool has_channels_last(const nc_tensor &t) {
    int64_t stride = t.shape[1];
    for (int axis = t.rank - 1; axis >= 0; axis--) {
        if (axis == 1)
            continue;
        if (t.shape[axis] != 1 && t.strides[axis] != stride)
            return false;
        stride *= t.shape[axis];
    }
    return t.strides[1] == 1;
}

inline bool has_channels_last_in_packs(const nc_call *c) {
    constexpr int64_t LEAST_POSITIONS = 16; // with fewer, the sums are about as large as the tensor
    bool fits = is_tunable(c) && c->spatial >= LEAST_POSITIONS && c->channels % pack_length(c) == 0;
    for (const nc_tensor *t : {&c->x, &c->y, &c->dy, &c->dx})
        fits = fits && (!t->data || has_channels_last(*t));
    return fits;
}

// Calls `launch` with the format, and with whether there is a SiLU.
template <class Launch>
void with_activation(const nc_call *call, Launch launch) {
    with_format(call, [&](auto format) {
        if (call->fusions & NC_SILU)
            launch(format, std::true_type{});
        else
            launch(format, std::false_type{});
    });
}

#endif
