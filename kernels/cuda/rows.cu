// Layer and RMS norm in one pass over device memory. A team of threads takes a row, and each thread
// holds PACKS packs of it: in registers in the forward, and in shared memory in the backward.
#include <algorithm>
#include <type_traits>

#include "packs.cuh"

namespace {

constexpr int MOST_THREADS = 512;
constexpr int MOST_COLS = 16384;

// A tensor shaped like x.
struct Matrix {
    Pack *data;
    int64_t stride;

    __device__ Pack *at(int64_t row, int col) const {
        return data + row * stride + col;
    }
};

struct Rows {
    int64_t rows;
    int packs;
    float inverse_cols, eps;
    Matrix x, y, dy, dx;
    const Pack *gamma, *beta;
    float *mean, *rstd;
};

// The place in the row of a thread's pack number k.
__device__ int col_of(int k) {
    return int(threadIdx.x + k * blockDim.x);
}

template <class Format>
__device__ Pack gamma_at(const Rows &r, int col) {
    return r.gamma ? r.gamma[col] : Pack{Format::ONES, Format::ONES, Format::ONES, Format::ONES};
}

// A kernel that launch_early starts must do this before it touches memory.
__device__ void wait_for_earlier_kernels() {
#if __CUDA_ARCH__ >= 900
    cudaGridDependencySynchronize();
#endif
}

template <class Format, int PACKS, bool CENTERED>
__global__ void __launch_bounds__(MOST_THREADS, 2) normalize(const Rows r) {
    using Values = Floats<Format>;
    __shared__ float slots[2][MOST_THREADS / WARP];
    int64_t row = int64_t(blockIdx.x) * blockDim.y + threadIdx.y;
    wait_for_earlier_kernels();
    if (row >= r.rows)
        return; // teams share a block only when each is a warp, and so needs no barrier
    Pack held[PACKS];
    FOR_EACH (k, PACKS)
        held[k] = col_of(k) < r.packs ? *r.x.at(row, col_of(k)) : Pack{};

    // A short row has too little other work to hide the wait for gamma.
    constexpr bool EARLY = PACKS == 3;
    Pack scales[PACKS];
    FOR_EACH (k, EARLY ? PACKS : 0)
        scales[k] = col_of(k) < r.packs ? gamma_at<Format>(r, col_of(k)) : Pack{};

    float sum = 0;
    FOR_EACH (k, CENTERED ? PACKS : 0) {
        Values x(held[k]);
        FOR_EACH (i, Values::COUNT)
            sum += x[i];
    }
    float mean = CENTERED ? team_sum(sum, slots[0]) * r.inverse_cols : 0;

    float squares = 0;
    FOR_EACH (k, PACKS) {
        Values x(held[k]);
        float of_pack = 0;
        FOR_EACH (i, Values::COUNT)
            of_pack += (x[i] - mean) * (x[i] - mean);
        squares += col_of(k) < r.packs ? of_pack : 0;
    }
    float rstd = rsqrtf(team_sum(squares, slots[1]) * r.inverse_cols + r.eps);
    if (threadIdx.x == 0 && r.mean)
        r.mean[row] = mean;
    if (threadIdx.x == 0 && r.rstd)
        r.rstd[row] = rstd;

    FOR_EACH (k, PACKS) {
        if (col_of(k) >= r.packs)
            break;
        Values x(held[k]);
        Values gamma(EARLY ? scales[k] : gamma_at<Format>(r, col_of(k)));
        Values beta(r.beta ? r.beta[col_of(k)] : Pack{});
        FOR_EACH (i, Values::COUNT)
            x[i] = (x[i] - mean) * rstd * gamma[i] + beta[i];
        __stcs(r.y.at(row, col_of(k)), x.packed());
    }
}

__device__ void copy_later(Pack *shared, const Pack *global) {
#if __CUDA_ARCH__ >= 800
    auto address = unsigned(__cvta_generic_to_shared(shared));
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(address), "l"(global)
                 : "memory");
#else
    *shared = *global;
#endif
}

// Closes a batch of copies, and waits until at most PENDING batches are still on their way.
template <int PENDING>
__device__ void close_batch() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.commit_group; cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
#endif
}

