// Allocations, copies and fills.
#pragma once

#include "registry.cuh"

namespace {

cudaError_t copy(const char *call, void *to, const void *from, int value, size_t bytes,
                 cudaStream_t stream) {
    if (!bytes)
        return cudaSuccess;
    if (!to)
        return failed(cudaErrorInvalidValue);
    if (!is_attached())
        return last_error;
    calls->copy(calls->emulator, call, to, from, value, bytes, timeline(stream));
    return cudaSuccess;
}

cudaError_t copy_async(const char *call, void *to, const void *from, size_t bytes,
                       cudaStream_t stream) {
    return from || !bytes ? copy(call, to, from, 0, bytes, stream) : failed(cudaErrorInvalidValue);
}

cudaError_t copy_and_wait(const char *call, void *to, const void *from, size_t bytes) {
    cudaError_t error = copy_async(call, to, from, bytes, nullptr);
    order(nullptr, EMULATED_HOST);
    return error;
}

char *variable_at(const void *on_host, size_t offset) {
    const Registered *found = is_attached() ? find_symbol(on_host) : nullptr;
    void *start = found ? calls->variable(calls->emulator, found->symbol) : nullptr;
    return start ? static_cast<char *>(start) + offset : nullptr;
}

} // namespace

cudaError_t cudaMalloc(void **devPtr, size_t size) {
    if (!is_attached())
        return last_error;
    *devPtr = calls->allocate(calls->emulator, size);
    return *devPtr ? cudaSuccess : failed(cudaErrorMemoryAllocation);
}

// It waits for the whole device. Static objects may call it once the emulator is gone.
cudaError_t cudaFree(void *devPtr) {
    if (!devPtr || !calls)
        return cudaSuccess;
    order(EMULATED_ALL_WORK, EMULATED_HOST);
    return calls->release(calls->emulator, devPtr) ? cudaSuccess : failed(cudaErrorInvalidValue);
}

cudaError_t cudaMallocAsync(void **devPtr, size_t size, cudaStream_t /*hStream*/) {
    return cudaMalloc(devPtr, size);
}

cudaError_t cudaFreeAsync(void *devPtr, cudaStream_t /*hStream*/) {
    bool is_freed = !devPtr || !calls || calls->release(calls->emulator, devPtr);
    return is_freed ? cudaSuccess : failed(cudaErrorInvalidValue);
}

cudaError_t cudaMemset(void *devPtr, int value, size_t count) {
    return copy("cudaMemset", devPtr, nullptr, value, count, nullptr);
}

cudaError_t cudaMemsetAsync(void *devPtr, int value, size_t count, cudaStream_t stream) {
    return copy("cudaMemsetAsync", devPtr, nullptr, value, count, stream);
}

cudaError_t cudaMemcpy(void *dst, const void *src, size_t count, cudaMemcpyKind /*kind*/) {
    return copy_and_wait("cudaMemcpy", dst, src, count);
}

cudaError_t cudaMemcpyAsync(void *dst, const void *src, size_t count, cudaMemcpyKind /*kind*/,
                            cudaStream_t stream) {
    return copy_async("cudaMemcpyAsync", dst, src, count, stream);
}

cudaError_t cudaMemcpy2DAsync(void *dst, size_t dpitch, const void *src, size_t spitch,
                              size_t width, size_t height, cudaMemcpyKind /*kind*/,
                              cudaStream_t stream) {
    cudaError_t error = cudaSuccess;
    for (size_t row = 0; row < height && error == cudaSuccess; row++)
        error = copy_async("cudaMemcpy2D", static_cast<char *>(dst) + row * dpitch,
                           static_cast<const char *>(src) + row * spitch, width, stream);
    return error;
}

cudaError_t cudaMemcpy2D(void *dst, size_t dpitch, const void *src, size_t spitch, size_t width,
                         size_t height, cudaMemcpyKind kind) {
    cudaError_t error = cudaMemcpy2DAsync(dst, dpitch, src, spitch, width, height, kind, nullptr);
    order(nullptr, EMULATED_HOST);
    return error;
}

cudaError_t cudaGetSymbolAddress(void **devPtr, const void *symbol) {
    *devPtr = variable_at(symbol, 0);
    return *devPtr ? cudaSuccess : failed(cudaErrorInvalidSymbol);
}

cudaError_t cudaMemcpyToSymbol(const void *symbol, const void *src, size_t count, size_t offset,
                               cudaMemcpyKind /*kind*/) {
    return copy_and_wait("cudaMemcpyToSymbol", variable_at(symbol, offset), src, count);
}

cudaError_t cudaMemcpyToSymbolAsync(const void *symbol, const void *src, size_t count,
                                    size_t offset, cudaMemcpyKind /*kind*/, cudaStream_t stream) {
    return copy_async("cudaMemcpyToSymbolAsync", variable_at(symbol, offset), src, count, stream);
}

cudaError_t cudaMemcpyFromSymbol(void *dst, const void *symbol, size_t count, size_t offset,
                                 cudaMemcpyKind /*kind*/) {
    return copy_and_wait("cudaMemcpyFromSymbol", dst, variable_at(symbol, offset), count);
}
