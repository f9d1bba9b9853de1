#include "base/portable_math.h"

#include <math.h>

#include "base/normal_draw.h"

double normal_above(double p) {
    return upper_quantile(p);
}

VECTORIZED void normals_from(const uint32_t *draws, double *z, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        z[i] = normal_from(draws[i]);
}

double power_of_two(double exponent) {
    int64_t whole = (int64_t)(exponent + 1023);
    double rest = (exponent + 1023 - (double)whole) * LN_2;
    double series = 1;
    for (int term = 8; term > 0; term--)
        series = 1 + series * rest * (1.0 / term);
    return series * double_from((uint64_t)whole << 52);
}

/* e^-size. Past 700 it is as good as zero to every caller. */
IN_VECTORIZED double decay(double size) {
    const double ln_2_high = 0x1.62e42feep-1; /* its products with whole numbers are exact */
    const double ln_2_low = 0x1.a39ef35793c76p-33;
    const double carrier = 0x1.8p52;
    double exponent = size < 700 ? -size : -700;
    double carried = exponent / LN_2 + carrier;
    double whole = carried - carrier;
    double rest = (exponent - whole * ln_2_high) - whole * ln_2_low;
    double series = 1;
#pragma GCC unroll 13
    for (int term = 13; term > 0; term--)
        series = 1 + series * (rest * (1.0 / term));
    return series * double_from((bits_of(carried) + 1023) << 52);
}

VECTORIZED void logistic_distribution(const double *at, int64_t count, double *share,
                                      double *density) {
#pragma omp simd
    for (int64_t i = 0; i < count; i++) {
        double value = at[i];
        double small = decay(fabs(value));
        double larger_share = 1 / (1 + small);
        share[i] = value < 0 ? small * larger_share : larger_share;
        density[i] = small * larger_share * larger_share;
    }
}

/* A Chebyshev fit of (1 + 2z) e^(z*z) erfc(z) for z up to 28, in powers of (z - 3.75) / (z + 3.75),
 * the highest first. The variable is that of Shepherd and Laframboise (1981). */
static const double SCALED_ERFC[] = {
    -2.4108215365422332e-09, -8.782125734803521e-10,  3.285083556233316e-08,
    1.5996335215573707e-08,  -2.5261465267715506e-07, -4.815839621672849e-08,
    1.7481190468391965e-06,  -9.801666755858578e-07,  -1.1442990926805438e-05,
    2.2387259638230133e-05,  5.1648913469599865e-05,  -0.00029015496529570924,
    0.00029371366631088616,  0.001755626017152004,    -0.009746579553431873,
    0.028362277400457724,    -0.05869339859030941,    0.09230432116153116,
    -0.10880393014171236,    0.08227673849011204,     0.003585415485463779,
    -0.1402405985855467,     1.2375126308378275};

VECTORIZED void normal_distribution(const double *at, int64_t count, double *share,
                                    double *density) {
    enum { TERMS = sizeof SCALED_ERFC / sizeof *SCALED_ERFC };
#pragma omp simd
    for (int64_t i = 0; i < count; i++) {
        double value = at[i];
        double z = fabs(value) < 39 ? fabs(value) * M_SQRT1_2 : 39 * M_SQRT1_2;
        double variable = (z - 3.75) / (z + 3.75);
        double series = 0;
#pragma GCC unroll 32
        for (int term = 0; term < TERMS; term++)
            series = series * variable + SCALED_ERFC[term];
        double bell = decay(z * z);
        double tail = bell * series / (2 + 4 * z);
        share[i] = value < 0 ? tail : 1 - tail;
        density[i] = bell * (M_2_SQRTPI * M_SQRT1_2 / 2);
    }
}