// The x and dy of the rows to come. A thread reads only the slots that it has filled itself, so
// there is no need for a barrier.
template <class Format, int PACKS>
struct Stages {
    // Reading further ahead than this measures slower.
    static constexpr int COUNT = PACKS * Format::PER_WORD < 8 ? 2 : 1;
    static constexpr size_t BYTES = sizeof(Pack) * MOST_THREADS * 2 * PACKS * COUNT;
    Pack *own;

    __device__ Pack *x(int stage, int k) const {
        return own + (stage * PACKS + k) * 2 * MOST_THREADS;
    }
    __device__ Pack *dy(int stage, int k) const {
        return x(stage, k) + MOST_THREADS;
    }
    __device__ void fetch(const Rows &r, int stage, int64_t row, int k) const {
        if (row >= r.rows || col_of(k) >= r.packs)
            return;
        copy_later(x(stage, k), r.x.at(row, col_of(k)));
        copy_later(dy(stage, k), r.dy.at(row, col_of(k)));
    }
};

// Adds up the teams' sums, and leaves the block's in `partial`.
template <class Values, int PACKS>
// NOLINTNEXTLINE(readability-non-const-parameter): written at an index that depends on Values
__device__ void store_partial(const Rows &r, Values (&sums)[PACKS], float *shared, float *partial) {
    int cols = r.packs * Values::COUNT;
    __syncthreads();
    FOR_EACH (k, PACKS)
        FOR_EACH (i, Values::COUNT)
            if (col_of(k) < r.packs)
                shared[threadIdx.y * cols + col_of(k) * Values::COUNT + i] = sums[k][i];
    __syncthreads();
    for (unsigned col = 4 * (threadIdx.y * blockDim.x + threadIdx.x); col < unsigned(cols);
         col += 4 * blockDim.x * blockDim.y) {
        float4 total = {0, 0, 0, 0};
        for (unsigned team = 0; team < blockDim.y; team++) {
            float4 part = *reinterpret_cast<float4 *>(&shared[team * cols + col]);
            total = {total.x + part.x, total.y + part.y, total.z + part.z, total.w + part.w};
        }
        *reinterpret_cast<float4 *>(&partial[int64_t(blockIdx.x) * cols + col]) = total;
    }
}

__device__ float2 statistics_of(const Rows &r, int64_t row) {
    return row < r.rows ? float2{r.mean ? r.mean[row] : 0, r.rstd[row]} : float2{0, 0};
}

// A block stays for many rows, and sums dgamma and dbeta in registers as it goes.
template <class Format, int PACKS, bool WITH_DBETA>
__global__ void __launch_bounds__(MOST_THREADS)
    differentiate(const Rows r, float *dgamma_parts, float *dbeta_parts) {
    using Values = Floats<Format>;
    extern __shared__ Pack staged[];
    __shared__ float2 slots[2][MOST_THREADS / WARP];
    constexpr int STAGES = Stages<Format, PACKS>::COUNT;
    const Stages<Format, PACKS> stages{staged + threadIdx.y * blockDim.x + threadIdx.x};
    const int64_t step = int64_t(gridDim.x) * blockDim.y;
    int64_t row = int64_t(blockIdx.x) * blockDim.y + threadIdx.y;
    FOR_EACH (stage, STAGES) {
        FOR_EACH (k, PACKS)
            stages.fetch(r, stage, row + stage * step, k);
        if (stage + 1 < STAGES)
            close_batch<STAGES>();
    }
    Pack scales[PACKS];
    FOR_EACH (k, PACKS)
        scales[k] = col_of(k) < r.packs ? gamma_at<Format>(r, col_of(k)) : Pack{};
    Values dgamma[PACKS];
    Values dbeta[PACKS];
    float2 next = statistics_of(r, row);

    for (int turn = 0; row - threadIdx.y < r.rows; turn++, row += step) {
        const int stage = turn % STAGES;
        const int packs = row < r.rows ? r.packs : 0;
        const float mean = next.x;
        const float rstd = next.y;
        next = statistics_of(r, row + step);

        close_batch<STAGES - 1>();
        float sum_w = 0;
        float sum_w_xhat = 0;
        FOR_EACH (k, PACKS) {
            if (col_of(k) >= packs)
                break;
            Values x(*stages.x(stage, k));
            Values dy(*stages.dy(stage, k));
            Values gamma(scales[k]);
            FOR_EACH (i, Values::COUNT) {
                float dy_xhat = dy[i] * ((x[i] - mean) * rstd);
                sum_w += dy[i] * gamma[i];
                sum_w_xhat += dy_xhat * gamma[i];
                dgamma[k][i] += dy_xhat;
                dbeta[k][i] += dy[i];
            }
        }
        float2 sums = team_sum(float2{sum_w, sum_w_xhat}, slots[turn % 2]);
        float mean_w = r.mean ? sums.x * r.inverse_cols : 0;
        float mean_w_xhat = sums.y * r.inverse_cols;
        FOR_EACH (k, PACKS) {
            if (col_of(k) >= packs)
                break;
            Values x(*stages.x(stage, k));
            Values dy(*stages.dy(stage, k));
            Values gamma(scales[k]);
            FOR_EACH (i, Values::COUNT)
                dy[i] = rstd * (dy[i] * gamma[i] - mean_w - (x[i] - mean) * rstd * mean_w_xhat);
            if (r.dx.data)
                __stcs(r.dx.at(row, col_of(k)), dy.packed());
            stages.fetch(r, stage, row + STAGES * step, k);
        }
    }
    if (dgamma_parts)
        store_partial(r, dgamma, reinterpret_cast<float *>(staged), dgamma_parts);
    if (WITH_DBETA)
        store_partial(r, dbeta, reinterpret_cast<float *>(staged), dbeta_parts);
}

