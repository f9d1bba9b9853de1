// Group, instance and batch norm with the channels last, in one pass over device memory. A tile is
// some whole groups: neighbouring channels, at all the positions of a sample, or in batch norm of
// every sample. A cluster holds a tile in shared memory, with a run of positions in each block.
#include <numeric>

#include "channels.cuh"

namespace {

// With four, each lane of a backward has enough steps to pay for its sums.
constexpr int MOST_WARPS = 8, FEWEST_WARPS = 4;
constexpr int MOST_CHANNELS = FEWEST_WARPS * WARP; // of a tile, each of which needs a thread

// Of what a block holds. Four of the largest fit a Hopper multiprocessor. A small call gets short
// runs, so that there are that many for each.
constexpr int64_t FEWEST_BYTES = 8 << 10, WANTED_BYTES = 51 << 10, BLOCKS_PER_PROCESSOR = 4;

struct Tiles {
    Norm n;
    int channels, packs; // of one position of a tile
    int per_sample;
    int positions, length; // of a tile, and of every run but its last
    Cluster cluster;
    float2 *moments;
    float2 *sums; // for each channel of each sample
};

// A block's share.
struct Run {
    int64_t sample, first, stride; // the last two in packs
    int first_channel, length;

    __device__ explicit Run(const Tiles &t)
        : sample(t.cluster.number() / t.per_sample), stride(int64_t(t.packs) * t.per_sample) {
        auto tile = int(t.cluster.number() % t.per_sample);
        int start = int(t.cluster.rank()) * t.length;
        first = (sample * t.positions + start) * stride + int64_t(tile) * t.packs;
        first_channel = tile * t.channels;
        length = min(t.positions - start, t.length);
    }
    __device__ int64_t group_of(const Tiles &t, int channel) const {
        return sample * t.n.groups + (first_channel + channel) / int(t.n.channels);
    }
};

// A thread keeps to one pack of channels, and reads only what it has fetched itself. The lanes of a
// warp stand in rows, one for each position, and those left over are idle.
struct Share {
    int packs, rows, row, pack; // `rows` and `row` are within the warp
    int steps, entry, entry_step;
    int64_t offset, offset_step;

    __device__ Share(const Tiles &t, const Run &run)
        : packs(t.packs), rows(WARP / packs), row(int(threadIdx.x) / packs),
          pack(int(threadIdx.x) % packs) {
        int position = int(threadIdx.y) * rows + row;
        int apart = int(blockDim.y) * rows;
        steps = row < rows ? (run.length + apart - 1 - position) / apart : 0;
        entry = position * packs + pack;
        entry_step = apart * packs;
        offset = run.first + position * run.stride + pack;
        offset_step = apart * run.stride;
    }
    // Calls `visit` with each step's number, its entry among those held, and its offset in a
    // tensor.
    template <class Visit>
    __device__ void for_each(Visit visit) const {
#pragma unroll 2
        for (int step = 0; step < steps; step++)
            visit(step, entry + step * entry_step, offset + step * offset_step);
    }
    // Calls `take` with each distance between lanes of a tree that ends in the warp's first row,
    // and with whether the lane that far on has a part to give.
    template <class Take>
    __device__ void fold_rows(Take take) const {
        for (int apart = 1; apart < rows; apart *= 2)
            take(apart * packs, row + apart < rows);
    }
};

__device__ float from_lane_ahead(float value, int distance) {
    return __shfl_down_sync(0xffffffff, value, distance);
}

__device__ Pack *pack_in(const Array &tensor, int64_t offset) {
    return static_cast<Pack *>(tensor.data) + offset;
}

// What a block keeps of each channel of its tile, after the tensors that it holds.
struct Tables {
    Factors *factors;
    Moments *of_run; // which the cluster reads
    float2 *of_warps;

