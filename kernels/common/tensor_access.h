/* Reading and writing the tensors of a call, in any dtype and layout, on the host or the GPU.
 * Like every kernel here, it knows only the public header. */
#ifndef KERNELS_ELEMENTS_H
#define KERNELS_ELEMENTS_H

#include <math.h>
#include <normcheck.h>
#include <string.h>

#ifdef __CUDACC__
#define ANYWHERE __host__ __device__ static inline
#else
#define ANYWHERE static inline
#endif

#define EVERY_OP                                                                                   \
    (NC_LAYER_NORM | NC_RMS_NORM | NC_GROUP_NORM | NC_INSTANCE_NORM | NC_BATCH_NORM | NC_L2_NORM)
#define EVERY_DTYPE (NC_F64 | NC_F32 | NC_F16 | NC_BF16)
#define EVERY_CALL                                                                                 \
    (NC_OPTIONAL_AFFINE | NC_OPTIONAL_GRADS | NC_INFERENCE | NC_STRIDED | NC_CHANNELS_LAST |       \
     NC_MIXED_LAYOUTS | NC_UNALIGNED | NC_IN_PLACE | NC_IN_PLACE_GRAD | NC_EMPTY | NC_RESIDUAL |   \
     NC_RMS_BETA | NC_RUNNING_STATS | NC_STREAMS | NC_F32_RESIDUAL | NC_DRESIDUAL)

ANYWHERE uint32_t float_bits(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

ANYWHERE float bits_float(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

ANYWHERE float from_bf16(uint16_t bits) {
    return bits_float((uint32_t)bits << 16);
}

ANYWHERE uint16_t to_bf16(float value) {
    uint32_t bits = float_bits(value);
    if ((bits & 0x7fffffff) > 0x7f800000)
        return 0x7fc0;
    return (uint16_t)((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

ANYWHERE float from_f16(uint16_t bits) {
    uint32_t sign = (uint32_t)(bits & 0x8000) << 16;
    uint32_t size = bits & 0x7fff;
    if (size < 0x400)
        return bits_float(sign | float_bits((float)size / 16777216));
    return bits_float(sign | ((size << 13) + (size < 0x7c00 ? 112U << 23 : 224U << 23)));
}

ANYWHERE uint16_t to_f16(float value) {
    uint32_t sign = float_bits(value) >> 16 & 0x8000;
    uint32_t size = float_bits(value) & 0x7fffffff;
    if (size >= 143U << 23)
        return (uint16_t)(sign | (size > 0x7f800000 ? 0x7e00 : 0x7c00));
    if (size < 113U << 23) /* beside 0.5, a float has the spacing of an f16 subnormal */
        return (uint16_t)(sign | (float_bits(bits_float(size) + 0.5F) & 0x7ff));
    return (uint16_t)(sign | (size - (112U << 23) + 0xfff + (size >> 13 & 1)) >> 13);
}

/* A tensor as outer by middle by inner, which is enough for every layout that a call can have. */
typedef struct {
    void *data;
    nc_dtype dtype;
    bool dense;
    int64_t middle, inner;
    int64_t outer_stride, middle_stride, inner_stride;
} Array;

static inline Array array_of(const nc_call *c, const nc_tensor *t) {
    Array a = {t->data, t->dtype, true, 1, 1, 1, 0, 1};
    int64_t dense_stride = 1;
    for (int axis = t->rank - 1; axis >= 0; axis--) {
        a.dense = a.dense && (t->shape[axis] == 1 || t->strides[axis] == dense_stride);
        dense_stride *= t->shape[axis];
    }
    if (a.dense || dense_stride == 0)
        return a;
    if (t->rank >= 3 && t->strides[1] == 1 && t->shape[1] > 1) { /* channels last */
        a.middle = t->shape[1];
        a.inner = dense_stride / t->shape[0] / t->shape[1];
        a.outer_stride = t->strides[0];
        a.middle_stride = 1;
        a.inner_stride = t->strides[t->rank - 1];
    } else { /* padded rows */
        a.inner = c->cols;
        a.outer_stride = t->strides[c->axis - 1];
    }
    return a;
}

/* Where the element that is number i in row-major order lies. */
ANYWHERE int64_t offset_of(const Array *a, int64_t i) {
    if (a->dense)
        return i;
    int64_t line = i / a->inner;
    int64_t outer = a->middle == 1 ? line : line / a->middle;
    return outer * a->outer_stride + (line - outer * a->middle) * a->middle_stride +
           (i - line * a->inner) * a->inner_stride;
}

ANYWHERE double read_at(const Array *a, int64_t offset) {
    switch (a->dtype) {
    case NC_F64:
        return ((const double *)a->data)[offset];
    case NC_F32:
        return ((const float *)a->data)[offset];
    case NC_F16:
        return from_f16(((const uint16_t *)a->data)[offset]);
    default:
        return from_bf16(((const uint16_t *)a->data)[offset]);
    }
}

ANYWHERE void write_at(const Array *a, int64_t offset, double value) {
    switch (a->dtype) {
    case NC_F64:
        ((double *)a->data)[offset] = value;
        break;
    case NC_F32:
        ((float *)a->data)[offset] = (float)value;
        break;
    case NC_F16:
        ((uint16_t *)a->data)[offset] = to_f16((float)value);
        break;
    default:
        ((uint16_t *)a->data)[offset] = to_bf16((float)value);
    }
}

/* An absent tensor reads as `absent`, and ignores writes. */
ANYWHERE double get_or(const Array *a, int64_t i, double absent) {
    return a->data ? read_at(a, offset_of(a, i)) : absent;
}

ANYWHERE double get(const Array *a, int64_t i) {
    return get_or(a, i, 0);
}

ANYWHERE void put(const Array *a, int64_t i, double value) {
    if (a->data)
        write_at(a, offset_of(a, i), value);
}

/* The value as it would be after a trip through `dtype`. */
ANYWHERE double rounded_to(nc_dtype dtype, double value) {
    return dtype == NC_F16    ? from_f16(to_f16((float)value))
           : dtype == NC_BF16 ? from_bf16(to_bf16((float)value))
           : dtype == NC_F32  ? (float)value
                              : value;
}

#endif
