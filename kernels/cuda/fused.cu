// The path of the `cuda` subject for calls with fusions.
#include "common/every_fusion.h"
#include "fused/on_gpu.cuh"

using namespace fused;

nc_status fused_forward(const nc_call *call) {
    if (call->x.dtype == NC_F64)
        return OnGpu::forward<Steps<double>>(call, call_of(call));
    return OnGpu::forward<Steps<float>>(call, call_of(call));
}

nc_status fused_backward(const nc_call *call) {
    if (call->x.dtype == NC_F64)
        return OnGpu::backward<Steps<double>>(call, call_of(call));
    return OnGpu::backward<Steps<float>>(call, call_of(call));
}
