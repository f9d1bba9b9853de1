#include "oracle/stage.h"

static Curve activation_of(const CaseData *data) {
    if (case_has(&data->c, OPT_GELU))
        return data->conventions & NC_GELU_TANH ? CURVE_GELU_TANH : CURVE_GELU;
    return case_has(&data->c, OPT_RELU) ? CURVE_RELU : CURVE_SILU;
}

static Formula formula_of(const CaseData *data) {
    const Case *c = &data->c;
    Formula formula = {.activation = activation_of(data),
                       .gate = data->conventions & NC_SIGMOID_GATE ? CURVE_SIGMOID : CURVE_SILU,
                       .mod_offset = data->conventions & NC_PLAIN_MOD_SCALE ? 0 : 1,
                       .kept_scale = 1 / (1 - c->dropout)};
    if (!case_has_any(c, QUANTIZERS))
        return formula;
    formula.scale_format = c->scale_format;
    formula.qmax = formula.highest = case_y_limit(c);
    formula.lowest = tensor_dtype(c, 0, Y) == INT8 && c->y_limit == 0 ? INT8_MIN : -formula.qmax;
    formula.inverse_scale =
        (data->conventions & NC_INVERSE_SCALE) && tensor_dtype(c, 0, Y_SCALE) == F32;
    return formula;
}

Computation computation_of(const CaseData *data) {
    return (Computation){.data = data,
                         .inputs = data->inputs,
                         .precision = precision_of(data->c.dtype, data->conventions),
                         .momentum = data->c.momentum,
                         .formula = formula_of(data)};
}

Computation computation_for(const CaseData *data, Direction direction, const Tensors *got) {
    Computation computation = computation_of(data);
    FOR_EACH_TENSOR (tensor, direction == FORWARD ? CHOSEN_OUTPUTS : 0)
        if (got->of[tensor].data)
            computation.inputs.of[tensor] = got->of[tensor];
    return computation;
}

bool stage_is_in(const StageInfo *stage, const Computation *computation) {
    OptionSet options =
        computation->data->c.options & ~(computation->leaves_out_quantizer ? QUANTIZERS : 0);
    return computation->inputs.of[stage->needs].data &&
           (!stage->options || (stage->options & options));
}

const FaultSites *stage_fault(const Stage *stage) {
    static const FaultSites NONE;
    const Fault *fault = stage->computation->fault;
    return fault_is_in(fault, stage->info) ? &fault->at : &NONE;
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
        int64_t right = TENSORS[operand].extent == BROADCAST
                            ? broadcast_entry(&stage->map, slice_index(group->slice, i))
                            : group->param + i / v->S % v->D;
        int64_t entry = fault->at.lookup(fault->trial, group, operand, i, right);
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
    else if (TENSORS[operand].extent == BROADCAST)
        broadcast_load(&stage->map, values, group, to);
    else
        broadcast(values, group, to);
    const Nudge *nudge = stage->computation->nudge;
    for (int64_t i = 0; nudge && nudge->tensor == operand && i < group->size; i++)
        to[i] += nudge->step * nudge->along[i];
    if (at->values)
        at->values(stage->computation->fault->trial, operand, to, group->size);
}

TensorId stage_operand_gradient(const Stage *stage) {
    TensorSet operand = stage->info->operands & ~PARAMETER_TENSORS;
    FOR_EACH_TENSOR (gradient, operand ? stage->computation->data->tensors & GRADIENTS : 0)
        if (TENSOR(TENSORS[gradient].gradient_of) == operand)
            return gradient;
    return NO_TENSOR;
}
