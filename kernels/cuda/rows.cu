// Layer and RMS norm in one pass over device memory. A team of threads takes a row, and each thread
// holds PACKS packs of it: in registers in the forward, and in shared memory in the backward.
#include <algorithm>
#include <type_traits>

#include "parameter_sums.cuh"
#include "rows.cuh"

namespace {

constexpr int MOST_COLS = 16384;

struct Rows {
    int64_t rows;
    int packs;
    float inverse_cols, eps;
    Matrix x, y, dy, dx;
    const Pack *gamma, *beta;
    float *mean, *rstd;
};

// A SHORT row is three packs for each lane of one warp. Knowing that saves instructions, which such
// a row has too little other work to hide.
template <class Format, int PACKS, bool CENTERED, bool SHORT>
__global__ void __launch_bounds__(MOST_THREADS, 2) normalize(const Rows r) {
    using Values = Floats<Format>;
    __shared__ float slots[2][MOST_THREADS / WARP];
    [[maybe_unused]] const unsigned team = blockDim.x;
    __builtin_assume(!SHORT || team == WARP);
    int64_t row = int64_t(blockIdx.x) * blockDim.y + threadIdx.y;
    wait_for_earlier_kernels();
    if (row >= r.rows)
        return; // teams share a block only when each is a warp, and so needs no barrier
    Pack held[PACKS];
    FOR_EACH (k, PACKS)
        held[k] = col_of(k) < r.packs ? __ldcs(r.x.at(row, col_of(k))) : Pack{};

    // A short row has too little other work to hide the wait for gamma.
    constexpr bool EARLY = PACKS == 3;
    Pack scales[PACKS];
    FOR_EACH (k, EARLY ? PACKS : 0)
        scales[k] = col_of(k) < r.packs ? parameter_at(r.gamma, col_of(k), Format::ONES) : Pack{};

    float sum = 0;
    FOR_EACH (k, CENTERED ? PACKS : 0) {
        Values x(held[k]);
        FOR_EACH (i, Values::COUNT)
            sum += x[i];
    }
    float mean = CENTERED ? team_sum(sum, slots[0]) * r.inverse_cols : 0;

    float squares = 0;
    FOR_EACH (k, PACKS) {
        Values x(held[k]);
        float of_pack = 0;
        FOR_EACH (i, Values::COUNT)
            of_pack += (x[i] - mean) * (x[i] - mean);
        squares += col_of(k) < r.packs ? of_pack : 0;
    }
    float rstd = rsqrtf(team_sum(squares, slots[1]) * r.inverse_cols + r.eps);
    if (threadIdx.x == 0 && r.mean)
        r.mean[row] = mean;
    if (threadIdx.x == 0 && r.rstd)
        r.rstd[row] = rstd;

    FOR_EACH (k, PACKS) {
        if (col_of(k) >= r.packs)
            break;
        Values x(held[k]);
        Values gamma(EARLY ? scales[k] : parameter_at(r.gamma, col_of(k), Format::ONES));
        Values beta(parameter_at(r.beta, col_of(k)));
        FOR_EACH (i, Values::COUNT)
            x[i] = (x[i] - mean) * rstd * gamma[i] + beta[i];
        __stcs(r.y.at(row, col_of(k)), x.packed());
    }
}

// The x and dy of the rows to come. A thread reads only the slots that it has filled itself, so
// there is no need for a barrier.
template <class Format, int PACKS>
struct Stages {
    // Reading further ahead than this measures slower.
    static constexpr int COUNT = PACKS * Format::PER_WORD < 8 ? 2 : 1;
    // With one stage of 16-bit rows, memory would idle for the length of a row's sums.
    static constexpr bool PREFETCHES = COUNT == 1 && Format::PER_WORD == 2;
    static constexpr int SLOTS = 2 * PACKS * COUNT; // of one thread
    static constexpr size_t THREAD_BYTES = sizeof(Pack) * SLOTS;
    Pack *own;

