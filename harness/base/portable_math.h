/* Mathematics in integers and plain IEEE arithmetic. libm's results differ between machines,
 * and even between glibc's own code paths; these do not. */
#pragma once

#include <stdint.h>

static inline double uniform_from(uint32_t draw) {
    return ((double)draw + 0.5) * 0x1p-32;
}

/* One standard normal value from each draw. */
void normals_from(const uint32_t *draws, double *z, int64_t count);

/* The value that a standard normal exceeds with probability p, for p up to 1/2. */
double normal_above(double p);

double power_of_two(double exponent);

/* These are good to a few roundings. Each gives a distribution's function and its density, at
 * values that are not NaN. */
void logistic_distribution(const double *at, int64_t count, double *share, double *density);
void normal_distribution(const double *at, int64_t count, double *share, double *density);

static inline int floor_log2(int64_t positive) {
    return 63 - __builtin_clzll((uint64_t)positive);
}

static inline int64_t common_divisor(int64_t a, int64_t b) {
    return b ? common_divisor(b, a % b) : a;
}
