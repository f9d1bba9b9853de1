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
    double **both[] = {&arrays.value, &arrays.error};
    pool_arrays(pool, count, both, 2);
    return arrays;
}

static inline void bounded_set(Bounded arrays, int64_t entry, Estimate estimate) {
    arrays.value[entry] = estimate.value;
    arrays.error[entry] = estimate.error;
}