    __device__ explicit Stages(Pack *staged) {
        unsigned warp = (threadIdx.y * blockDim.x + threadIdx.x) / WARP;
        own = staged + (warp * WARP * SLOTS + threadIdx.x % WARP);
    }
    __device__ Pack *x(int stage, int k) const {
        return own + (stage * PACKS + k) * 2 * WARP;
    }
    __device__ Pack *dy(int stage, int k) const {
        return x(stage, k) + WARP;
    }
    __device__ void fetch(const Rows &r, int stage, int64_t row, int k) const {
        if (row >= r.rows || col_of(k) >= r.packs)
            return;
        copy_later(x(stage, k), r.x.at(row, col_of(k)));
        copy_later(dy(stage, k), r.dy.at(row, col_of(k)));
    }
    __device__ void fetch_all(const Rows &r, int stage, int64_t row) const {
        FOR_EACH (k, PACKS)
            fetch(r, stage, row, k);
    }
    __device__ void prefetch(const Rows &r, int64_t row) const {
        if (row < r.rows && threadIdx.x < 2)
            prefetch_to_l2((threadIdx.x ? r.dy : r.x).at(row, 0), r.packs);
    }
};

__device__ float2 statistics_of(const Rows &r, int64_t row) {
    return row < r.rows ? float2{r.mean ? r.mean[row] : 0, r.rstd[row]} : float2{0, 0};
}

// Adds a row to dgamma and dbeta, and returns the thread's sums of w and of w * xhat.
template <class Format, int PACKS, class Values>
__device__ float2 add_terms(const Rows &r, const Stages<Format, PACKS> &stages, int stage,
                            const Pack (&scales)[PACKS], float rstd, float shift,
                            Values (&dgamma)[PACKS], Values (&dbeta)[PACKS]) {
    float sum_w = 0;
    float sum_w_xhat = 0;
    FOR_EACH (k, PACKS) {
        if (col_of(k) >= r.packs)
            break;
        Values x(*stages.x(stage, k));
        Values dy(*stages.dy(stage, k));
        Values gamma(scales[k]);
        FOR_EACH (i, Values::COUNT) {
            float dy_xhat = dy[i] * (x[i] * rstd + shift);
            sum_w += dy[i] * gamma[i];
            sum_w_xhat += dy_xhat * gamma[i];
            dgamma[k][i] += dy_xhat;
            dbeta[k][i] += dy[i];
        }
    }
    return {sum_w, sum_w_xhat};
}

// A block stays for many rows, and sums dgamma and dbeta in registers as it goes.
template <class Format, int PACKS, bool WITH_DBETA>
__global__ void __launch_bounds__(MOST_THREADS)
    differentiate(const Rows r, float *dgamma_parts, float *dbeta_parts) {
    using Values = Floats<Format>;
    extern __shared__ Pack staged[];
    __shared__ float2 slots[2][MOST_THREADS / WARP];
    constexpr int STAGES = Stages<Format, PACKS>::COUNT;
    constexpr bool PREFETCHES = Stages<Format, PACKS>::PREFETCHES;
    const Stages<Format, PACKS> stages(staged);
    const int64_t step = int64_t(gridDim.x) * blockDim.y;
    int64_t row = int64_t(blockIdx.x) * blockDim.y + threadIdx.y;
    wait_for_earlier_kernels();
    FOR_EACH (stage, STAGES) {
        stages.fetch_all(r, stage, row + stage * step);
        if (stage + 1 < STAGES)
            close_batch<STAGES>();
    }
    Pack scales[PACKS];
    FOR_EACH (k, PACKS)
        scales[k] = col_of(k) < r.packs ? parameter_at(r.gamma, col_of(k), Format::ONES) : Pack{};
    Values dgamma[PACKS];
    Values dbeta[PACKS];
    float2 next = statistics_of(r, row);

    // A team that has run out of rows still comes to the barrier.
    for (int turn = 0; row - threadIdx.y < r.rows; turn++, row += step) {
        const int stage = turn % STAGES;
        const int64_t later_row = row + STAGES * step;
        const float rstd = next.y;
        const float shift = -next.x * rstd;
        next = statistics_of(r, row + step);

        close_batch<STAGES - 1>();
        if (PREFETCHES)
            stages.prefetch(r, later_row);
        float2 own = row >= r.rows
                         ? float2{0, 0}
                         : add_terms(r, stages, stage, scales, rstd, shift, dgamma, dbeta);
        float2 sums = team_sum(own, slots[turn % 2]);
        float mean_w = r.mean ? sums.x * r.inverse_cols : 0;
        float mean_w_xhat = sums.y * r.inverse_cols;
        FOR_EACH (k, PACKS) {
            if (row >= r.rows || col_of(k) >= r.packs)
                break;
            Values x(*stages.x(stage, k));
            Values dy(*stages.dy(stage, k));
            Values gamma(scales[k]);
            FOR_EACH (i, Values::COUNT)
                dy[i] = rstd * (dy[i] * gamma[i] - mean_w - (x[i] * rstd + shift) * mean_w_xhat);
            if (r.dx.data)
                __stcs(r.dx.at(row, col_of(k)), dy.packed());
            if (!PREFETCHES)
                stages.fetch(r, stage, later_row, k);
        }
        if (PREFETCHES) // they come from cache, and it measures faster to let the stores go first
            stages.fetch_all(r, stage, later_row);
    }
    let_next_kernel_start();
    auto *shared = reinterpret_cast<float *>(staged);
    int64_t own_part = int64_t(blockIdx.x) * r.packs * Values::COUNT;
    if (dgamma_parts)
        store_partial(r.packs, dgamma, shared, dgamma_parts + own_part);
    if (WITH_DBETA)
        store_partial(r.packs, dbeta, shared, dbeta_parts + own_part);
}

Rows rows_of(const nc_call *c) {
    return {c->rows,
            int(c->cols / pack_length(c)),
            1 / float(c->cols),
            float(c->eps),
            matrix_of(c, c->x),
            matrix_of(c, c->y),
            matrix_of(c, c->dy),
            matrix_of(c, c->dx),
            static_cast<Pack *>(c->gamma.data),
            static_cast<Pack *>(c->beta.data),
            static_cast<float *>(c->mean.data),
            static_cast<float *>(c->rstd.data)};
}

// Calls `launch` with the format, the packs that a thread holds, and the size of a team. Three
// packs fit widths such as 768, and only f32 has rows that need eight.
template <class Launch>
void dispatch(const nc_call *call, int packs, Launch launch) {
    auto team = [packs](int held) { return unsigned(divided_up(packs, held * WARP) * WARP); };
    if (packs > 4 * MOST_THREADS) {
        launch(F32{}, std::integral_constant<int, 8>{}, team(8));
        return;
    }
    with_format(call, [&](auto format) {
        if (3 * team(3) < 4 * team(4) && team(3) <= MOST_THREADS)
            launch(format, std::integral_constant<int, 3>{}, team(3));
        else
            launch(format, std::integral_constant<int, 4>{}, team(4));
    });
}

template <int PACKS>
bool has_room_for_stages() {
    return size_t(most_shared_bytes()) > MOST_THREADS * Stages<F32, PACKS>::THREAD_BYTES;
}

// With six packs of f32 in each lane, one warp takes a row such as 768. It then waits at no
// barrier, which in the backward would hold up all the teams of its block.
template <class Launch>
void dispatch_backward(const nc_call *call, int packs, Launch launch) {
    if (call->x.dtype == NC_F32 && packs > 4 * WARP && packs <= 6 * WARP &&
        has_room_for_stages<6>())
        launch(F32{}, std::integral_constant<int, 6>{}, WARP);
    else
        dispatch(call, packs, launch);
}

bool takes(const nc_call *c) {
    bool fits = (c->op == NC_LAYER_NORM || c->op == NC_RMS_NORM) && c->x.dtype != NC_F64 &&
                !c->fusions && !c->residual.data && c->rows > 0 && c->rows <= INT32_MAX &&
                c->cols <= MOST_COLS && c->cols % pack_length(c) == 0 && is_aligned(c->gamma) &&
                is_aligned(c->beta) && (has_room_for_stages<4>() || !c->dy.data);
    for (const nc_tensor *t : {&c->x, &c->y, &c->dy, &c->dx})
        fits = fits && has_rows_of_packs(c, *t);
    return fits;
}

template <class Format, int PACKS, bool CENTERED>
auto normalize_for(unsigned team) {
    return team == WARP ? normalize<Format, PACKS, CENTERED, PACKS == 3>
                        : normalize<Format, PACKS, CENTERED, false>;
}

nc_status forward(const nc_call *call, void * /*moments*/) {
    Rows r = rows_of(call);
    dispatch(call, r.packs, [&](auto format, auto held, unsigned team) {
        using Format = decltype(format);
        auto kernel = call->op == NC_LAYER_NORM ? normalize_for<Format, held.value, true>(team)
                                                : normalize_for<Format, held.value, false>(team);
        dim3 block(team, team == WARP ? 2 : 1);
        launch_early(kernel, {unsigned(divided_up(r.rows, block.y)), block}, call, r);
    });
    return NC_OK;
}

nc_status backward(const nc_call *call) {
    Rows r = rows_of(call);
    nc_status status = NC_UNSUPPORTED;
    dispatch_backward(call, r.packs, [&](auto format, auto held, unsigned team) {
        using Format = decltype(format);
        dim3 block(team, MOST_THREADS / team);
        int64_t turns = std::min(divided_up(r.rows, int64_t(block.y) * processors()), MOST_TURNS);
        auto blocks = unsigned(divided_up(r.rows, block.y * turns));
        auto *parts = scratch_for<float>(call, 2 * call->cols * blocks);
        if (!parts)
            return;
        float *dgamma_parts = call->dgamma.data ? parts : nullptr;
        float *dbeta_parts = call->dbeta.data ? parts + blocks * call->cols : nullptr;
        auto kernel = dbeta_parts ? differentiate<Format, held.value, true>
                                  : differentiate<Format, held.value, false>;
        size_t bytes = Stages<Format, held.value>::THREAD_BYTES * block.x * block.y;
        launch_early(kernel, {blocks, block, bytes}, call, r, dgamma_parts, dbeta_parts);
        sum_column_parts(call, dgamma_parts, dbeta_parts, int(blocks));
        status = NC_OK;
    });
    return status;
}

} // namespace

const Path ROWS = {takes, forward, backward};
