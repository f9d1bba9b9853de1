// A block stays for many rows that share an entry of the modulation. As it goes, it sums the
// gradient d of the modulation's result, and d * xhat. All four summed gradients follow from those.
#include <algorithm>

#include "fused_rows.cuh"
#include "parameter_sums.cuh"

namespace {

struct Parts {
    int per_entry;
    float *of_d_xhat, *of_d; // a row for each block
};

// The rows to come. A thread reads only the slots that it has filled itself, so there is no need
// for a barrier.
template <class Format>
struct Stages {
    enum Tensor { X, DY, OPERAND, TENSORS };
    static constexpr int PACKS = PACKS_OF<Format>;
    static constexpr int COUNT = STAGED_BYTES / (sizeof(Pack) * MOST_THREADS * TENSORS * PACKS);
    Pack *own;

    __device__ Pack *slot(int stage, Tensor tensor, int k) const {
        return own + ((stage * PACKS + k) * TENSORS + tensor) * MOST_THREADS;
    }
    __device__ Floats<Format> values(int stage, Tensor tensor, int k) const {
        return Floats<Format>(*slot(stage, tensor, k));
    }
    __device__ void fetch(const FusedRows &r, int stage, int64_t row, int k) const {
        copy_later(slot(stage, X, k), r.x.at(row, col_of(k)));
        copy_later(slot(stage, DY, k), r.dy.at(row, col_of(k)));
        if (r.operand.data)
            copy_later(slot(stage, OPERAND, k), r.operand.at(row, col_of(k)));
    }
};

// One pack on its way back through the stages.
template <class Format, Fusion FUSION>
struct Backward {
    using Values = Floats<Format>;
    using Stage = Stages<Format>;
    Values xhat, w;

    // As far as w. `scale` is gamma, times the modulation's.
    __device__ void start(const FusedRows &r, const Stage &stages, int stage, int64_t row, int k,
                          float2 statistics, Values &scale, Values &sum_d_xhat, Values &sum_d) {
        constexpr bool IS_GATED = FUSION == GATE_BEFORE || FUSION == GATE_AFTER;
        Values x = stages.values(stage, Stage::X, k);
        Values d = stages.values(stage, Stage::DY, k);
        Values gate = IS_GATED ? stages.values(stage, Stage::OPERAND, k) : Values();
        Values beta(FUSION == GATE_AFTER ? parameter_at(r.beta, col_of(k)) : Pack{});
        FOR_EACH (i, Values::COUNT) {
            const Silu silu(gate[i]);
            float normed = FUSION == GATE_BEFORE ? x[i] * silu.value : x[i];
            xhat[i] = (normed - statistics.x) * statistics.y;
            if (FUSION == GATE_AFTER) {
                gate[i] = d[i] * (xhat[i] * scale[i] + beta[i]) * silu.slope;
                d[i] *= silu.value;
            }
            w[i] = d[i] * scale[i];
            sum_d_xhat[i] += d[i] * xhat[i];
            sum_d[i] += d[i];
        }
        if (FUSION == GATE_AFTER && r.d_operand.data)
            __stcs(r.d_operand.at(row, col_of(k)), gate.packed());
    }

