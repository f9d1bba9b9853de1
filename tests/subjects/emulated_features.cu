// RMSNorms that each use one more part of CUDA, rightly or wrongly. A name starts with the cause
// that it must get, and each line that the report must give is marked with the rest of that name.
#include <cassert>
#include <cstdio>
#include <normcheck.h>

namespace {

constexpr unsigned ALL = 0xffffffff;

struct Rows {
    const float *x;
    float *y;
    int64_t cols;
    float eps;

    explicit Rows(const nc_call *c)
        : x(static_cast<float *>(c->x.data)), y(static_cast<float *>(c->y.data)), cols(c->cols),
          eps(float(c->eps)) {}

    __device__ float own_squares() const {
        float sum = 0;
        for (int64_t c = threadIdx.x; c < cols; c += blockDim.x)
            sum += x[blockIdx.x * cols + c] * x[blockIdx.x * cols + c];
        return sum;
    }
    __device__ void store(float squares) const {
        for (int64_t c = threadIdx.x; c < cols; c += blockDim.x)
            y[blockIdx.x * cols + c] =
                x[blockIdx.x * cols + c] * rsqrtf(squares / float(cols) + eps);
    }
};

__device__ float warp_sum(float value) {
    for (int distance = 16; distance > 0; distance /= 2)
        value += __shfl_xor_sync(ALL, value, distance); // absent-lanes
    return value;
}

__global__ void plain(Rows rows) { // default-stream not-joined many-threads not-opted-in
    rows.store(warp_sum(rows.own_squares()));
}

__constant__ float given_eps;
__device__ float factors[] = {0.5F, 2};

__global__ void with_variables(Rows rows, const float *zero, int one) {
    rows.eps = given_eps + *zero;
    rows.store(warp_sum(rows.own_squares()) * factors[0] * factors[one]);
}

__global__ void printing(Rows rows) {
    if (blockIdx.x == 1 && threadIdx.x == 2)
        printf("%s %d of %lld, %.2f%%\n", "thread", int(threadIdx.x), (long long)rows.cols, 0.5);
}

__global__ void asserting(Rows rows) {
    assert(rows.cols % 16 == 0); // assertion
}

template <int WRITTEN>
__global__ void through_shared(Rows rows) {
    __shared__ float sums[32];
    if (threadIdx.x < WRITTEN)
        sums[threadIdx.x] = rows.own_squares();
    __syncthreads();
    rows.store(warp_sum(sums[threadIdx.x])); // unwritten-shared
}

template <bool WAITS>
__global__ void staged(Rows rows) {
    __shared__ float row[32];
    auto to = unsigned(__cvta_generic_to_shared(row + threadIdx.x));
    const float *from = rows.x + blockIdx.x * rows.cols + threadIdx.x;
    int bytes = threadIdx.x < rows.cols ? 4 : 0;
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4, %2;" ::"r"(to), "l"(from), "r"(bytes)
                 : "memory");
    if (WAITS)
        asm volatile("cp.async.wait_all;" ::: "memory");
    rows.store(warp_sum(row[threadIdx.x] * row[threadIdx.x]));
}

// Blocks add to one word, whose last bits then reach y.
__global__ void add_noise(float *noise) {
    atomicAdd(noise, blockIdx.x ? 0x1p-24F : 1);
}

__global__ void with_noise(Rows rows, const float *noise) {
    rows.store(warp_sum(rows.own_squares()) * *noise);
}

template <int COLS>
__global__ void with_dot_product(Rows rows) {
    unsigned zero = 0;
    if (rows.cols == COLS)
        asm volatile("dp4a.u32.u32 %0, %0, %0, %0;" : "+r"(zero));
    rows.store(warp_sum(rows.own_squares()) + float(zero));
}

template <void (*KERNEL)(Rows), int THREADS = 32, int SHARED_BYTES = 0>
nc_status launch(const nc_call *c) {
    KERNEL<<<c->rows, THREADS, SHARED_BYTES>>>(Rows(c));
    return NC_OK;
}

template <void (*KERNEL)(Rows)>
nc_status launch_first(const nc_call *c) {
    launch<KERNEL>(c);
    return launch<plain>(c);
}

nc_status use_variables(const nc_call *c) {
    auto eps = float(c->eps);
    float *zero = nullptr;
    cudaMemcpyToSymbol(given_eps, &eps, sizeof eps);
    cudaMalloc(&zero, sizeof *zero);
    cudaMemset(zero, 0, sizeof *zero);
    with_variables<<<c->rows, 32>>>(Rows(c), zero, 1);
    return cudaFree(zero) == cudaSuccess ? NC_OK : NC_FAILED;
}

