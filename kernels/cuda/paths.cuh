// The four paths of the `cuda` subject. None uses atomics, so results are the same from call to
// call.
#ifndef KERNELS_CUDA_PATHS_CUH
#define KERNELS_CUDA_PATHS_CUH

#include "common/call_view.h"

// Any call at all. A forward leaves each group's mean and variance in `moments`, if it is given.
void plain_forward(const nc_call *call, void *moments);
void plain_update_running(const nc_call *call, const void *moments);
nc_status plain_backward(const nc_call *call);

// Layer and RMS norm on rows of whole 16-byte packs.
bool rows_take(const nc_call *call);
void rows_forward(const nc_call *call);
nc_status rows_backward(const nc_call *call);

// Group, instance and batch norm on contiguous planes of whole 16-byte packs.
bool planes_take(const nc_call *call);
nc_status planes_forward(const nc_call *call, void *moments);
nc_status planes_backward(const nc_call *call);

// The same ops with the channels last, where those fill whole packs.
bool channels_last_take(const nc_call *call);
nc_status channels_last_forward(const nc_call *call, void *moments);
nc_status channels_last_backward(const nc_call *call);

#endif
