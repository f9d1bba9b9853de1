#include "cudnn/backend.h"

#include <cuda_runtime_api.h>
#include <string.h>

#include "cudnn/kept_plans.h"
#include "cudnn/session.h"

typedef struct {
    const nc_call *call;
    Operation operation;
    void *data[MOST_OPERANDS];
    size_t bytes[MOST_OPERANDS];
    bool written[MOST_OPERANDS];
    float eps, momentum;
} Job;

/* The shape goes as it is wherever cuDNN takes its rank. With no scale and no statistics to tell
 * it the axes, cuDNN guesses them, so that call is flattened too. */
static bool keeps_shape(const nc_call *c) {
    if (c->x.rank > MOST_RANK)
        return false;
    return by_rows(c) ? c->x.rank >= 2 && (c->gamma.data || c->training) : c->x.rank >= 4;
}

/* As (rows, cols, 1, 1) or (batch, channels, spatial, 1). */
static void flatten(const nc_call *c, const nc_tensor *t, Operand *operand) {
    int first = by_rows(c) ? c->axis : 1;
    int second = by_rows(c) ? t->rank : 2;
    int64_t middle = product(t, first, second);
    int64_t inner = product(t, second, t->rank);
    bool last = by_rows(c) || (t->strides[1] == 1 && inner > 1);
    const int64_t shape[] = {product(t, 0, first), middle, inner, 1};
    const int64_t strides[] = {middle * inner, last ? 1 : inner, last ? middle : 1,
                               last ? middle : 1};
    operand->rank = 4;
    memcpy(operand->shape, shape, sizeof shape);
    memcpy(operand->strides, strides, sizeof strides);
}

static void add_tensor(Job *job, cudnnBackendAttributeName_t attribute, const nc_tensor *t,
                       bool written) {
    if (!t->data)
        return;
    int i = job->operation.count++;
    Operand *operand = &job->operation.operands[i];
    operand->attribute = attribute;
    operand->type = cudnn_type(t->dtype);
    if (keeps_shape(job->call)) {
        operand->rank = t->rank;
        memcpy(operand->shape, t->shape, sizeof(int64_t) * (size_t)t->rank);
        memcpy(operand->strides, t->strides, sizeof(int64_t) * (size_t)t->rank);
    } else {
        flatten(job->call, t, operand);
    }
    job->data[i] = t->data;
    job->bytes[i] = dense_bytes(t);
    job->written[i] = written;
}

/* It must be f32: cuDNN accepts an f16 scalar and then misreads it. */
static void add_scalar(Job *job, cudnnBackendAttributeName_t attribute, float *value) {
    int i = job->operation.count++;
    Operand *operand = &job->operation.operands[i];
    operand->attribute = attribute;
    operand->type = CUDNN_DATA_FLOAT;
    operand->by_value = true;
    operand->rank = job->operation.operands[0].rank;
    for (int axis = 0; axis < operand->rank; axis++)
        operand->shape[axis] = operand->strides[axis] = 1;
    job->data[i] = value;
}

static void start(Job *job, const nc_call *c, bool backward) {
    memset(job, 0, sizeof *job);
    job->call = c;
    job->eps = (float)c->eps;
    job->momentum = (float)c->momentum;
    job->operation.backward = backward;
    job->operation.training = c->training;
    job->operation.mode = c->op == NC_LAYER_NORM      ? CUDNN_LAYER_NORM
                          : c->op == NC_RMS_NORM      ? CUDNN_RMS_NORM
                          : c->op == NC_INSTANCE_NORM ? CUDNN_INSTANCE_NORM
                                                      : CUDNN_BATCH_NORM;
}

static const Plan *plan_for(Session *session, const Operation *operation) {
    for (int i = 0; i < CACHED_PLANS; i++)
        // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): start() zeroes the padding
        if (memcmp(&session->operations[i], operation, sizeof *operation) == 0)
            return &session->plans[i];
    int slot = session->oldest;
    session->oldest = (slot + 1) % CACHED_PLANS;
    plan_free(&session->plans[slot]);
    memcpy(&session->operations[slot], operation, sizeof *operation);
    cudnnBackendDescriptor_t *kernel_cache =
        &session->kernel_caches[operation->backward][operation->mode == CUDNN_RMS_NORM];
    session->plans[slot] = session->uses_kernel_cache
                               ? plan_build(session->handle, operation, kernel_cache)
                               : plan_kept_or_built(session->handle, operation);
    return &session->plans[slot];
}

