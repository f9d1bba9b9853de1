// The plain kernels, which take any call. A team of threads takes each group.
#include <algorithm>

#include "common/accumulator.hpp"
#include "paths.cuh"

namespace {

constexpr int WARP = 32;
constexpr int BLOCK = 256;
constexpr int64_t MOST_BLOCKS = 1 << 16;

// Every thread of the team gets the sum. A team is one warp, or the whole block.
template <int TEAM, typename T>
__device__ T team_sum(T value) {
    for (int distance = WARP / 2; distance > 0; distance /= 2)
        value += __shfl_xor_sync(0xffffffff, value, distance);
    if (TEAM == WARP)
        return value;
    __shared__ T of_warp[BLOCK / WARP];
    __syncthreads(); // the last sum may still be being read
    if (threadIdx.x % WARP == 0)
        of_warp[threadIdx.x / WARP] = value;
    __syncthreads();
    value = 0;
    for (int warp = 0; warp < BLOCK / WARP; warp++)
        value += of_warp[warp];
    return value;
}

template <typename T>
struct Statistics {
    T mean, rstd;
};

template <typename T>
__device__ T input(const Norm &n, int64_t i) {
    return T(get(&n.x, i)) + T(get(&n.residual, i));
}

template <typename T>
__device__ Statistics<T> stored_statistics(const Norm &n, int64_t g) {
    if (!n.frozen)
        return {T(get(&n.mean, g)), T(get(&n.rstd, g))};
    T var = T(get(&n.running_var, g % n.groups));
    return {T(get(&n.running_mean, g % n.groups)), 1 / sqrt(var + T(n.eps))};
}

// `moments`, if given, takes each group's mean and variance for the running statistics.
template <int TEAM, typename T>
__device__ Statistics<T> measure(const Norm &n, int64_t g, int lane, T *moments) {
    Accumulator<T> sum;
    for (int64_t j = lane; n.centered && j < n.size; j += TEAM)
        sum.add(input<T>(n, element_of(&n, g, j)));
    T mean = team_sum<TEAM>(sum.total) / T(n.size);
    Accumulator<T> squares;
    for (int64_t j = lane; j < n.size; j += TEAM) {
        T deviation = input<T>(n, element_of(&n, g, j)) - mean;
        squares.add(deviation * deviation);
    }
    T var = team_sum<TEAM>(squares.total) / T(n.divisor);
    if (lane == 0 && moments) {
        moments[2 * g] = mean;
        moments[2 * g + 1] = var;
    }
    return {mean, 1 / sqrt(var + T(n.eps))};
}

template <int TEAM>
__device__ int64_t first_group() {
    return (int64_t(blockIdx.x) * BLOCK + threadIdx.x) / TEAM;
}

template <int TEAM>
__device__ int64_t team_count() {
    return int64_t(gridDim.x) * (BLOCK / TEAM);
}

template <int TEAM, typename T>
__global__ void __launch_bounds__(BLOCK) normalize(const Norm n, T *moments) {
    int lane = int(threadIdx.x) % TEAM;
    for (int64_t g = first_group<TEAM>(); g < n.count; g += team_count<TEAM>()) {
        Statistics<T> s =
            n.frozen ? stored_statistics<T>(n, g) : measure<TEAM>(n, g, lane, moments);
        if (lane == 0) {
            put(&n.mean, g, s.mean);
            put(&n.rstd, g, s.rstd);
        }
        for (int64_t j = lane; j < n.size; j += TEAM) {
            int64_t i = element_of(&n, g, j);
            int64_t p = parameter_of(&n, g, j);
            T x = input<T>(n, i);
            put(&n.sum, i, x);
            put(&n.y, i, (x - s.mean) * s.rstd * T(get_or(&n.gamma, p, 1)) + T(get(&n.beta, p)));
        }
    }
}

template <typename T>
__global__ void __launch_bounds__(BLOCK) update_running(const Norm n, const T *moments) {
    int lane = int(threadIdx.x) % WARP;
    int64_t samples = n.count / n.groups;
    for (int64_t group = first_group<WARP>(); group < n.groups; group += team_count<WARP>()) {
        double means = 0;
        double variances = 0;
        for (int64_t sample = lane; sample < samples; sample += WARP) {
            means += moments[2 * (sample * n.groups + group)];
            variances += moments[2 * (sample * n.groups + group) + 1];
        }
        double share = n.momentum / double(samples);
        double mean = share * team_sum<WARP>(means);
        double var = share * team_sum<WARP>(variances) * double(n.size) / double(n.size - 1);
        if (lane == 0) {
            put(&n.running_mean, group, (1 - n.momentum) * get(&n.running_mean, group) + mean);
            put(&n.running_var, group, (1 - n.momentum) * get(&n.running_var, group) + var);
        }
    }
}

template <int TEAM, typename T>
__global__ void __launch_bounds__(BLOCK) input_gradient(const Norm n) {
    int lane = int(threadIdx.x) % TEAM;
    for (int64_t g = first_group<TEAM>(); g < n.count; g += team_count<TEAM>()) {
        Statistics<T> s = stored_statistics<T>(n, g);
        Accumulator<T> sum_w;
        Accumulator<T> sum_w_xhat;
        for (int64_t j = lane; !n.frozen && j < n.size; j += TEAM) {
            int64_t i = element_of(&n, g, j);
            T w = T(get(&n.dy, i)) * T(get_or(&n.gamma, parameter_of(&n, g, j), 1));
            sum_w.add(w);
            sum_w_xhat.add(w * ((input<T>(n, i) - s.mean) * s.rstd));
        }
        T mean_w = n.centered ? team_sum<TEAM>(sum_w.total) / T(n.size) : 0;
        T mean_w_xhat = team_sum<TEAM>(sum_w_xhat.total) / T(n.divisor);
        for (int64_t j = lane; j < n.size; j += TEAM) {
            int64_t i = element_of(&n, g, j);
            T xhat = (input<T>(n, i) - s.mean) * s.rstd;
            T w = T(get(&n.dy, i)) * T(get_or(&n.gamma, parameter_of(&n, g, j), 1));
            T dx = s.rstd * (w - mean_w - xhat * mean_w_xhat) + T(get(&n.dsum, i));
            put(&n.dx, i, dx);
            put(&n.dresidual, i, dx);
        }
    }
}

// The terms of each parameter's sums are dealt out to `parts` threads, which leave their totals in
// partial[part][parameter][2]. Neighbouring threads take neighbouring elements.
template <typename T>
__global__ void __launch_bounds__(BLOCK) partial_sums(const Norm n, int64_t parts, T *partial) {
    int64_t parameters = n.groups * n.channels;
    for (int64_t t = first_group<1>(); t < parameters * parts; t += team_count<1>()) {
        int64_t p = n.positions == 1 ? t % parameters : t / parts;
        int64_t part = n.positions == 1 ? t / parameters : t % parts;
        int64_t group = p / n.channels;
        Accumulator<T> dgamma;
        Accumulator<T> dbeta;
        for (int64_t term = part; term < n.samples * n.positions; term += parts) {
            int64_t sample = term / n.positions;
            int64_t i = (sample * parameters + p) * n.positions + (term - sample * n.positions);
            Statistics<T> s =
                stored_statistics<T>(n, n.across_batch ? group : sample * n.groups + group);
            T dy = T(get(&n.dy, i));
            dgamma.add(dy * ((input<T>(n, i) - s.mean) * s.rstd));
            dbeta.add(dy);
        }
        partial[2 * (part * parameters + p)] = dgamma.total;
        partial[2 * (part * parameters + p) + 1] = dbeta.total;
    }
}

template <typename T>
__global__ void __launch_bounds__(BLOCK)
    finish_sums(const Norm n, int64_t parts, const T *partial) {
    int lane = int(threadIdx.x) % WARP;
    int64_t parameters = n.groups * n.channels;
    for (int64_t p = first_group<WARP>(); p < parameters; p += team_count<WARP>()) {
        T dgamma = 0;
        T dbeta = 0;
        for (int64_t part = lane; part < parts; part += WARP) {
            dgamma += partial[2 * (part * parameters + p)];
            dbeta += partial[2 * (part * parameters + p) + 1];
        }
        dgamma = team_sum<WARP>(dgamma);
        dbeta = team_sum<WARP>(dbeta);
        if (lane == 0) {
            put(&n.dgamma, p, dgamma);
            put(&n.dbeta, p, dbeta);
        }
    }
}

template <typename... Parameters, typename... Arguments>
void launch(void (*kernel)(Parameters...), int64_t threads, const nc_call *call,
            Arguments... arguments) {
    auto blocks = unsigned(std::min((threads + BLOCK - 1) / BLOCK, MOST_BLOCKS));
    if (blocks > 0)
        kernel<<<blocks, BLOCK, 0, static_cast<cudaStream_t>(call->stream)>>>(arguments...);
}

// Up to here a warp takes a group, as a block would mostly idle.
constexpr int64_t WIDEST_FOR_WARP = 512;

template <typename T>
void forward_in(const nc_call *call, T *moments) {
    Norm n = norm_of(call);
    if (n.size <= WIDEST_FOR_WARP)
        launch(normalize<WARP, T>, n.count * WARP, call, n, moments);
    else
        launch(normalize<BLOCK, T>, n.count * BLOCK, call, n, moments);
}

template <typename T>
nc_status backward_in(const nc_call *call) {
    Norm n = norm_of(call);
    if (n.dgamma.data || n.dbeta.data) { // first, as dx may lie over dy
        constexpr int64_t THREADS_TO_FILL_A_GPU = 1 << 19;
        int64_t parameters = n.groups * n.channels;
        int64_t parts =
            std::min(n.samples * n.positions / 8, THREADS_TO_FILL_A_GPU / parameters) + 1;
        auto *partial = static_cast<T *>(call->scratch(call, 2 * sizeof(T) * parts * parameters));
        if (!partial)
            return NC_UNSUPPORTED;
        launch(partial_sums<T>, parameters * parts, call, n, parts, partial);
        launch(finish_sums<T>, parameters * WARP, call, n, parts, partial);
    }
    if (n.dx.data && n.size <= WIDEST_FOR_WARP)
        launch(input_gradient<WARP, T>, n.count * WARP, call, n);
    else if (n.dx.data)
        launch(input_gradient<BLOCK, T>, n.count * BLOCK, call, n);
    return NC_OK;
}

} // namespace

void plain_forward(const nc_call *call, void *moments) {
    if (call->x.dtype == NC_F64)
        forward_in(call, static_cast<double *>(moments));
    else
        forward_in(call, static_cast<float *>(moments));
}

void plain_update_running(const nc_call *call, const void *moments) {
    Norm n = norm_of(call);
    if (call->x.dtype == NC_F64)
        launch(update_running<double>, n.groups * WARP, call, n,
               static_cast<const double *>(moments));
    else
        launch(update_running<float>, n.groups * WARP, call, n,
               static_cast<const float *>(moments));
}

nc_status plain_backward(const nc_call *call) {
    return call->x.dtype == NC_F64 ? backward_in<double>(call) : backward_in<float>(call);
}