constexpr int LARGE_SHARED = 64 << 10;

nc_status opt_in(const nc_call *c) {
    auto *kernel = through_shared<32>;
    cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, LARGE_SHARED);
    return launch<through_shared<32>, 32, LARGE_SHARED>(c);
}

template <bool JOINS>
nc_status on_own_stream(const nc_call *c) {
    static cudaStream_t own;
    static cudaEvent_t event;
    if (!own) {
        cudaStreamCreateWithFlags(&own, cudaStreamNonBlocking);
        cudaEventCreate(&event);
    }
    cudaEventRecord(event, cudaStream_t(c->stream));
    cudaStreamWaitEvent(own, event);
    plain<<<c->rows, 32, 0, own>>>(Rows(c));
    cudaEventRecord(event, own);
    if (JOINS)
        cudaStreamWaitEvent(cudaStream_t(c->stream), event);
    return NC_OK;
}

nc_status in_any_order(const nc_call *c) {
    auto *noise = static_cast<float *>(c->scratch(c, sizeof(float)));
    cudaMemset(noise, 0, sizeof *noise);
    add_noise<<<5, 1>>>(noise);
    with_noise<<<c->rows, 32>>>(Rows(c), noise);
    return NC_OK;
}

nc_status clear_too_much(const nc_call *c) {
    cudaMemset(c->y.data, 0, (c->rows * c->cols + 1) * sizeof(float));
    return launch<plain>(c);
}

nc_status read_on_host(const nc_call *c) {
    return *static_cast<volatile float *>(c->x.data) == 7 ? NC_FAILED : launch<plain>(c);
}

nc_status copy_in_and_out(const nc_call *c) {
    size_t bytes = c->rows * c->cols * sizeof(float);
    Rows rows(c);
    cudaMalloc(&rows.y, bytes);
    cudaMemcpy(rows.y, rows.x, bytes, cudaMemcpyHostToDevice);
    rows.x = rows.y;
    plain<<<c->rows, 32>>>(rows);
    cudaMemcpy(c->y.data, rows.y, bytes, cudaMemcpyDeviceToHost);
    return cudaFree(rows.y) == cudaSuccess ? NC_OK : NC_FAILED;
}

nc_status exit_on_error(const nc_call *c) {
    void *managed = nullptr;
    if (cudaMallocManaged(&managed, 4) != cudaSuccess)
        exit(1);
    return launch<plain>(c);
}

nc_subject *add(nc_registry *r, const char *name, nc_status (*forward)(const nc_call *)) {
    nc_subject *s = r->add(r, name);
    s->device = NC_CUDA;
    s->ops = NC_RMS_NORM;
    s->dtypes = NC_F32;
    s->conventions = NC_NO_AFFINE | NC_NO_SAVED_STATS;
    s->forward = forward;
    return s;
}

} // namespace

NC_SUBJECTS(r) {
    add(r, "right/variables", use_variables);
    add(r, "right/printf", launch_first<printing>);
    add(r, "right/opted-in", opt_in);
    add(r, "right/copy-waited-for", launch<staged<true>>);
    add(r, "right/unreached-instruction", launch<with_dot_product<5>>);
    add(r, "right/any-order", in_any_order);
    add(r, "right/host-tensors", copy_in_and_out)->device = NC_HOST;
    add(r, "right/joined", on_own_stream<true>)->accepts = NC_STREAMS;

    add(r, "wrong-stream/not-joined", on_own_stream<false>)->accepts = NC_STREAMS;
    add(r, "wrong-stream/default-stream", launch<plain>)->accepts = NC_STREAMS;
    add(r, "launch-error/many-threads", launch<plain, 1056>);
    add(r, "launch-error/not-opted-in", launch<plain, 32, LARGE_SHARED>);
    add(r, "uninitialized-read/unwritten-shared", launch<through_shared<16>>);
    add(r, "wrong-mask/absent-lanes", launch<plain, 16>);
    add(r, "race/copy-not-waited-for", launch<staged<false>>);
    add(r, "nondeterministic/any-order", in_any_order)->conventions |= NC_DETERMINISTIC;
    add(r, "overrun/long-memset", clear_too_much);
    add(r, "crash/assertion", launch_first<asserting>);
    add(r, "crash/read-on-host", read_on_host);

    add(r, "unchecked/dp4a.u32.u32", launch<with_dot_product<8>>);
    add(r, "unchecked/cudaMallocManaged", exit_on_error);
}
