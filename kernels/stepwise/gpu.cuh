// A correct f32 kernel for the GPU, cut into steps, with a block for each group. A faulty subject
// or a style derives from Kernel<itself> and hides the steps that it replaces.
#ifndef KERNELS_STEPS_GPU_CUH
#define KERNELS_STEPS_GPU_CUH

#include "common/call_view.h"

// Kept out of line, or the many kernels made from these steps would take minutes to compile.
__device__ __noinline__ static float fetch(const Array &a, int64_t i, float absent = 0) {
    return float(get_or(&a, i, absent));
}

__device__ __noinline__ static void deposit(const Array &a, int64_t i, float value) {
    put(&a, i, value);
}

__device__ __noinline__ static int64_t locate(const Norm &n, int64_t g, int64_t j, bool parameter) {
    return parameter ? parameter_of(&n, g, j) : element_of(&n, g, j);
}

struct Group {
    const Norm &n;
    int64_t index, size;
    float mean, rstd;

    __device__ float divisor() const { // of the sum of squares
        return float(n.divisor == n.size ? size : n.divisor);
    }
    __device__ int64_t element(int64_t j) const {
        return locate(n, index, j, false);
    }
    __device__ int64_t parameter(int64_t j) const {
        return locate(n, index, j, true);
    }
    __device__ float dy(int64_t j) const {
        return fetch(n.dy, element(j));
    }
};

#define FOR_EACH_ELEMENT(j, g) for (int64_t j = threadIdx.x; (j) < (g).size; (j) += blockDim.x)

__device__ static inline float warp_sum(float value) {
    for (int distance = 16; distance > 0; distance /= 2)
        value += __shfl_xor_sync(0xffffffff, value, distance);
    return value;
}

template <class K>
__global__ void forward_kernel(const __grid_constant__ Norm n) {
    Group g{n, int64_t(blockIdx.x) + blockIdx.y, n.size, 0, 0};
    K::find_statistics(g);
    if (threadIdx.x == 0) {
        deposit(n.mean, g.index, g.mean);
        deposit(n.rstd, g.index, g.rstd);
    }
    FOR_EACH_ELEMENT (j, g) {
        float y = K::y(g, j); // first, as sum may lie over the residual, and y over x
        if (n.sum.data)
            K::store(g, n.sum, j, K::x(g, j));
        K::store(g, n.y, j, y);
    }
}

template <class K>
__global__ void input_gradient_kernel(const __grid_constant__ Norm n) {
    Group g{n, blockIdx.x, n.size, 0, 0};
    K::load_statistics(g);
    float sum_w = 0;
    float sum_w_xhat = 0;
    FOR_EACH_ELEMENT (j, g) {
        float w = g.dy(j) * K::gamma(g, j);
        sum_w += w;
        sum_w_xhat += w * K::xhat(g, j);
    }
    float mean_w = K::sum(sum_w) / float(g.size);
    float mean_w_xhat = K::sum(sum_w_xhat) / g.divisor();
    FOR_EACH_ELEMENT (j, g) {
        float dx = K::dx(g, j, mean_w, mean_w_xhat);
        if (n.dsum.data)
            dx += fetch(n.dsum, g.element(j));
        K::store(g, n.dx, j, dx);
        if (n.dresidual.data)
            K::store(g, n.dresidual, j, dx);
    }
}

// A block for each parameter.
template <class K>
__global__ void sums_kernel(const __grid_constant__ Norm n) {
    int64_t group = blockIdx.x / n.channels;
    float dgamma = 0;
    float dbeta = 0;
    for (int64_t term = threadIdx.x; term < n.samples * n.positions; term += blockDim.x) {
        Group g{n, n.across_batch ? group : term / n.positions * n.groups + group, n.size, 0, 0};
        int64_t j =
            n.across_batch ? term : blockIdx.x % n.channels * n.positions + term % n.positions;
        K::load_statistics(g);
        K::accumulate(g, j, dgamma, dbeta);
    }
    dgamma = K::sum(dgamma);
    dbeta = K::sum(dbeta);
    if (threadIdx.x == 0)
        K::store_sums(n, blockIdx.x, dgamma, dbeta);
}

inline cudaStream_t stream_of(const nc_call *call) {
    return static_cast<cudaStream_t>(call->stream);
}

template <class K>
struct Kernel {
    static constexpr int THREADS = 128;

    __device__ static volatile float *slots() {
        __shared__ float of_warp[32];
        return of_warp;
    }
    __device__ static float sum(float value) {
        value = warp_sum(value);
        __syncthreads(); // the last sum may still be being read
        if (threadIdx.x % 32 == 0)
            slots()[threadIdx.x / 32] = value;
        __syncthreads();
        value = 0;
        for (unsigned warp = 0; warp < blockDim.x / 32; warp++)
            value += slots()[warp];
        return value;
    }

    __device__ static float x(const Group &g, int64_t j) {
        float value = fetch(g.n.x, g.element(j));
        return g.n.residual.data ? value + fetch(g.n.residual, g.element(j)) : value;
    }
    __device__ static float gamma(const Group &g, int64_t j) {
        return fetch(g.n.gamma, g.parameter(j), 1);
    }
    __device__ static float xhat(const Group &g, int64_t j) {
        return (K::x(g, j) - g.mean) * g.rstd;
    }
    __device__ static void store(const Group &g, const Array &to, int64_t j, float value) {
        deposit(to, g.element(j), value);
    }