    __device__ void finish(const FusedRows &r, const Stage &stages, int stage, int64_t row, int k,
                           float rstd, float2 means) {
        Values dx;
        FOR_EACH (i, Values::COUNT)
            dx[i] = rstd * (w[i] - means.x - xhat[i] * means.y);
        Values d_operand;
        if (FUSION == GATE_BEFORE) {
            Values x = stages.values(stage, Stage::X, k);
            Values gate = stages.values(stage, Stage::OPERAND, k);
            FOR_EACH (i, Values::COUNT) {
                const Silu silu(gate[i]);
                d_operand[i] = dx[i] * x[i] * silu.slope;
                dx[i] *= silu.value;
            }
        } else if (FUSION == RESIDUAL) {
            Values dsum = r.operand.data ? stages.values(stage, Stage::OPERAND, k) : Values();
            FOR_EACH (i, Values::COUNT)
                d_operand[i] = dx[i] += dsum[i];
        }
        if (r.dx.data)
            __stcs(r.dx.at(row, col_of(k)), dx.packed());
        if ((FUSION == GATE_BEFORE || FUSION == RESIDUAL) && r.d_operand.data)
            __stcs(r.d_operand.at(row, col_of(k)), d_operand.packed());
    }
};

template <class Format, Fusion FUSION>
__device__ Floats<Format> scale_at(const FusedRows &r, int64_t entry, int col) {
    using Values = Floats<Format>;
    if (col >= r.packs)
        return {};
    Values scale(parameter_at(r.gamma, col, Format::ONES));
    Values modulation(FUSION == MODULATION ? r.mod_scale[entry * r.packs + col] : Pack{});
    FOR_EACH (i, FUSION == MODULATION ? Values::COUNT : 0)
        scale[i] *= 1 + modulation[i];
    return scale;
}

// These kinds have done with a stage before the row's sums are taken.
template <Fusion FUSION>
constexpr bool REFILLS_EARLY = FUSION == MODULATION || FUSION == GATE_AFTER;

template <class Format, Fusion FUSION>
__global__ void __launch_bounds__(MOST_THREADS) differentiate(const FusedRows r, Parts parts) {
    using Values = Floats<Format>;
    constexpr int PACKS = PACKS_OF<Format>;
    constexpr int STAGES = Stages<Format>::COUNT;
    extern __shared__ Pack staged[];
    __shared__ float2 slots[2][MOST_THREADS / WARP];
    const Stages<Format> stages{staged + threadIdx.y * blockDim.x + threadIdx.x};
    const int64_t entry = blockIdx.x / parts.per_entry;
    const int64_t end = (entry + 1) * r.rows_per_entry;
    const int64_t step = int64_t(parts.per_entry) * blockDim.y;
    int64_t row =
        entry * r.rows_per_entry + blockIdx.x % parts.per_entry * blockDim.y + threadIdx.y;
    auto has = [&](int64_t of_row, int k) { return of_row < end && col_of(k) < r.packs; };
    auto fetch = [&](int stage, int64_t of_row, int k) {
        if (has(of_row, k))
            stages.fetch(r, stage, of_row, k);
    };
    auto statistics_of = [&](int64_t of_row) {
        return of_row < end ? float2{r.mean ? r.mean[of_row] : 0, r.rstd[of_row]} : float2{0, 0};
    };
    wait_for_earlier_kernels();
    FOR_EACH (stage, STAGES) {
        FOR_EACH (k, PACKS)
            fetch(stage, row + stage * step, k);
        if (stage + 1 < STAGES)
            close_batch<STAGES>();
    }
    Values scales[PACKS];
    FOR_EACH (k, PACKS)
        scales[k] = scale_at<Format, FUSION>(r, entry, col_of(k));
    Values sums_d_xhat[PACKS];
    Values sums_d[PACKS];
    float2 next = statistics_of(row);

    for (int turn = 0; row - threadIdx.y < end; turn++, row += step) {
        const int stage = turn % STAGES;
        const float2 statistics = next;
        next = statistics_of(row + step);
        close_batch<STAGES - 1>();
        Backward<Format, FUSION> packs[PACKS];
        float2 sums = {0, 0};
        FOR_EACH (k, PACKS) {
            if (!has(row, k))
                continue;
            packs[k].start(r, stages, stage, row, k, statistics, scales[k], sums_d_xhat[k],
                           sums_d[k]);
            FOR_EACH (i, Values::COUNT)
                sums = {sums.x + packs[k].w[i], sums.y + packs[k].w[i] * packs[k].xhat[i]};
            if (REFILLS_EARLY<FUSION>)
                fetch(stage, row + STAGES * step, k);
        }
        sums = team_combine(sums, slots[turn % 2], [](float2 a, float2 b) {
            return float2{a.x + b.x, a.y + b.y};
        });
        float2 means = {r.centered ? sums.x * r.inverse_cols : 0, sums.y * r.inverse_cols};
        FOR_EACH (k, PACKS) {
            if (!has(row, k))
                continue;
            packs[k].finish(r, stages, stage, row, k, statistics.y, means);
            if (!REFILLS_EARLY<FUSION>)
                fetch(stage, row + STAGES * step, k);
        }
    }
    let_next_kernel_start();
    auto *shared = reinterpret_cast<float *>(staged);
    int64_t own_part = int64_t(blockIdx.x) * r.packs * Values::COUNT;
    if (parts.of_d_xhat)
        store_partial(r.packs, sums_d_xhat, shared, parts.of_d_xhat + own_part);
    if (parts.of_d)
        store_partial(r.packs, sums_d, shared, parts.of_d + own_part);
}

struct Modulation {
    int cols;
    Array gamma, beta, scale, dscale, dshift;
    float *dgamma_parts, *dbeta_parts; // a row for each entry, or null
};

// There is a block for SUMMED_COLS columns of each entry.
__global__ void sum_entries(const Parts parts, const Modulation m) {
    __shared__ ColumnSlots slots[2];
    let_next_kernel_start();
    wait_for_earlier_kernels();
    int first_col = int(blockIdx.y) * SUMMED_COLS;
    int col = first_col + int(threadIdx.x);
    int64_t first = int64_t(blockIdx.x) * parts.per_entry * m.cols;
    float d_xhat =
        sum_down_columns(parts.of_d_xhat + first, parts.per_entry, m.cols, first_col, slots[0]);
    float d = sum_down_columns(parts.of_d + first, parts.per_entry, m.cols, first_col, slots[1]);
    if (threadIdx.y > 0 || col >= m.cols)
        return;
    int64_t at = int64_t(blockIdx.x) * m.cols + col;
    float from_beta = m.beta.data ? float(get(&m.beta, col)) * d : 0;
    put(&m.dscale, at, float(get_or(&m.gamma, col, 1)) * d_xhat + from_beta);
    put(&m.dshift, at, d);
    float factor = 1 + float(get(&m.scale, at));
    if (m.dgamma_parts)
        m.dgamma_parts[at] = factor * d_xhat;
    if (m.dbeta_parts)
        m.dbeta_parts[at] = factor * d;
}

// Rows of floats for a gradient, or null if it is not wanted. `has_memory` is cleared if none is.
float *rows_for(const nc_call *call, bool is_wanted, int64_t rows, bool &has_memory) {
    float *taken = is_wanted ? scratch_for<float>(call, rows * call->cols) : nullptr;
    has_memory = has_memory && (taken || !is_wanted);
    return taken;
}

} // namespace

