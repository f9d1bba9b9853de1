/* Sums of doubles that are quick, accurate, and the same bits on every processor. */
#pragma once

#include <stdint.h>

typedef struct {
    double total, size, squares; /* of t, |t| and t * t */
} Sum;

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
