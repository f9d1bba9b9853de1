/* The four floating-point formats, and exact conversion between them and float64. */
#pragma once

#include <math.h>

#include "base/simd.h"
#include "base/text.h"

/* In the order of nc_dtype's bits. */
typedef enum { F64, F32, F16, BF16, DTYPE_COUNT } Dtype;

typedef struct {
    const char *name, *aliases[3];
    size_t size;
    double roundoff; /* 2^-precision */
    double least;    /* the least normal number */
    double top;      /* the first power of two out of range */
    void (*load)(const void *from, double *to, int64_t count);
    void (*store)(const double *from, void *to, int64_t count); /* to nearest, ties to even */
} DtypeInfo;

extern const DtypeInfo DTYPES[DTYPE_COUNT];

bool dtype_parse(const char *text, Dtype *dtype, Error *error);

/* Half the spacing of the format's numbers at `value`. */
static inline double half_ulp(double value, const DtypeInfo *format) {
    double size = fabs(value) > format->least ? fabs(value) : format->least;
    return double_from(bits_of(size) & UINT64_C(0x7ff0000000000000)) * format->roundoff;
}

/* Rounds a finite value to nearest, ties to even, as if the format had no largest exponent.
 * Adding a number whose own spacing is the format's makes the hardware do it. */
static inline double round_to(double value, const DtypeInfo *format) {
    double carrier = format->size == 8 ? 0 : half_ulp(value, format) * 0x1.8p53;
    return copysign((value + carrier) - carrier, value);
}
