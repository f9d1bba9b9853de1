// Group, instance and batch norm with the channels last, in two passes, for groups that are too
// large to hold. A thread keeps to one pack of channels, and a block takes a run of one sample's
// positions. One kernel reduces each run to two numbers for each channel, a second merges those of
// a group, and a third writes the output.
#include "channels.cuh"

namespace {

constexpr int THREADS = 256, MERGING_THREADS = 128;
constexpr int MOST_PER_PACK = 8;

// More might not fit the grid's second axis.
constexpr int64_t MOST_CHANNELS = 1 << 16;

// They are all there at once, which measures faster than more rounds of shorter ones. A 16-bit
// backward has the registers for fewer.
constexpr int64_t BLOCKS_PER_PROCESSOR = 3, BLOCKS_PER_PROCESSOR_IN_16_BIT_BACKWARD = 2;

// The packs of a position that a block takes, if that divides them. Otherwise it takes up to a
// warp's. Narrow blocks have longer runs, and so leave fewer numbers to merge.
constexpr int64_t NARROW_PACKS = 16;

// Of the positions that one thread takes. Fewer leave too few loads in flight, and more make long
// chains of roundings.
constexpr int64_t FEWEST_STEPS = 4, MOST_STEPS = 128;

struct Runs {
    Norm n;
    int channels, packs; // of one position
    int length;          // of every run but a sample's last
    int per_sample;
    int members;     // of one group: a run and a channel each
    float2 *reduced; // by sample, run and channel
    Factors *factors;
    float2 *gradient_means; // of w and of w * xhat, in the same order as the factors
    float2 *moments;
};

__device__ int length_of(const Runs &r, int run) {
    return int(min(int64_t(r.length), r.n.positions - int64_t(run) * r.length));
}

// The packs that a thread takes: `steps` of them, from `first` on and `stride` apart.
struct Share {
    int run, sample, pack, length, steps, stride;
    int64_t first;

