// Ways to synchronize, right and wrong. Each subject is a right RMSNorm that also runs one of them
// on scratch. Its name starts with the cause that it must get, and each line that the report must
// give is marked with the rest of that name.
#include <normcheck.h>

namespace {

constexpr int BLOCKS = 6, THREADS = 96, WORDS = 1024;
constexpr unsigned ALL = 0xffffffff;

// All zeros at the start.
struct Memory {
    float totals[WORDS], parts[WORDS];
    unsigned flags[WORDS];
};

__device__ float &own_part(Memory *m) {
    return m->parts[blockIdx.x * THREADS + threadIdx.x];
}

enum Fence { NO_FENCE, ALL_FENCE, FIRST_FENCES, ONLY_IN_BLOCK };

template <Fence FENCE, bool MEETS = true>
__device__ bool is_last_of(unsigned *counter, unsigned blocks) {
    __shared__ bool is_last;
    if (FENCE == ALL_FENCE)
        __threadfence();
    if (FENCE == ONLY_IN_BLOCK)
        __threadfence_block();
    if (MEETS)
        __syncthreads();
    if (threadIdx.x == 0) {
        if (FENCE == FIRST_FENCES)
            __threadfence();
        is_last = atomicAdd(counter, 1) == blocks - 1;
    }
    __syncthreads();
    return is_last;
}

template <Fence FENCE, bool MEETS = true>
__global__ void last_block_adds(Memory *m) {
    own_part(m) = float(threadIdx.x + 1); // unfenced-flag block-fence early-flag
    if (!is_last_of<FENCE, MEETS>(m->flags, gridDim.x))
        return;
    for (unsigned block = 0; block < gridDim.x; block++)
        m->totals[threadIdx.x] +=
            m->parts[block * THREADS + threadIdx.x]; // unfenced-flag early-flag
    if (threadIdx.x == 0)
        m->flags[0] = 0;
}

// The last block of each pair passes the word on, and the very last reads every block's part.
__global__ void two_levels(Memory *m) {
    own_part(m) = 1;
    if (!is_last_of<ALL_FENCE>(&m->flags[1 + blockIdx.x / 2], 2) ||
        !is_last_of<ALL_FENCE>(m->flags, gridDim.x / 2))
        return;
    for (unsigned block = 0; block < gridDim.x; block++)
        m->totals[threadIdx.x] += m->parts[block * THREADS + threadIdx.x];
}

template <bool RELEASES>
__global__ void locked_sum(Memory *m) {
    while (threadIdx.x == 0 && atomicCAS(m->flags, 0, 1) != 0) { // kept-lock
    }
    __syncthreads();
    m->totals[threadIdx.x] += 1;
    __threadfence();
    __syncthreads();
    if (threadIdx.x == 0 && (RELEASES || blockIdx.x + 2 < gridDim.x))
        atomicExch(m->flags, 0);
}

__global__ void lock_for_each_lane(Memory *m) {
    while (atomicCAS(m->flags, 0, 1) != 0) {
    }
    __threadfence();
    m->totals[0] += 1;
    __threadfence();
    atomicExch(m->flags, 0);
}

template <int STEP>
__global__ void in_turn(Memory *m) {
    volatile unsigned *turn = m->flags;
    unsigned own = STEP > 0 ? blockIdx.x : gridDim.x - 1 - blockIdx.x;
    while (threadIdx.x == 0 && *turn != own) {
    }
    __syncthreads();
    m->totals[threadIdx.x] += 1;
    __threadfence();
    __syncthreads();
    if (threadIdx.x == 0)
        *turn = own + 1;
}

// The first warp waits for the last, through shared memory.
__global__ void flag_in_block(Memory *m) {
    __shared__ volatile int is_ready;
    __shared__ float value;
    if (threadIdx.x == 0)
        is_ready = 0;
    __syncthreads();
    if (threadIdx.x == THREADS - 1) {
        value = m->totals[0];
        __threadfence_block();
        is_ready = 1;
    }
    while (threadIdx.x == 0 && !is_ready) {
    }
    __threadfence_block();
    if (threadIdx.x == 0)
        own_part(m) = value;
}

__global__ void atomic_sum(Memory *m) {
    atomicAdd(&m->totals[threadIdx.x], 1);
}

__global__ void retried_swap(Memory *m) {
    unsigned *word = &m->flags[threadIdx.x % 4];
    unsigned seen = *word;
    unsigned expected = 0;
    do {
        expected = seen;
        seen = atomicCAS(word, expected, expected * 3 + 1);
    } while (seen != expected);
}

__global__ void atomic_of_one_block(Memory *m) {
    atomicAdd_block(&m->totals[threadIdx.x], 1); // block-atomic
}

__global__ void plain_sum(Memory *m) {
    m->totals[threadIdx.x] += m->parts[0]; // adds-zero
}

__global__ void first_block_clears(Memory *m) {
    if (blockIdx.x == 0)
        m->totals[threadIdx.x] = 0;        // cleared-by-first-block
    atomicAdd(&m->totals[threadIdx.x], 1); // cleared-by-first-block
}

__global__ void all_store_one_value(Memory *m) {
    m->totals[blockIdx.x] = 5;
    m->totals[BLOCKS] = 7;
}

__global__ void all_store_their_own(Memory *m) {
    m->totals[blockIdx.x] = float(threadIdx.x); // other-values
}

__global__ void neighbouring_bytes(Memory *m) {
    if (threadIdx.x == 0)
        reinterpret_cast<float4 *>(m->parts)[WORDS / 8 + blockIdx.x] = {1, 2, 3, 4};
    reinterpret_cast<char *>(m->parts)[blockIdx.x * THREADS + threadIdx.x] = 1;
}

__global__ void byte_in_a_vector(Memory *m) {
    if (threadIdx.x == 0)
        reinterpret_cast<float4 *>(m->parts)[blockIdx.x] = {1, 2, 3, 4}; // part-of-a-vector
    if (threadIdx.x == 64)
        reinterpret_cast<char *>(m->parts)[blockIdx.x * sizeof(float4) + 9] = 1; // part-of-a-vector
}

template <unsigned MEETING>
__global__ void warp_tree(Memory *m) {
    __shared__ volatile float sums[THREADS];
    sums[threadIdx.x] = float(threadIdx.x);
    __syncthreads();
    for (unsigned distance = 8; distance > 0 && threadIdx.x < 16; distance /= 2) {
        if (threadIdx.x < distance)
            sums[threadIdx.x] = sums[threadIdx.x] + sums[threadIdx.x + distance]; // in-step
        if (MEETING)
            __syncwarp(MEETING);
    }
    if (threadIdx.x == 0)
        own_part(m) = sums[0];
}

__global__ void leaves_early(Memory *m) {
    __shared__ float value;
    if (threadIdx.x >= 40)
        return;
    if (threadIdx.x == 0)
        value = m->totals[0];
    __syncthreads();
    own_part(m) = value;
}

// The first warp hands a value to the second. The third takes no part.
template <unsigned READERS>
__global__ void named_barrier(Memory *m) {
    __shared__ float value;
    if (threadIdx.x == 0)
        value = m->totals[0]; // not-at-the-barrier
    if (threadIdx.x < 32)
        asm volatile("bar.arrive 1, 64;" ::: "memory");
    else if (threadIdx.x < 64)
        asm volatile("bar.sync 1, 64;" ::: "memory");
    if (threadIdx.x >= 32 && threadIdx.x < 32 + READERS)
        own_part(m) = value; // not-at-the-barrier
}

__global__ void barrier_in_a_branch(Memory *m) {
    if (threadIdx.x < 64) {
        own_part(m) = 1;
        __syncthreads(); // in-a-branch
    }
    own_part(m) += 1;
    __syncthreads(); // in-a-branch
}

__global__ void shuffle_in_a_branch(Memory *m) {
    if (threadIdx.x % 2)
        own_part(m) = __shfl_xor_sync(ALL, own_part(m), 2); // full-mask
    __syncthreads();                                        // full-mask
    m->totals[blockIdx.x] = 1;
}

__global__ void mask_of_first_lanes(Memory *m) {
    own_part(m) = __shfl_xor_sync(0xff, own_part(m), 1, 8); // first-lanes
}

__global__ void fence_for_a_barrier(Memory *m) {
    atomicAdd(&m->totals[blockIdx.x], 1); // fence-for-a-barrier
    __threadfence();
    own_part(m) = *static_cast<volatile float *>(&m->totals[blockIdx.x]); // fence-for-a-barrier
}

__global__ void past_own_array(Memory *m) {
    float values[4];
    for (unsigned i = 0; i <= 4 + m->flags[0]; i++)
        values[i] = m->totals[i]; // own-array
    own_part(m) = values[m->flags[1]];
}

__global__ void never_ends(Memory *m) {
    for (unsigned i = m->flags[0]; i != 7; i += 2) // odd-bound
        own_part(m) = own_part(m) * 0.5F + float(i);
}

__global__ void past_shared(Memory *m) {
    __shared__ float sums[THREADS - 1];
    __shared__ float others[THREADS];
    others[threadIdx.x] = 1;
    sums[threadIdx.x] = 2; // shared-array
    __syncthreads();
    own_part(m) = sums[threadIdx.x / 2] + others[threadIdx.x / 2];
}

__global__ void past_dynamic_shared(Memory *m) {
    extern __shared__ float unsized[];
    own_part(m) = unsized[threadIdx.x]; // no-dynamic-shared
}

__global__ void past_scratch(Memory *m) {
    own_part(m) = float(m->flags[WORDS - THREADS + 1 + threadIdx.x]); // one-word-past
}

__global__ void misaligned(Memory *m) {
    float2 pair = *reinterpret_cast<const float2 *>(m->totals + 1); // odd-pair
    own_part(m) = pair.x + pair.y;
}

__global__ void normalize(const float *x, float *y, int64_t cols, float eps) {
    x += blockIdx.x * cols;
    y += blockIdx.x * cols;
    double squares = 0;
    for (int64_t c = 0; c < cols; c++)
        squares += double(x[c]) * x[c];
    for (int64_t c = 0; c < cols; c++)
        y[c] = float(x[c] / sqrt(squares / double(cols) + eps));
}

template <void (*KERNEL)(Memory *)>
nc_status forward(const nc_call *c) {
    auto *memory = static_cast<Memory *>(c->scratch(c, sizeof(Memory)));
    cudaMemset(memory, 0, sizeof(Memory));
    KERNEL<<<BLOCKS, THREADS>>>(memory);
    normalize<<<c->rows, 1>>>(static_cast<float *>(c->x.data), static_cast<float *>(c->y.data),
                              c->cols, float(c->eps));
    return NC_OK;
}

template <void (*KERNEL)(Memory *)>
void add(nc_registry *r, const char *name) {
    nc_subject *s = r->add(r, name);
    s->device = NC_CUDA;
    s->ops = NC_RMS_NORM;
    s->dtypes = NC_F32;
    s->conventions = NC_NO_AFFINE | NC_NO_SAVED_STATS;
    s->forward = forward<KERNEL>;
}

} // namespace

