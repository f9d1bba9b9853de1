// The paths of the `cuda` subject. None uses atomics, so results are the same from call to call.
#ifndef KERNELS_CUDA_PATHS_CUH
#define KERNELS_CUDA_PATHS_CUH

#include "common/call_view.h"

// Any call with no fusion. A forward leaves each group's mean and variance in `moments`, if it is
// given.
void plain_forward(const nc_call *call, void *moments);
void plain_update_running(const nc_call *call, const void *moments);
nc_status plain_backward(const nc_call *call);

// A tuned one, which moves whole 16-byte packs. Each has a file of its name.
struct Path {
    bool (*takes)(const nc_call *call);
    nc_status (*forward)(const nc_call *call, void *moments);
    nc_status (*backward)(const nc_call *call);
};

extern const Path ROWS, FUSED_ROWS, HELD_PLANES, PLANES, HELD_CHANNELS_LAST, CHANNELS_LAST;

#endif
