// Faults of the formula, of its tails and of its precision.
#include "faulty/cuda/faulty.cuh"

namespace {

// n - 1 for n.
struct UnbiasedVariance : Kernel<UnbiasedVariance> {
    __device__ static float variance(const Group &g) {
        return Kernel::variance(g) * float(g.size) / fmaxf(float(g.size - 1), 1);
    }
};

// RMSNorm's mean of the squares, where L2 norm has their sum.
struct L2Divided : Kernel<L2Divided> {
    __device__ static float variance(const Group &g) {
        return Kernel::variance(g) / float(g.size);
    }
};

// The sum is held in x's dtype, though the residual stream is f32.
struct RoundedSum : Kernel<RoundedSum> {
    __device__ static float x(const Group &g, int64_t j) {
        return float(rounded_to(g.n.x.dtype, Kernel::x(g, j)));
    }
};

// eps is added after the root.
struct EpsOutsideRoot : Kernel<EpsOutsideRoot> {
    __device__ static float rstd(const Group &g, float var) {
        return 1 / (sqrtf(var) + float(g.n.eps));
    }
};

// The statistics are treated as constants.
struct NoDxTerms : Kernel<NoDxTerms> {
    __device__ static float dx(const Group &g, int64_t j, float /*mean_w*/, float /*mean_w_xhat*/) {
        return dx_from(g, j, 0, 0);
    }
};

// After an inference forward, the statistics are still differentiated.
struct TrainingBackward : Kernel<TrainingBackward> {
    __device__ static float dx(const Group &g, int64_t j, float mean_w, float mean_w_xhat) {
        return dx_from(g, j, mean_w, mean_w_xhat);
    }
};

// The row is padded with zeros to a whole number of strides, and those are centred and squared too.
struct PaddingCounted : Kernel<PaddingCounted> {
    __device__ static float variance(const Group &g) {
        auto padding = float((THREADS - g.size % THREADS) % THREADS);
        return Kernel::variance(g) + padding * g.mean * g.mean / float(g.size);
    }
};

// The loop over whole vectors has no remainder loop after it.
struct DroppedTail : Kernel<DroppedTail> {
    __device__ static float square(const Group &g, int64_t j) {
        return j < g.size / 4 * 4 ? Kernel::square(g, j) : 0;
    }
};

// The remainder loop forgets to subtract the mean.
struct UncenteredRemainder : Kernel<UncenteredRemainder> {
    __device__ static float square(const Group &g, int64_t j) {
        return j < g.size / 8 * 8 ? Kernel::square(g, j) : x(g, j) * x(g, j);
    }
};

// Each thread takes a whole stride, bounded by the tensor's end and not by the group's.
struct RunsIntoNextGroup : Kernel<RunsIntoNextGroup> {
    __device__ static float mean(const Group &g) {
        int64_t first = g.index * g.size;
        int64_t end = first + (g.size < 512 ? g.size : (g.size + 511) / 512 * 512);
        float total = 0;
        for (int64_t i = first + threadIdx.x; i < end && i < g.n.count * g.size; i += THREADS)
            total += fetch(g.n.x, i);
        return sum(total) / float(g.size);
    }
};

// The mean square minus the squared mean.
struct OnePassVariance : Kernel<OnePassVariance> {
    __device__ static float variance(const Group &g) {
        Group uncentered{g.n, g.index, g.size, 0, 0};
        return fmaxf(Kernel::variance(uncentered) - g.mean * g.mean, 0);
    }
};

// The squares are summed in f16.
struct F16Squares : Kernel<F16Squares> {
    __device__ static float sum(float value) {
        return from_f16(to_f16(Kernel::sum(from_f16(to_f16(value)))));
    }
};

// An empty partial sum is merged in, and the term that should vanish overflows before it meets its
// weight of zero.
struct InfiniteMerge : Kernel<InfiniteMerge> {
    __device__ static float variance(const Group &g) {
        auto weight = float(g.size < 0);
        float delta = g.mean * g.mean;
        return Kernel::variance(g) + delta * delta * weight;
    }
};

// dgamma is summed in bf16.
struct Bf16Dgamma : Kernel<Bf16Dgamma> {
    __device__ static void accumulate(const Group &g, int64_t j, float &dgamma, float &dbeta) {
        Kernel::accumulate(g, j, dgamma, dbeta);
        dgamma = from_bf16(to_bf16(dgamma));
    }
};

// = where callers expect += is the plain kernel with another declaration; this is the reverse.
struct AddedSums : Kernel<AddedSums> {
    __device__ static void store_sums(const Norm &n, int64_t p, float dgamma, float dbeta) {
        Kernel::store_sums(n, p, fetch(n.dgamma, p) + dgamma, fetch(n.dbeta, p) + dbeta);
    }
};

} // namespace

void add_arithmetic_faults(nc_registry *r) {
    add_kernel<UnbiasedVariance, Plain>(r, "faulty/cuda-unbiased-variance");
    nc_subject *s = add_kernel<UnbiasedVariance, Plain>(r, "faulty/cuda-unbiased-variance-bf16");
    s->dtypes = NC_BF16;
    s->conventions = NC_NO_SAVED_STATS;
    s->cols_multiple = 768;
    s->backward = nullptr;
    add_kernel<EpsOutsideRoot, Plain>(r, "faulty/cuda-eps-outside-root");
    add_kernel<Plain, NoDxTerms>(r, "faulty/cuda-no-dx-terms");
    s = add_kernel<Plain, TrainingBackward>(r, "faulty/cuda-training-backward");
    s->ops = NC_BATCH_NORM;
    s->accepts = NC_INFERENCE;
    add_kernel<PaddingCounted, Plain>(r, "faulty/cuda-padding-counted");
    add_kernel<DroppedTail, Plain>(r, "faulty/cuda-dropped-tail");
    add_kernel<UncenteredRemainder, Plain>(r, "faulty/cuda-uncentered-remainder");
    add_kernel<RunsIntoNextGroup, Plain>(r, "faulty/cuda-runs-into-next-group")->ops =
        NC_GROUP_NORM;
    add_kernel<OnePassVariance, Plain>(r, "faulty/cuda-one-pass-variance");
    s = add_kernel<F16Squares, Plain>(r, "faulty/cuda-f16-squares");
    s->ops = NC_RMS_NORM;
    s->dtypes = NC_F16;
    add_kernel<InfiniteMerge, Plain>(r, "faulty/cuda-infinite-merge")->dtypes = NC_F32;
    add_kernel<Plain, Bf16Dgamma>(r, "faulty/cuda-bf16-dgamma")->dtypes = NC_BF16;
    add_kernel<Plain>(r, "faulty/cuda-overwritten-sums")->conventions = NC_ADDS_TO_DPARAMS;
    add_kernel<Plain, AddedSums>(r, "faulty/cuda-added-sums");
    add_kernel<L2Divided, Plain>(r, "faulty/cuda-l2-divided")->ops = NC_L2_NORM;
    add_kernel<RoundedSum, Plain>(r, "faulty/cuda-rounded-sum")->accepts = NC_F32_RESIDUAL;
}
