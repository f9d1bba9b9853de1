// Launches, and what can be asked and set of a kernel.
#pragma once

#include <algorithm>

#include "device.cuh"
#include "registry.cuh"

namespace {

struct Configuration {
    dim3 grid, block;
    size_t shared_bytes;
    void *stream;
};

// A launch's arguments may themselves launch kernels, after its <<<>>> has been noted.
constexpr int DEEPEST_LAUNCHES = 16;
thread_local Configuration configurations[DEEPEST_LAUNCHES];
thread_local int configuration_count;

Registered *find_kernel(const void *stub) {
    Registered *kernel = is_attached() ? find_symbol(stub) : nullptr;
    if (!kernel)
        refuse("the PTX of a kernel that was compiled elsewhere");
    return kernel;
}

} // namespace

cudaError_t cudaLaunchKernel(const void *func, dim3 gridDim, dim3 blockDim, void **args,
                             size_t sharedMem, cudaStream_t stream) {
    const Registered *kernel = find_kernel(func);
    if (!kernel)
        return last_error;
    EmulatedLaunch launch = {kernel->symbol,
                             {gridDim.x, gridDim.y, gridDim.z},
                             {blockDim.x, blockDim.y, blockDim.z},
                             sharedMem,
                             kernel->allowed_shared_bytes,
                             timeline(stream),
                             args};
    return calls->launch(calls->emulator, &launch) ? cudaSuccess
                                                   : failed(cudaErrorInvalidConfiguration);
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *func, void **args) {
    for (unsigned i = 0; i < config->numAttrs; i++) {
        const cudaLaunchAttribute &given = config->attrs[i];
        const auto &cluster = given.val.clusterDim;
        if (given.id == cudaLaunchAttributeCooperative && given.val.cooperative)
            return refuse("cooperative launches");
        if (given.id == cudaLaunchAttributeClusterDimension &&
            cluster.x * cluster.y * cluster.z > 1)
            return refuse("clusters");
    }
    return cudaLaunchKernel(func, config->gridDim, config->blockDim, args, config->dynamicSmemBytes,
                            config->stream);
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *attr, const void *func) {
    const Registered *kernel = find_kernel(func);
    if (!kernel)
        return last_error;
    EmulatedKernel facts = calls->describe(calls->emulator, kernel->symbol);
    *attr = {};
    attr->sharedSizeBytes = facts.shared_bytes;
    attr->localSizeBytes = facts.local_bytes;
    attr->maxThreadsPerBlock = facts.most_threads;
    attr->numRegs = REGISTERS / THREADS_PER_MULTIPROCESSOR; // which limits nothing
    attr->ptxVersion = attr->binaryVersion = architecture;
    attr->maxDynamicSharedSizeBytes =
        int(kernel->allowed_shared_bytes ? kernel->allowed_shared_bytes
                                         : EMULATED_USUAL_SHARED_BYTES - facts.shared_bytes);
    return cudaSuccess;
}

cudaError_t cudaFuncSetAttribute(const void *func, cudaFuncAttribute attr, int value) {
    if (attr != cudaFuncAttributeMaxDynamicSharedMemorySize)
        return cudaSuccess;
    cudaFuncAttributes has = {};
    if (cudaFuncGetAttributes(&has, func) != cudaSuccess)
        return last_error;
    if (value < 0 || value + has.sharedSizeBytes > size_t(most_shared_bytes()))
        return failed(cudaErrorInvalidValue);
    find_kernel(func)->allowed_shared_bytes = value;
    return cudaSuccess;
}

cudaError_t cudaFuncSetCacheConfig(const void * /*func*/, cudaFuncCache /*cacheConfig*/) {
    return cudaSuccess;
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *numBlocks, const void *func,
                                                          int blockSize, size_t dynamicSMemSize) {
    cudaFuncAttributes has = {};
    if (cudaFuncGetAttributes(&has, func) != cudaSuccess)
        return last_error;
    if (blockSize <= 0)
        return failed(cudaErrorInvalidValue);
    size_t shared_bytes = has.sharedSizeBytes + dynamicSMemSize + RESERVED_SHARED_BYTES;
    int by_shared = int(attribute(cudaDevAttrMaxSharedMemoryPerMultiprocessor) / shared_bytes);
    int by_threads = THREADS_PER_MULTIPROCESSOR / WARP_SIZE / ((blockSize - 1) / WARP_SIZE + 1);
    bool fits = blockSize <= has.maxThreadsPerBlock &&
                dynamicSMemSize <= size_t(has.maxDynamicSharedSizeBytes);
    *numBlocks = fits ? std::min({by_shared, by_threads, BLOCKS_PER_MULTIPROCESSOR}) : 0;
    return cudaSuccess;
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *numBlocks, const void *func,
                                                                   int blockSize,
                                                                   size_t dynamicSMemSize,
                                                                   unsigned /*flags*/) {
    return cudaOccupancyMaxActiveBlocksPerMultiprocessor(numBlocks, func, blockSize,
                                                         dynamicSMemSize);
}

// NOLINTBEGIN(bugprone-reserved-identifier): nvcc's code calls them by these names
extern "C" {

unsigned __cudaPushCallConfiguration(dim3 gridDim, dim3 blockDim, size_t sharedMem, void *stream) {
    if (configuration_count == DEEPEST_LAUNCHES)
        return refuse("launches within the arguments of so many others");
    configurations[configuration_count++] = {gridDim, blockDim, sharedMem, stream};
    return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared_bytes,
                                       void **stream) {
    const Configuration &noted = configurations[--configuration_count];
    *grid = noted.grid;
    *block = noted.block;
    *shared_bytes = noted.shared_bytes;
    *stream = noted.stream;
    return cudaSuccess;
}

// From CUDA 13, <<<>>> launches by a handle. Here that is the stub again.
cudaError_t __cudaGetKernel(const void **handle, const void *stub) {
    *handle = stub;
    return cudaSuccess;
}

cudaError_t __cudaLaunchKernel(const void *handle, dim3 grid, dim3 block, void **arguments,
                               size_t shared_bytes, cudaStream_t stream) {
    return cudaLaunchKernel(handle, grid, block, arguments, shared_bytes, stream);
}

cudaError_t __cudaLaunchKernel_ptsz(const void *handle, dim3 grid, dim3 block, void **arguments,
                                    size_t shared_bytes, cudaStream_t stream) {
    return cudaLaunchKernel(handle, grid, block, arguments, shared_bytes, stream);
}
}
// NOLINTEND(bugprone-reserved-identifier)
