// A gated RMSNorm that quantizes to int8, and its adapter. Check it with `normcheck run` and this
// file's name, then put your own kernel in its place. normcheck.h lists the other fusions.
#include <normcheck.h>

constexpr int WARP = 32;

static __device__ float gated(float x, float rstd, float gamma, float gate) {
    return x * rstd * gamma * (gate / (1 + expf(-gate)));
}

// A warp for each row. x, gate and q are rows by cols; gamma has one entry per column, and steps
// one per row.
static __global__ void gated_rmsnorm(const float *x, const float *gate, const float *gamma,
                                     int8_t *q, float *steps, int64_t cols, float eps) {
    int64_t start = blockIdx.x * cols;
    x += start, gate += start, q += start;
    double squares = 0;
    for (int64_t c = threadIdx.x; c < cols; c += WARP)
        squares += double(x[c]) * x[c];
    for (int lanes = WARP / 2; lanes; lanes /= 2)
        squares += __shfl_xor_sync(~0U, squares, lanes);
    float rstd = rsqrtf(float(squares / double(cols)) + eps);
    float largest = 1e-6F; // so that a row of zeros has a step too
    for (int64_t c = threadIdx.x; c < cols; c += WARP)
        largest = fmaxf(largest, fabsf(gated(x[c], rstd, gamma[c], gate[c])));
    for (int lanes = WARP / 2; lanes; lanes /= 2)
        largest = fmaxf(largest, __shfl_xor_sync(~0U, largest, lanes));
    float step = largest / 127;
    if (threadIdx.x == 0)
        steps[blockIdx.x] = step;
    for (int64_t c = threadIdx.x; c < cols; c += WARP)
        q[c] = int8_t(__float2int_rn(gated(x[c], rstd, gamma[c], gate[c]) / step));
}

// The adapter: hand the call's tensors to the kernel, and declare what it takes.
static float *f32(const nc_tensor &tensor) {
    return static_cast<float *>(tensor.data);
}

static nc_status forward(const nc_call *c) {
    gated_rmsnorm<<<c->rows, WARP>>>(f32(c->x), f32(c->gate), f32(c->gamma),
                                     static_cast<int8_t *>(c->y.data), f32(c->y_scale), c->cols,
                                     float(c->eps));
    return NC_OK;
}

NC_SUBJECTS(r) {
    nc_subject *s = r->add(r, "my-gated-rmsnorm");
    s->device = NC_CUDA;
    s->ops = NC_RMS_NORM;
    s->dtypes = NC_F32;
    s->always = NC_GATE_AFTER | NC_QUANT_ROWS;
    s->y_dtype = NC_INT8;
    s->conventions = NC_NO_SAVED_STATS;
    s->forward = forward;
}