    __device__ Tables(const Tiles &t, Pack *end_of_held)
        : factors(reinterpret_cast<Factors *>(end_of_held)),
          of_run(reinterpret_cast<Moments *>(factors + t.channels)),
          of_warps(reinterpret_cast<float2 *>(of_run + t.channels)) {}
    static int64_t bytes(int64_t channels, int64_t warps) {
        return channels * int64_t(sizeof(Factors) + sizeof(Moments) + warps * sizeof(float2));
    }
};

template <class Part>
__device__ Moments merged(int parts, Part part) {
    float count = 0;
    float sum = 0;
#pragma unroll 8
    for (int i = 0; i < parts; i++) {
        Moments own = part(i);
        count += own.count;
        sum += own.count * own.mean;
    }
    float per_element = __frcp_rn(count);
    float mean = sum * per_element;
    float variance = 0;
#pragma unroll 8
    for (int i = 0; i < parts; i++) {
        Moments own = part(i);
        float share = own.count * per_element;
        variance += share * own.variance + (own.mean - mean) * share * (own.mean - mean);
    }
    return {count, mean, variance};
}

template <class Part>
__device__ float2 summed(int parts, Part part) {
    float2 all = {0, 0};
#pragma unroll 8
    for (int i = 0; i < parts; i++) {
        float2 own = part(i);
        all = {all.x + own.x, all.y + own.y};
    }
    return all;
}

// Leaves the warp's count, and the mean and the variance of each of its channels.
template <class Values>
__device__ void measure(const Share &at, const Pack *held, float *count_of_warp, float2 *of_warp) {
    float2 own[Values::COUNT] = {}; // the mean, and the sum of squares about it
    at.for_each([&](int step, int entry, int64_t) {
        Values x(held[entry]);
        float weight = __fdividef(1, float(step + 1));
        FOR_EACH (i, Values::COUNT)
            take_in(x[i], weight, own[i]);
    });
    auto count = float(at.steps);
    at.fold_rows([&](int distance, bool gives) {
        float more = from_lane_ahead(count, distance);
        float share = __fdividef(more, fmaxf(count + more, 1));
        FOR_EACH (i, Values::COUNT) {
            float apart = from_lane_ahead(own[i].x, distance) - own[i].x;
            float squares = from_lane_ahead(own[i].y, distance);
            if (gives)
                own[i] = {own[i].x + apart * share,
                          own[i].y + squares + apart * share * count * apart};
        }
        count += gives ? more : 0;
    });
    if (threadIdx.x == 0)
        *count_of_warp = count;
    float per_element = __frcp_rn(fmaxf(count, 1));
    FOR_EACH (i, Values::COUNT)
        if (at.row == 0)
            of_warp[at.pack * Values::COUNT + i] = {own[i].x, own[i].y * per_element};
}

template <class Format, bool SILU>
__global__ void __launch_bounds__(MOST_WARPS *WARP, BLOCKS_PER_PROCESSOR) normalize(const Tiles t) {
    using Values = Floats<Format>;
    extern __shared__ Pack held[];
    __shared__ float counts[MOST_WARPS];
    const Tables tables(t, held + size_t(t.length) * t.packs);
    auto *of_tile = reinterpret_cast<Moments *>(tables.of_warps); // once those have been read
    const Run run(t);
    const Share at(t, run);
    const auto channel = int(threadIdx.y * WARP + threadIdx.x); // of the tile
    const bool has_channel = channel < t.channels;
    wait_for_earlier_kernels();
    at.for_each(
        [&](int, int entry, int64_t offset) { copy_later(held + entry, pack_in(t.n.x, offset)); });
    Factors own = has_channel ? parameters_of<Format>(t.n, run.first_channel + channel) : Factors{};
    wait_for_copies();
    measure<Values>(at, held, counts + threadIdx.y,
                    tables.of_warps + size_t(threadIdx.y) * t.channels);
    __syncthreads();
    if (has_channel)
        tables.of_run[channel] = merged(int(blockDim.y), [&](int warp) {
            float2 part = tables.of_warps[warp * t.channels + channel];
            return Moments{counts[warp], part.x, part.y};
        });
    t.cluster.sync();
    if (has_channel) {
        Moments of_ranks[MOST_IN_CLUSTER];
        t.cluster.read_all(tables.of_run + channel, of_ranks);
        of_tile[channel] = merged(MOST_IN_CLUSTER, [&](int rank) { return of_ranks[rank]; });
    }
    t.cluster.arrive();
    __syncthreads();
    if (has_channel) {
        int first = channel - channel % int(t.n.channels);
        Moments all = merged(int(t.n.channels), [&](int c) { return of_tile[first + c]; });
        tables.factors[channel] = {all.mean, rstd_of(t.n, all.variance), own.gamma, own.beta};
        if (channel == first && t.cluster.rank() == 0)
            save_statistics(t.n, run.group_of(t, channel), all.mean, all.variance, t.moments);
    }
    __syncthreads();
    Factors f[Values::COUNT];
    FOR_EACH (i, Values::COUNT)
        f[i] = tables.factors[at.pack * Values::COUNT + i];
    at.for_each([&](int, int entry, int64_t offset) {
        Values x(held[entry]);
        FOR_EACH (i, Values::COUNT)
            x[i] = f[i].template y<SILU>(x[i]);
        __stcs(pack_in(t.n.y, offset), x.packed());
    });
    t.cluster.wait();
}

// Leaves the warp's sums of dy and of dy * xhat, for each of its channels.
template <class Values, bool SILU>
__device__ void sum_gradients(const Share &at, const Pack *held_x, const Pack *held_dy,
                              const Factors (&f)[Values::COUNT], float2 *of_warp) {
    float2 own[Values::COUNT] = {};
    at.for_each([&](int, int entry, int64_t) {
        Values x(held_x[entry]);
        Values dy(held_dy[entry]);
        FOR_EACH (i, Values::COUNT)
            f[i].template add_terms<SILU>(x[i], dy[i], own[i]);
    });
    at.fold_rows([&](int distance, bool gives) {
        FOR_EACH (i, Values::COUNT) {
            float2 more = {from_lane_ahead(own[i].x, distance),
                           from_lane_ahead(own[i].y, distance)};
            if (gives)
                own[i] = {own[i].x + more.x, own[i].y + more.y};
        }
    });
    FOR_EACH (i, Values::COUNT)
        if (at.row == 0)
            of_warp[at.pack * Values::COUNT + i] = own[i];
}

// A tile of batch norm has whole channels, so its sums are dbeta and dgamma.
__device__ void store_sums(const Tiles &t, const Run &run, int channel, float2 sums) {
    if (t.n.across_batch) {
        put(&t.n.dbeta, run.first_channel + channel, sums.x);
        put(&t.n.dgamma, run.first_channel + channel, sums.y);
    } else {
        t.sums[int64_t(t.cluster.number()) * t.channels + channel] = sums;
    }
}

template <class Format, bool SILU>
__global__ void __launch_bounds__(MOST_WARPS *WARP) differentiate(const Tiles t) {
    using Values = Floats<Format>;
    extern __shared__ Pack held_x[];
    Pack *held_dy = held_x + size_t(t.length) * t.packs;
    const Tables tables(t, held_dy + size_t(t.length) * t.packs);
    auto *of_run = reinterpret_cast<float2 *>(tables.of_run);
    float2 *scaled = tables.of_warps; // these two once those have been read
    float2 *means = scaled + t.channels;
    const Run run(t);
    const Share at(t, run);
    const auto channel = int(threadIdx.y * WARP + threadIdx.x);
    const bool has_channel = channel < t.channels;
    if (!t.n.across_batch) // for the sum over samples
        let_next_kernel_start();
    wait_for_earlier_kernels();
    Factors own = {};
    if (has_channel) // ahead of the tensors, so that it does not queue behind them
        own = saved_factors<Format>(t.n, run.group_of(t, channel), run.first_channel + channel);
    at.for_each([&](int, int entry, int64_t offset) {
        copy_later(held_x + entry, pack_in(t.n.x, offset));
        copy_later(held_dy + entry, pack_in(t.n.dy, offset));
    });
    if (has_channel)
        tables.factors[channel] = own;
    __syncthreads();
    Factors f[Values::COUNT];
    FOR_EACH (i, Values::COUNT)
        f[i] = tables.factors[at.pack * Values::COUNT + i];
    wait_for_copies();
    sum_gradients<Values, SILU>(at, held_x, held_dy, f,
                                tables.of_warps + size_t(threadIdx.y) * t.channels);
    __syncthreads();
    if (has_channel)
        of_run[channel] = summed(int(blockDim.y), [&](int warp) {
            return tables.of_warps[warp * t.channels + channel];
        });
    t.cluster.sync();
    if (has_channel) {
        float2 of_ranks[MOST_IN_CLUSTER];
        t.cluster.read_all(of_run + channel, of_ranks);
        float2 all = summed(MOST_IN_CLUSTER, [&](int rank) { return of_ranks[rank]; });
        scaled[channel] = {all.x * own.gamma, all.y * own.gamma};
        if (t.cluster.rank() == 0)
            store_sums(t, run, channel, all);
    }
    t.cluster.arrive();
    __syncthreads();
    if (has_channel) {
        int first = channel - channel % int(t.n.channels);
        float2 all = summed(int(t.n.channels), [&](int c) { return scaled[first + c]; });
        means[channel] = {all.x / float(t.n.size), all.y / float(t.n.size)};
    }
    __syncthreads();
    float2 own_means[Values::COUNT];
    FOR_EACH (i, Values::COUNT)
        own_means[i] = means[at.pack * Values::COUNT + i];
    at.for_each([&](int, int entry, int64_t offset) {
        Values x(held_x[entry]);
        Values dy(held_dy[entry]);
        FOR_EACH (i, Values::COUNT)
            dy[i] = f[i].template dx<SILU>(x[i], dy[i], own_means[i]);
        if (t.n.dx.data)
            __stcs(pack_in(t.n.dx, offset), dy.packed());
    });
    t.cluster.wait();
}

struct Geometry {
    int64_t channels, samples, positions, length, cluster, held_bytes, blocks, warps;