    __device__ explicit Share(const Runs &r)
        : run(int(blockIdx.x % r.per_sample)), sample(int(blockIdx.x / r.per_sample)),
          pack(int(blockIdx.y * blockDim.x + threadIdx.x)), length(length_of(r, run)),
          steps(pack < r.packs ? steps_of(threadIdx.y) : 0), stride(int(blockDim.y) * r.packs),
          first((sample * r.n.positions + int64_t(run) * r.length + threadIdx.y) * r.packs + pack) {
    }
    __device__ int steps_of(unsigned row) const {
        return int((length + blockDim.y - 1 - row) / blockDim.y);
    }
    __device__ Pack *in(const Array &tensor, int step) const {
        return static_cast<Pack *>(tensor.data) + first + int64_t(step) * stride;
    }
    // Takes the entries for its pack's channels, from an array in the order of the factors.
    template <class T, int COUNT>
    __device__ void load(const Runs &r, const T *all, T (&own)[COUNT]) const {
        FOR_EACH (i, COUNT)
            own[i] = all[(r.n.across_batch ? 0 : sample * r.channels) + pack * COUNT + i];
    }
};

// Loads several packs before it uses one, which the compiler cannot do across a store.
template <class Load, class Use>
__device__ void for_each_step(const Share &at, Load load, Use use) {
    constexpr int AHEAD = FEWEST_STEPS;
    for (int step = 0; step < at.steps; step += AHEAD) {
        decltype(load(0)) loaded[AHEAD];
        FOR_EACH (k, AHEAD)
            loaded[k] = load(min(step + k, at.steps - 1));
        FOR_EACH (k, AHEAD)
            if (step + k < at.steps)
                use(step + k, loaded[k]);
    }
}

// For the second pass, which starts with what the first has left in cache.
template <class Load, class Use>
__device__ void for_each_step_from_the_end(const Share &at, Load load, Use use) {
    for_each_step(
        at, [&](int step) { return load(at.steps - 1 - step); },
        [&](int step, auto loaded) { use(at.steps - 1 - step, loaded); });
}

// Gives `merge` each channel's numbers from every row of the block, and stores what it returns.
template <int COUNT, class Merge>
__device__ void publish(const Runs &r, const float2 (&own)[COUNT], Merge merge) {
    __shared__ float2 slots[MOST_PER_PACK][THREADS + 1]; // the spare one spreads them over banks
    unsigned thread = threadIdx.y * blockDim.x + threadIdx.x;
    FOR_EACH (i, COUNT)
        slots[i][thread] = own[i];
    __syncthreads();
    for (unsigned c = thread; c < blockDim.x * COUNT; c += blockDim.x * blockDim.y) {
        auto channel = int(blockIdx.y * blockDim.x * COUNT + c);
        const float2 *column = &slots[c % COUNT][c / COUNT];
        if (channel < r.channels)
            r.reduced[blockIdx.x * r.channels + channel] =
                merge([&](unsigned row) { return column[size_t(row) * blockDim.x]; });
    }
}

// A run's channel reduces to its mean and its variance, by Welford's method.
template <class Format>
__global__ void __launch_bounds__(THREADS) measure(const Runs r) {
    using Values = Floats<Format>;
    const Share at(r);
    wait_for_earlier_kernels();
    float2 own[Values::COUNT] = {}; // the mean, and the sum of squares about it
    for_each_step(
        at, [&](int step) { return *at.in(r.n.x, step); },
        [&](int step, Pack pack) {
            Values x(pack);
            float weight = __frcp_rn(float(step + 1));
            FOR_EACH (i, Values::COUNT)
                take_in(x[i], weight, own[i]);
        });
    // The first rows of the block may have taken one step more than the others.
    unsigned longer_rows = at.length % blockDim.y;
    auto fewer_steps = float(at.steps_of(blockDim.y - 1));
    auto steps = [&](unsigned row) { return fewer_steps + float(row < longer_rows); };
    unsigned rows = min(blockDim.y, unsigned(at.length));
    publish(r, own, [&](auto of_row) {
        float sum = 0;
        for (unsigned row = 0; row < rows; row++)
            sum += of_row(row).x * steps(row);
        float mean = sum / float(at.length);
        float squares = 0;
        for (unsigned row = 0; row < rows; row++) {
            float deviation = of_row(row).x - mean;
            squares += of_row(row).y + deviation * deviation * steps(row);
        }
        return float2{mean, squares / float(at.length)};
    });
}

// Sums what `term` makes of each member of the block's group.
template <class Term>
__device__ float2 sum_over_group(const Runs &r, float2 *slots, Term term) {
    auto groups = int(r.n.groups);
    auto width = int(r.n.channels);
    int first_run = int(blockIdx.x) / groups * r.per_sample;
    double2 sums = {0, 0};
#pragma unroll 4
    for (auto m = threadIdx.x; m < unsigned(r.members); m += MERGING_THREADS) {
        auto run = int(m / width);
        auto channel = int(blockIdx.x % groups * width + m % width);
        float2 own = term(r.reduced[(first_run + run) * r.channels + channel], channel,
                          float(length_of(r, run % r.per_sample)) / float(r.n.size));
        sums = {sums.x + own.x, sums.y + own.y};
    }
    return team_sum(float2{float(sums.x), float(sums.y)}, slots);
}

template <class Format>
__device__ void store_factors(const Runs &r, float mean, float rstd) {
    for (auto c = int64_t(threadIdx.x); c < r.n.channels; c += MERGING_THREADS) {
        int64_t channel = blockIdx.x % unsigned(r.n.groups) * r.n.channels + c;
        Factors f = parameters_of<Format>(r.n, channel);
        r.factors[blockIdx.x * r.n.channels + c] = {mean, rstd, f.gamma, f.beta};
    }
}

template <class Format>
__global__ void __launch_bounds__(MERGING_THREADS) merge_moments(const Runs r) {
    __shared__ float2 slots[2][MERGING_THREADS / WARP];
    let_next_kernel_start();
    wait_for_earlier_kernels();
    auto of_mean = [](float2 own, int, float share) {
        return float2{own.x * share, own.y * share};
    };
    float2 moments = sum_over_group(r, slots[0], of_mean);
    auto between_members = [&](float2 own, int, float share) {
        return float2{(own.x - moments.x) * (own.x - moments.x) * share, 0};
    };
    moments.y += sum_over_group(r, slots[1], between_members).x;
    store_factors<Format>(r, moments.x, rstd_of(r.n, moments.y));
    if (threadIdx.x == 0)
        save_statistics(r.n, blockIdx.x, moments.x, moments.y, r.moments);
}

template <class Format, bool SILU>
__global__ void __launch_bounds__(THREADS) normalize(const Runs r) {
    using Values = Floats<Format>;
    const Share at(r);
    wait_for_earlier_kernels();
    if (!at.steps)
        return;
    Factors f[Values::COUNT];
    at.load(r, r.factors, f);
    for_each_step_from_the_end(
        at, [&](int step) { return __ldcs(at.in(r.n.x, step)); },
        [&](int step, Pack pack) {
            Values x(pack);
            FOR_EACH (i, Values::COUNT)
                x[i] = f[i].template y<SILU>(x[i]);
            __stcs(at.in(r.n.y, step), x.packed());
        });
}

struct PackPair {
    Pack x, dy;
};

__device__ float statistic(const Array &tensor, int64_t group) {
    return static_cast<const float *>(tensor.data)[group];
}

// A run's channel reduces to its sums of dy and of dy * xhat.
template <class Format, bool SILU>
__global__ void __launch_bounds__(THREADS) sum_gradients(const Runs r) {
    using Values = Floats<Format>;
    const Share at(r);
    wait_for_earlier_kernels();
    Factors f[Values::COUNT];
    FOR_EACH (i, Values::COUNT) {
        int channel = min(at.pack * Values::COUNT + i, r.channels - 1);
        int64_t first_group = r.n.across_batch ? 0 : at.sample * r.n.groups;
        f[i] = saved_factors<Format>(r.n, first_group + channel / int(r.n.channels), channel);
    }
    float2 own[Values::COUNT] = {};
    for_each_step(
        at,
        [&](int step) {
            return PackPair{*at.in(r.n.x, step), *at.in(r.n.dy, step)};
        },
        [&](int, PackPair packs) {
            Values x(packs.x);
            Values dy(packs.dy);
            FOR_EACH (i, Values::COUNT)
                f[i].template add_terms<SILU>(x[i], dy[i], own[i]);
        });
    publish(r, own, [&](auto of_row) {
        float2 sums = {0, 0};
        for (unsigned row = 0; row < blockDim.y; row++)
            sums = {sums.x + of_row(row).x, sums.y + of_row(row).y};
        return sums;
    });
}

__device__ void finish_channel(const Runs &r, int channel, float2 *slots) {
    double2 sums = {0, 0};
#pragma unroll 4
    for (int64_t run = threadIdx.x; run < r.n.samples * r.per_sample; run += MERGING_THREADS) {
        float2 own = r.reduced[run * r.channels + channel];
        sums = {sums.x + own.x, sums.y + own.y};
    }
    float2 total = team_sum(float2{float(sums.x), float(sums.y)}, slots);
    if (threadIdx.x == 0) {
        put(&r.n.dbeta, channel, total.x);
        put(&r.n.dgamma, channel, total.y);
    }
}

// There is a block for each group, and after those one for each channel.
template <class Format>
__global__ void __launch_bounds__(MERGING_THREADS) merge_gradients(const Runs r) {
    __shared__ float2 slots[MERGING_THREADS / WARP];
    let_next_kernel_start();
    wait_for_earlier_kernels();
    if (blockIdx.x >= r.n.count) {
        finish_channel(r, int(blockIdx.x - r.n.count), slots);
        return;
    }
    float2 sums = sum_over_group(r, slots, [&](float2 own, int channel, float) {
        float gamma = gamma_of<Format>(r.n, channel);
        return float2{own.x * gamma, own.y * gamma};
    });
    store_factors<Format>(r, statistic(r.n.mean, blockIdx.x), statistic(r.n.rstd, blockIdx.x));
    for (auto c = int64_t(threadIdx.x); c < r.n.channels; c += MERGING_THREADS)
        r.gradient_means[blockIdx.x * r.n.channels + c] = {sums.x / float(r.n.size),
                                                           sums.y / float(r.n.size)};
}

// Marking x and dy as read for the last time measures faster only if both are CACHED whole.
template <class Format, bool SILU, bool CACHED>
__global__ void __launch_bounds__(THREADS) differentiate(const Runs r) {
    using Values = Floats<Format>;
    const Share at(r);
    wait_for_earlier_kernels();
    if (!at.steps)
        return;
    Factors f[Values::COUNT];
    float2 means[Values::COUNT];
    at.load(r, r.factors, f);
    at.load(r, r.gradient_means, means);
    auto load = [](const Pack *pack) { return CACHED ? __ldcs(pack) : *pack; };
    for_each_step_from_the_end(
        at,
        [&](int step) {
            return PackPair{load(at.in(r.n.x, step)), load(at.in(r.n.dy, step))};
        },
        [&](int step, PackPair packs) {
            Values x(packs.x);
            Values dy(packs.dy);
            FOR_EACH (i, Values::COUNT)
                dy[i] = f[i].template dx<SILU>(x[i], dy[i], means[i]);
            __stcs(at.in(r.n.dx, step), dy.packed());
        });
}

struct Geometry {
    Grid grid; // a block is packs by positions
    int64_t length, per_sample;

