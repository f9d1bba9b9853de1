/* The sum of an array of doubles. */
#ifndef KERNELS_CPU_TOTAL_H
#define KERNELS_CPU_TOTAL_H

#include <stdint.h>

/* Pairwise, so that even f64 groups of any size stay accurate. */
static inline double total(const double *terms, int64_t count) {
    if (count > 256)
        return total(terms, count / 2) + total(terms + count / 2, count - count / 2);
    double sums[8] = {0}; /* several, so that no addition waits for the one before */
    int64_t even = count / 8 * 8;
    for (int64_t j = 0; j < even; j += 8)
#pragma omp simd
        for (int lane = 0; lane < 8; lane++)
            sums[lane] += terms[j + lane];
    double sum = 0;
    for (int64_t j = even; j < count; j++)
        sum += terms[j];
    for (int lane = 0; lane < 8; lane++)
        sum += sums[lane];
    return sum;
}

#endif
