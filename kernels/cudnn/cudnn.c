/* The `cudnn` subject: layer, RMS, instance and batch norm. docs/reference/subjects.md lists what
 * cuDNN has no engine for, and the calls that it accepts but gets wrong unless they are put another
 * way. */
#include <cuda_runtime_api.h>
#include <normcheck.h>
#include <stdio.h>
#include <string.h>

#include "cudnn/plan.h"

enum { CACHED_PLANS = 4 };

typedef struct {
    cudnnHandle_t handle;
    Operation operations[CACHED_PLANS];
    Plan plans[CACHED_PLANS];
    int oldest;
} State;

typedef struct {
    const nc_call *call;
    Operation operation;
    void *data[MOST_OPERANDS];
    size_t bytes[MOST_OPERANDS];
    bool written[MOST_OPERANDS];
    float eps, momentum;
} Job;

static bool by_rows(const nc_call *c) {
    return c->op == NC_LAYER_NORM || c->op == NC_RMS_NORM;
}

/* The shape goes as it is wherever cuDNN takes its rank. With no scale and no statistics to tell
 * it the axes, cuDNN guesses them, so that call is flattened too. */
static bool keeps_shape(const nc_call *c) {
    if (c->x.rank > MOST_RANK)
        return false;
    return by_rows(c) ? c->x.rank >= 2 && (c->gamma.data || c->training) : c->x.rank >= 4;
}

static int64_t product(const nc_tensor *t, int from, int to) {
    int64_t count = 1;
    for (int axis = from; axis < to; axis++)
        count *= t->shape[axis];
    return count;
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
    operand->type = t->dtype == NC_F32   ? CUDNN_DATA_FLOAT
                    : t->dtype == NC_F16 ? CUDNN_DATA_HALF
                                         : CUDNN_DATA_BFLOAT16;
    if (keeps_shape(job->call)) {
        operand->rank = t->rank;
        memcpy(operand->shape, t->shape, sizeof(int64_t) * (size_t)t->rank);
        memcpy(operand->strides, t->strides, sizeof(int64_t) * (size_t)t->rank);
    } else {
        flatten(job->call, t, operand);
    }
    job->data[i] = t->data;
    job->bytes[i] = (size_t)product(t, 0, t->rank) * (t->dtype == NC_F32 ? 4 : 2);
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

static const Plan *plan_for(State *state, const Operation *operation) {
    for (int i = 0; i < CACHED_PLANS; i++)
        // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): start() zeroes the padding
        if (memcmp(&state->operations[i], operation, sizeof *operation) == 0)
            return &state->plans[i];
    int slot = state->oldest;
    state->oldest = (slot + 1) % CACHED_PLANS;
    plan_free(&state->plans[slot]);
    memcpy(&state->operations[slot], operation, sizeof *operation);
    state->plans[slot] = plan_build(state->handle, operation);
    return &state->plans[slot];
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
    cudnnStatus_t status = plan_execute(((State *)c->user)->handle, plan, count, copies, workspace);
    for (int i = 0; i < count; i++)
        if (job->written[i])
            cudaMemcpyAsync(job->data[i], copies[i], job->bytes[i], cudaMemcpyDeviceToDevice,
                            c->stream);
    return status;
}

/* What cuDNN turns down is a skip; what goes wrong inside it is a failure. */
static nc_status report(const nc_call *c, const char *when, cudnnStatus_t status) {
    char reason[128];
    snprintf(reason, sizeof reason, "cuDNN gives %s when %s", cudnnGetErrorString(status), when);
    bool declined = CUDNN_STATUS_CATEGORY(status) == CUDNN_STATUS_NOT_SUPPORTED;
    return c->because(c, declined ? NC_UNSUPPORTED : NC_FAILED, reason);
}

static nc_status run(Job *job) {
    const nc_call *c = job->call;
    State *state = c->user;
    const Plan *plan = plan_for(state, &job->operation);
    if (!plan->descriptor)
        return plan->status ? report(c, "planning", plan->status)
                            : c->because(c, NC_UNSUPPORTED, "cuDNN has no engine for this shape");
    void *workspace = plan->workspace ? c->scratch(c, (size_t)plan->workspace) : NULL;
    if (plan->workspace && !workspace)
        return NC_UNSUPPORTED;
    cudnnStatus_t status = cudnnSetStream(state->handle, c->stream);
    if (!status)
        status = plan_execute(state->handle, plan, job->operation.count, job->data, workspace);
    if (status == CUDNN_STATUS_BAD_PARAM_MISALIGNED_POINTER)
        status = execute_on_copies(job, plan, workspace);
    return status ? report(c, "executing", status) : NC_OK;
}

/* These are known beforehand, and would otherwise show only as a bad parameter. */
static const char *lacks(const nc_call *c, bool backward) {
    if (c->running_mean.data && (c->op != NC_BATCH_NORM || !c->training))
        return "cuDNN has no engine with running statistics but for batch norm in training";
    if (c->op == NC_BATCH_NORM && c->channels * (c->x.dtype == NC_F32 ? 4 : 2) % 16)
        return "cuDNN has no batch norm engine unless the channels fill a multiple of 16 bytes";
    if (!by_rows(c) && (!c->gamma.data || !c->beta.data || (backward && !c->dbeta.data)))
        return "cuDNN has no instance or batch norm engine without gamma, beta and their gradients";
    if (c->beta.data && !c->gamma.data)
        return "cuDNN has no engine for beta without gamma";
    if (backward && (!c->dx.data || (c->gamma.data && !c->dgamma.data)))
        return "cuDNN has no engine that leaves out dx or dgamma";
    return NULL;
}

static nc_status forward(const nc_call *c) {
    if (lacks(c, false))
        return c->because(c, NC_UNSUPPORTED, lacks(c, false));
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

static nc_status backward(const nc_call *c) {
    if (lacks(c, true))
        return c->because(c, NC_UNSUPPORTED, lacks(c, true));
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

static nc_status setup(const nc_call *c) {
    cudnnStatus_t status = cudnnCreate(&((State *)c->user)->handle);
    return status ? c->because(c, NC_UNSUPPORTED, cudnnGetErrorString(status)) : NC_OK;
}

NC_SUBJECTS(r) {
    static State state;
    nc_subject *s = r->add(r, "cudnn");
    s->device = NC_CUDA;
    s->ops = NC_LAYER_NORM | NC_RMS_NORM | NC_INSTANCE_NORM | NC_BATCH_NORM;
    s->dtypes = NC_F32 | NC_F16 | NC_BF16;
    s->accepts = NC_OPTIONAL_AFFINE | NC_OPTIONAL_GRADS | NC_INFERENCE | NC_CHANNELS_LAST |
                 NC_IN_PLACE | NC_IN_PLACE_GRAD | NC_RMS_BETA | NC_RUNNING_STATS | NC_STREAMS;
    s->conventions = NC_COMPILES_PER_SHAPE;
    s->setup = setup;
    s->forward = forward;
    s->backward = backward;
    s->user = &state;
}
