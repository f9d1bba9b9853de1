// What all parts of the stand-in share.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <cuda_runtime_api.h>

#include "interface.h"

namespace {

// Null while the subject's static objects are being made.
const EmulatorCalls *calls;
const char *refused_early;

int architecture = 80; // until a file with kernels says otherwise
thread_local cudaError_t last_error;

cudaError_t failed(cudaError_t error) {
    return last_error = error;
}

cudaError_t refuse(const char *what) {
    if (calls)
        calls->refuse(calls->emulator, what);
    else
        refused_early = what;
    return failed(cudaErrorNotSupported);
}

bool is_attached() {
    if (!calls)
        refuse("a GPU for the constructors of static objects; use `setup`");
    return calls;
}

// Streams that wait for the default one are taken to be it.
const void *timeline(cudaStream_t stream) {
    return stream == cudaStreamLegacy || stream == cudaStreamPerThread ? nullptr : stream;
}

cudaError_t order(const void *before, const void *after) {
    if (calls)
        calls->order(calls->emulator, before, after);
    return cudaSuccess;
}

} // namespace
