/* One sum for each entry of gamma, over all the elements that it scales, in every group. */
#pragma once

#include "oracle/group.h"

typedef struct {
    double *total;
    double *size, *squares; /* NULL where only totals are wanted */
} ParameterSums;

/* Zeros, in memory from `pool`. */
ParameterSums parameter_sums_open(const CaseData *data, Wanted wanted, Pool *pool);

/* Adds a term for each element of a group or a piece. */
void parameter_sums_add(const ParameterSums *sums, const Group *group, const double *terms);
void parameter_sums_merge(const ParameterSums *sums, const ParameterSums *more, int64_t count);

static inline Sum parameter_sum(const ParameterSums *sums, int64_t param) {
    return (Sum){sums->total[param], sums->size[param], sums->squares[param]};
}
