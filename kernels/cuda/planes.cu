// Group, instance and batch norm, with a team for each plane: one channel of one sample. One pass
// reduces each plane to two numbers, and a second merges those of a group and writes the output.
// Where a group's teams fit in a block, one kernel does both, and reads the planes again from
// cache.
#include "packs.cuh"

namespace {

constexpr int THREADS = 128;

// Smaller planes would leave a block idle. Larger ones, or more in a group, make long chains.
constexpr int64_t LEAST_POSITIONS = 128, MOST_POSITIONS = 1 << 16, MOST_MEMBERS = 1 << 10;

// A block takes a whole group only if that leaves enough blocks to go round.
constexpr int MOST_TEAMS = 8, FEWEST_BLOCKS = 128;
constexpr int MOST_WARPS = MOST_TEAMS * THREADS / WARP;

enum Passes { REDUCE = 1, APPLY = 2, BOTH = 3 };

struct Planes {
    Norm n;
    int packs;       // of one plane
    int members;     // the planes of one group
    float2 *reduced; // for each plane
    float *moments;
};

// A plane, and the group that it belongs to.
struct Place {
    unsigned plane, channel, group, first_member, member_step;

    // The second pass starts from the end, which the first has left in cache.
    __device__ Place(const Planes &p, Passes passes) {
        auto channels = unsigned(p.n.groups * p.n.channels);
        unsigned block = passes == APPLY ? gridDim.x - 1 - blockIdx.x : blockIdx.x;
        group = passes == BOTH ? block : p.n.across_batch ? block % channels : block / p.members;
        first_member = p.n.across_batch ? group : group * p.members;
        member_step = p.n.across_batch ? channels : 1;
        plane = passes == BOTH ? member(int(threadIdx.y)) : block;
        channel = plane % channels;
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

// The plane's mean, and its variance.
template <class Values>
__device__ float2 moments_of(const Planes &p, const Pack *x, float (*slots)[MOST_WARPS]) {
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
    return {mean, team_sum(squares, slots[1]) / float(p.n.positions)};
}

// Leaves a plane's two numbers where the other teams of its group will look.
template <Passes PASSES>
__device__ void publish(const Planes &p, const Place &at, float2 reduced) {
    if (threadIdx.x == 0)
        p.reduced[at.plane] = reduced;
    if (PASSES == BOTH && p.members > 1)
        __syncthreads();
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

template <class Format, Passes PASSES>
__global__ void __launch_bounds__(MOST_WARPS *WARP) normalize(const Planes p) {
    using Values = Floats<Format>;
    __shared__ float slots[2][MOST_WARPS];
    const Place at(p, PASSES);
    const Pack *x = at.in(p, p.n.x);
    auto gamma = float(get_or(&p.n.gamma, at.channel, 1));
    auto beta = float(get(&p.n.beta, at.channel));
    float2 moments = {0, 0};
    if (PASSES & REDUCE) {
        moments = moments_of<Values>(p, x, slots);
        publish<PASSES>(p, at, moments);
    }
    if (PASSES == REDUCE)
        return;
    if (p.members > 1)
        moments = merged_moments(p, at);
    float rstd = rsqrtf(moments.y + float(p.n.eps));
    if (threadIdx.x == 0 && at.plane == at.first_member) {
        put(&p.n.mean, at.group, moments.x);
        put(&p.n.rstd, at.group, rstd);
        if (p.moments)
            reinterpret_cast<float2 *>(p.moments)[at.group] = moments;
    }
    FOR_EACH_PACK (k, p) {
        Values values(__ldcs(x + k));
        FOR_EACH (i, Values::COUNT)
            values[i] = (values[i] - moments.x) * rstd * gamma + beta;
        __stcs(at.in(p, p.n.y) + k, values.packed());
    }
}

// The sums of w and of w * xhat over the group.
__device__ float2 merged_sums(const Planes &p, const Place &at) {
    auto channels = unsigned(p.n.groups * p.n.channels);
    float2 sums = {0, 0};
    for (int m = int(threadIdx.x) % WARP; m < p.members; m += WARP) {
        auto gamma = float(get_or(&p.n.gamma, at.member(m) % channels, 1));
        float2 own = p.reduced[at.member(m)];
        sums = {sums.x + gamma * own.x, sums.y + gamma * own.y};
    }
    return warp_sum(sums);
}

// One warp's work.
__device__ void finish_channel(const Planes &p, unsigned channel) {
    double dbeta = 0;
    double dgamma = 0;
    for (int64_t sample = threadIdx.x; sample < p.n.samples; sample += WARP) {
        float2 own = p.reduced[sample * p.n.groups * p.n.channels + channel];
        dbeta += own.x;
        dgamma += own.y;
    }
    float2 sums = {warp_sum(float(dbeta)), warp_sum(float(dgamma))};
    if (threadIdx.x == 0) {
        put(&p.n.dbeta, channel, sums.x);
        put(&p.n.dgamma, channel, sums.y);
    }
}

// A plane reduces to its sums of dy and of dy * xhat.
template <class Format, Passes PASSES>
__global__ void __launch_bounds__(MOST_WARPS *WARP) differentiate(const Planes p) {
    using Values = Floats<Format>;
    __shared__ float2 slots[MOST_WARPS];
    const Place at(p, PASSES);
    auto mean = static_cast<const float *>(p.n.mean.data)[at.group];
    auto rstd = static_cast<const float *>(p.n.rstd.data)[at.group];
    auto gamma = float(get_or(&p.n.gamma, at.channel, 1));
    float2 sums = {0, 0};
    if (PASSES & REDUCE) {
        FOR_EACH_PACK (k, p) {
            Values x(at.in(p, p.n.x)[k]);
            Values dy(at.in(p, p.n.dy)[k]);
            FOR_EACH (i, Values::COUNT)
                sums = {sums.x + dy[i], sums.y + dy[i] * ((x[i] - mean) * rstd)};
        }
        sums = team_sum(sums, slots);
        publish<PASSES>(p, at, sums);
    }
    if (PASSES == REDUCE)
        return;
    sums = p.members > 1 ? merged_sums(p, at) : float2{sums.x * gamma, sums.y * gamma};
    float mean_w = sums.x / float(p.n.size);
    float mean_w_xhat = sums.y / float(p.n.size);
    FOR_EACH_PACK (k, p) {
        Values x(__ldcs(at.in(p, p.n.x) + k));
        Values dy(__ldcs(at.in(p, p.n.dy) + k));
        FOR_EACH (i, Values::COUNT)
            dy[i] = rstd * (dy[i] * gamma - mean_w - (x[i] - mean) * rstd * mean_w_xhat);
        __stcs(at.in(p, p.n.dx) + k, dy.packed());
    }
    if (p.n.across_batch && at.plane == at.first_member && threadIdx.x < WARP)
        finish_channel(p,
                       at.channel); // its group is the whole channel, so nothing is still to come
}

__global__ void finish(const Planes p) {
    finish_channel(p, blockIdx.x);
}

Planes planes_of(const nc_call *call, void *moments) {
    Norm n = norm_of(call);
    return {
        n, int(n.positions / pack_length(call)), int(n.size / n.positions),
        static_cast<float2 *>(call->scratch(call, sizeof(float2) * call->batch * call->channels)),
        static_cast<float *>(moments)};
}

bool fits_a_block(const Planes &p) {
    return p.members == 1 || (p.members <= MOST_TEAMS && p.n.count >= FEWEST_BLOCKS);
}

void launch(void (*kernel)(Planes), const nc_call *call, const Planes &p, unsigned teams = 1) {
    auto blocks = unsigned(call->batch * call->channels) / teams;
    kernel<<<blocks, dim3(THREADS, teams), 0, stream_of(call)>>>(p);
}

} // namespace

bool planes_take(const nc_call *c) {
    Norm n = norm_of(c);
    bool fits = c->x.dtype != NC_F64 && !n.frozen && n.positions % pack_length(c) == 0 &&
                n.positions >= LEAST_POSITIONS && n.positions <= MOST_POSITIONS &&
                n.size / n.positions <= MOST_MEMBERS && c->batch > 0 &&
                c->batch * c->channels <= INT32_MAX;
    for (const nc_tensor *t : {&c->x, &c->y, &c->dy, &c->dx})
        fits = fits && is_aligned(*t) && array_of(c, t).dense;
    return fits;
}

nc_status planes_forward(const nc_call *call, void *moments) {
    Planes p = planes_of(call, moments);
    if (!p.reduced)
        return NC_UNSUPPORTED;
    with_format(call, [&](auto format) {
        using Format = decltype(format);
        if (fits_a_block(p)) {
            launch(normalize<Format, BOTH>, call, p, p.members);
            return;
        }
        launch(normalize<Format, REDUCE>, call, p);
        launch(normalize<Format, APPLY>, call, p);
    });
    return NC_OK;
}

nc_status planes_backward(const nc_call *call) {
    Planes p = planes_of(call, nullptr);
    if (!p.reduced)
        return NC_UNSUPPORTED;
    with_format(call, [&](auto format) {
        using Format = decltype(format);
        if (fits_a_block(p) && call->dx.data) {
            launch(differentiate<Format, BOTH>, call, p, p.members);
            return;
        }
        launch(differentiate<Format, REDUCE>, call, p);
        if (call->dx.data)
            launch(differentiate<Format, APPLY>, call, p);
    });
    if (!p.n.across_batch || !call->dx.data)
        finish<<<unsigned(call->channels), WARP, 0, stream_of(call)>>>(p);
    return NC_OK;
}
