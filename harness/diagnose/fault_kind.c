#include "diagnose/fault_kind.h"

bool computes_statistics(const Trial *trial) {
    return trial->seen->direction == FORWARD || !trial->seen->data->inputs.of[RSTD].data;
}

bool sums_statistics(const Trial *trial) {
    return computes_statistics(trial) && !case_frozen(&trial->seen->data->c);
}

void keep_given_statistics(const Trial *trial, Norm *norm) {
    int64_t index = norm->group.index;
    if (!computes_statistics(trial))
        norm_set_statistics(norm, trial->seen->means[index], trial->seen->variances[index]);
}

double squares_about(const Norm *norm, double about, int64_t first, int64_t count) {
    Terms terms = {SQUARED_DEVIATIONS, norm->x, .center = about};
    return group_sum_of(&norm->group, &terms, first, count, ONLY_TOTAL).total;
}

int64_t sample_of(const Group *group, int64_t i) {
    return OPS[group->data->c.op].across_batch ? i / group->data->view.S : group->sample;
}

TensorSet affected_outputs(const FaultKind *kind, const Case *c) {
    if (!case_has_any(c, FUSED_STAGES) || !(kind->affects & (TENSOR(Y) | TENSOR(DX))) ||
        kind->adjust)
        return kind->affects;
    TensorSet further = FUSED_TENSORS | GRADIENTS;
    return kind->affects | (further & (kind->affects & TENSOR(Y) ? ALL_OUTPUTS : GRADIENTS));
}

bool extend_to_mod_shift(Trial *trial) {
    trial->fault.also = trial->stage + 1;
    return stage_is_in(trial->fault.also, &trial->computation);
}
