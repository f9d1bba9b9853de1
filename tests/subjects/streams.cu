// An RMS norm forward whose statistics are taken on the default stream. With an odd width they are
// so slow that y is written first, even when nothing holds the call's stream.
#include <normcheck.h>

namespace {

__global__ void statistics(const float *x, float *rstd, int64_t rows, int64_t cols, double eps) {
    constexpr long long DELAY = 2000000; // cycles
    for (long long start = clock64(); cols % 2 && clock64() - start < DELAY;) {
    }
    for (int64_t row = threadIdx.x; row < rows; row += blockDim.x) {
        double squares = 0;
        for (int64_t j = 0; j < cols; j++)
            squares += double(x[row * cols + j]) * x[row * cols + j];
        rstd[row] = float(1 / sqrt(squares / double(cols) + eps));
    }
}

__global__ void scale(const float *x, const float *gamma, const float *rstd, float *y, int64_t rows,
                      int64_t cols) {
    for (int64_t i = threadIdx.x; i < rows * cols; i += blockDim.x)
        y[i] = x[i] * rstd[i / cols] * gamma[i % cols];
}

nc_status forward(const nc_call *c) {
    const auto *x = static_cast<const float *>(c->x.data);
    auto *rstd = static_cast<float *>(c->rstd.data);
    statistics<<<1, 256>>>(x, rstd, c->rows, c->cols, c->eps);
    if (c->cols % 2 == 0)
        cudaStreamSynchronize(nullptr);
    scale<<<1, 256, 0, static_cast<cudaStream_t>(c->stream)>>>(
        x, static_cast<const float *>(c->gamma.data), rstd, static_cast<float *>(c->y.data),
        c->rows, c->cols);
    return NC_OK;
}

} // namespace

NC_SUBJECTS(r) {
    nc_subject *s = r->add(r, "early-statistics");
    s->device = NC_CUDA;
    s->ops = NC_RMS_NORM;
    s->dtypes = NC_F32;
    s->accepts = NC_STREAMS;
    s->forward = forward;
}