    explicit Geometry(const nc_call *c) {
        int64_t packs = c->channels / pack_length(c);
        int64_t tiles = divided_up(packs, packs % NARROW_PACKS ? WARP : NARROW_PACKS);
        dim3 &block = grid.threads;
        block.x = unsigned(divided_up(packs, tiles));
        block.y = THREADS / block.x;
        int64_t per_processor = c->dy.data && c->x.dtype != NC_F32
                                    ? BLOCKS_PER_PROCESSOR_IN_16_BIT_BACKWARD
                                    : BLOCKS_PER_PROCESSOR;
        int64_t wanted = std::max(per_processor * processors() / (c->batch * tiles), int64_t(1));
        length = std::clamp(divided_up(c->spatial, wanted), FEWEST_STEPS * block.y,
                            MOST_STEPS * block.y);
        per_sample = divided_up(c->spatial, length);
        grid.blocks = dim3(unsigned(c->batch * per_sample), unsigned(tiles));
    }
};

Runs runs_of(const nc_call *call, const Geometry &g, void *moments) {
    Norm n = norm_of(call);
    return {n,
            int(call->channels),
            int(call->channels / pack_length(call)),
            int(g.length),
            int(g.per_sample),
            int(n.size / n.positions * g.per_sample),
            scratch_for<float2>(call, call->batch * g.per_sample * call->channels),
            scratch_for<Factors>(call, n.count * n.channels),
            call->dy.data ? scratch_for<float2>(call, n.count * n.channels) : nullptr,
            static_cast<float2 *>(moments)};
}

bool takes(const nc_call *c) {
    return has_channels_last_in_packs(c) && c->channels <= MOST_CHANNELS &&
           (c->batch * Geometry(c).per_sample + 1) * c->channels <= INT32_MAX;
}

nc_status forward(const nc_call *call, void *moments) {
    const Geometry g(call);
    Runs r = runs_of(call, g, moments);
    if (!r.reduced || !r.factors)
        return NC_UNSUPPORTED;
    with_activation(call, [&](auto format, auto silu) {
        using Format = decltype(format);
        launch_early(measure<Format>, g.grid, call, r);
        launch_early(merge_moments<Format>, {unsigned(r.n.count), MERGING_THREADS}, call, r);
        launch_early(normalize<Format, silu.value>, g.grid, call, r);
    });
    return NC_OK;
}

nc_status backward(const nc_call *call) {
    const Geometry g(call);
    Runs r = runs_of(call, g, nullptr);
    if (!r.reduced || !r.factors || !r.gradient_means)
        return NC_UNSUPPORTED;
    int64_t read_bytes = call->batch * call->spatial * r.packs * int64_t(sizeof(PackPair));
    with_activation(call, [&](auto format, auto silu) {
        using Format = decltype(format);
        launch_early(sum_gradients<Format, silu.value>, g.grid, call, r);
        launch_early(merge_gradients<Format>, {unsigned(r.n.count + r.channels), MERGING_THREADS},
                     call, r);
        auto kernel = read_bytes <= cache_bytes() ? differentiate<Format, silu.value, true>
                                                  : differentiate<Format, silu.value, false>;
        if (call->dx.data)
            launch_early(kernel, g.grid, call, r);
    });
    return NC_OK;
}

} // namespace

const Path CHANNELS_LAST = {takes, forward, backward};
