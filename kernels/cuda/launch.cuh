// Launches that start early or in clusters, and what their kernels do about that.
#ifndef KERNELS_CUDA_LAUNCH_CUH
#define KERNELS_CUDA_LAUNCH_CUH

#include "packs.cuh"
// The largest cluster that every GPU with clusters runs.
constexpr int MOST_IN_CLUSTER = 8;

inline int attribute(cudaDeviceAttr which) {
    int value = 0;
    int device = 0;
    cudaGetDevice(&device);
    cudaDeviceGetAttribute(&value, which, device);
    return value;
}

inline int processors() {
    static const int count = attribute(cudaDevAttrMultiProcessorCount);
    return count;
}

inline int64_t most_shared_bytes() {
    static const int bytes = attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin);
    return bytes;
}

inline int64_t cache_bytes() {
    static const int bytes = attribute(cudaDevAttrL2CacheSize);
    return bytes;
}

// Early launches and clusters came with sm_90. It is the code that must be for it, not only the
// GPU.
template <class Kernel>
bool is_for_hopper(Kernel *kernel) {
    cudaFuncAttributes compiled = {};
    cudaFuncGetAttributes(&compiled, kernel);
    return compiled.ptxVersion >= 90;
}

struct Grid {
    dim3 blocks, threads;
    size_t shared_bytes = 0;
    unsigned cluster = 1; // blocks along x
};

// The kernel may start before the one ahead of it has ended, and must wait_for_earlier_kernels.
template <class... Arguments>
void launch_early(void (*kernel)(Arguments...), const Grid &grid, const nc_call *call,
                  Arguments... arguments) {
    if (grid.shared_bytes)
        cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             int(grid.shared_bytes));
    cudaLaunchAttribute given[2] = {};
    given[0].id = cudaLaunchAttributeProgrammaticStreamSerialization;
    given[0].val.programmaticStreamSerializationAllowed = 1;
    given[1].id = cudaLaunchAttributeClusterDimension;
    given[1].val.clusterDim = {grid.cluster, 1, 1};
    unsigned count = grid.cluster > 1 ? 2 : 1;
    cudaLaunchConfig_t config = {grid.blocks,     grid.threads, grid.shared_bytes,
                                 stream_of(call), given,        is_for_hopper(kernel) ? count : 0};
    cudaLaunchKernelEx(&config, kernel, arguments...);
}

// Comes before the kernel touches memory.
__device__ inline void wait_for_earlier_kernels() {
#if __CUDA_ARCH__ >= 900
    cudaGridDependencySynchronize();
#endif
}

// Lets the next kernel take its place on the GPU, where it waits for this one to end.
__device__ inline void let_next_kernel_start() {
#if __CUDA_ARCH__ >= 900
    cudaTriggerProgrammaticLaunchCompletion();
#endif
}

// Blocks that read each other's shared memory. Before sm_90 there is only ever one.
struct Cluster {
    unsigned size;

    __device__ unsigned number() const {
        return blockIdx.x / size;
    }
    __device__ unsigned rank() const {
        return blockIdx.x % size;
    }
    __device__ void sync() const {
#if __CUDA_ARCH__ >= 900
        if (size > 1) {
            __cluster_barrier_arrive();
            __cluster_barrier_wait();
            return;
        }
#endif
        __syncthreads();
    }
    // A block must not end while another reads it. So each arrives after its last read of the
    // others, and waits before it ends.
    __device__ void arrive() const {
#if __CUDA_ARCH__ >= 900
        if (size > 1)
            __cluster_barrier_arrive_relaxed();
#endif
    }
    __device__ void wait() const {
#if __CUDA_ARCH__ >= 900
        if (size > 1)
            __cluster_barrier_wait();
#endif
    }
    template <class T>
    __device__ T read(const T *shared, [[maybe_unused]] unsigned of_rank) const {
#if __CUDA_ARCH__ >= 900
        if (size > 1)
            return *static_cast<const T *>(__cluster_map_shared_rank(shared, of_rank));
#endif
        return *shared;
    }
    // Starts every read before it waits for one. Ranks past the last give zeros.
    template <class T>
    __device__ void read_all(const T *shared, T (&of_ranks)[MOST_IN_CLUSTER]) const {
        FOR_EACH (other, MOST_IN_CLUSTER)
            of_ranks[other] = unsigned(other) < size ? read(shared, other) : T{};
    }
};

#endif
