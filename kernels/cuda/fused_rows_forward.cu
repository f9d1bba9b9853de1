#include <algorithm>
#include <cuda_fp8.h>

#include "fused_rows.cuh"

namespace {

// Small teams share a block, up to this many threads.
constexpr unsigned WANTED_THREADS = 128;

// A team's row. Past the last one it has no packs, but still takes part in the sums.
struct Row {
    int64_t index;
    int packs;

    __device__ explicit Row(const FusedRows &r)
        : index(int64_t(blockIdx.x) * blockDim.y + threadIdx.y),
          packs(index < r.rows ? r.packs : 0) {}
    __device__ bool has(int k) const {
        return col_of(k) < packs;
    }
    __device__ bool leads() const {
        return threadIdx.x == 0 && packs;
    }
    __device__ Pack load(const Matrix &tensor, int k) const {
        return has(k) && tensor.data ? *tensor.at(index, col_of(k)) : Pack{};
    }
};

// The mean and rstd. What a thread holds past the row's end is zero.
template <class Values, int PACKS>
__device__ float2 statistics_of(const FusedRows &r, const Row &row, Values (&x)[PACKS]) {
    __shared__ float slots[2][MOST_THREADS / WARP];
    auto add = [](float a, float b) { return a + b; };
    float mean = 0;
    if (r.centered) {
        FOR_EACH (k, PACKS)
            FOR_EACH (i, Values::COUNT)
                mean += x[k][i];
        mean = team_combine(mean, slots[0], add) * r.inverse_cols;
    }
    float squares = 0;
    FOR_EACH (k, PACKS) {
        float of_pack = 0;
        FOR_EACH (i, Values::COUNT)
            of_pack += (x[k][i] - mean) * (x[k][i] - mean);
        squares += row.has(k) ? of_pack : 0;
    }
    float rstd = rsqrtf(team_combine(squares, slots[1], add) * r.inverse_cols + r.eps);
    if (row.leads() && r.mean)
        r.mean[row.index] = mean;
    if (row.leads() && r.rstd)
        r.rstd[row.index] = rstd;
    return {mean, rstd};
}

// The step between two codes. Its floor keeps a row of zeros from dividing by zero.
template <class Values, int PACKS>
__device__ float step_of(const FusedRows &r, const Row &row, Values (&y)[PACKS]) {
    __shared__ float slots[MOST_THREADS / WARP];
    if (!r.computes_scale)
        return *r.y_scale;
    float largest = 1e-12F;
    FOR_EACH (k, PACKS)
        FOR_EACH (i, Values::COUNT)
            largest = fmaxf(largest, fabsf(y[k][i]));
    float step =
        team_combine(largest, slots, [](float a, float b) { return fmaxf(a, b); }) / r.y_limit;
    if (row.leads())
        r.y_scale[row.index] = step;
    return step;
}

template <class Values, int PACKS>
__device__ void store_codes(const FusedRows &r, const Row &row, Values (&y)[PACKS]) {
    constexpr int WORDS = Values::COUNT / 4;
    struct alignas(Values::COUNT) Codes {
        unsigned words[WORDS];
    };
    float per_step = 1 / step_of(r, row, y);
    FOR_EACH (k, PACKS) {
        auto steps = [&](int i) { return fminf(fmaxf(y[k][i] * per_step, -r.y_limit), r.y_limit); };
        auto pair = [&](int i) -> unsigned {
            return __nv_cvt_float2_to_fp8x2({steps(i), steps(i + 1)}, __NV_SATFINITE, __NV_E4M3);
        };
        Codes codes;
        FOR_EACH (word, WORDS)
            codes.words[word] = pair(4 * word) | pair(4 * word + 2) << 16;
        if (row.has(k))
            reinterpret_cast<Codes *>(r.codes)[row.index * r.packs + col_of(k)] = codes;
    }
}

// From a pack of what is normalized to one of y.
template <class Format, Fusion FUSION>
__device__ void finish_pack(const FusedRows &r, int64_t entry, int col, float2 statistics,
                            Pack operand, Floats<Format> &v) {
    using Values = Floats<Format>;
    Values gamma(parameter_at(r.gamma, col, Format::ONES));
    Values beta(parameter_at(r.beta, col));
    FOR_EACH (i, Values::COUNT)
        v[i] = (v[i] - statistics.x) * statistics.y * gamma[i] + beta[i];
    if (FUSION == MODULATION) {
        Values scale(r.mod_scale[entry * r.packs + col]);
        Values shift(r.mod_shift ? r.mod_shift[entry * r.packs + col] : Pack{});
        FOR_EACH (i, Values::COUNT)
            v[i] = v[i] * (1 + scale[i]) + shift[i];
    }
    Values gate(operand);
    FOR_EACH (i, FUSION == GATE_AFTER ? Values::COUNT : 0)
        v[i] *= Silu(gate[i]).value;
}

// With no operand shaped like x, a thread needs more of x to keep memory busy.
template <class Format, Fusion FUSION>
constexpr int PACKS_IN_THREAD = std::max(PACKS_OF<Format>, FUSION == MODULATION ? 3 : 0);

template <class Format, Fusion FUSION>
__global__ void __launch_bounds__(MOST_THREADS, 2) normalize(const FusedRows r) {
    using Values = Floats<Format>;
    constexpr int PACKS = PACKS_IN_THREAD<Format, FUSION>;
    const Row row(r);
    wait_for_earlier_kernels();
    Pack x[PACKS];
    Pack operand[PACKS];
    FOR_EACH (k, PACKS) {
        x[k] = row.load(r.x, k);
        operand[k] = FUSION == MODULATION ? Pack{} : row.load(r.operand, k);
    }
    Values held[PACKS];
    FOR_EACH (k, PACKS) {
        held[k] = Values(x[k]);
        Values other(operand[k]);
        FOR_EACH (i, FUSION == RESIDUAL ? Values::COUNT : 0)
            held[k][i] += other[i];
        FOR_EACH (i, FUSION == GATE_BEFORE ? Values::COUNT : 0)
            held[k][i] *= Silu(other[i]).value;
        if (FUSION == RESIDUAL && r.sum.data && row.has(k))
            __stcs(r.sum.at(row.index, col_of(k)), held[k].packed());
    }
    float2 statistics = statistics_of(r, row, held);
    int64_t entry = FUSION == MODULATION ? unsigned(row.index) / unsigned(r.rows_per_entry) : 0;
    FOR_EACH (k, PACKS) {
        if (!row.has(k))
            continue;
        finish_pack<Format, FUSION>(r, entry, col_of(k), statistics, operand[k], held[k]);
        if (!r.codes)
            __stcs(r.y.at(row.index, col_of(k)), held[k].packed());
    }
    if (r.codes)
        store_codes(r, row, held);
}

} // namespace

nc_status fused_rows_forward(const nc_call *call, void * /*moments*/) {
    with_fusion(call, [&](auto format, auto fusion) {
        unsigned team = team_for(call, PACKS_IN_THREAD<decltype(format), fusion.value>);
        const dim3 block(team, std::max(WANTED_THREADS / team, 1U));
        launch_early(normalize<decltype(format), fusion.value>,
                     {unsigned(divided_up(call->rows, block.y)), block}, call, fused_rows_of(call));
    });
    return NC_OK;
}
