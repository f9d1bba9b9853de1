// Streams and events. All work is done at once, so these only tell the emulator who waits for whom.
#pragma once

#include <atomic>

#include "state.cuh"

namespace {

// Handles are numbers that no pointer and no special stream has.
constexpr uintptr_t FIRST_HANDLE = 1 << 8;
std::atomic<uintptr_t> handles{FIRST_HANDLE};

template <class Handle>
Handle new_handle() {
    return reinterpret_cast<Handle>(++handles); // NOLINT(performance-no-int-to-ptr)
}

} // namespace

cudaError_t cudaDeviceSynchronize() {
    return order(EMULATED_ALL_WORK, EMULATED_HOST);
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *pStream, unsigned flags) {
    *pStream = flags & cudaStreamNonBlocking ? new_handle<cudaStream_t>() : cudaStreamLegacy;
    return cudaSuccess;
}

cudaError_t cudaStreamCreate(cudaStream_t *pStream) {
    return cudaStreamCreateWithFlags(pStream, cudaStreamDefault);
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t *pStream, unsigned flags, int /*priority*/) {
    return cudaStreamCreateWithFlags(pStream, flags);
}

cudaError_t cudaStreamDestroy(cudaStream_t /*stream*/) {
    return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    return order(timeline(stream), EMULATED_HOST);
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
    return cudaStreamSynchronize(stream);
}

cudaError_t cudaStreamIsCapturing(cudaStream_t /*stream*/,
                                  cudaStreamCaptureStatus *pCaptureStatus) {
    *pCaptureStatus = cudaStreamCaptureStatusNone;
    return cudaSuccess;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
    return order(event, timeline(stream));
}

cudaError_t cudaEventCreate(cudaEvent_t *event) {
    *event = new_handle<cudaEvent_t>();
    return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned /*flags*/) {
    return cudaEventCreate(event);
}

cudaError_t cudaEventDestroy(cudaEvent_t /*event*/) {
    return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    return order(timeline(stream), event);
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
    return order(event, EMULATED_HOST);
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
    return cudaEventSynchronize(event);
}