nc_status fused_rows_backward(const nc_call *call) {
    const FusedRows r = fused_rows_of(call);
    const bool is_modulated = r.mod_scale;
    const int64_t entries = r.rows / r.rows_per_entry;
    unsigned team = team_for(call, ELEMENTS / pack_length(call));
    const dim3 block(team, MOST_THREADS / team);
    int64_t wanted = std::max(processors() / entries, int64_t(1));
    int64_t turns = std::min(divided_up(r.rows_per_entry, block.y * wanted), MOST_TURNS);
    auto per_entry = int(divided_up(r.rows_per_entry, block.y * turns));
    int64_t blocks = entries * per_entry;

    bool has_memory = true;
    Parts parts = {per_entry, rows_for(call, is_modulated || call->dgamma.data, blocks, has_memory),
                   rows_for(call, is_modulated || call->dbeta.data, blocks, has_memory)};
    Modulation m = {int(call->cols),
                    array_of(call, &call->gamma),
                    array_of(call, &call->beta),
                    array_of(call, &call->mod_scale),
                    array_of(call, &call->dmod_scale),
                    array_of(call, &call->dmod_shift),
                    rows_for(call, is_modulated && call->dgamma.data, entries, has_memory),
                    rows_for(call, is_modulated && call->dbeta.data, entries, has_memory)};
    if (!has_memory)
        return NC_UNSUPPORTED;
    with_fusion(call, [&](auto format, auto fusion) {
        launch_early(differentiate<decltype(format), fusion.value>,
                     {unsigned(blocks), block, STAGED_BYTES}, call, r, parts);
    });
    if (!is_modulated) {
        sum_column_parts(call, parts.of_d_xhat, parts.of_d, per_entry);
        return NC_OK;
    }
    const dim3 grid(unsigned(entries), unsigned(divided_up(call->cols, SUMMED_COLS)));
    launch_early(sum_entries, {grid, dim3(SUMMED_COLS, SUMMING_HEIGHT)}, call, parts, m);
    sum_column_parts(call, m.dgamma_parts, m.dbeta_parts, int(entries));
    return NC_OK;
}
