// What the tuned paths share: 16 bytes of elements at a time, and sums over a team of threads.
#ifndef KERNELS_CUDA_PACKS_CUH
#define KERNELS_CUDA_PACKS_CUH

#include <initializer_list>

#include "paths.cuh"

constexpr int WARP = 32;

using Pack = uint4;

// Each format converts one 32-bit word of a pack, which holds PER_WORD elements.
struct F32 {
    static constexpr int PER_WORD = 1;
    static constexpr unsigned ONES = 0x3f800000;
    __device__ static void unpack(unsigned word, float *to) {
        to[0] = __uint_as_float(word);
    }
    __device__ static unsigned pack(const float *from) {
        return __float_as_uint(from[0]);
    }
};

struct BF16 {
    static constexpr int PER_WORD = 2;
    static constexpr unsigned ONES = 0x3f803f80;
    __device__ static void unpack(unsigned word, float *to) {
        to[0] = __uint_as_float(word << 16);
        to[1] = __uint_as_float(word & 0xffff0000);
    }
    __device__ static unsigned pack(const float *from) {
#if __CUDA_ARCH__ >= 800
        unsigned word = 0;
        asm("cvt.rn.bf16x2.f32 %0, %2, %1;" : "=r"(word) : "f"(from[0]), "f"(from[1]));
        return word;
#else
        return to_bf16(from[0]) | unsigned(to_bf16(from[1])) << 16;
#endif
    }
};

struct F16 {
    static constexpr int PER_WORD = 2;
    static constexpr unsigned ONES = 0x3c003c00;
    // NOLINTNEXTLINE(readability-non-const-parameter): the assembly writes it
    __device__ static void unpack(unsigned word, float *to) {
        asm("{.reg .f16 a, b; mov.b32 {a, b}, %2; cvt.f32.f16 %0, a; cvt.f32.f16 %1, b;}"
            : "=f"(to[0]), "=f"(to[1])
            : "r"(word));
    }
    __device__ static unsigned pack(const float *from) {
        unsigned word = 0;
        asm("{.reg .f16 a, b; cvt.rn.f16.f32 a, %1; cvt.rn.f16.f32 b, %2; mov.b32 %0, {a, b};}"
            : "=r"(word)
            : "f"(from[0]), "f"(from[1]));
        return word;
    }
};

// A pack's elements as floats.
template <class Format>
struct Floats {
    static constexpr int COUNT = 4 * Format::PER_WORD;
    float of[COUNT] = {};

    Floats() = default;
    __device__ explicit Floats(Pack pack) {
        const unsigned words[] = {pack.x, pack.y, pack.z, pack.w};
#pragma unroll
        for (int i = 0; i < 4; i++)
            Format::unpack(words[i], of + i * Format::PER_WORD);
    }
    __device__ float &operator[](int i) {
        return of[i];
    }
    __device__ Pack packed() const {
        constexpr int STEP = Format::PER_WORD;
        return {Format::pack(of), Format::pack(of + STEP), Format::pack(of + 2 * STEP),
                Format::pack(of + 3 * STEP)};
    }
};

// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is declared
#define FOR_EACH(i, count) _Pragma("unroll") for (int i = 0; (i) < (count); (i)++)

__device__ inline float from_lane_apart(float value, int distance) {
    return __shfl_xor_sync(0xffffffff, value, distance);
}

__device__ inline float2 from_lane_apart(float2 value, int distance) {
    return {from_lane_apart(value.x, distance), from_lane_apart(value.y, distance)};
}

__device__ inline float warp_sum(float value) {
    FOR_EACH (step, 5)
        value += from_lane_apart(value, 1 << step);
    return value;
}

__device__ inline float2 warp_sum(float2 value) {
    return {warp_sum(value.x), warp_sum(value.y)};
}

// A team is the threads that share a threadIdx.y, and each gets the sum. There is one barrier, so
// `slots`, which has an entry for each warp of the block, must not be those of the last sum.
template <class T>
__device__ T team_sum(T value, T *slots) {
    value = warp_sum(value);
    unsigned warps = blockDim.x / WARP;
    if (warps == 1)
        return value;
    slots += threadIdx.y * warps;
    if (threadIdx.x % WARP == 0)
        slots[threadIdx.x / WARP] = value;
    __syncthreads();
    return warp_sum(threadIdx.x % WARP < warps ? slots[threadIdx.x % WARP] : T{});
}

__device__ inline void copy_later(Pack *shared, const Pack *global) {
#if __CUDA_ARCH__ >= 800
    auto address = unsigned(__cvta_generic_to_shared(shared));
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(address), "l"(global)
                 : "memory");
#else
    *shared = *global;
#endif
}

// Only a hint, which GPUs before sm_90 go without.
__device__ inline void prefetch_to_l2([[maybe_unused]] const Pack *first,
                                      [[maybe_unused]] int packs) {
#if __CUDA_ARCH__ >= 900
    auto bytes = unsigned(packs * sizeof(Pack));
    asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(first), "r"(bytes));
#endif
}

// Closes a batch of copies, and waits until at most PENDING batches are still on their way.
template <int PENDING>
__device__ inline void close_batch() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.commit_group; cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
#endif
}

__device__ inline void wait_for_copies() {
    close_batch<0>();
}

inline int64_t divided_up(int64_t count, int64_t by) {
    return (count + by - 1) / by;
}

template <class T>
T *scratch_for(const nc_call *call, int64_t count) {
    return static_cast<T *>(call->scratch(call, sizeof(T) * count));
}

inline int pack_length(const nc_call *call) {
    return call->x.dtype == NC_F32 ? 4 : 8;
}

inline bool is_aligned(const nc_tensor &tensor) {
    return reinterpret_cast<uintptr_t>(tensor.data) % sizeof(Pack) == 0;
}

// Calls `launch` with a value of the format of x.
template <class Launch>
void with_format(const nc_call *call, Launch launch) {
    if (call->x.dtype == NC_F32)
        launch(F32{});
    else if (call->x.dtype == NC_F16)
        launch(F16{});
    else
        launch(BF16{});
}

inline cudaStream_t stream_of(const nc_call *call) {
    return static_cast<cudaStream_t>(call->stream);
}

#endif
