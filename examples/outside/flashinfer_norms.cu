// FlashInfer's CUDA norms, from the headers in its wheel: fp8 output, and heads cut from a qkv row.
//     pip install --no-deps --target lib flashinfer-python
//     headers=lib/flashinfer/data/include
//     normcheck run examples/outside/flashinfer_norms.cu -- -std=c++17 -I$headers
#define ENABLE_BF16 1
#define ENABLE_FP8 1
#include <flashinfer/norm.cuh>
#include <normcheck.h>

using Code = __nv_fp8_e4m3;
namespace library = flashinfer::norm;

template <typename T>
static T *as(const nc_tensor &tensor) {
    return static_cast<T *>(tensor.data);
}

static nc_status status_of(const nc_call *c, cudaError_t error) {
    return error == cudaSuccess ? NC_OK : c->because(c, NC_FAILED, cudaGetErrorString(error));
}

template <typename T>
static cudaError_t rms_norm_quant(const nc_call *c) {
    if (c->residual.data)
        return library::FusedAddRMSNormQuant(as<T>(c->x), as<T>(c->sum), as<T>(c->gamma),
                                             as<Code>(c->y), c->rows, c->cols, c->cols, c->cols,
                                             c->cols, as<float>(c->y_scale), c->eps);
    return library::RMSNormQuant(as<T>(c->x), as<T>(c->gamma), as<Code>(c->y), c->rows, c->cols,
                                 c->cols, c->cols, as<float>(c->y_scale), c->eps);
}

template <typename T>
static cudaError_t layer_norm_quant(const nc_call *c) {
    return library::LayerNormQuant(as<T>(c->x), as<float>(c->gamma), as<float>(c->beta),
                                   as<Code>(c->y), as<float>(c->y_scale), c->rows, c->cols, c->eps);
}

static __global__ void scales_by_row(const float *by_column, float *by_row, int64_t rows,
                                     int64_t blocks) {
    for (int64_t block = threadIdx.x; block < blocks; block += blockDim.x)
        by_row[blockIdx.x * blocks + block] = by_column[block * rows + blockIdx.x];
}

template <typename T>
static cudaError_t block_quant(const nc_call *c) {
    int64_t blocks = c->cols / c->scale_block;
    auto *scales = static_cast<float *>(c->scratch(c, c->rows * blocks * sizeof(float)));
    auto *unquantized = static_cast<T *>(c->scratch(c, c->rows * c->cols * sizeof(T)));
    cudaError_t error = library::FusedAddRMSNormFP8BlockQuant(
        as<T>(c->x), as<T>(c->sum), as<T>(c->gamma), as<Code>(c->y), scales, unquantized, c->rows,
        c->cols, c->cols, c->cols, c->cols, c->cols, c->rows, c->eps);
    scales_by_row<<<c->rows, 32>>>(scales, as<float>(c->y_scale), c->rows, blocks);
    return error;
}

template <typename T>
static cudaError_t qk_norm(const nc_call *c) {
    enum { TOKENS, HEADS };
    return library::QKRMSNorm(as<T>(c->x), as<T>(c->gamma), as<T>(c->y), c->x.shape[TOKENS],
                              c->x.shape[HEADS], c->cols, c->x.strides[TOKENS], c->x.strides[HEADS],
                              c->y.strides[TOKENS], c->y.strides[HEADS], c->eps);
}

// The library adds into the residual, so that is copied to where the sum is due.
template <cudaError_t (*in_f16)(const nc_call *), cudaError_t (*in_bf16)(const nc_call *)>
static nc_status forward(const nc_call *c) {
    if (c->residual.data != c->sum.data)
        cudaMemcpy(c->sum.data, c->residual.data, c->rows * c->cols * sizeof(half),
                   cudaMemcpyDefault);
    return status_of(c, c->x.dtype == NC_F16 ? in_f16(c) : in_bf16(c));
}

static nc_status heads_forward(const nc_call *c) {
    if (c->axis != 2)
        return c->because(c, NC_UNSUPPORTED,
                          "it takes tokens, heads and columns, and no other axes");
    return forward<qk_norm<half>, qk_norm<nv_bfloat16>>(c);
}

static nc_subject *add(nc_registry *r, const char *name, nc_op op, uint64_t always) {
    nc_subject *s = r->add(r, name);
    s->device = NC_CUDA;
    s->ops = op;
    s->dtypes = NC_F16 | NC_BF16;
    s->always = always;
    s->conventions = NC_NO_SAVED_STATS;
    s->max_cols = 8192;
    return s;
}

NC_SUBJECTS(r) {
    nc_subject *s = add(r, "flashinfer_rms_norm_quant", NC_RMS_NORM, NC_QUANT_STATIC);
    s->accepts = NC_RESIDUAL | NC_IN_PLACE | NC_INFERENCE;
    s->y_dtype = NC_E4M3;
    s->forward = forward<rms_norm_quant<half>, rms_norm_quant<nv_bfloat16>>;

    s = add(r, "flashinfer_layer_norm_quant", NC_LAYER_NORM, NC_QUANT_STATIC);
    s->conventions |= NC_F32_PARAMS;
    s->y_dtype = NC_E4M3;
    s->forward = forward<layer_norm_quant<half>, layer_norm_quant<nv_bfloat16>>;

    s = add(r, "flashinfer_block_quant", NC_RMS_NORM, NC_QUANT_BLOCKS | NC_RESIDUAL);
    s->y_dtype = NC_E4M3;
    s->scale_block = 128;
    s->cols_multiple = 256;
    s->forward = forward<block_quant<half>, block_quant<nv_bfloat16>>;

    s = add(r, "flashinfer_qk_norm", NC_RMS_NORM, NC_HEAD_VIEWS);
    s->cols_multiple = 8;
    s->forward = heads_forward;
}
