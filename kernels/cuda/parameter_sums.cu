#include "parameter_sums.cuh"

namespace {

__global__ void sum_columns(const float *dgamma_parts, const float *dbeta_parts, int parts,
                            int cols, Array dgamma, Array dbeta) {
    __shared__ ColumnSlots slots;
    let_next_kernel_start();
    wait_for_earlier_kernels();
    int first_col = int(blockIdx.x) * SUMMED_COLS;
    int col = first_col + int(threadIdx.x);
    float total =
        sum_down_columns(blockIdx.y ? dbeta_parts : dgamma_parts, parts, cols, first_col, slots);
    if (threadIdx.y > 0 || col >= cols)
        return;
    if (blockIdx.y)
        put(&dbeta, col, total);
    else
        put(&dgamma, col, total);
}

// A block is one warp, and takes one channel.
__global__ void sum_channels(const float2 *sums, int64_t samples, int parts, Array dgamma,
                             Array dbeta) {
    let_next_kernel_start();
    wait_for_earlier_kernels();
    double2 own = {0, 0};
    for (int64_t sample = threadIdx.x; sample < samples; sample += WARP) {
        const float2 *first = sums + (sample * gridDim.x + blockIdx.x) * parts;
#pragma unroll 4
        for (int part = 0; part < parts; part++)
            own = {own.x + first[part].x, own.y + first[part].y};
    }
    float2 total = warp_sum(float2{float(own.x), float(own.y)});
    if (threadIdx.x == 0) {
        put(&dbeta, blockIdx.x, total.x);
        put(&dgamma, blockIdx.x, total.y);
    }
}

} // namespace

void sum_column_parts(const nc_call *call, const float *dgamma_parts, const float *dbeta_parts,
                      int parts) {
    if (!dgamma_parts && !dbeta_parts)
        return;
    dim3 blocks(unsigned(divided_up(call->cols, SUMMED_COLS)), dbeta_parts ? 2 : 1);
    launch_early(sum_columns, {blocks, dim3(SUMMED_COLS, SUMMING_HEIGHT)}, call, dgamma_parts,
                 dbeta_parts, parts, int(call->cols), array_of(call, &call->dgamma),
                 array_of(call, &call->dbeta));
}

void sum_channel_parts(const nc_call *call, const float2 *sums, int64_t samples, int parts) {
    if (call->dgamma.data || call->dbeta.data)
        launch_early(sum_channels, {unsigned(call->channels), WARP}, call, sums, samples, parts,
                     array_of(call, &call->dgamma), array_of(call, &call->dbeta));
}