// A block takes 32 columns of dgamma or of dbeta, with a warp for every 16th part.
constexpr int FINISHING_WARPS = 16;

__global__ void finish(const float *dgamma_parts, const float *dbeta_parts, int parts, int cols,
                       Array dgamma, Array dbeta) {
    __shared__ float of_warp[FINISHING_WARPS][WARP];
    wait_for_earlier_kernels();
    const float *partial = blockIdx.y ? dbeta_parts : dgamma_parts;
    int col = int(blockIdx.x * WARP + threadIdx.x);
    float total = 0;
#pragma unroll 9
    for (int part = int(threadIdx.y); part < (partial && col < cols ? parts : 0);
         part += FINISHING_WARPS)
        // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): threadIdx.y is not negative
        total += partial[int64_t(part) * cols + col];
    of_warp[threadIdx.y][threadIdx.x] = total;
    __syncthreads();
    if (threadIdx.y > 0 || col >= cols)
        return;
    for (int warp = 1; warp < FINISHING_WARPS; warp++)
        total += of_warp[warp][threadIdx.x];
    if (blockIdx.y)
        put(&dbeta, col, total);
    else
        put(&dgamma, col, total);
}

int64_t divided_up(int64_t count, int64_t by) {
    return (count + by - 1) / by;
}

int64_t row_stride(const nc_call *call, const nc_tensor &tensor) {
    return call->axis > 0 ? tensor.strides[call->axis - 1] : 0;
}

Rows rows_of(const nc_call *c) {
    auto matrix = [c](const nc_tensor &t) {
        return Matrix{static_cast<Pack *>(t.data), row_stride(c, t) / pack_length(c)};
    };
    return {c->rows,
            int(c->cols / pack_length(c)),
            1 / float(c->cols),
            float(c->eps),
            matrix(c->x),
            matrix(c->y),
            matrix(c->dy),
            matrix(c->dx),
            static_cast<Pack *>(c->gamma.data),
            static_cast<Pack *>(c->beta.data),
            static_cast<float *>(c->mean.data),
            static_cast<float *>(c->rstd.data)};
}

// Calls `launch` with the format, the packs that a thread holds, and the size of a team. Three
// packs fit widths such as 768, and only f32 has rows that need eight.
template <class Launch>
void dispatch(const nc_call *call, int packs, Launch launch) {
    auto team = [packs](int held) { return unsigned(divided_up(packs, held * WARP) * WARP); };
    if (packs > 4 * MOST_THREADS) {
        launch(F32{}, std::integral_constant<int, 8>{}, team(8));
        return;
    }
    with_format(call, [&](auto format) {
        if (3 * team(3) < 4 * team(4) && team(3) <= MOST_THREADS)
            launch(format, std::integral_constant<int, 3>{}, team(3));
        else
            launch(format, std::integral_constant<int, 4>{}, team(4));
    });
}