/* cuDNN 9.14 wants more than the 16-byte alignment that it is told of, for some plans. */
static cudnnStatus_t execute_on_copies(const Job *job, const Plan *plan, void *workspace) {
    const nc_call *c = job->call;
    int count = job->operation.count;
    void *copies[MOST_OPERANDS];
    for (int i = 0; i < count; i++) {
        copies[i] = job->bytes[i] ? c->scratch(c, job->bytes[i]) : job->data[i];
        if (!copies[i])
            return CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED;
        if (job->bytes[i])
            cudaMemcpyAsync(copies[i], job->data[i], job->bytes[i], cudaMemcpyDeviceToDevice,
                            c->stream);
    }
    cudnnStatus_t status =
        plan_execute(((Session *)c->user)->handle, plan, count, copies, workspace);
    for (int i = 0; i < count; i++)
        if (job->written[i])
            cudaMemcpyAsync(job->data[i], copies[i], job->bytes[i], cudaMemcpyDeviceToDevice,
                            c->stream);
    return status;
}

static nc_status run(Job *job) {
    const nc_call *c = job->call;
    Session *session = c->user;
    const Plan *plan = plan_for(session, &job->operation);
    if (!plan->descriptor)
        return plan->status ? report(c, "planning", plan->status)
                            : c->because(c, NC_UNSUPPORTED, "cuDNN has no engine for this shape");
    void *workspace = plan->workspace ? c->scratch(c, (size_t)plan->workspace) : NULL;
    if (plan->workspace && !workspace)
        return NC_UNSUPPORTED;
    cudnnStatus_t status = cudnnSetStream(session->handle, c->stream);
    if (!status)
        status = plan_execute(session->handle, plan, job->operation.count, job->data, workspace);
    if (status == CUDNN_STATUS_BAD_PARAM_MISALIGNED_POINTER)
        status = execute_on_copies(job, plan, workspace);
    return report(c, "executing", status);
}

nc_status backend_forward(const nc_call *c) {
    Job job;
    start(&job, c, false);
    add_tensor(&job, CUDNN_ATTR_OPERATION_NORM_FWD_XDESC, &c->x, false);
    add_tensor(&job, CUDNN_ATTR_OPERATION_NORM_FWD_SCALE_DESC, &c->gamma, false);
    add_tensor(&job, CUDNN_ATTR_OPERATION_NORM_FWD_BIAS_DESC, &c->beta, false);
    add_tensor(&job, CUDNN_ATTR_OPERATION_NORM_FWD_YDESC, &c->y, true);
    add_tensor(&job, CUDNN_ATTR_OPERATION_NORM_FWD_MEAN_DESC, &c->mean, true);
    add_tensor(&job, CUDNN_ATTR_OPERATION_NORM_FWD_INV_VARIANCE_DESC, &c->rstd, true);
    add_scalar(&job, CUDNN_ATTR_OPERATION_NORM_FWD_EPSILON_DESC, &job.eps);
    if (c->running_mean.data)
        add_scalar(&job, CUDNN_ATTR_OPERATION_NORM_FWD_EXP_AVG_FACTOR_DESC, &job.momentum);
    add_tensor(&job, CUDNN_ATTR_OPERATION_NORM_FWD_INPUT_RUNNING_MEAN_DESC, &c->running_mean,
               false);
    add_tensor(&job, CUDNN_ATTR_OPERATION_NORM_FWD_INPUT_RUNNING_VAR_DESC, &c->running_var, false);
    add_tensor(&job, CUDNN_ATTR_OPERATION_NORM_FWD_OUTPUT_RUNNING_MEAN_DESC, &c->running_mean,
               true);
    add_tensor(&job, CUDNN_ATTR_OPERATION_NORM_FWD_OUTPUT_RUNNING_VAR_DESC, &c->running_var, true);
    return run(&job);
}

nc_status backend_backward(const nc_call *c) {
    Job job;
    start(&job, c, true);
    add_tensor(&job, CUDNN_ATTR_OPERATION_NORM_BWD_XDESC, &c->x, false);
    add_tensor(&job, CUDNN_ATTR_OPERATION_NORM_BWD_MEAN_DESC, &c->mean, false);
    add_tensor(&job, CUDNN_ATTR_OPERATION_NORM_BWD_INV_VARIANCE_DESC, &c->rstd, false);
    add_tensor(&job, CUDNN_ATTR_OPERATION_NORM_BWD_DYDESC, &c->dy, false);
    add_tensor(&job, CUDNN_ATTR_OPERATION_NORM_BWD_SCALE_DESC, &c->gamma, false);
    add_tensor(&job, CUDNN_ATTR_OPERATION_NORM_BWD_DSCALE_DESC, &c->dgamma, true);
    add_tensor(&job, CUDNN_ATTR_OPERATION_NORM_BWD_DBIAS_DESC, &c->dbeta, true);
    add_tensor(&job, CUDNN_ATTR_OPERATION_NORM_BWD_DXDESC, &c->dx, true);
    return run(&job);
}
