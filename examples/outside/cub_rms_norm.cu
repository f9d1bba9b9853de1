// An RMSNorm on cub and cooperative groups, in bf16 pairs. With no GPU:
//     normcheck run examples/outside/cub_rms_norm.cu --emulate
#include <cooperative_groups.h>
#include <cub/block/block_reduce.cuh>
#include <cuda_bf16.h>
#include <normcheck.h>

constexpr int THREADS = 128;
using Pair = nv_bfloat162;

__global__ void rms_norm(const Pair *x, const Pair *gamma, Pair *y, int64_t pairs, float eps) {
    using Reduce = cub::BlockReduce<float, THREADS>;
    __shared__ Reduce::TempStorage storage;
    __shared__ float rstd;
    x += blockIdx.x * pairs;
    y += blockIdx.x * pairs;
    float squares = 0;
    for (int64_t i = threadIdx.x; i < pairs; i += THREADS) {
        float2 value = __bfloat1622float2(x[i]);
        squares += value.x * value.x + value.y * value.y;
    }
    squares = Reduce(storage).Sum(squares);
    if (threadIdx.x == 0)
        rstd = rsqrtf(squares / float(2 * pairs) + eps);
    cooperative_groups::this_thread_block().sync();
    for (int64_t i = threadIdx.x; i < pairs; i += THREADS) {
        float2 value = __bfloat1622float2(x[i]);
        y[i] = __floats2bfloat162_rn(value.x * rstd, value.y * rstd) * gamma[i];
    }
}

static nc_status forward(const nc_call *c) {
    rms_norm<<<c->rows, THREADS>>>(static_cast<Pair *>(c->x.data),
                                   static_cast<Pair *>(c->gamma.data),
                                   static_cast<Pair *>(c->y.data), c->cols / 2, float(c->eps));
    return NC_OK;
}

NC_SUBJECTS(r) {
    nc_subject *s = r->add(r, "cub_rms_norm");
    s->device = NC_CUDA;
    s->ops = NC_RMS_NORM;
    s->dtypes = NC_BF16;
    s->cols_multiple = 2;
    s->conventions = NC_NO_SAVED_STATS | NC_NARROW_INTERMEDIATES;
    s->forward = forward;
}
