// The path of the `cpu` subject for calls with fusions.
#include "common/every_fusion.h"
#include "fused/on_host.hpp"

using namespace fused;

nc_status fused_forward(const nc_call *call) {
    return OnHost::forward<Steps<double>>(call, call_of(call));
}

nc_status fused_backward(const nc_call *call) {
    return OnHost::backward<Steps<double>>(call, call_of(call));
}
