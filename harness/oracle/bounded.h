/* Values, and how far correct arithmetic can move each. */
#pragma once

#include "base/pool.h"

/* With no errors they are exact. */
typedef struct {
    double *value, *error;
} Bounded;

typedef struct {
    double value, error;
} Estimate;

static inline Bounded bounded_take(Pool *pool, int64_t count) {
    Bounded arrays;
    pool_arrays(pool, count, (double **[]){&arrays.value, &arrays.error}, 2);
    return arrays;
}
