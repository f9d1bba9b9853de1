// The `cuda` subject: every op, dtype and kind of call, at any size.
#include "common/every_fusion.h"
#include "paths.cuh"

namespace {

nc_status forward(const nc_call *call) {
    if (call->fusions)
        return fused_forward(call);
    void *moments = nullptr;
    if (call->training && call->running_mean.data) {
        moments = call->scratch(call, 2 * sizeof(double) * norm_of(call).count);
        if (!moments)
            return NC_UNSUPPORTED;
    }
    nc_status status = NC_OK;
    if (rows_take(call))
        rows_forward(call);
    else if (planes_take(call))
        status = planes_forward(call, moments);
    else if (channels_last_take(call))
        status = channels_last_forward(call, moments);
    else
        plain_forward(call, moments);
    if (moments && status == NC_OK)
        plain_update_running(call, moments);
    return status;
}

nc_status backward(const nc_call *call) {
    if (call->fusions)
        return fused_backward(call);
    if (rows_take(call))
        return rows_backward(call);
    if (planes_take(call))
        return planes_backward(call);
    return channels_last_take(call) ? channels_last_backward(call) : plain_backward(call);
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
