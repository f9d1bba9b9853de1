// A fused call as one value that the host or a GPU can take. Every tensor that has a part in the
// formula is addressed by the number of an element of x, whatever it is broadcast over.
#ifndef KERNELS_FUSED_CALL_HPP
#define KERNELS_FUSED_CALL_HPP

#include "common/call_view.h"

// A build with no GPU to ask holds only PTX, which the driver compiles within the first call. If
// each access to a tensor were inlined, that would take longer than a call may.
#ifdef __CUDACC__
#define ON_BOTH __host__ __device__ inline
#define ON_BOTH_OUT_OF_LINE __host__ __device__ __noinline__
#else
#define ON_BOTH inline
#define ON_BOTH_OUT_OF_LINE inline
#endif

namespace fused {

// Axes that lie evenly in memory are joined into levels, the innermost first. A head cut from a
// padded, packed row has the most.
constexpr int MOST_LEVELS = 4;

struct View {
    void *data;
    nc_dtype dtype;
    int levels;
    int64_t sizes[MOST_LEVELS - 1], strides[MOST_LEVELS];

    ON_BOTH_OUT_OF_LINE int64_t offset(int64_t i) const {
        int64_t at = 0;
        for (int level = 0; level < levels - 1; level++) {
            int64_t outer = i / sizes[level];
            at += (i - outer * sizes[level]) * strides[level];
            i = outer;
        }
        return at + i * strides[levels - 1];
    }

    ON_BOTH Array array() const {
        return {data, dtype, true, 1, 1, 1, 0, 1};
    }

    ON_BOTH double at(int64_t offset) const {
        const Array flat = array();
        return read_at(&flat, offset);
    }

    ON_BOTH_OUT_OF_LINE void set_at(int64_t offset, double value) const {
        const Array flat = array();
        write_at(&flat, offset, value);
    }

    // An absent tensor reads as `absent`, and ignores writes.
    ON_BOTH_OUT_OF_LINE double get(int64_t i, double absent = 0) const {
        return data ? at(offset(i)) : absent;
    }

    ON_BOTH_OUT_OF_LINE void put(int64_t i, double value) const {
        if (data)
            set_at(offset(i), value);
    }

    ON_BOTH uint8_t &byte(int64_t i) const {
        return static_cast<uint8_t *>(data)[offset(i)];
    }
};

inline int64_t elements_of(const nc_tensor &tensor) {
    int64_t elements = tensor.data != nullptr;
    for (int axis = 0; axis < tensor.rank; axis++)
        elements *= tensor.shape[axis];
    return elements;
}

// The tensor, repeated to the shape of `like`.
inline View view_of(const nc_tensor &tensor, const nc_tensor &like) {
    View view = {tensor.data, tensor.dtype, 1, {}, {}};
    int64_t size = 1; // of the outermost level so far
    for (int axis = tensor.rank - 1; tensor.data && axis >= 0; axis--) {
        int64_t stride = tensor.shape[axis] == 1 ? 0 : tensor.strides[axis];
        if (like.shape[axis] <= 1)
            continue;
        if (size > 1 && stride != view.strides[view.levels - 1] * size) {
            view.sizes[view.levels++ - 1] = size;
            size = 1;
        }
        if (size == 1)
            view.strides[view.levels - 1] = stride;
        size *= like.shape[axis];
    }
    return view;
}

// The gradients that are sums over many elements.
enum Summed {
    DGAMMA,
    DBETA,
    DGAMMA1,
    DBETA1,
    DMOD_SCALE,
    DMOD_SHIFT,
    DPRE_SCALE,
    DPRE_BIAS,
    DPRE_SKIP,
    SUMMED_COUNT
};

struct Call {
    uint64_t fusions, conventions, seed;
    int64_t count, size, divisor; // how many groups there are, and so on, as in Norm
    int64_t channels, positions;  // of batch norm; `channels` is that of instance norm too
    bool centered, across_batch, frozen, updates_running;
    double eps, momentum, dropout, y_limit;
    int64_t scale_block;
    nc_scale_format scale_format;

    View x, row_scale, pre_scale, mask, pre_bias, x1, mask1, pre_skip, residual, sum, gate;
    View gamma, beta, gamma1, beta1, mod_scale, mod_shift, addend, y, y1;
    View dy, dy1, dsum, dx, dx1, dresidual, dgate, daddend;
    View summed[SUMMED_COUNT];
    // These are addressed by their own entries.
    View mean, rstd, running_mean, running_var, y_scale, global_scale, amax, amax_bound;
    int64_t entries[SUMMED_COUNT];

    ON_BOTH bool has(uint64_t flags) const {
        return (fusions | conventions) & flags;
    }

    ON_BOTH int64_t element(int64_t g, int64_t j) const {
        return across_batch ? (j / positions * channels + g) * positions + j % positions
                            : g * size + j;
    }
};

inline void view_tensors(const nc_call *from, Call &c) {
#define LIKE_X(name) c.name = view_of(from->name, from->x)
#define BY_ITSELF(name) c.name = view_of(from->name, from->name)
    LIKE_X(x), LIKE_X(row_scale), LIKE_X(pre_scale), LIKE_X(mask), LIKE_X(pre_bias), LIKE_X(x1);
    LIKE_X(mask1), LIKE_X(pre_skip), LIKE_X(residual), LIKE_X(sum), LIKE_X(gate), LIKE_X(gamma);
    LIKE_X(beta), LIKE_X(gamma1), LIKE_X(beta1), LIKE_X(mod_scale), LIKE_X(mod_shift);
    LIKE_X(addend), LIKE_X(y1), LIKE_X(dy), LIKE_X(dy1), LIKE_X(dsum), LIKE_X(dx), LIKE_X(dx1);
    LIKE_X(dresidual), LIKE_X(dgate), LIKE_X(daddend);
    BY_ITSELF(y); // which may be packed
    BY_ITSELF(mean), BY_ITSELF(rstd), BY_ITSELF(running_mean), BY_ITSELF(running_var);
    BY_ITSELF(y_scale), BY_ITSELF(global_scale), BY_ITSELF(amax), BY_ITSELF(amax_bound);
#undef LIKE_X
#undef BY_ITSELF
    const nc_tensor *summed[SUMMED_COUNT] = {
        &from->dgamma,     &from->dbeta,      &from->dgamma1,   &from->dbeta1,   &from->dmod_scale,
        &from->dmod_shift, &from->dpre_scale, &from->dpre_bias, &from->dpre_skip};
    for (int which = 0; which < SUMMED_COUNT; which++) {
        c.summed[which] = view_of(*summed[which], from->x);
        c.entries[which] = elements_of(*summed[which]);
    }
}

inline Call call_of(const nc_call *from) {
    Norm n = norm_of(from);
    Call c = {};
    c.fusions = from->fusions;
    c.seed = from->seed;
    c.count = n.size ? n.count : 0;
    c.size = n.size;
    c.divisor = n.divisor;
    c.channels = n.groups;
    c.positions = n.positions;
    c.centered = n.centered;
    c.across_batch = n.across_batch;
    c.frozen = n.frozen;
    c.updates_running = from->training && from->running_mean.data;
    c.eps = from->eps;
    c.momentum = from->momentum;
    c.dropout = from->dropout;
    c.y_limit = from->y_limit;
    c.scale_block = from->scale_block;
    c.scale_format = from->scale_format;
    view_tensors(from, c);
    return c;
}

} // namespace fused

#endif
