/* What a cuDNN subject keeps between calls, and how it answers for a status. */
#ifndef KERNELS_CUDNN_SESSION_H
#define KERNELS_CUDNN_SESSION_H

#include <normcheck.h>
#include <stdio.h>

#include "cudnn/plan.h"

enum { CACHED_PLANS = 4 };

typedef struct {
    cudnnHandle_t handle;
    bool uses_normalization_calls; /* in place of the still older batch norm calls */
    bool uses_kernel_cache;
    Operation operations[CACHED_PLANS];
    Plan plans[CACHED_PLANS];
    int oldest;
    cudnnBackendDescriptor_t kernel_caches[2][2]; /* by direction, and for RMS norm or not */
} Session;

static inline bool by_rows(const nc_call *c) {
    return c->op == NC_LAYER_NORM || c->op == NC_RMS_NORM;
}

static inline int64_t product(const nc_tensor *t, int from, int to) {
    int64_t count = 1;
    for (int axis = from; axis < to; axis++)
        count *= t->shape[axis];
    return count;
}

static inline size_t element_size(nc_dtype dtype) {
    return dtype == NC_F64 ? sizeof(double) : dtype == NC_F32 ? sizeof(float) : sizeof(int16_t);
}

static inline size_t dense_bytes(const nc_tensor *t) {
    return (size_t)product(t, 0, t->rank) * element_size(t->dtype);
}

static inline cudnnDataType_t cudnn_type(nc_dtype dtype) {
    switch (dtype) {
    case NC_F64:
        return CUDNN_DATA_DOUBLE;
    case NC_F32:
        return CUDNN_DATA_FLOAT;
    case NC_F16:
        return CUDNN_DATA_HALF;
    default:
        return CUDNN_DATA_BFLOAT16;
    }
}

/* What cuDNN turns down is a skip; what goes wrong inside it is a failure. */
static inline nc_status report(const nc_call *c, const char *when, cudnnStatus_t status) {
    if (!status)
        return NC_OK;
    char reason[128];
    snprintf(reason, sizeof reason, "cuDNN gives %s when %s", cudnnGetErrorString(status), when);
    bool declined = CUDNN_STATUS_CATEGORY(status) == CUDNN_STATUS_NOT_SUPPORTED;
    return c->because(c, declined ? NC_UNSUPPORTED : NC_FAILED, reason);
}

#endif
