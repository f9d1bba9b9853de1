// Faults of where a kernel reads and writes.
#include "faulty/cuda/faulty.cuh"

namespace {

// gamma[row] for gamma[col].
struct GammaBySample : Kernel<GammaBySample> {
    __device__ static float gamma(const Group &g, int64_t /*j*/) {
        return fetch(g.n.gamma, g.index % g.size);
    }
};

// dx is stored without a look at whether it is wanted.
struct UnwantedDx : Kernel<UnwantedDx> {
    __device__ static void store(const Group &g, const Array &to, int64_t j, float value) {
        write_at(&to, g.element(j), value);
    }
};

// dbeta is a copy of dy, however long that is.
struct DbetaCopied : Kernel<DbetaCopied> {
    __device__ static void store(const Group &g, const Array &to, int64_t j, float value) {
        Kernel::store(g, g.n.dbeta, j, g.dy(j));
        Kernel::store(g, to, j, value);
    }
};

// The path for very many rows sizes its sums by the last axis, not by all that gamma spans.
struct ScratchByLastAxis : WithTotals<ScratchByLastAxis> {
    static int64_t totals_count(const nc_call *call, const Norm &n) {
        return call->rows > 65536 ? call->x.shape[call->x.rank - 1] : n.channels;
    }
};

// These four misread the call, and then run the plain kernel.
template <void (*MISREAD)(const nc_call *, Norm &)>
struct Misreading : Plain {
    static nc_status forward(const nc_call *call) {
        Norm n = norm_of(call);
        MISREAD(call, n);
        launch_forward(call, n);
        return NC_OK;
    }
    static nc_status backward(const nc_call *call) {
        Norm n = norm_of(call);
        MISREAD(call, n);
        launch_sums(call, n);
        input_gradient_kernel<Plain><<<unsigned(n.count), THREADS, 0, stream_of(call)>>>(n);
        return NC_OK;
    }
};

// dgamma is stored as f32, whatever its dtype.
void f32_dgamma(const nc_call * /*call*/, Norm &n) {
    n.dgamma.dtype = NC_F32;
}

// (B, S, H) is taken for B rows, as if it had been flattened to two axes.
void flattened_rows(const nc_call *call, Norm &n) {
    n.count = n.samples = call->axis > 0 ? call->x.shape[0] : 1;
}

// dy is walked in x's order.
void one_layout(const nc_call *call, Norm &n) {
    n.dy = n.x;
    n.dy.data = call->dy.data;
}

// x is read as if it were dense.
void dense_x(const nc_call * /*call*/, Norm &n) {
    n.x.dense = true;
}

// A tile of 32 rows fetches the rstd of all 32, whether or not they exist. None is used.
struct PhantomRows : Kernel<PhantomRows> {
    __device__ static void load_statistics(Group &g) {
        Kernel::load_statistics(g);
        volatile float fetched = fetch(g.n.rstd, g.index | 31);
        (void)fetched;
    }
};

// The row's offset is held in 32 bits.
template <typename Offset>
struct NarrowOffset : Kernel<NarrowOffset<Offset>> {
    __device__ static float x(const Group &g, int64_t j) {
        return fetch(g.n.x, int64_t(Offset(g.index * g.size)) + j);
    }
};

// Whole vectors are loaded whenever the width allows, with no look at the pointer.
struct VectorsByShape : Kernel<VectorsByShape> {
    __device__ static float x(const Group &g, int64_t j) {
        if (g.size % 4)
            return Kernel::x(g, j);
        float4 four = static_cast<const float4 *>(g.n.x.data)[g.element(j) / 4];
        return j % 4 < 2 ? (j % 2 ? four.y : four.x) : (j % 2 ? four.w : four.z);
    }
};

// dx is built up in dy's memory, and copied out from there.
struct DxOverDy : Kernel<DxOverDy> {
    __device__ static void store(const Group &g, const Array &to, int64_t j, float value) {
        Kernel::store(g, g.n.dy, j, value);
        Kernel::store(g, to, j, value);
    }
};

} // namespace

void add_address_faults(nc_registry *r) {
    add_kernel<GammaBySample>(r, "faulty/cuda-gamma-by-sample");
    add_kernel<Plain, UnwantedDx>(r, "faulty/cuda-unwanted-dx")->accepts = NC_OPTIONAL_GRADS;
    add_kernel<Plain, DbetaCopied>(r, "faulty/cuda-dbeta-copied");
    add_kernel<Plain, ScratchByLastAxis>(r, "faulty/cuda-scratch-by-last-axis");
    add_kernel<Plain, Misreading<f32_dgamma>>(r, "faulty/cuda-f32-dgamma");
    add_kernel<Plain, Misreading<flattened_rows>>(r, "faulty/cuda-flattened-rows");
    nc_subject *s = add_kernel<Plain, Misreading<one_layout>>(r, "faulty/cuda-one-layout");
    s->ops = NC_GROUP_NORM;
    s->accepts = NC_CHANNELS_LAST | NC_MIXED_LAYOUTS;
    add_kernel<Misreading<dense_x>>(r, "faulty/cuda-ignored-stride")->accepts = NC_STRIDED;
    add_kernel<Plain, PhantomRows>(r, "faulty/cuda-phantom-rows");
    add_kernel<NarrowOffset<int32_t>, Plain>(r, "faulty/cuda-int32-offset");
    add_kernel<NarrowOffset<uint32_t>, Plain>(r, "faulty/cuda-uint32-offset");
    s = add_kernel<VectorsByShape, Plain>(r, "faulty/cuda-vectors-by-shape");
    s->dtypes = NC_F32;
    s->accepts = NC_UNALIGNED;
    add_kernel<Plain, DxOverDy>(r, "faulty/cuda-dx-over-dy");
}
