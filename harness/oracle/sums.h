/* Sums of doubles that are quick, accurate, and the same bits on every processor. */
#pragma once

#include "base/simd.h"

typedef struct {
    double total, size, squares; /* of t, |t| and t * t */
} Sum;

/* The order of additions is spelled out, so that it is the same on every processor. A sum of up to
 * LEAF terms is taken in lanes, of which there are enough that no addition waits for the one
 * before. A longer one is the sum of two, cut at `first_half`. */
enum { LANES = 16, TOTAL_LANES = 32, LEAF = 2048 };

FORMULA int64_t first_half(int64_t count) {
    return count / 2 / TOTAL_LANES * TOTAL_LANES;
}

typedef enum { ONLY_TOTAL, ALL_THREE } Wanted;

/* Term i is a[i], or a[i] * b[i], or (a[i] - center)^2. */
typedef enum { VALUES, PRODUCTS, SQUARED_DEVIATIONS } TermKind;
typedef struct {
    TermKind kind;
    const double *a, *b;
    double center;
} Terms;

/* Sums the terms first..first+count-1. */
Sum sum_of(const Terms *terms, int64_t first, int64_t count, Wanted wanted);

Sum sum_weighted(Sum a, double a_weight, Sum b, double b_weight);
