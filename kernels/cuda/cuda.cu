// The `cuda` subject: every op, dtype and kind of call, at any size.
#include <initializer_list>

#include "common/every_fusion.h"
#include "paths.cuh"

namespace {

// The first that takes the call, or null.
const Path *tuned_path(const nc_call *call) {
    for (const Path *path :
         {&ROWS, &FUSED_ROWS, &HELD_PLANES, &PLANES, &HELD_CHANNELS_LAST, &CHANNELS_LAST})
        if (path->takes(call))
            return path;
    return nullptr;
}

nc_status forward(const nc_call *call) {
    const Path *tuned = tuned_path(call);
    if (!tuned && call->fusions)
        return fused_forward(call);
    void *moments = nullptr;
    if (call->training && call->running_mean.data) {
        moments = call->scratch(call, 2 * sizeof(double) * norm_of(call).count);
        if (!moments)
            return NC_UNSUPPORTED;
    }
    nc_status status = NC_OK;
    if (tuned)
        status = tuned->forward(call, moments);
    else
        plain_forward(call, moments);
    if (moments && status == NC_OK)
        plain_update_running(call, moments);
    return status;
}

nc_status backward(const nc_call *call) {
    if (const Path *tuned = tuned_path(call))
        return tuned->backward(call);
    return call->fusions ? fused_backward(call) : plain_backward(call);
}

} // namespace

NC_SUBJECTS(r) {
    nc_subject *s = r->add(r, "cuda");
    s->device = NC_CUDA;
    s->ops = EVERY_OP;
    s->dtypes = EVERY_DTYPE;
    s->accepts = EVERY_CALL;
    accept_every_fusion(s);
    s->conventions = NC_DETERMINISTIC;
    s->forward = forward;
    s->backward = backward;
}
