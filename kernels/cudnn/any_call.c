#include "cudnn/any_call.h"

#include "cudnn/backend.h"
#include "cudnn/legacy.h"
#include "cudnn/session.h"
#include "cudnn/stand_ins.h"

/* The layout that gamma has, or would have. */
static nc_tensor parameter_layout(const nc_call *c) {
    nc_tensor layout = {.dtype = c->x.dtype, .rank = c->x.rank};
    int64_t stride = 1;
    for (int axis = layout.rank - 1; axis >= 0; axis--) {
        bool spans = by_rows(c) ? axis >= c->axis : axis == 1;
        layout.shape[axis] = spans ? c->x.shape[axis] : 1;
        layout.strides[axis] = stride;
        stride *= layout.shape[axis];
    }
    return layout;
}

/* The engines for rows can do without beta, or without both. The others need everything. */
static cudnnStatus_t supply_tensors(nc_call *c, const nc_tensor *like, bool is_backward) {
    cudnnStatus_t status = CUDNN_STATUS_SUCCESS;
    if (c->beta.data || !by_rows(c))
        status = supply_input(c, &c->gamma, like, true);
    if (!status && !by_rows(c))
        status = supply_input(c, &c->beta, like, false);
    if (!status && is_backward)
        status = supply_output(c, &c->dx, &c->x);
    if (!status && is_backward && c->gamma.data)
        status = supply_output(c, &c->dgamma, like);
    if (!status && is_backward && !by_rows(c))
        status = supply_output(c, &c->dbeta, like);
    return status;
}

static cudnnStatus_t widen(const nc_call *c, nc_tensor *tensor, bool is_read) {
    nc_tensor narrow = *tensor;
    nc_tensor like = narrow;
    if (!narrow.data || element_size(narrow.dtype) >= sizeof(float))
        return CUDNN_STATUS_SUCCESS;
    like.dtype = NC_F32;
    tensor->data = NULL;
    cudnnStatus_t status = supply_output(c, tensor, &like);
    return status || !is_read ? status : convert(c, &narrow, tensor);
}

static nc_status with_wide_parameters(const nc_call *c, nc_status (*run)(const nc_call *)) {
    nc_call wide = *c;
    cudnnStatus_t status = widen(c, &wide.gamma, true);
    if (!status)
        status = widen(c, &wide.beta, true);
    if (!status)
        status = widen(c, &wide.dgamma, false);
    if (!status)
        status = widen(c, &wide.dbeta, false);
    nc_status result = status ? report(c, "converting", status) : run(&wide);
    if (result != NC_OK || wide.dgamma.data == c->dgamma.data)
        return result;
    status = convert(c, &wide.dgamma, &c->dgamma);
    return report(c, "converting", status ? status : convert(c, &wide.dbeta, &c->dbeta));
}

static bool backend_has_engine(const nc_call *c) {
    enum { CHANNEL_BYTES = 16 }; /* that its batch norm takes a multiple of */
    if (!c->training && c->running_mean.data)
        return false;
    return c->op != NC_BATCH_NORM ||
           (size_t)c->channels * element_size(c->x.dtype) % CHANNEL_BYTES == 0;
}

static nc_status any_direction(const nc_call *given, bool is_backward) {
    nc_call c = *given;
    if (c.running_mean.data && c.training && c.op == NC_INSTANCE_NORM && !is_backward)
        return c.because(&c, NC_UNSUPPORTED, "cuDNN's instance norm keeps no running statistics");
    if (!c.training && is_backward)
        return c.because(&c, NC_UNSUPPORTED, "cuDNN has no backward for inference");
    nc_tensor like = parameter_layout(&c);
    cudnnStatus_t status = supply_tensors(&c, &like, is_backward);
    if (status)
        return report(&c, "filling scratch", status);
    if (backend_has_engine(&c))
        return is_backward ? backend_backward(&c) : backend_forward(&c);
    return with_wide_parameters(&c, is_backward ? legacy_backward : legacy_forward);
}

nc_status any_forward(const nc_call *c) {
    return any_direction(c, false);
}

nc_status any_backward(const nc_call *c) {
    return any_direction(c, true);
}

static nc_status as_batch_norm(const nc_call *given, bool is_backward) {
    nc_call c = *given;
    c.op = NC_BATCH_NORM;
    c.batch = 1;
    c.channels = c.rows;
    c.spatial = c.x.strides[1] = c.cols;
    cudnnStatus_t status = supply_tensors(&c, &given->rstd, is_backward);
    if (status)
        return report(&c, "filling scratch", status);
    return is_backward ? legacy_backward(&c) : legacy_forward(&c);
}

nc_status forward_as_batch_norm(const nc_call *c) {
    return as_batch_norm(c, false);
}

nc_status backward_as_batch_norm(const nc_call *c) {
    return as_batch_norm(c, true);
}
