#include "oracle/stage.h"

Computation computation_of(const CaseData *data) {
    return (Computation){.data = data,
                         .inputs = data->inputs,
                         .precision = precision_of(data->c.dtype, data->conventions),
                         .momentum = data->c.momentum};
}

const FaultSites *stage_fault(const Stage *stage) {
    static const FaultSites NONE;
    const Fault *fault = stage->computation->fault;
    return fault && fault->stage == stage->info ? &fault->at : &NONE;
}

double stage_mean(const Stage *stage, const Group *group, int sum, const Terms *terms) {
    Quotient mean = {group_sum_of(group, terms, 0, group->size, ONLY_TOTAL).total, group->divisor};
    const FaultSites *at = stage_fault(stage);
    if (at->sum)
        at->sum(stage->computation->fault->trial, group, sum, terms, &mean);
    return mean.total / mean.divisor;
}

VECTORIZED static void broadcast(const Values *values, const Group *group, double *to) {
    int64_t entries = group->data->view.D;
    if (group->size <= entries) {
        values_load(values, slice_run(group->param, group->size), to);
        return;
    }
    int64_t run = group->size / entries;
    for (int64_t entry = 0; entry < entries; entry++) {
        double value = values_at(values, group->param + entry);
        for (int64_t i = 0; i < run; i++)
            to[entry * run + i] = value;
    }
}

static void load_by_faulty_lookup(const Stage *stage, const Group *group, TensorId operand,
                                  double *to) {
    const Fault *fault = stage->computation->fault;
    const Values *values = &stage->computation->inputs.of[operand];
    const View *v = &group->data->view;
    for (int64_t i = 0; i < group->size; i++) {
        int64_t entry =
            fault->at.lookup(fault->trial, group, operand, i, group->param + i / v->S % v->D);
        to[i] = entry < values->count ? values_at(values, entry) : NAN; /* anything may be there */
    }
}

void stage_load(const Stage *stage, const Group *group, TensorId operand, double *to) {
    const Values *values = &stage->computation->inputs.of[operand];
    const FaultSites *at = stage_fault(stage);
    if (!values->data)
        memset(to, 0, (size_t)group->size * sizeof *to);
    else if (TENSORS[operand].extent == LIKE_X)
        values_load(values, group->slice, to);
    else if (at->lookup)
        load_by_faulty_lookup(stage, group, operand, to);
    else
        broadcast(values, group, to);
    if (at->values)
        at->values(stage->computation->fault->trial, operand, to, group->size);
}
