// What the paths on rows share.
#ifndef KERNELS_CUDA_ROWS_CUH
#define KERNELS_CUDA_ROWS_CUH

#include "launch.cuh"

constexpr int MOST_THREADS = 512;

// The additions that one accumulator of a backward takes.
constexpr int64_t MOST_TURNS = 4096;

// A tensor shaped like x.
struct Matrix {
    Pack *data;
    int64_t stride;

    __device__ Pack *at(int64_t row, int col) const {
        return data + row * stride + col;
    }
};

inline int64_t row_stride(const nc_call *call, const nc_tensor &tensor) {
    return call->axis > 0 ? tensor.strides[call->axis - 1] : 0;
}

inline Matrix matrix_of(const nc_call *call, const nc_tensor &tensor) {
    return {static_cast<Pack *>(tensor.data), row_stride(call, tensor) / pack_length(call)};
}

// Whether it is absent, or has x's dtype and rows that start at whole packs.
inline bool has_rows_of_packs(const nc_call *call, const nc_tensor &t) {
    return !t.data || (t.dtype == call->x.dtype && is_aligned(t) &&
                       row_stride(call, t) % pack_length(call) == 0 && t.strides[t.rank - 1] == 1);
}

// The place in the row of a thread's pack number k.
__device__ inline int col_of(int k) {
    return int(threadIdx.x + k * blockDim.x);
}

// An absent parameter has this word in every place.
__device__ inline Pack parameter_at(const Pack *parameter, int col, unsigned absent = 0) {
    return parameter ? parameter[col] : Pack{absent, absent, absent, absent};
}

// Adds up the teams' sums, and leaves the block's in `partial`.
template <class Values, int PACKS>
// NOLINTNEXTLINE(readability-non-const-parameter): written at an index that depends on Values
__device__ void store_partial(int packs, Values (&sums)[PACKS], float *shared, float *partial) {
    int cols = packs * Values::COUNT;
    __syncthreads();
    FOR_EACH (k, PACKS)
        FOR_EACH (i, Values::COUNT)
            if (col_of(k) < packs)
                shared[threadIdx.y * cols + col_of(k) * Values::COUNT + i] = sums[k][i];
    __syncthreads();
    for (unsigned col = 4 * (threadIdx.y * blockDim.x + threadIdx.x); col < unsigned(cols);
         col += 4 * blockDim.x * blockDim.y) {
        float4 total = {0, 0, 0, 0};
        for (unsigned team = 0; team < blockDim.y; team++) {
            float4 part = *reinterpret_cast<float4 *>(&shared[team * cols + col]);
            total = {total.x + part.x, total.y + part.y, total.z + part.z, total.w + part.w};
        }
        *reinterpret_cast<float4 *>(&partial[col]) = total;
    }
}

#endif
