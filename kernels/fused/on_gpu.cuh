// Runs a fused kernel on a GPU, with a block for each group. It uses no atomics: the terms of a
// summed gradient are written out, and then added in a fixed order.
#ifndef KERNELS_FUSED_ON_GPU_CUH
#define KERNELS_FUSED_ON_GPU_CUH

#include <algorithm>

#include "fused/groups.hpp"

namespace fused {

constexpr int WARP = 32;
constexpr int MOST_LANES = 512; // any more would leave each too few registers

// Its functions are marked for both sides as those that call them are. Only a GPU runs them.
struct Block {
    int lane, size;

    // Every lane gets the same result.
    template <bool IS_MAX, typename Real>
    ON_BOTH Real reduce(Real value) const {
#ifdef __CUDA_ARCH__
        __shared__ Real of_warp[MOST_LANES / WARP];
        for (int distance = WARP / 2; distance > 0; distance /= 2) {
            Real other = __shfl_xor_sync(0xffffffff, value, distance);
            value = IS_MAX ? fmax(value, other) : value + other;
        }
        if (lane % WARP == 0)
            of_warp[lane / WARP] = value;
        wait();
        value = of_warp[0];
        for (int warp = 1; warp < size / WARP; warp++)
            value = IS_MAX ? fmax(value, of_warp[warp]) : value + of_warp[warp];
        wait();
#endif
        return value;
    }
    template <typename Real>
    ON_BOTH Real sum(Real value) const {
        return reduce<false>(value);
    }
    template <typename Real>
    ON_BOTH Real max(Real value) const {
        return reduce<true>(value);
    }
    ON_BOTH void wait() const {
#ifdef __CUDA_ARCH__
        __syncthreads();
#endif
    }
};

__device__ inline Block this_block() {
    return {int(threadIdx.x), int(blockDim.x)};
}

template <typename Real>
struct WrittenTerms {
    Real *of[SUMMED_COUNT]; // each has a term for each element of x
    ON_BOTH void add(const Call &, Summed which, int64_t i, Real term) const {
        if (of[which])
            of[which][i] = term;
    }
};

template <typename S>
__global__ void __launch_bounds__(MOST_LANES)
    forward_groups(const __grid_constant__ Call c, typename S::Real *work, Moments *moments) {
    Block block = this_block();
    for (int64_t g = blockIdx.x; g < c.count; g += gridDim.x) {
        Moments found = forward_group<S>(c, g, work + blockIdx.x * c.size, block);
        if (moments && block.lane == 0)
            moments[g] = found;
    }
}

template <typename Team>
__global__ void __launch_bounds__(MOST_LANES)
    finish_channels(const __grid_constant__ Call c, const Moments *moments) {
    for (int64_t channel = blockIdx.x; channel < c.channels; channel += gridDim.x)
        finish_forward(c, channel, moments, Team{this_block()});
}

template <typename S, typename Real>
__global__ void __launch_bounds__(MOST_LANES)
    backward_groups(const __grid_constant__ Call c, Real *work,
                    const __grid_constant__ WrittenTerms<Real> terms) {
    for (int64_t g = blockIdx.x; g < c.count; g += gridDim.x)
        backward_group<S>(c, g, work + 2 * c.size * blockIdx.x, this_block(), terms);
}

// The element of x that gives an entry its term of this number.
__device__ inline int64_t element_of_term(const View &view, int64_t entry, int64_t term) {
    int64_t element = 0;
    int64_t span = 1;
    for (int level = 0; level < view.levels - 1; level++) {
        int64_t &rest = view.strides[level] ? entry : term;
        element += rest % view.sizes[level] * span;
        rest /= view.sizes[level];
        span *= view.sizes[level];
    }
    return element + (view.strides[view.levels - 1] ? entry : term) * span;
}

template <typename Real>
__global__ void __launch_bounds__(MOST_LANES)
    add_terms(const View to, int64_t entries, int64_t terms_each, const Real *terms) {
    Block block = this_block();
    for (int64_t entry = blockIdx.x; entry < entries; entry += gridDim.x) {
        Accumulator<double> sum;
        for (int64_t term = block.lane; term < terms_each; term += block.size)
            sum.add(terms[element_of_term(to, entry, term)]);
        double total = block.sum(sum.total);
        if (block.lane == 0)
            to.set_at(entry, total);
    }
}

struct OnGpu {
    static constexpr nc_device DEVICE = NC_CUDA;

    // Enough blocks to fill a GPU, and never none.
    static unsigned blocks_for(int64_t count) {
        return unsigned(std::clamp<int64_t>(count, 1, 8192));
    }

    // A few terms for each lane, in whole warps.
    static unsigned lanes_for(int64_t terms) {
        return unsigned(std::clamp<int64_t>(terms / 4 / WARP * WARP, WARP, MOST_LANES));
    }

    template <typename T>
    static T *take(const nc_call *call, int64_t count) {
        return static_cast<T *>(call->scratch(call, sizeof(T) * size_t(count + 1)));
    }

    template <typename S>
    static nc_status forward(const nc_call *call, const Call &c) {
        auto *stream = static_cast<cudaStream_t>(call->stream);
        unsigned blocks = blocks_for(c.count);
        bool keeps_moments = c.updates_running || c.amax.data;
        auto *work = take<typename S::Real>(call, blocks * c.size);
        auto *moments = keeps_moments ? take<Moments>(call, c.count) : nullptr;
        if (!work || (keeps_moments && !moments))
            return NC_UNSUPPORTED;
        unsigned lanes = lanes_for(c.has(NC_QUANT_BLOCKS) ? c.scale_block : c.size);
        forward_groups<S><<<blocks, lanes, 0, stream>>>(c, work, moments);
        if (keeps_moments)
            finish_channels<Block>
                <<<blocks_for(c.channels), lanes_for(c.count), 0, stream>>>(c, moments);
        return NC_OK;
    }

    template <typename S, typename Real = typename S::Real>
    static nc_status backward(const nc_call *call, const Call &c) {
        auto *stream = static_cast<cudaStream_t>(call->stream);
        unsigned blocks = blocks_for(c.count);
        int64_t elements = c.count * c.size;
        auto *work = take<Real>(call, 2 * c.size * blocks);
        WrittenTerms<Real> terms = {};
        for (int which = 0; which < SUMMED_COUNT; which++) {
            terms.of[which] = c.entries[which] ? take<Real>(call, elements) : nullptr;
            if (!work || (c.entries[which] && !terms.of[which]))
                return NC_UNSUPPORTED;
        }
        backward_groups<S><<<blocks, lanes_for(c.size), 0, stream>>>(c, work, terms);
        for (int which = 0; which < SUMMED_COUNT; which++) {
            int64_t entries = c.entries[which];
            if (entries)
                add_terms<<<blocks_for(entries), lanes_for(elements / entries), 0, stream>>>(
                    c.summed[which], entries, elements / entries, terms.of[which]);
        }
        return NC_OK;
    }
};

} // namespace fused

#endif
