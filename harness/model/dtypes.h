/* The table of number formats, and exact conversion between them and float64. */
#pragma once

#include <assert.h>
#include <math.h>

#include "base/simd.h"
#include "base/text.h"

/* In the order of nc_dtype's bits. x can have those before X_DTYPE_COUNT; the one-byte formats are
 * for other tensors. */
typedef enum {
    F64,
    F32,
    F16,
    BF16,
    E4M3,
    E5M2,
    INT8,
    E4M3_FNUZ,
    E5M2_FNUZ,
    E2M1,
    E8M0,
    BOOL,
    DTYPE_COUNT
} Dtype;
#define X_DTYPE_COUNT (BF16 + 1)
enum { X_DTYPES = (1 << X_DTYPE_COUNT) - 1, QUANTIZED_DTYPES = (2 << E2M1) - (1 << E4M3) };
static_assert(DTYPE_COUNT < 32, "a set of dtypes has 32 bits");

typedef struct {
    const char *name;
    const char *aliases[3]; /* the first is the name that frameworks give it */
    const char *npy_code;   /* or NULL if NumPy lacks it */
    size_t size;
    double roundoff; /* 2^-precision */
    double least;    /* numbers below this one are evenly spaced */
    /* Each of these stands for all that lies beyond it. In a format with infinities, they stand in
     * for those, as the first powers of two out of range. Any other format saturates at them. */
    double lowest, highest;
    double largest_code; /* of a format that y can be quantized to */
    bool has_no_nan;
    bool is_packed; /* two to a byte. `load` and `store` still take a byte for each */
    void (*load)(const void *from, double *to, int64_t count);
    void (*store)(const double *from, void *to, int64_t count); /* to nearest, ties to even */
    /* Of a one-byte format: what unwritten outputs hold, and what lies round a tensor. */
    uint8_t poison, canary;
} DtypeInfo;

extern const DtypeInfo DTYPES[DTYPE_COUNT];

/* Finds the name among the first `count` dtypes. */
bool dtype_parse(const char *text, int count, Dtype *dtype, Error *error);

/* Reads and writes the elements from `first` on, of dense data that may be packed. */
void dtype_load(Dtype dtype, const void *data, int64_t first, double *to, int64_t count);
void dtype_store(Dtype dtype, const double *from, void *data, int64_t first, int64_t count);

static inline size_t dtype_bytes(Dtype dtype, int64_t count) {
    return DTYPES[dtype].is_packed ? (size_t)(count + 1) / 2 : (size_t)count * DTYPES[dtype].size;
}

/* Whether kernels compute in f32 on values that they store in it. */
static inline bool dtype_is_narrow(Dtype dtype) {
    return DTYPES[dtype].size < sizeof(float);
}

/* Half the spacing of the format's numbers at `value`. */
FORMULA double half_ulp(double value, const DtypeInfo *format) {
    double size = fabs(value) > format->least ? fabs(value) : format->least;
    return double_from(bits_of(size) & UINT64_C(0x7ff0000000000000)) * format->roundoff;
}

/* Rounds a finite value to nearest, ties to even, as if the format had no largest exponent.
 * Adding a number whose own spacing is the format's makes the hardware do it. */
FORMULA double round_to(double value, const DtypeInfo *format) {
    double carrier = format->size == 8 ? 0 : half_ulp(value, format) * 0x1.8p53;
    return copysign((value + carrier) - carrier, value);
}
