// A LayerNorm kernel and its adapter. Check it with `normcheck run` and this file's name, then
// put your own kernel in its place.
#include <normcheck.h>

__device__ float warp_sum(float value) {
    for (int distance = 16; distance > 0; distance /= 2)
        value += __shfl_xor_sync(0xffffffff, value, distance);
    return value;
}

// A warp for each row. x and y are rows by cols; gamma and beta have one entry per column.
__global__ void layernorm(const float *x, const float *gamma, const float *beta, float *y,
                          float *mean, float *rstd, int64_t cols, float eps) {
    x += blockIdx.x * cols;
    y += blockIdx.x * cols;
    float sum = 0;
    for (int64_t c = threadIdx.x; c < cols; c += 32)
        sum += x[c];
    float m = warp_sum(sum) / float(cols);
    float squares = 0;
    for (int64_t c = threadIdx.x; c < cols; c += 32)
        squares += (x[c] - m) * (x[c] - m);
    float s = rsqrtf(warp_sum(squares) / float(cols) + eps);
    for (int64_t c = threadIdx.x; c < cols; c += 32)
        y[c] = (x[c] - m) * s * gamma[c] + beta[c];
    if (threadIdx.x == 0) {
        mean[blockIdx.x] = m;
        rstd[blockIdx.x] = s;
    }
}

// Adds to dgamma and dbeta.
__global__ void layernorm_backward(const float *dy, const float *x, const float *gamma,
                                   const float *mean, const float *rstd, float *dx, float *dgamma,
                                   float *dbeta, int64_t cols) {
    dy += blockIdx.x * cols;
    x += blockIdx.x * cols;
    dx += blockIdx.x * cols;
    float m = mean[blockIdx.x];
    float s = rstd[blockIdx.x];
    float sum_w = 0;
    float sum_w_xhat = 0;
    for (int64_t c = threadIdx.x; c < cols; c += 32) {
        float xhat = (x[c] - m) * s;
        sum_w += dy[c] * gamma[c];
        sum_w_xhat += dy[c] * gamma[c] * xhat;
        atomicAdd(&dgamma[c], dy[c] * xhat);
        atomicAdd(&dbeta[c], dy[c]);
    }
    float mean_w = warp_sum(sum_w) / float(cols);
    float mean_w_xhat = warp_sum(sum_w_xhat) / float(cols);
    for (int64_t c = threadIdx.x; c < cols; c += 32)
        dx[c] = s * (dy[c] * gamma[c] - mean_w - (x[c] - m) * s * mean_w_xhat);
}

// The adapter: hand the call's tensors to the kernel, and declare what it takes.
#define F32(tensor) (static_cast<float *>(c->tensor.data))

static nc_status forward(const nc_call *c) {
    layernorm<<<c->rows, 32, 0, cudaStream_t(c->stream)>>>(
        F32(x), F32(gamma), F32(beta), F32(y), F32(mean), F32(rstd), c->cols, float(c->eps));
    return NC_OK;
}

static nc_status backward(const nc_call *c) {
    layernorm_backward<<<c->rows, 32, 0, cudaStream_t(c->stream)>>>(
        F32(dy), F32(x), F32(gamma), F32(mean), F32(rstd), F32(dx), F32(dgamma), F32(dbeta),
        c->cols);
    return NC_OK;
}

NC_SUBJECTS(r) {
    nc_subject *s = r->add(r, "my-layernorm");
    s->device = NC_CUDA;
    s->ops = NC_LAYER_NORM;
    s->dtypes = NC_F32;
    s->accepts = NC_STREAMS | NC_UNALIGNED | NC_IN_PLACE; // calls beyond the plain one
    s->conventions = NC_ADDS_TO_DPARAMS;                  // ways in which correct kernels differ
    s->forward = forward;
    s->backward = backward; // leave it out if there is none
}
