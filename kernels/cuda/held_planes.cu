// Group, instance and batch norm in one pass over device memory. A cluster of blocks holds a group
// in shared memory. Each warp takes a segment of one plane, which is one channel of one sample.
#include "channels.cuh"

namespace {

constexpr int MOST_WARPS = 16;

// A warp that holds fewer packs does not pay for its sums, and longer segments measure slower.
// Between the two, a small call gets short segments, so that each multiprocessor has enough warps
// to keep its loads in flight.
constexpr int64_t FEWEST_PACKS_IN_WARP = 256, MOST_PACKS_IN_WARP = 800, WARPS_PER_PROCESSOR = 16;

struct Segments {
    Norm n;
    int packs;     // of one plane
    int length;    // in packs, of every segment but a plane's last
    int per_plane; // and so per_plane * members in a group
    int members;
    Cluster cluster;
    float2 *moments;
    float2 *sums; // for each segment of each plane
};

// A warp's share. Those past the group's last have no packs.
struct Segment {
    unsigned group, channel;
    int packs;
    int64_t number, first;

    __device__ explicit Segment(const Segments &s) : group(s.cluster.number()) {
        auto channels = unsigned(s.n.groups * s.n.channels);
        unsigned in_group = s.cluster.rank() * blockDim.y + threadIdx.y;
        unsigned member = min(in_group / s.per_plane, unsigned(s.members - 1));
        auto in_plane = int(in_group - member * s.per_plane);
        unsigned plane = s.n.across_batch ? member * channels + group : group * s.members + member;
        channel = plane % channels;
        packs = max(min(s.packs - in_plane * s.length, s.length), 0);
        number = int64_t(plane) * s.per_plane + in_plane;
        first = int64_t(plane) * s.packs + int64_t(in_plane) * s.length;
    }
    __device__ Pack *in(const Array &tensor) const {
        return static_cast<Pack *>(tensor.data) + first;
    }
};

// A lane reads only the packs that it has fetched itself, so there is no need for a barrier.
// NOLINTBEGIN(bugprone-macro-parentheses): the argument is declared
#define FOR_EACH_PACK(k, at)                                                                       \
    _Pragma("unroll 2") for (int k = int(threadIdx.x); (k) < (at).packs; (k) += WARP)
// NOLINTEND(bugprone-macro-parentheses)

// One warp's work: sums what `term` makes of the numbers that each warp of the cluster has left.
template <class Number, class Term>
__device__ float2 sum_over_cluster(const Cluster &cluster, const Number *left, Term term) {
    float2 sums = {0, 0};
#pragma unroll 4
    for (unsigned warp = threadIdx.x; warp < cluster.size * blockDim.y; warp += WARP) {
        float2 own = term(cluster.read(left + warp % blockDim.y, warp / blockDim.y));
        sums = {sums.x + own.x, sums.y + own.y};
    }
    return warp_sum(sums);
}

template <class Values>
__device__ Moments moments_of(const Segment &at, const Pack *held) {
    auto count = float(at.packs * Values::COUNT);
    float sum = 0;
    FOR_EACH_PACK (k, at) {
        Values x(held[k]);
        FOR_EACH (i, Values::COUNT)
            sum += x[i];
    }
    float mean = warp_sum(sum) / fmaxf(count, 1);
    float squares = 0;
    FOR_EACH_PACK (k, at) {
        Values x(held[k]);
        FOR_EACH (i, Values::COUNT)
            squares += (x[i] - mean) * (x[i] - mean);
    }
    return {count, mean, warp_sum(squares) / fmaxf(count, 1)};
}

__device__ float2 merged_moments(const Segments &s, const Moments *of_warps) {
    float inverse_size = 1 / float(s.n.size);
    float2 moments = sum_over_cluster(s.cluster, of_warps, [&](Moments own) {
        float share = own.count * inverse_size;
        return float2{own.mean * share, own.variance * share};
    });
    float2 between = sum_over_cluster(s.cluster, of_warps, [&](Moments own) {
        float apart = own.mean - moments.x;
        return float2{apart * (own.count * inverse_size) * apart, 0};
    });
    return {moments.x, moments.y + between.x};
}

template <class Format, bool SILU>
__global__ void __launch_bounds__(MOST_WARPS *WARP) normalize(const Segments s) {
    using Values = Floats<Format>;
    extern __shared__ Pack all_held[];
    __shared__ Moments of_warps[MOST_WARPS];
    __shared__ float2 of_group;
    const Segment at(s);
    Pack *held = all_held + size_t(threadIdx.y) * s.length;
    wait_for_earlier_kernels();
    FOR_EACH_PACK (k, at)
        copy_later(held + k, at.in(s.n.x) + k);
    Factors f = parameters_of<Format>(s.n, at.channel);
    wait_for_copies();
    Moments own = moments_of<Values>(at, held);
    if (threadIdx.x == 0)
        of_warps[threadIdx.y] = own;
    s.cluster.sync();
    if (threadIdx.y == 0) {
        float2 merged = merged_moments(s, of_warps);
        if (threadIdx.x == 0)
            of_group = merged;
    }
    s.cluster.arrive();
    __syncthreads();
    f.mean = of_group.x;
    f.rstd = rstd_of(s.n, of_group.y);
    FOR_EACH_PACK (k, at) {
        Values x(held[k]);
        FOR_EACH (i, Values::COUNT)
            x[i] = f.y<SILU>(x[i]);
        __stcs(at.in(s.n.y) + k, x.packed());
    }
    if (threadIdx.x == 0 && threadIdx.y == 0 && s.cluster.rank() == 0)
        save_statistics(s.n, at.group, of_group.x, of_group.y, s.moments);
    s.cluster.wait();
}

struct alignas(16) GradientSums {
    float2 plain, scaled; // of dy and dy * xhat; and the same times gamma
};

// One warp's work. A group of batch norm is a whole channel, so its sums are dbeta and dgamma.
__device__ void finish_channel(const Segments &s, unsigned channel, const GradientSums *of_warps) {
    float2 total =
        sum_over_cluster(s.cluster, of_warps, [](GradientSums own) { return own.plain; });
    if (threadIdx.x == 0) {
        put(&s.n.dbeta, channel, total.x);
        put(&s.n.dgamma, channel, total.y);
    }
}

template <class Format, bool SILU>
__global__ void __launch_bounds__(MOST_WARPS *WARP) differentiate(const Segments s) {
    using Values = Floats<Format>;
    extern __shared__ Pack all_held[]; // NOLINT(readability-redundant-declaration): its own
    __shared__ GradientSums of_warps[MOST_WARPS];
    __shared__ float2 of_group;
    const Segment at(s);
    Pack *held_x = all_held + size_t(threadIdx.y) * 2 * s.length;
    Pack *held_dy = held_x + s.length;
    wait_for_earlier_kernels();
    // They go ahead of the tensors, so that they do not queue behind them.
    const Factors f = saved_factors<Format>(s.n, at.group, at.channel);
    FOR_EACH_PACK (k, at) {
        copy_later(held_x + k, at.in(s.n.x) + k);
        copy_later(held_dy + k, at.in(s.n.dy) + k);
    }
    wait_for_copies();
    float2 sums = {0, 0};
    FOR_EACH_PACK (k, at) {
        Values x(held_x[k]);
        Values dy(held_dy[k]);
        FOR_EACH (i, Values::COUNT)
            f.add_terms<SILU>(x[i], dy[i], sums);
    }
    sums = warp_sum(sums);
    if (threadIdx.x == 0)
        of_warps[threadIdx.y] = {sums, {sums.x * f.gamma, sums.y * f.gamma}};
    s.cluster.sync();
    if (threadIdx.y == 0) {
        float2 all =
            sum_over_cluster(s.cluster, of_warps, [](GradientSums own) { return own.scaled; });
        if (threadIdx.x == 0)
            of_group = {all.x / float(s.n.size), all.y / float(s.n.size)};
    }
    if (s.n.across_batch && threadIdx.y == blockDim.y - 1 && s.cluster.rank() == 0)
        finish_channel(s, at.channel, of_warps);
    s.cluster.arrive();
    __syncthreads();
    if (!s.n.across_batch && threadIdx.x == 0 && at.packs)
        s.sums[at.number] = sums;
    const float2 means = of_group;
    FOR_EACH_PACK (k, at) {
        Values x(held_x[k]);
        Values dy(held_dy[k]);
        FOR_EACH (i, Values::COUNT)
            dy[i] = f.dx<SILU>(x[i], dy[i], means);
        if (s.n.dx.data)
            at.in(s.n.dx)[k] = dy.packed(); // __stcs measures slower in small f32 batch norms
    }
    s.cluster.wait();
}

struct Geometry {
    int64_t packs, members, length, per_plane, cluster, warps, shared_bytes;

