// Faults of how the work is launched and ordered.
#include "faulty/cuda/faulty.cuh"

namespace {

// Blocks add to dgamma with a plain +=.
struct RacyDgamma : WithTotals<RacyDgamma> {
    __device__ static void add_group(const Group &g, float *totals) {
        FOR_EACH_ELEMENT (j, g)
            totals[j] += g.dy(j) * xhat(g, j);
    }
};

// The first warp clears the slots for the next sum, with no barrier to let the others finish
// reading.
struct ReusedSlot : Kernel<ReusedSlot> {
    static constexpr int THREADS = 512;
    __device__ static float sum(float value) {
        value = Kernel::sum(value);
        if (threadIdx.x < 32)
            slots()[threadIdx.x] = 0;
        return value;
    }
};

// The first thread releases the lock when its own columns are stored, with no barrier before it.
struct EarlyUnlock : WithTotals<EarlyUnlock> {
    static constexpr int THREADS = 1024;
    static int64_t totals_count(const nc_call * /*call*/, const Norm &n) {
        return n.channels + 1;
    }
    __device__ static void add_group(const Group &g, float *totals) {
        auto *lock = reinterpret_cast<int *>(totals + g.size);
        volatile float *shared_totals = totals;
        while (threadIdx.x == 0 && atomicCAS(lock, 0, 1) != 0) {
        }
        __syncthreads();
        for (int64_t j = g.size - 1 - (THREADS - 1 - threadIdx.x); j >= 0; j -= THREADS)
            shared_totals[j] = shared_totals[j] + g.dy(j) * xhat(g, j);
        __threadfence();
        if (threadIdx.x == 0)
            atomicExch(lock, 0);
    }
};

// The totals are cleared on the default stream.
struct DefaultStream : WithTotals<DefaultStream> {
    static void clear(const nc_call * /*call*/, float *totals, size_t bytes) {
        cudaMemsetAsync(totals, 0, bytes);
    }
};

// The totals are never cleared.
struct UnclearedSums : WithTotals<UnclearedSums> {
    static void clear(const nc_call * /*call*/, float * /*totals*/, size_t /*bytes*/) {}
};

// The rows go on an axis of the grid that ends at 65,535.
nc_status rows_on_grid_y(const nc_call *call) {
    forward_kernel<Plain><<<dim3(1, unsigned(call->rows)), Plain::THREADS>>>(norm_of(call));
    return NC_OK;
}

// Room to stage the row is asked for, without opting in to more than 48 KB.
nc_status staged_row(const nc_call *call) {
    size_t bytes = sizeof(float) * call->cols;
    forward_kernel<Plain><<<unsigned(call->rows), Plain::THREADS, bytes>>>(norm_of(call));
    return NC_OK;
}

// The heuristic gives each row 511 / rows blocks, and then divides by that.
nc_status zero_blocks(const nc_call *call) {
    volatile int64_t cols_per_block = call->cols / (511 / call->rows);
    return cols_per_block >= 0 ? Plain::forward(call) : NC_FAILED;
}

} // namespace

void add_execution_faults(nc_registry *r) {
    add_kernel<Plain, RacyDgamma>(r, "faulty/cuda-racy-dgamma");
    add_kernel<ReusedSlot>(r, "faulty/cuda-reused-slot");
    add_kernel<Plain, EarlyUnlock>(r, "faulty/cuda-early-unlock");
    add_kernel<Plain, DefaultStream>(r, "faulty/cuda-default-stream")->accepts = NC_STREAMS;
    add_kernel<Plain, UnclearedSums>(r, "faulty/cuda-uncleared-sums");
    add_kernel<Plain>(r, "faulty/cuda-rows-on-grid-y")->forward = rows_on_grid_y;
    add_kernel<Plain>(r, "faulty/cuda-staged-row")->forward = staged_row;
    add_kernel<Plain>(r, "faulty/cuda-zero-blocks")->forward = zero_blocks;
}