    __device__ static float mean(const Group &g) {
        float total = 0;
        FOR_EACH_ELEMENT (j, g)
            total += K::x(g, j);
        return K::sum(total) / float(g.size);
    }
    __device__ static float square(const Group &g, int64_t j) {
        float deviation = K::x(g, j) - g.mean;
        return deviation * deviation;
    }
    __device__ static float variance(const Group &g) {
        float total = 0;
        FOR_EACH_ELEMENT (j, g)
            total += K::square(g, j);
        return K::sum(total) / g.divisor();
    }
    __device__ static float rstd(const Group &g, float var) {
        return rsqrtf(var + float(g.n.eps));
    }
    __device__ static void find_statistics(Group &g) {
        if (g.n.frozen) {
            load_statistics(g);
            return;
        }
        g.mean = g.n.centered ? K::mean(g) : 0;
        g.rstd = K::rstd(g, K::variance(g));
    }
    __device__ static float y(const Group &g, int64_t j) {
        return K::xhat(g, j) * K::gamma(g, j) + fetch(g.n.beta, g.parameter(j));
    }

    __device__ static void load_statistics(Group &g) {
        const Norm &n = g.n;
        int64_t at = n.frozen ? g.parameter(0) : g.index;
        g.mean = fetch(n.frozen ? n.running_mean : n.mean, at);
        g.rstd = n.frozen ? K::rstd(g, fetch(n.running_var, at)) : fetch(n.rstd, at);
    }
    __device__ static float dx_from(const Group &g, int64_t j, float of_w, float of_w_xhat) {
        return g.rstd * (g.dy(j) * K::gamma(g, j) - of_w - K::xhat(g, j) * of_w_xhat);
    }
    __device__ static float dx(const Group &g, int64_t j, float mean_w, float mean_w_xhat) {
        return dx_from(g, j, g.n.centered && !g.n.frozen ? mean_w : 0,
                       g.n.frozen ? 0 : mean_w_xhat);
    }
    __device__ static void accumulate(const Group &g, int64_t j, float &dgamma, float &dbeta) {
        dgamma += g.dy(j) * K::xhat(g, j);
        dbeta += g.dy(j);
    }
    __device__ static void store_sums(const Norm &n, int64_t p, float dgamma, float dbeta) {
        deposit(n.dgamma, p, dgamma);
        deposit(n.dbeta, p, dbeta);
    }

    static Norm read_call(const nc_call *call) {
        return norm_of(call);
    }
    static void launch_forward(const nc_call *call, const Norm &n) {
        forward_kernel<K><<<unsigned(n.count), K::THREADS, 0, stream_of(call)>>>(n);
    }
    static void launch_sums(const nc_call *call, const Norm &n) {
        sums_kernel<K><<<unsigned(n.groups * n.channels), K::THREADS, 0, stream_of(call)>>>(n);
    }
    static nc_status forward(const nc_call *call) {
        K::launch_forward(call, K::read_call(call));
        return NC_OK;
    }
    static nc_status backward(const nc_call *call) {
        Norm n = K::read_call(call);
        K::launch_sums(call, n);
        input_gradient_kernel<K><<<unsigned(n.count), K::THREADS, 0, stream_of(call)>>>(n);
        return NC_OK;
    }
};

struct Plain : Kernel<Plain> {};

// dgamma by way of an f32 total in scratch, which a block for each group adds to with K::add_group.
template <class K>
__global__ void add_groups_kernel(const __grid_constant__ Norm n, float *totals) {
    Group g{n, blockIdx.x, n.size, 0, 0};
    K::load_statistics(g);
    K::add_group(g, totals);
}

// NOLINTNEXTLINE(clang-diagnostic-unneeded-internal-declaration): only a template launches it
__global__ static void store_totals_kernel(const __grid_constant__ Norm n, const float *totals) {
    deposit(n.dgamma, blockIdx.x, totals[blockIdx.x]);
}

template <class K>
struct WithTotals : Kernel<K> {
    __device__ static void add_group(const Group &g, float *totals) {
        FOR_EACH_ELEMENT (j, g)
            atomicAdd(&totals[g.parameter(j)], g.dy(j) * K::xhat(g, j));
    }
    static int64_t totals_count(const nc_call * /*call*/, const Norm &n) {
        return n.groups * n.channels;
    }
    static void clear(const nc_call *call, float *totals, size_t bytes) {
        cudaMemsetAsync(totals, 0, bytes, stream_of(call));
    }
    static void launch_sums(const nc_call *call, const Norm &n) {
        Plain::launch_sums(call, n); // for dbeta
        size_t bytes = sizeof(float) * K::totals_count(call, n);
        auto *totals = static_cast<float *>(call->scratch(call, bytes));
        K::clear(call, totals, bytes);
        add_groups_kernel<K><<<unsigned(n.count), K::THREADS, 0, stream_of(call)>>>(n, totals);
        store_totals_kernel<<<unsigned(n.groups * n.channels), 1, 0, stream_of(call)>>>(n, totals);
    }
};

// Adds a plain LayerNorm in f32, f16 and bf16, for the caller to declare more of.
template <class Forward, class Backward = Forward>
nc_subject *add_kernel(nc_registry *r, const char *name) {
    nc_subject *s = r->add(r, name);
    s->device = NC_CUDA;
    s->ops = NC_LAYER_NORM;
    s->dtypes = NC_F32 | NC_F16 | NC_BF16;
    s->forward = Forward::forward;
    s->backward = Backward::backward;
    return s;
}

#endif