    Geometry(const nc_call *c, int64_t tile_channels) : channels(tile_channels) {
        static const int64_t largest_cluster =
            is_for_hopper(normalize<F32, false>) ? MOST_IN_CLUSTER : 1;
        bool across_batch = c->op == NC_BATCH_NORM;
        samples = across_batch ? 1 : c->batch;
        positions = across_batch ? c->batch * c->spatial : c->spatial;
        int64_t tiles = samples * (c->channels / channels);
        int64_t position_bytes =
            channels / pack_length(c) * int64_t(sizeof(Pack)) * held_tensors(c);
        int64_t tile_bytes = positions * position_bytes;
        int64_t wanted = std::clamp(tiles * tile_bytes / (BLOCKS_PER_PROCESSOR * processors()),
                                    FEWEST_BYTES, WANTED_BYTES);
        length = divided_up(positions, std::min(divided_up(tile_bytes, wanted), largest_cluster));
        cluster = divided_up(positions, length);
        held_bytes = length * position_bytes;
        blocks = tiles * cluster;
        warps = c->dy.data && blocks > 2 * int64_t(processors()) ? FEWEST_WARPS : MOST_WARPS;
    }
    Grid grid() const {
        return {unsigned(blocks), dim3(WARP, unsigned(warps)),
                size_t(held_bytes + Tables::bytes(channels, warps)), unsigned(cluster)};
    }
};

// The channels of a tile, or 0 if none will do. Each of its positions takes at least a 32-byte
// sector. Two sectors are worth larger blocks, and 32 channels measure fastest.
int64_t tile_channels(const nc_call *c) {
    constexpr int64_t PACKS_IN_SECTOR = 2, WANTED_CHANNELS = 32;
    const int64_t sector = PACKS_IN_SECTOR * pack_length(c);
    int64_t unit = std::lcm(norm_of(c).channels, int64_t(pack_length(c)));
    int64_t chosen = 0;
    for (int64_t channels = unit; channels <= MOST_CHANNELS; channels += unit) {
        if (c->channels % channels || channels < std::min(sector, c->channels))
            continue;
        const Geometry g(c, channels);
        int64_t most_bytes = chosen < 2 * sector ? most_held_bytes() : WANTED_BYTES;
        if (chosen &&
            (channels > WANTED_CHANNELS || g.held_bytes > most_bytes || g.blocks < processors()))
            break;
        chosen = channels;
    }
    return chosen;
}

Tiles tiles_of(const nc_call *call, const Geometry &g) {
    return {norm_of(call),
            int(g.channels),
            int(g.channels / pack_length(call)),
            int(call->channels / g.channels),
            int(g.positions),
            int(g.length),
            {unsigned(g.cluster)},
            nullptr,
            nullptr};
}

bool takes(const nc_call *c) {
    if (!has_channels_last_in_packs(c) || !tile_channels(c))
        return false;
    const Geometry g(c, tile_channels(c));
    return g.held_bytes <= most_held_bytes() && g.blocks <= INT32_MAX;
}

nc_status forward(const nc_call *call, void *moments) {
    const Geometry g(call, tile_channels(call));
    Tiles t = tiles_of(call, g);
    t.moments = static_cast<float2 *>(moments);
    with_activation(call, [&](auto format, auto silu) {
        launch_early(normalize<decltype(format), silu.value>, g.grid(), call, t);
    });
    return NC_OK;
}

nc_status backward(const nc_call *call) {
    const Geometry g(call, tile_channels(call));
    Tiles t = tiles_of(call, g);
    t.sums = scratch_for<float2>(call, g.samples * call->channels);
    if (!t.sums)
        return NC_UNSUPPORTED;
    with_activation(call, [&](auto format, auto silu) {
        launch_early(differentiate<decltype(format), silu.value>, g.grid(), call, t);
    });
    if (!t.n.across_batch)
        sum_channel_parts(call, t.sums, g.samples, 1);
    return NC_OK;
}

} // namespace

const Path HELD_CHANNELS_LAST = {takes, forward, backward};
