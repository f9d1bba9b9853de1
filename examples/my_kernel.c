/* A LayerNorm kernel and its adapter. Check it with `normcheck run` and this file's name, then
 * put your own kernel in its place. */
#include <math.h>
#include <normcheck.h>

/* x and y are rows by cols; gamma and beta have one entry per column, mean and rstd one per row. */
static void layernorm(const float *x, const float *gamma, const float *beta, float *y, float *mean,
                      float *rstd, int64_t rows, int64_t cols, float eps) {
    for (int64_t r = 0; r < rows; r++, x += cols, y += cols) {
        float sum = 0;
        for (int64_t c = 0; c < cols; c++)
            sum += x[c];
        mean[r] = sum / (float)cols;
        double squares = 0; /* a float would lose three digits in a row of millions */
        for (int64_t c = 0; c < cols; c++)
            squares += (x[c] - mean[r]) * (x[c] - mean[r]);
        rstd[r] = 1 / sqrtf((float)squares / (float)cols + eps);
        for (int64_t c = 0; c < cols; c++)
            y[c] = (x[c] - mean[r]) * rstd[r] * gamma[c] + beta[c];
    }
}

static void layernorm_backward(const float *dy, const float *x, const float *gamma,
                               const float *mean, const float *rstd, float *dx, float *dgamma,
                               float *dbeta, int64_t rows, int64_t cols) {
    for (int64_t c = 0; c < cols; c++)
        dgamma[c] = dbeta[c] = 0;
    for (int64_t r = 0; r < rows; r++, dy += cols, x += cols, dx += cols) {
        float sum_w = 0;
        float sum_w_xhat = 0;
        for (int64_t c = 0; c < cols; c++) {
            float xhat = (x[c] - mean[r]) * rstd[r];
            sum_w += dy[c] * gamma[c];
            sum_w_xhat += dy[c] * gamma[c] * xhat;
            dgamma[c] += dy[c] * xhat;
            dbeta[c] += dy[c];
        }
        for (int64_t c = 0; c < cols; c++) {
            float xhat = (x[c] - mean[r]) * rstd[r];
            dx[c] = rstd[r] * (dy[c] * gamma[c] - (sum_w + xhat * sum_w_xhat) / (float)cols);
        }
    }
}

/* The adapter: hand the call's tensors to the kernel, and declare what it takes. */
#define F32(tensor) ((float *)c->tensor.data)

static nc_status forward(const nc_call *c) {
    layernorm(F32(x), F32(gamma), F32(beta), F32(y), F32(mean), F32(rstd), c->rows, c->cols,
              (float)c->eps);
    return NC_OK;
}

static nc_status backward(const nc_call *c) {
    layernorm_backward(F32(dy), F32(x), F32(gamma), F32(mean), F32(rstd), F32(dx), F32(dgamma),
                       F32(dbeta), c->rows, c->cols);
    return NC_OK;
}

NC_SUBJECTS(r) {
    nc_subject *s = r->add(r, "my-layernorm");
    s->ops = NC_LAYER_NORM;
    s->dtypes = NC_F32;
    s->accepts = NC_UNALIGNED | NC_IN_PLACE | NC_EMPTY; /* calls beyond the plain one */
    s->forward = forward;
    s->backward = backward; /* leave it out if there is none */
}
