/* The `cudnn` subject, and one for each part of cuDNN that declares just what that part takes. */
#include "cudnn/any_call.h"
#include "cudnn/backend.h"
#include "cudnn/legacy.h"
#include "cudnn/session.h"

static nc_status setup(const nc_call *c) {
    cudnnStatus_t status = cudnnCreate(&((Session *)c->user)->handle);
    return status ? c->because(c, NC_UNSUPPORTED, cudnnGetErrorString(status)) : NC_OK;
}

static nc_subject *add(nc_registry *r, const char *name, Session *session, uint32_t ops) {
    nc_subject *s = r->add(r, name);
    s->device = NC_CUDA;
    s->ops = ops;
    s->dtypes = NC_F32 | NC_F16 | NC_BF16;
    s->accepts = NC_STREAMS;
    s->setup = setup;
    s->user = session;
    return s;
}

static nc_subject *add_backend(nc_registry *r, const char *name, Session *session, uint32_t ops) {
    nc_subject *s = add(r, name, session, ops);
    s->conventions = NC_COMPILES_PER_SHAPE;
    s->forward = backend_forward;
    s->backward = backend_backward;
    return s;
}

static void add_legacy(nc_registry *r, const char *name, Session *session, bool is_training) {
    nc_subject *s = add(r, name, session, NC_BATCH_NORM);
    s->dtypes |= NC_F64;
    s->accepts |= NC_CHANNELS_LAST | NC_RUNNING_STATS;
    s->always = is_training ? 0 : NC_INFERENCE;
    s->conventions = NC_F32_PARAMS;
    s->forward = legacy_forward;
    s->backward = is_training ? legacy_backward : NULL;
}

NC_SUBJECTS(r) {
    static Session usual;
    static Session normalization = {.uses_normalization_calls = true};
    static Session cached = {.uses_kernel_cache = true};
    nc_subject *s = add_backend(r, "cudnn", &usual,
                                NC_LAYER_NORM | NC_RMS_NORM | NC_INSTANCE_NORM | NC_BATCH_NORM);
    s->accepts |= NC_OPTIONAL_AFFINE | NC_OPTIONAL_GRADS | NC_INFERENCE | NC_CHANNELS_LAST |
                  NC_IN_PLACE | NC_IN_PLACE_GRAD | NC_RMS_BETA | NC_RUNNING_STATS;
    s->forward = any_forward;
    s->backward = any_backward;

    s = add_backend(r, "cudnn/backend-batch", &usual, NC_BATCH_NORM);
    s->accepts |= NC_CHANNELS_LAST | NC_RUNNING_STATS;
    NC_SIZES(s->channels, 8, 16, 24, 40, 64, 136, 256, 1024);
    s = add_backend(r, "cudnn/kernel-cache", &cached, NC_LAYER_NORM | NC_RMS_NORM);
    NC_SIZES(s->cols, 768, 1024); /* few, as in one model, so that the cache is hit */

    add_legacy(r, "cudnn/batchnorm", &usual, true);
    add_legacy(r, "cudnn/batchnorm-inference", &usual, false);
    add_legacy(r, "cudnn/normalization", &normalization, true);
    add_legacy(r, "cudnn/normalization-inference", &normalization, false);

    s = add(r, "cudnn/as-batchnorm", &usual, NC_LAYER_NORM | NC_GROUP_NORM | NC_INSTANCE_NORM);
    s->dtypes |= NC_F64;
    s->conventions = NC_NO_AFFINE;
    s->forward = forward_as_batch_norm;
    s->backward = backward_as_batch_norm;
}
