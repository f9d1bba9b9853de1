// Correct GPU kernels, each with its own way of rounding. None may ever fail.
#include "correct/styles.h"
#include "stepwise/gpu.cuh"

namespace {

struct Atomics : WithTotals<Atomics> {};

// y = a * x + b, in one warp, which makes each thread's chain of additions four times as long.
struct Folded : Kernel<Folded> {
    static constexpr int THREADS = 32;
    __device__ static float y(const Group &g, int64_t j) {
        float scale = g.rstd * gamma(g, j);
        return scale * x(g, j) + (fetch(g.n.beta, g.parameter(j)) - scale * g.mean);
    }
};

// Welford's update in each thread, and then the threads' spreads about the common mean.
struct Welford : Kernel<Welford> {
    __device__ static float variance(const Group &g) {
        float count = 0;
        float own_mean = 0;
        float squares = 0;
        FOR_EACH_ELEMENT (j, g) {
            float delta = x(g, j) - own_mean;
            own_mean += delta / ++count;
            squares += delta * (x(g, j) - own_mean);
        }
        return sum(squares + count * (own_mean - g.mean) * (own_mean - g.mean)) / g.divisor();
    }
};

struct Narrow : Kernel<Narrow> {
    __device__ static float xhat(const Group &g, int64_t j) {
        return float(rounded_to(g.n.x.dtype, Kernel::xhat(g, j)));
    }
};

// x / max(norm, eps), which is linear in x below eps.
struct Floor : Kernel<Floor> {
    __device__ static float rstd(const Group &g, float var) {
        return 1 / (sqrtf(var) < float(g.n.eps) ? float(g.n.eps) : sqrtf(var)); // keeps a NaN
    }
    __device__ static float dx(const Group &g, int64_t j, float /*mean_w*/, float mean_w_xhat) {
        return dx_from(g, j, 0, g.rstd < 1 / float(g.n.eps) ? mean_w_xhat : 0);
    }
};

constexpr uint64_t RESIDUAL_CALLS = NC_RESIDUAL | NC_F32_RESIDUAL | NC_DRESIDUAL;

void widen(nc_subject *s, uint64_t conventions) {
    s->ops = EVERY_OP;
    s->accepts = EVERY_CALL & ~(NC_EMPTY | NC_RUNNING_STATS | RESIDUAL_CALLS);
    s->conventions = conventions;
}

} // namespace

NC_SUBJECTS(r) {
    widen(add_kernel<Plain>(r, "style/cuda-tree"), NC_DETERMINISTIC);
    widen(add_kernel<Plain, Atomics>(r, "style/cuda-atomics"), 0);
    widen(add_kernel<Folded>(r, "style/cuda-folded"), NC_F32_PARAMS);
    widen(add_kernel<Welford, Plain>(r, "style/cuda-welford"), 0);
    widen(add_kernel<Narrow>(r, "style/cuda-narrow"), NC_NARROW_INTERMEDIATES);
    nc_subject *s = add_kernel<Floor>(r, "style/cuda-floor");
    widen(s, NC_EPS_AS_FLOOR);
    s->ops = NC_L2_NORM;
    s = add_kernel<Plain>(r, "style/cuda-residual");
    s->ops = NC_LAYER_NORM | NC_RMS_NORM | NC_L2_NORM;
    s->accepts = NC_STRIDED | NC_IN_PLACE | RESIDUAL_CALLS;
    s->always = NC_RESIDUAL;
    add_fused_styles(r);
}
