// The filter's steps as kernels. It is compiled with no FMA contraction, as the oracle is.
#include <cuda_fp16.h>

#include "filter/job.h"

#define METHOD __device__ __forceinline__
#define UNROLLED _Pragma("unroll 4")

constexpr int TEAM = ROW_TEAM;

template <class T>
FORMULA T from_teammate(T value, int distance) {
    constexpr unsigned WARP = 32;
    unsigned team = ((1U << TEAM) - 1) << (threadIdx.x % WARP / TEAM * TEAM);
    return __shfl_xor_sync(team, value, distance);
}

FORMULA double load_element(const FilterJob &job, const void *tensor, int64_t index) {
    if (job.dtype == F64)
        return static_cast<const double *>(tensor)[index];
    if (job.dtype == F32)
        return static_cast<const float *>(tensor)[index];
    uint16_t bits = static_cast<const uint16_t *>(tensor)[index];
    return job.dtype == F16 ? __half2float(__ushort_as_half(bits))
                            : __uint_as_float(unsigned(bits) << 16);
}

FORMULA void store_element(const FilterJob &job, void *tensor, int64_t index, double value) {
    if (job.dtype == F64)
        static_cast<double *>(tensor)[index] = value;
    else if (job.dtype == F32)
        static_cast<float *>(tensor)[index] = float(value);
    else if (job.dtype == F16)
        static_cast<__half *>(tensor)[index] = __double2half(value);
    else
        static_cast<uint16_t *>(tensor)[index] =
            uint16_t(__float_as_uint(float(round_to(value, &job.format))) >> 16);
}

#include "filter/gpu/steps.hpp"

#define KERNEL(name)                                                                               \
    extern "C" __global__ void name(const FilterJob job) {                                         \
        steps::name(job, int64_t(blockIdx.x) * blockDim.x + threadIdx.x);                          \
    }
FILTER_STEPS(KERNEL)