    explicit Geometry(const nc_call *c) {
        static const int64_t largest_cluster =
            is_for_hopper(normalize<F32, false>) ? MOST_IN_CLUSTER : 1;
        Norm n = norm_of(c);
        packs = n.positions / pack_length(c);
        members = n.size / n.positions;
        int64_t held = packs * held_tensors(c);
        int64_t in_warp =
            std::clamp(n.count * members * held / (WARPS_PER_PROCESSOR * processors()),
                       FEWEST_PACKS_IN_WARP, MOST_PACKS_IN_WARP);
        int64_t most_per_plane = std::max(largest_cluster * MOST_WARPS / members, int64_t(1));
        // It is even, so that no two warps share a 32-byte sector.
        length = 2 * divided_up(packs, 2 * std::min(divided_up(held, in_warp), most_per_plane));
        per_plane = divided_up(packs, length);
        int64_t segments = members * per_plane;
        int64_t warp_bytes = length * held_tensors(c) * int64_t(sizeof(Pack));
        int64_t wanted_warps =
            std::clamp(most_held_bytes() / warp_bytes, int64_t(1), int64_t(MOST_WARPS));
        cluster = std::min(divided_up(segments, wanted_warps), largest_cluster);
        warps = divided_up(segments, cluster);
        shared_bytes = warps * warp_bytes;
    }
    Grid grid(const Norm &n) const {
        return {unsigned(n.count * cluster), dim3(WARP, unsigned(warps)), size_t(shared_bytes),
                unsigned(cluster)};
    }
};

Segments segments_of(const nc_call *call, const Geometry &g) {
    return {norm_of(call),  int(g.packs),          int(g.length), int(g.per_plane),
            int(g.members), {unsigned(g.cluster)}, nullptr,       nullptr};
}

bool takes(const nc_call *c) {
    if (!has_planes_of_packs(c))
        return false;
    const Geometry g(c);
    return g.warps <= MOST_WARPS && g.shared_bytes <= most_held_bytes() &&
           norm_of(c).count * g.cluster <= INT32_MAX;
}

nc_status forward(const nc_call *call, void *moments) {
    const Geometry g(call);
    Segments s = segments_of(call, g);
    s.moments = static_cast<float2 *>(moments);
    with_activation(call, [&](auto format, auto silu) {
        launch_early(normalize<decltype(format), silu.value>, g.grid(s.n), call, s);
    });
    return NC_OK;
}

nc_status backward(const nc_call *call) {
    const Geometry g(call);
    Segments s = segments_of(call, g);
    s.sums = scratch_for<float2>(call, call->batch * call->channels * g.per_plane);
    if (!s.sums)
        return NC_UNSUPPORTED;
    with_activation(call, [&](auto format, auto silu) {
        launch_early(differentiate<decltype(format), silu.value>, g.grid(s.n), call, s);
    });
    if (!s.n.across_batch)
        sum_channel_parts(call, s.sums, call->batch, s.per_plane);
    return NC_OK;
}

} // namespace

const Path HELD_PLANES = {takes, forward, backward};
