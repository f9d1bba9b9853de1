#include "base/portable_math.h"

#include <math.h>

#include "base/simd.h"

static const double LN_2 = 0.6931471805599453;

/* With value = m * 2^e and m in [1, 2), log m = 2 atanh((m - 1) / (m + 1)). Good to 2e-7. */
static inline double logarithm(double value) {
    uint64_t bits = bits_of(value);
    double e = double_from(bits >> 52 | bits_of(0x1p52)) - (0x1p52 + 1023);
    double m = double_from((bits & UINT64_C(0xfffffffffffff)) | bits_of(1));
    double s = (m - 1) / (m + 1);
    double q = s * s;
    double series = 1 + q * (1. / 3 + q * (1. / 5 + q * (1. / 7 + q * (1. / 9 + q * (1. / 11)))));
    return e * LN_2 + 2 * s * series;
}

/* Hastings' approximation (Abramowitz and Stegun 26.2.23), good to 4.5e-4 and free of branches. */
static inline double upper_quantile(double p) {
    double t = sqrt(-2 * logarithm(p));
    return t - (2.515517 + t * (0.802853 + t * 0.010328)) /
                   (1 + t * (1.432788 + t * (0.189269 + t * 0.001308)));
}

double normal_above(double p) {
    return upper_quantile(p);
}

VECTORIZED void normals_from(const uint32_t *draws, double *z, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        double size = upper_quantile(((int32_t)(draws[i] >> 1) + 0.5) * 0x1p-32);
        z[i] = double_from(bits_of(size) ^ (uint64_t)draws[i] << 63);
    }
}

double power_of_two(double exponent) {
    int64_t whole = (int64_t)(exponent + 1023);
    double rest = (exponent + 1023 - (double)whole) * LN_2;
    double series = 1;
    for (int term = 8; term > 0; term--)
        series = 1 + series * rest * (1.0 / term);
    return series * double_from((uint64_t)whole << 52);
}
