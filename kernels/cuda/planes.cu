// Group, instance and batch norm in two passes, for groups that are too large to hold. A block
// takes a plane: one channel of one sample. The first pass reduces each plane to two numbers, and
// the second merges those of a group and writes the output.
#include "channels.cuh"

namespace {

constexpr int THREADS = 128;

// Larger planes, or more in a group, make long chains of roundings.
constexpr int64_t MOST_POSITIONS = 1 << 16, MOST_MEMBERS = 1 << 10;

struct Planes {
    Norm n;
    int packs;       // of one plane
    int members;     // the planes of one group
    float2 *reduced; // for each plane
    float2 *moments;
};

// A plane, and the group that it belongs to.
struct Place {
    unsigned plane, channel, group, first_member, member_step;

    __device__ Place(const Planes &p, unsigned of_plane) : plane(of_plane) {
        auto channels = unsigned(p.n.groups * p.n.channels);
        channel = plane % channels;
        group = p.n.across_batch ? channel : plane / p.members;
        first_member = p.n.across_batch ? group : group * p.members;
        member_step = p.n.across_batch ? channels : 1;
    }
    __device__ Pack *in(const Planes &p, const Array &tensor) const {
        return static_cast<Pack *>(tensor.data) + int64_t(plane) * p.packs;
    }
    __device__ unsigned member(int number) const {
        return first_member + number * member_step;
    }
};

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is declared
#define FOR_EACH_PACK(k, p)                                                                        \
    _Pragma("unroll 4") for (int k = int(threadIdx.x); (k) < (p).packs; (k) += THREADS)
// NOLINTEND(bugprone-macro-parentheses)

// A second pass starts from the end, which the first has left in cache.
__device__ unsigned block_from_the_end() {
    return gridDim.x - 1 - blockIdx.x;
}

// A plane reduces to its mean and its variance.
template <class Format>
__global__ void __launch_bounds__(THREADS) measure(const Planes p) {
    using Values = Floats<Format>;
    __shared__ float slots[2][THREADS / WARP];
    const Pack *x = Place(p, blockIdx.x).in(p, p.n.x);
    wait_for_earlier_kernels();
    float sum = 0;
    FOR_EACH_PACK (k, p) {
        Values values(x[k]);
        FOR_EACH (i, Values::COUNT)
            sum += values[i];
    }
    float mean = team_sum(sum, slots[0]) / float(p.n.positions);
    float squares = 0;
    FOR_EACH_PACK (k, p) {
        Values values(x[k]);
        FOR_EACH (i, Values::COUNT)
            squares += (values[i] - mean) * (values[i] - mean);
    }
    squares = team_sum(squares, slots[1]);
    if (threadIdx.x == 0)
        p.reduced[blockIdx.x] = {mean, squares / float(p.n.positions)};
}

// Each warp works it out for itself, which needs no barrier.
__device__ float2 merged_moments(const Planes &p, const Place &at) {
    float means = 0;
    for (int m = int(threadIdx.x) % WARP; m < p.members; m += WARP)
        means += p.reduced[at.member(m)].x;
    float mean = warp_sum(means) / float(p.members);
    float variances = 0;
    for (int m = int(threadIdx.x) % WARP; m < p.members; m += WARP) {
        float2 own = p.reduced[at.member(m)];
        variances += own.y + (own.x - mean) * (own.x - mean);
    }
    return {mean, warp_sum(variances) / float(p.members)};
}

template <class Format, bool SILU>
__global__ void __launch_bounds__(THREADS) normalize(const Planes p) {
    using Values = Floats<Format>;
    const Place at(p, block_from_the_end());
    wait_for_earlier_kernels();
    Factors f = parameters_of<Format>(p.n, at.channel);
    float2 moments = merged_moments(p, at);
    f.mean = moments.x;
    f.rstd = rstd_of(p.n, moments.y);
    if (threadIdx.x == 0 && at.plane == at.first_member)
        save_statistics(p.n, at.group, moments.x, moments.y, p.moments);
    FOR_EACH_PACK (k, p) {
        Values x(__ldcs(at.in(p, p.n.x) + k));
        FOR_EACH (i, Values::COUNT)
            x[i] = f.y<SILU>(x[i]);
        __stcs(at.in(p, p.n.y) + k, x.packed());
    }
}

// A plane reduces to its sums of dy and of dy * xhat.
template <class Format, bool SILU>
__global__ void __launch_bounds__(THREADS) sum_gradients(const Planes p) {
    using Values = Floats<Format>;
    __shared__ float2 slots[THREADS / WARP];
    const Place at(p, blockIdx.x);
    wait_for_earlier_kernels();
    const Factors f = saved_factors<Format>(p.n, at.group, at.channel);
    float2 sums = {0, 0};
    FOR_EACH_PACK (k, p) {
        Values x(at.in(p, p.n.x)[k]);
        Values dy(at.in(p, p.n.dy)[k]);
        FOR_EACH (i, Values::COUNT)
            f.add_terms<SILU>(x[i], dy[i], sums);
    }
    sums = team_sum(sums, slots);
    if (threadIdx.x == 0)
        p.reduced[at.plane] = sums;
}

// The sums of w and of w * xhat over the group.
template <class Format>
__device__ float2 merged_sums(const Planes &p, const Place &at) {
    auto channels = unsigned(p.n.groups * p.n.channels);
    float2 sums = {0, 0};
    for (int m = int(threadIdx.x) % WARP; m < p.members; m += WARP) {
        float gamma = gamma_of<Format>(p.n, at.member(m) % channels);
        float2 own = p.reduced[at.member(m)];
        sums = {sums.x + gamma * own.x, sums.y + gamma * own.y};
    }
    return warp_sum(sums);
}

template <class Format, bool SILU>
__global__ void __launch_bounds__(THREADS) differentiate(const Planes p) {
    using Values = Floats<Format>;
    const Place at(p, block_from_the_end());
    wait_for_earlier_kernels();
    const Factors f = saved_factors<Format>(p.n, at.group, at.channel);
    float2 sums = merged_sums<Format>(p, at);
    const float2 means = {sums.x / float(p.n.size), sums.y / float(p.n.size)};
    FOR_EACH_PACK (k, p) {
        Values x(__ldcs(at.in(p, p.n.x) + k));
        Values dy(__ldcs(at.in(p, p.n.dy) + k));
        FOR_EACH (i, Values::COUNT)
            dy[i] = f.dx<SILU>(x[i], dy[i], means);
        __stcs(at.in(p, p.n.dx) + k, dy.packed());
    }
}

Planes planes_of(const nc_call *call, void *moments) {
    Norm n = norm_of(call);
    return {n, int(n.positions / pack_length(call)), int(n.size / n.positions),
            scratch_for<float2>(call, call->batch * call->channels),
            static_cast<float2 *>(moments)};
}

void launch(void (*kernel)(Planes), const nc_call *call, const Planes &p) {
    launch_early(kernel, {unsigned(call->batch * call->channels), THREADS}, call, p);
}

bool takes(const nc_call *c) {
    Norm n = norm_of(c);
    return has_planes_of_packs(c) && n.positions <= MOST_POSITIONS &&
           n.size / n.positions <= MOST_MEMBERS;
}

nc_status forward(const nc_call *call, void *moments) {
    Planes p = planes_of(call, moments);
    if (!p.reduced)
        return NC_UNSUPPORTED;
    with_activation(call, [&](auto format, auto silu) {
        launch(measure<decltype(format)>, call, p);
        launch(normalize<decltype(format), silu.value>, call, p);
    });
    return NC_OK;
}

nc_status backward(const nc_call *call) {
    Planes p = planes_of(call, nullptr);
    if (!p.reduced)
        return NC_UNSUPPORTED;
    with_activation(call, [&](auto format, auto silu) {
        launch(sum_gradients<decltype(format), silu.value>, call, p);
        if (call->dx.data)
            launch(differentiate<decltype(format), silu.value>, call, p);
    });
    sum_channel_parts(call, p.reduced, call->batch, 1);
    return NC_OK;
}

} // namespace

const Path PLANES = {takes, forward, backward};
