#include "oracle/broadcast.h"

BroadcastMap broadcast_map(const CaseData *data, TensorId tensor) {
    const Case *c = &data->block;
    const Shape *shape = &c->shape;
    int end = shape->rank;
    while (end > 0 && !tensor_spans(c, tensor, end - 1))
        end--;
    int start = end;
    while (start > 0 && tensor_spans(c, tensor, start - 1))
        start--;
    int leading = 0;
    while (leading < start && tensor_spans(c, tensor, leading))
        leading++;
    return (BroadcastMap){leading ? shape_product(shape, leading, shape->rank) : 0,
                          shape_product(shape, start, end), shape_product(shape, end, shape->rank),
                          tensor_spans(c, tensor, 0)};
}

VECTORIZED void broadcast_load(const BroadcastMap *map, const Values *values, const Group *piece,
                               double *to) {
    int64_t entry = broadcast_entry(map, piece->slice.first);
    if (map->run == 1) {
        values_load(values, slice_run(entry, piece->size), to);
        return;
    }
    int64_t run = MIN(map->run, piece->size);
    for (int64_t first = 0; first < piece->size; first += run, entry++) {
        double value = values_at(values, entry);
        for (int64_t i = first; i < first + run; i++)
            to[i] = value;
    }
}

BroadcastSums broadcast_sums_open(const CaseData *data, TensorId gradient, Pool *pool) {
    BroadcastSums sums = {.entries = tensor_elements(&data->block, gradient)};
    double **arrays[] = {&sums.terms.total, &sums.terms.size, &sums.terms.squares, &sums.errors};
    for (int i = 0; i < COUNT_OF(arrays); i++)
        *arrays[i] = pool_zeros(pool, sums.entries, sizeof(double));
    return sums;
}

IN_VECTORIZED void add_to_entry(const BroadcastSums *sums, int64_t entry, double weight, Sum sum,
                                double error) {
    sums->terms.total[entry] += weight * sum.total;
    sums->terms.size[entry] += weight * sum.size;
    sums->terms.squares[entry] += weight * sum.squares;
    sums->errors[entry] += weight * error;
}

VECTORIZED void broadcast_sums_add(const BroadcastSums *sums, const BroadcastMap *map,
                                   const Group *group, Bounded terms) {
    const BroadcastSums own = *sums;
    double weight = map->spans_batch ? 1 : group_repeats(group);
    int64_t entry = broadcast_entry(map, group->slice.first);
    int64_t run = MIN(map->run, group->size);
    if (run == 1) {
#pragma omp simd
        for (int64_t i = 0; i < group->size; i++) {
            double term = terms.value[i];
            add_to_entry(&own, entry + i, weight, (Sum){term, fabs(term), term * term},
                         terms.error[i]);
        }
        return;
    }
    for (int64_t first = 0; first < group->size; first += run, entry++)
        add_to_entry(&own, entry, weight,
                     sum_of(&(Terms){VALUES, .a = terms.value}, first, run, ALL_THREE),
                     sum_of(&(Terms){VALUES, .a = terms.error}, first, run, ONLY_TOTAL).total);
}

void broadcast_sums_merge(const BroadcastSums *sums, const BroadcastSums *more) {
    for (int64_t entry = 0; entry < sums->entries; entry++)
        add_to_entry(sums, entry, 1, parameter_sum(&more->terms, entry), more->errors[entry]);
}

Chain broadcast_chain(const CaseData *data, TensorId gradient) {
    return (Chain){
        (double)case_elements(&data->c) / (double)MAX(tensor_elements(&data->c, gradient), 1),
        (double)data->view.elements / (double)MAX(tensor_elements(&data->block, gradient), 1)};
}

Estimate broadcast_sum(const BroadcastSums *sums, Chain chain, const Precision *precision,
                       int64_t entry) {
    Sum sum = parameter_sum(&sums->terms, entry);
    return (Estimate){sum.total,
                      sum_error(sum, chain, precision->u) + sums->errors[entry] + precision->tiny};
}
