#include "oracle/group.h"

/* A dozen arrays of this many doubles fit a first-level cache. */
enum { PIECE = 256 };

Group group_at(const CaseData *data, int64_t index) {
    const View *v = &data->view;
    const OpInfo *op = &OPS[data->c.op];
    int64_t run = v->D * v->S;
    return (Group){.data = data,
                   .index = index,
                   .sample = index / v->G,
                   .param = index % v->G * v->D,
                   .slice = {index * run, run, op->across_batch ? v->N : 1, v->G * run},
                   .size = v->group_size,
                   .n = (double)data->whole_group_size,
                   .divisor = op->undivided ? 1 : (double)data->whole_group_size};
}

Group group_piece(const Group *group, int64_t first, TensorSet next) {
    const CaseData *data = group->data;
    Group piece = *group;
    if (group->size <= PIECE || group->size != data->view.D || OPS[data->c.op].across_batch)
        return piece;
    piece.first = first;
    piece.size = MIN(PIECE, group->size - first);
    piece.slice = slice_run(group->slice.first + first, piece.size);
    piece.param += first;
    FOR_EACH_TENSOR (tensor, next)
        values_prefetch(&data->inputs.of[tensor], piece.slice.first + group->size, piece.size);
    return piece;
}

double group_repeats(const Group *group) {
    const CaseData *data = group->data;
    return OPS[data->c.op].across_batch ? 1 : (double)sample_repeats(data, group->sample);
}

Sum group_sum_of(const Group *group, const Terms *terms, int64_t first, int64_t count,
                 Wanted wanted) {
    const Case *c = &group->data->c;
    if (!c->tile || !OPS[c->op].across_batch)
        return sum_of(terms, first, count, wanted);
    /* The first few samples of the block occur once more than the rest. */
    int64_t outer = c->shape.dims[0];
    int64_t repeats = outer / c->tile;
    int64_t early = MIN(MAX(outer % c->tile * group->data->view.S - first, 0), count);
    return sum_weighted(sum_of(terms, first, early, wanted), (double)repeats + 1,
                        sum_of(terms, first + early, count - early, wanted), (double)repeats);
}

Sum group_sum(const Group *group, const double *a) {
    return group_sum_of(group, &(Terms){VALUES, .a = a}, 0, group->size, ALL_THREE);
}

Sum group_dot(const Group *group, const double *a, const double *b) {
    return group_sum_of(group, &(Terms){PRODUCTS, a, .b = b}, 0, group->size, ALL_THREE);
}

double group_total(const Group *group, const double *a, const double *b) {
    Terms terms = {b ? PRODUCTS : VALUES, a, .b = b};
    return group_sum_of(group, &terms, 0, group->size, ONLY_TOTAL).total;
}
