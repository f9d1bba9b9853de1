/* A standard normal value from 32 random bits, in plain IEEE arithmetic. */
#pragma once

#include <math.h>

#include "base/simd.h"

#define LN_2 0.6931471805599453

/* With value = m * 2^e and m in [1, 2), log m = 2 atanh((m - 1) / (m + 1)). Good to 2e-7. */
FORMULA double logarithm(double value) {
    uint64_t bits = bits_of(value);
    double e = double_from(bits >> 52 | bits_of(0x1p52)) - (0x1p52 + 1023);
    double m = double_from((bits & UINT64_C(0xfffffffffffff)) | bits_of(1));
    double s = (m - 1) / (m + 1);
    double q = s * s;
    double series = 1 + q * (1. / 3 + q * (1. / 5 + q * (1. / 7 + q * (1. / 9 + q * (1. / 11)))));
    return e * LN_2 + 2 * s * series;
}

/* Hastings' approximation (Abramowitz and Stegun 26.2.23), good to 4.5e-4 and free of branches. */
FORMULA double upper_quantile(double p) {
    double t = sqrt(-2 * logarithm(p));
    return t - (2.515517 + t * (0.802853 + t * 0.010328)) /
                   (1 + t * (1.432788 + t * (0.189269 + t * 0.001308)));
}

FORMULA double normal_from(uint32_t draw) {
    double size = upper_quantile(((int32_t)(draw >> 1) + 0.5) * 0x1p-32);
    return double_from(bits_of(size) ^ (uint64_t)draw << 63);
}
