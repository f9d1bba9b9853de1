// The last kernel of a backward, which adds up the parts of dgamma and dbeta.
#ifndef KERNELS_CUDA_PARAMETER_SUMS_CUH
#define KERNELS_CUDA_PARAMETER_SUMS_CUH

#include "launch.cuh"

// Each is `parts` rows, or null.
void sum_column_parts(const nc_call *call, const float *dgamma_parts, const float *dbeta_parts,
                      int parts);

// The sums of dy and of dy * xhat, by sample, channel and part.
void sum_channel_parts(const nc_call *call, const float2 *sums, int64_t samples, int parts);

// A block of SUMMED_COLS by SUMMING_HEIGHT threads takes that many columns. A thread loads four of
// them at once, so the block has a team for every 32nd part.
constexpr int SUMMED_COLS = 64, SUMMING_HEIGHT = 8;
constexpr int SUMMING_TEAMS = 4 * SUMMING_HEIGHT, IN_SUMMING_TEAM = SUMMED_COLS / 4;

struct alignas(16) ColumnSlots {
    float of_teams[SUMMING_TEAMS][SUMMED_COLS];
};

// The threads whose y is 0 get the sums, for column `first_col` + x. `cols` is a multiple of four.
// `slots` must not be those of the last sum.
__device__ inline float sum_down_columns(const float *parts, int count, int cols, int first_col,
                                         ColumnSlots &slots) {
    constexpr int AHEAD = 5; // so that a part from each of Hopper's multiprocessors is in flight
    auto thread = int(threadIdx.y * SUMMED_COLS + threadIdx.x);
    int team = thread / IN_SUMMING_TEAM;
    int in_block = thread % IN_SUMMING_TEAM * 4;
    int col = first_col + in_block;
    float4 own = {};
    for (int first = team; parts && col < cols && first < count; first += AHEAD * SUMMING_TEAMS) {
        float4 loaded[AHEAD] = {};
        FOR_EACH (k, AHEAD)
            if (int64_t part = first + k * SUMMING_TEAMS; part < count)
                loaded[k] = *reinterpret_cast<const float4 *>(parts + part * cols + col);
        for (float4 more : loaded)
            own = {own.x + more.x, own.y + more.y, own.z + more.z, own.w + more.w};
    }
    *reinterpret_cast<float4 *>(&slots.of_teams[team][in_block]) = own;
    __syncthreads();
    float total = 0;
    if (threadIdx.y == 0)
        FOR_EACH (other, SUMMING_TEAMS)
            total += slots.of_teams[other][threadIdx.x];
    return total;
}

#endif