NC_SUBJECTS(r) {
    add<last_block_adds<ALL_FENCE>>(r, "right/all-fence");
    add<last_block_adds<FIRST_FENCES>>(r, "right/first-fences");
    add<two_levels>(r, "right/two-levels");
    add<locked_sum<true>>(r, "right/lock");
    add<lock_for_each_lane>(r, "right/lock-for-each-lane");
    add<in_turn<1>>(r, "right/in-turn");
    add<flag_in_block>(r, "right/flag-in-block");
    add<atomic_sum>(r, "right/atomics");
    add<retried_swap>(r, "right/retried-swap");
    add<all_store_one_value>(r, "right/one-value");
    add<neighbouring_bytes>(r, "right/neighbouring-bytes");
    add<warp_tree<0xffff>>(r, "right/syncwarp");
    add<leaves_early>(r, "right/leaves-early");
    add<named_barrier<32>>(r, "right/named-barrier");

    add<last_block_adds<NO_FENCE>>(r, "missing-fence/unfenced-flag");
    add<last_block_adds<ONLY_IN_BLOCK>>(r, "missing-fence/block-fence");
    add<last_block_adds<ALL_FENCE, false>>(r, "race/early-flag");
    add<atomic_of_one_block>(r, "race/block-atomic");
    add<plain_sum>(r, "race/adds-zero");
    add<first_block_clears>(r, "race/cleared-by-first-block");
    add<all_store_their_own>(r, "race/other-values");
    add<byte_in_a_vector>(r, "race/part-of-a-vector");
    add<warp_tree<0>>(r, "race/in-step");
    add<named_barrier<64>>(r, "race/not-at-the-barrier");
    add<barrier_in_a_branch>(r, "divergent-barrier/in-a-branch");
    add<shuffle_in_a_branch>(r, "deadlock/full-mask");
    add<locked_sum<false>>(r, "deadlock/kept-lock");
    add<mask_of_first_lanes>(r, "wrong-mask/first-lanes");
    add<fence_for_a_barrier>(r, "race/fence-for-a-barrier");
    add<past_own_array>(r, "overrun/own-array");
    add<never_ends>(r, "timeout/odd-bound");
    add<past_shared>(r, "overrun/shared-array");
    add<past_dynamic_shared>(r, "overrun/no-dynamic-shared");
    add<past_scratch>(r, "overrun/one-word-past");
    add<misaligned>(r, "misaligned-access/odd-pair");

    add<in_turn<-1>>(r, "unchecked/waits-for-a-later-block");
}
