// RMS norm forwards that go wrong in one element of a large tensor, on the call that is named.
#include <normcheck.h>

namespace {

enum Slip { NONE, CHANGES_X, CHANGES_Y };

__global__ void normalize(float *x, const float *gamma, float *y, float *rstd, int64_t rows,
                          int64_t cols, double eps, Slip slip) {
    int64_t row = int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
    if (row >= rows)
        return;
    x += row * cols;
    y += row * cols;
    double squares = 0;
    for (int64_t j = 0; j < cols; j++)
        squares += double(x[j]) * x[j];
    rstd[row] = float(1 / sqrt(squares / double(cols) + eps));
    for (int64_t j = 0; j < cols; j++)
        y[j] = x[j] * rstd[row] * gamma[j];
    if (row == rows - 1 && slip != NONE)
        (slip == CHANGES_X ? x : y)[cols - 1] += 1;
}

template <Slip SLIP, int CALL>
nc_status forward(const nc_call *c) {
    static int calls = 0;
    normalize<<<unsigned(c->rows / 64 + 1), 64>>>(
        static_cast<float *>(c->x.data), static_cast<float *>(c->gamma.data),
        static_cast<float *>(c->y.data), static_cast<float *>(c->rstd.data), c->rows, c->cols,
        c->eps, ++calls == CALL ? SLIP : NONE);
    return NC_OK;
}

void add(nc_registry *r, const char *name, nc_status (*function)(const nc_call *)) {
    nc_subject *s = r->add(r, name);
    s->device = NC_CUDA;
    s->ops = NC_RMS_NORM;
    s->dtypes = NC_F32;
    s->forward = function;
}

} // namespace

NC_SUBJECTS(r) {
    add(r, "right", forward<NONE, 0>);
    add(r, "x-on-first", forward<CHANGES_X, 1>);
    add(r, "x-on-third", forward<CHANGES_X, 3>);
    add(r, "y-on-third", forward<CHANGES_Y, 3>);
}
