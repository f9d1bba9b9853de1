// Layer and RMS norm with one of the commonest fusions, in one pass over device memory: a residual,
// modulation or a gate. Any of them, or none, may end in fp8. A team of threads takes a row.
#ifndef KERNELS_CUDA_FUSED_ROWS_CUH
#define KERNELS_CUDA_FUSED_ROWS_CUH

#include <type_traits>

#include "rows.cuh"
#include "silu.cuh"

// A call with no residual is of the first kind too.
enum Fusion { RESIDUAL, MODULATION, GATE_BEFORE, GATE_AFTER };

// Each thread holds this many elements of its row.
constexpr int ELEMENTS = 16;

template <class Format>
constexpr int PACKS_OF = ELEMENTS / Floats<Format>::COUNT;

struct FusedRows {
    int64_t rows, rows_per_entry; // of the modulation; all of them if there is none
    int packs;
    float inverse_cols, eps;
    bool centered;
    const Pack *gamma, *beta, *mod_scale, *mod_shift;
    float *mean, *rstd;
    Matrix x, operand; // the residual or the gate
    Matrix y, sum;
    Matrix dy, dx, d_operand;

    uint8_t *codes; // in place of y, and dense
    float *y_scale;
    bool computes_scale;
    float y_limit;
};

FusedRows fused_rows_of(const nc_call *call);
nc_status fused_rows_forward(const nc_call *call, void *moments);
nc_status fused_rows_backward(const nc_call *call);

// The backward keeps this much of the rows to come in shared memory.
constexpr int64_t STAGED_BYTES = 96 << 10;

// A team is whole warps, or a power of two of one warp's lanes.
inline unsigned team_for(const nc_call *call, int packs_in_thread) {
    auto needed = unsigned(divided_up(call->cols / pack_length(call), packs_in_thread));
    unsigned team = 1;
    while (team < needed)
        team = team < WARP ? 2 * team : team + WARP;
    return team;
}

// As team_sum, for such a team and any way to combine values, of which 0 must be neutral.
template <class T, class Combine>
__device__ T team_combine(T value, T *slots, Combine combine) {
    auto over_lanes = [&](unsigned lanes) {
        FOR_EACH (step, 5)
            if (1U << step < lanes)
                value = combine(value, from_lane_apart(value, 1 << step));
    };
    over_lanes(blockDim.x);
    unsigned warps = blockDim.x / WARP;
    if (warps <= 1)
        return value;
    slots += threadIdx.y * warps;
    if (threadIdx.x % WARP == 0)
        slots[threadIdx.x / WARP] = value;
    __syncthreads();
    value = threadIdx.x % WARP < warps ? slots[threadIdx.x % WARP] : T{};
    over_lanes(WARP);
    return value;
}

// Calls `launch` with the format and the kind of fusion.
template <class Launch>
void with_fusion(const nc_call *call, Launch launch) {
    with_format(call, [&](auto format) {
        if (call->fusions & NC_MODULATE)
            launch(format, std::integral_constant<Fusion, MODULATION>{});
        else if (call->fusions & NC_GATE_BEFORE)
            launch(format, std::integral_constant<Fusion, GATE_BEFORE>{});
        else if (call->fusions & NC_GATE_AFTER)
            launch(format, std::integral_constant<Fusion, GATE_AFTER>{});
        else
            launch(format, std::integral_constant<Fusion, RESIDUAL>{});
    });
}

#endif
