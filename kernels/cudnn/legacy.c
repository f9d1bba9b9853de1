#include "cudnn/legacy.h"

#include "cudnn/session.h"

/* They are deprecated, and are what most existing code calls. */
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

typedef struct {
    cudnnHandle_t handle;
    cudnnTensorDescriptor_t data, per_channel;
    const void *one, *zero; /* a result is one times the new value, plus zero times the old */
} Described;

static cudnnStatus_t describe(const nc_call *c, Described *d) {
    static const float FLOATS[] = {0, 1};
    static const double DOUBLES[] = {0, 1};
    bool is_double = c->x.dtype == NC_F64;
    *d = (Described){((const Session *)c->user)->handle,
                     .one = is_double ? (const void *)&DOUBLES[1] : &FLOATS[1],
                     .zero = is_double ? (const void *)&DOUBLES[0] : &FLOATS[0]};
    if (c->batch * c->channels * c->spatial > INT32_MAX)
        return CUDNN_STATUS_NOT_SUPPORTED;
    bool is_last = c->channels > 1 && c->spatial > 1 && c->x.strides[1] == 1;
    cudnnStatus_t status = cudnnSetStream(d->handle, c->stream);
    if (!status)
        status = cudnnCreateTensorDescriptor(&d->data);
    if (!status)
        status = cudnnCreateTensorDescriptor(&d->per_channel);
    if (!status)
        status = cudnnSetTensor4dDescriptor(
            d->data, is_last ? CUDNN_TENSOR_NHWC : CUDNN_TENSOR_NCHW, cudnn_type(c->x.dtype),
            (int)c->batch, (int)c->channels, (int)c->spatial, 1);
    if (!status)
        status = cudnnDeriveBNTensorDescriptor(d->per_channel, d->data, CUDNN_BATCHNORM_SPATIAL);
    return status;
}

typedef cudnnStatus_t Step(const nc_call *c, const Described *d);

static nc_status run(const nc_call *c, Step *batch_norm_call, Step *normalization_call) {
    Described d;
    cudnnStatus_t status = describe(c, &d);
    if (!status && ((const Session *)c->user)->uses_normalization_calls)
        status = normalization_call(c, &d);
    else if (!status)
        status = batch_norm_call(c, &d);
    if (d.data)
        cudnnDestroyTensorDescriptor(d.data);
    if (d.per_channel)
        cudnnDestroyTensorDescriptor(d.per_channel);
    return report(c, "it is called", status);
}

static cudnnStatus_t batch_norm_training(const nc_call *c, const Described *d) {
    return cudnnBatchNormalizationForwardTraining(
        d->handle, CUDNN_BATCHNORM_SPATIAL, d->one, d->zero, d->data, c->x.data, d->data, c->y.data,
        d->per_channel, c->gamma.data, c->beta.data, c->momentum, c->running_mean.data,
        c->running_var.data, c->eps, c->mean.data, c->rstd.data);
}

static cudnnStatus_t batch_norm_inference(const nc_call *c, const Described *d) {
    return cudnnBatchNormalizationForwardInference(
        d->handle, CUDNN_BATCHNORM_SPATIAL, d->one, d->zero, d->data, c->x.data, d->data, c->y.data,
        d->per_channel, c->gamma.data, c->beta.data, c->running_mean.data, c->running_var.data,
        c->eps);
}

static cudnnStatus_t batch_norm_backward(const nc_call *c, const Described *d) {
    return cudnnBatchNormalizationBackward(
        d->handle, CUDNN_BATCHNORM_SPATIAL, d->one, d->zero, d->one, d->zero, d->data, c->x.data,
        d->data, c->dy.data, d->data, c->dx.data, d->per_channel, c->gamma.data, c->dgamma.data,
        c->dbeta.data, c->eps, c->mean.data, c->rstd.data);
}

/* With no activation and no sum, the standard algorithm needs no workspace. */
#define PLAIN_NORM CUDNN_NORM_PER_CHANNEL, CUDNN_NORM_OPS_NORM, CUDNN_NORM_ALGO_STANDARD
#define NO_WORKSPACES NULL, 0, NULL, 0
enum { ONE_GROUP = 1 }; /* the only count that they take */

static cudnnStatus_t normalization_training(const nc_call *c, const Described *d) {
    return cudnnNormalizationForwardTraining(
        d->handle, PLAIN_NORM, d->one, d->zero, d->data, c->x.data, d->per_channel, c->gamma.data,
        c->beta.data, c->momentum, d->per_channel, c->running_mean.data, c->running_var.data,
        c->eps, c->mean.data, c->rstd.data, NULL, NULL, NULL, d->data, c->y.data, NO_WORKSPACES,
        ONE_GROUP);
}

static cudnnStatus_t normalization_inference(const nc_call *c, const Described *d) {
    return cudnnNormalizationForwardInference(
        d->handle, PLAIN_NORM, d->one, d->zero, d->data, c->x.data, d->per_channel, c->gamma.data,
        c->beta.data, d->per_channel, c->running_mean.data, c->running_var.data, NULL, NULL, NULL,
        d->data, c->y.data, c->eps, ONE_GROUP);
}

static cudnnStatus_t normalization_backward(const nc_call *c, const Described *d) {
    return cudnnNormalizationBackward(
        d->handle, PLAIN_NORM, d->one, d->zero, d->one, d->zero, d->data, c->x.data, NULL, NULL,
        d->data, c->dy.data, NULL, NULL, d->data, c->dx.data, d->per_channel, c->gamma.data,
        c->beta.data, c->dgamma.data, c->dbeta.data, c->eps, d->per_channel, c->mean.data,
        c->rstd.data, NULL, NO_WORKSPACES, ONE_GROUP);
}

nc_status legacy_forward(const nc_call *c) {
    return c->training ? run(c, batch_norm_training, normalization_training)
                       : run(c, batch_norm_inference, normalization_inference);
}

nc_status legacy_backward(const nc_call *c) {
    return run(c, batch_norm_backward, normalization_backward);
}
