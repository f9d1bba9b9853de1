/* Sums of doubles that are quick, accurate, and the same bits on every processor. */
#ifndef ORACLE_SUMS_H
#define ORACLE_SUMS_H

#include <stdint.h>

typedef struct {
    double total, size, squares; /* of t, |t| and t * t */
} Sum;

typedef enum { ONLY_TOTAL, ALL_THREE } Wanted;

/* The terms are a[i] * b[i], or a[i] if `b` is NULL. */
Sum sum_of(const double *a, const double *b, int64_t count, Wanted wanted);

Sum sum_weighted(Sum a, double a_weight, Sum b, double b_weight);

#endif
