#include "oracle/parameter_sums.h"

ParameterSums parameter_sums_open(const CaseData *data, Wanted wanted, Pool *pool) {
    int64_t count = data->view.parameters;
    ParameterSums sums = {0};
    double **arrays[] = {&sums.total, &sums.size, &sums.squares};
    int kept = wanted == ALL_THREE ? COUNT_OF(arrays) : 1;
    pool_arrays(pool, count, arrays, kept);
    for (int i = 0; i < kept && sums.total; i++)
        memset(*arrays[i], 0, (size_t)count * sizeof(double));
    return sums;
}

void parameter_sums_merge(const ParameterSums *sums, const ParameterSums *more, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        sums->total[i] += more->total[i];
    if (!sums->size)
        return;
    for (int64_t i = 0; i < count; i++) {
        sums->size[i] += more->size[i];
        sums->squares[i] += more->squares[i];
    }
}

/* For a group in which each entry scales a run of elements. */
static void add_runs(const ParameterSums *sums, const Group *group, const double *terms,
                     int64_t run) {
    double weight = group_repeats(group);
    for (int64_t first = 0, param = group->param; first < group->size; first += run, param++) {
        Sum sum = group_sum_of(group, &(Terms){VALUES, .a = terms}, first, run, ALL_THREE);
        sums->total[param] += weight * sum.total;
        if (sums->size) {
            sums->size[param] += weight * sum.size;
            sums->squares[param] += weight * sum.squares;
        }
    }
}

VECTORIZED void parameter_sums_add(const ParameterSums *sums, const Group *group,
                                   const double *terms) {
    const CaseData *data = group->data;
    int64_t count = group->size;
    if (count > data->view.D || OPS[data->c.op].across_batch) {
        add_runs(sums, group, terms, count / data->view.D);
        return;
    }
    double weight = group_repeats(group);
    double *restrict total = sums->total + group->param;
    if (!sums->size) {
        for (int64_t i = 0; i < count; i++)
            total[i] += weight * terms[i];
        return;
    }
    double *restrict size = sums->size + group->param;
    double *restrict squares = sums->squares + group->param;
    for (int64_t i = 0; i < count; i++) {
        total[i] += weight * terms[i];
        size[i] += weight * fabs(terms[i]);
        squares[i] += weight * terms[i] * terms[i];
    }
}
