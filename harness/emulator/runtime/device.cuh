// What the emulated GPU says of itself, and errors.
#pragma once

#include "state.cuh"

namespace {

// A kernel that launches a block for each multiprocessor must get several, or the races between
// them would be hidden. Many would only be slow.
constexpr int MULTIPROCESSORS = 4;

// As an A100's.
constexpr int WARP_SIZE = 32, THREADS_PER_MULTIPROCESSOR = 2048, BLOCKS_PER_MULTIPROCESSOR = 32,
              REGISTERS = 1 << 16, L2_BYTES = 40 << 20, RESERVED_SHARED_BYTES = 1 << 10;
constexpr size_t MEMORY_BYTES = size_t(40) << 30;

// What a block can opt in to, from the table of compute capabilities in CUDA's guide.
int most_shared_bytes() {
    switch (architecture) {
    case 70:
    case 72:
        return 96 << 10;
    case 75:
        return 64 << 10;
    case 80:
    case 87:
        return 163 << 10;
    default:
        return (architecture >= 90 && architecture < 120 ? 227 : 99) << 10;
    }
}

// Every feature that is not listed is absent.
int attribute(cudaDeviceAttr which) {
    switch (which) {
    case cudaDevAttrMaxThreadsPerBlock:
    case cudaDevAttrMaxBlockDimX:
    case cudaDevAttrMaxBlockDimY:
        return EMULATED_MOST_THREADS;
    case cudaDevAttrMaxBlockDimZ:
        return EMULATED_MOST_THREADS_Z;
    case cudaDevAttrMaxGridDimX:
        return EMULATED_MOST_BLOCKS_X;
    case cudaDevAttrMaxGridDimY:
    case cudaDevAttrMaxGridDimZ:
        return EMULATED_MOST_BLOCKS_YZ;
    case cudaDevAttrMaxSharedMemoryPerBlock:
        return EMULATED_USUAL_SHARED_BYTES;
    case cudaDevAttrMaxSharedMemoryPerBlockOptin:
        return most_shared_bytes();
    case cudaDevAttrMaxSharedMemoryPerMultiprocessor:
        return most_shared_bytes() + RESERVED_SHARED_BYTES;
    case cudaDevAttrReservedSharedMemoryPerBlock:
        return RESERVED_SHARED_BYTES;
    case cudaDevAttrWarpSize:
        return WARP_SIZE;
    case cudaDevAttrMaxRegistersPerBlock:
    case cudaDevAttrMaxRegistersPerMultiprocessor:
        return REGISTERS;
    case cudaDevAttrMultiProcessorCount:
        return MULTIPROCESSORS;
    case cudaDevAttrMaxThreadsPerMultiProcessor:
        return THREADS_PER_MULTIPROCESSOR;
    case cudaDevAttrMaxBlocksPerMultiprocessor:
        return BLOCKS_PER_MULTIPROCESSOR;
    case cudaDevAttrL2CacheSize:
        return L2_BYTES;
    case cudaDevAttrComputeCapabilityMajor:
        return architecture / 10;
    case cudaDevAttrComputeCapabilityMinor:
        return architecture % 10;
    case cudaDevAttrUnifiedAddressing:
        return 1;
    default:
        return 0;
    }
}

} // namespace

cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr attr, int /*device*/) {
    *value = attribute(attr);
    return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp *prop, int /*device*/) {
    static const char NAME[] = "normcheck's emulator";
    *prop = {};
    memcpy(prop->name, NAME, sizeof NAME);
    prop->totalGlobalMem = MEMORY_BYTES;
    prop->major = attribute(cudaDevAttrComputeCapabilityMajor);
    prop->minor = attribute(cudaDevAttrComputeCapabilityMinor);
    prop->warpSize = WARP_SIZE;
    prop->multiProcessorCount = MULTIPROCESSORS;
    prop->maxThreadsPerBlock = prop->maxThreadsDim[0] = prop->maxThreadsDim[1] =
        EMULATED_MOST_THREADS;
    prop->maxThreadsDim[2] = EMULATED_MOST_THREADS_Z;
    prop->maxGridSize[0] = EMULATED_MOST_BLOCKS_X;
    prop->maxGridSize[1] = prop->maxGridSize[2] = EMULATED_MOST_BLOCKS_YZ;
    prop->maxThreadsPerMultiProcessor = THREADS_PER_MULTIPROCESSOR;
    prop->maxBlocksPerMultiProcessor = BLOCKS_PER_MULTIPROCESSOR;
    prop->regsPerBlock = prop->regsPerMultiprocessor = REGISTERS;
    prop->sharedMemPerBlock = EMULATED_USUAL_SHARED_BYTES;
    prop->sharedMemPerBlockOptin = most_shared_bytes();
    prop->sharedMemPerMultiprocessor = attribute(cudaDevAttrMaxSharedMemoryPerMultiprocessor);
    prop->reservedSharedMemPerBlock = RESERVED_SHARED_BYTES;
    prop->l2CacheSize = L2_BYTES;
    prop->unifiedAddressing = 1;
    return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int *count) {
    *count = 1;
    return cudaSuccess;
}

cudaError_t cudaGetDevice(int *device) {
    *device = 0;
    return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
    return device == 0 ? cudaSuccess : failed(cudaErrorInvalidDevice);
}

cudaError_t cudaMemGetInfo(size_t *free, size_t *total) {
    *free = *total = MEMORY_BYTES;
    return cudaSuccess;
}

cudaError_t cudaRuntimeGetVersion(int *runtimeVersion) {
    *runtimeVersion = CUDART_VERSION;
    return cudaSuccess;
}

cudaError_t cudaDriverGetVersion(int *driverVersion) {
    return cudaRuntimeGetVersion(driverVersion);
}

cudaError_t cudaPeekAtLastError() {
    return last_error;
}

cudaError_t cudaGetLastError() {
    cudaError_t error = last_error;
    last_error = cudaSuccess;
    return error;
}

const char *cudaGetErrorName(cudaError_t error) {
    switch (error) {
    case cudaSuccess:
        return "cudaSuccess";
    case cudaErrorInvalidValue:
        return "cudaErrorInvalidValue";
    case cudaErrorMemoryAllocation:
        return "cudaErrorMemoryAllocation";
    case cudaErrorInvalidConfiguration:
        return "cudaErrorInvalidConfiguration";
    case cudaErrorInvalidDevice:
        return "cudaErrorInvalidDevice";
    case cudaErrorInvalidDeviceFunction:
        return "cudaErrorInvalidDeviceFunction";
    case cudaErrorInvalidSymbol:
        return "cudaErrorInvalidSymbol";
    case cudaErrorNotSupported:
        return "cudaErrorNotSupported";
    default:
        return "an error that the emulator does not give";
    }
}

const char *cudaGetErrorString(cudaError_t error) {
    return cudaGetErrorName(error);
}