int attribute(cudaDeviceAttr which) {
    int value = 0;
    int device = 0;
    cudaGetDevice(&device);
    cudaDeviceGetAttribute(&value, which, device);
    return value;
}

// Where the code waits for the kernel before it, it may be launched before that one has ended.
template <class... Arguments>
void launch_early(void (*kernel)(Arguments...), dim3 grid, dim3 block, const nc_call *call,
                  Arguments... arguments) {
    cudaFuncAttributes compiled = {};
    cudaFuncGetAttributes(&compiled, kernel);
    cudaLaunchAttribute early = {};
    early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    early.val.programmaticStreamSerializationAllowed = 1;
    cudaLaunchConfig_t config = {
        grid, block, 0, stream_of(call), &early, compiled.ptxVersion >= 90};
    cudaLaunchKernelEx(&config, kernel, arguments...);
}

void launch_finish(const nc_call *call, const float *dgamma_parts, const float *dbeta_parts,
                   int parts) {
    dim3 grid(unsigned(divided_up(call->cols, WARP)), dbeta_parts ? 2 : 1);
    launch_early(finish, grid, dim3(WARP, FINISHING_WARPS), call, dgamma_parts, dbeta_parts, parts,
                 int(call->cols), array_of(call, &call->dgamma), array_of(call, &call->dbeta));
}

} // namespace

bool rows_take(const nc_call *c) {
    static const bool has_room =
        size_t(attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin)) > Stages<F32, 4>::BYTES;
    bool fits = (c->op == NC_LAYER_NORM || c->op == NC_RMS_NORM) && c->x.dtype != NC_F64 &&
                !c->residual.data && c->rows > 0 && c->rows <= INT32_MAX && c->cols <= MOST_COLS &&
                c->cols % pack_length(c) == 0 && is_aligned(c->gamma) && is_aligned(c->beta) &&
                (has_room || !c->dy.data);
    for (const nc_tensor *t : {&c->x, &c->y, &c->dy, &c->dx})
        fits = fits && (!t->data || (is_aligned(*t) && row_stride(c, *t) % pack_length(c) == 0 &&
                                     t->strides[t->rank - 1] == 1));
    return fits;
}

void rows_forward(const nc_call *call) {
    Rows r = rows_of(call);
    dispatch(call, r.packs, [&](auto format, auto held, unsigned team) {
        using Format = decltype(format);
        auto kernel = call->op == NC_LAYER_NORM ? normalize<Format, held.value, true>
                                                : normalize<Format, held.value, false>;
        dim3 block(team, team == WARP ? 2 : 1);
        launch_early(kernel, unsigned(divided_up(r.rows, block.y)), block, call, r);
    });
}

nc_status rows_backward(const nc_call *call) {
    constexpr int64_t MOST_TURNS = 4096; // the additions that one accumulator takes
    static const int processors = attribute(cudaDevAttrMultiProcessorCount);
    Rows r = rows_of(call);
    nc_status status = NC_UNSUPPORTED;
    dispatch(call, r.packs, [&](auto format, auto held, unsigned team) {
        using Format = decltype(format);
        dim3 block(team, std::min(MOST_THREADS / team, 8U));
        int64_t turns = std::min(divided_up(r.rows, block.y * processors), MOST_TURNS);
        auto blocks = unsigned(divided_up(r.rows, block.y * turns));
        auto *parts =
            static_cast<float *>(call->scratch(call, 2 * sizeof(float) * blocks * call->cols));
        if (!parts)
            return;
        float *dgamma_parts = call->dgamma.data ? parts : nullptr;
        float *dbeta_parts = call->dbeta.data ? parts + blocks * call->cols : nullptr;
        auto kernel = dbeta_parts ? differentiate<Format, held.value, true>
                                  : differentiate<Format, held.value, false>;
        constexpr size_t BYTES = Stages<Format, held.value>::BYTES;
        cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, BYTES);
        kernel<<<blocks, block, BYTES, stream_of(call)>>>(r, dgamma_parts, dbeta_parts);
        launch_finish(call, dgamma_parts, dbeta_parts, int(blocks));
        status = NC_OK;
    });
    return status;
}
