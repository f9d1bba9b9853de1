// The last kernel of a backward, which adds up the parts of dgamma and dbeta.
#ifndef KERNELS_CUDA_PARAMETER_SUMS_CUH
#define KERNELS_CUDA_PARAMETER_SUMS_CUH

#include "launch.cuh"

// Each is `parts` rows, or null.
void sum_column_parts(const nc_call *call, const float *dgamma_parts, const float *dbeta_parts,
                      int parts);

// The sums of dy and of dy * xhat, by sample, channel and part.
void sum_channel_parts(const nc_call *call, const float2 *sums, int64_t samples, int parts);

// A block of this shape takes 32 columns, with a warp for every 16th part.
constexpr int SUMMING_WARPS = 16;

// The block's first warp gets the sums. `slots` must not be those of the last sum.
__device__ inline float sum_down_column(const float *parts, int count, int cols, int col,
                                        float (&slots)[SUMMING_WARPS][WARP]) {
    float total = 0;
    int end = parts && col < cols ? count : 0;
#pragma unroll 9
    for (int part = int(threadIdx.y); part < end; part += SUMMING_WARPS)
        // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): threadIdx.y is not negative
        total += parts[int64_t(part) * cols + col];
    slots[threadIdx.y][threadIdx.x] = total;
    __syncthreads();
    for (int warp = 1; threadIdx.y == 0 && warp < SUMMING_WARPS; warp++)
        total += slots[warp][threadIdx.x];
    return total;
}

#endif
