#include "oracle/pipeline.h"

#include <assert.h>

static void choose_stages(Pipeline *pipeline) {
    const Computation *computation = pipeline->computation;
    const Fault *fault = computation->fault;
    Stage *stages = pipeline->stages;
    for (const StageInfo *info = STAGES; info < STAGES + STAGE_COUNT; info++)
        if (stage_is_in(info, computation))
            stages[pipeline->count++] =
                (Stage){info, computation, .result_is_used = true, .side.tensor = NO_TENSOR};
    if (!fault || !fault->late)
        return;
    for (int i = pipeline->count - 2; i >= 0; i--)
        if (stages[i].info == fault->stage) {
            stages[i].info = stages[i + 1].info;
            stages[i + 1].info = fault->stage;
        }
}

bool pipeline_open(Pipeline *pipeline, const Computation *computation, Pool *pool) {
    enum { OWN_ARRAYS = 5 };
    memset(pipeline, 0, offsetof(Pipeline, stages));
    pipeline->computation = computation;
    choose_stages(pipeline);
    double **arrays[OWN_ARRAYS + 2 * STAGE_COUNT] = {&pipeline->x, &pipeline->dy, &pipeline->e_dy,
                                                     &pipeline->addend, &pipeline->budget};
    for (int i = 0; i < pipeline->count; i++) {
        Stage *stage = &pipeline->stages[i];
        const StageKind *kind = stage->info->kind;
        arrays[OWN_ARRAYS + 2 * i] = &pipeline->results[i].value;
        arrays[OWN_ARRAYS + 2 * i + 1] = &pipeline->results[i].error;
        stage->state = pool_zeros(pool, 1, kind->state_size);
        if (stage->state && kind->open)
            kind->open(stage, pool);
        if (kind->reduce)
            pipeline->last_reducing = i;
        if (kind == &NORMALIZE)
            pipeline->norm = stage->state;
        stage->norm = pipeline->norm;
        if (stage->info->operands & BROADCAST_TENSORS)
            stage->map = broadcast_map(computation->data, first_tensor(stage->info->operands));
    }
    pool_arrays(pool, computation->data->view.group_size, arrays, OWN_ARRAYS + 2 * pipeline->count);
    return !pool->exhausted;
}

void pipeline_load(Pipeline *pipeline, int64_t index, const Values *x) {
    pipeline->group = group_at(pipeline->computation->data, index);
    values_load(x, pipeline->group.slice, pipeline->x);
}

void errors_to_budgets(const CaseData *data, TensorId tensor, Bounded values, int64_t count) {
    const Tolerance *tolerance = &data->settings.of[tensor];
    const Rule *rule = &tolerance->rule;
    double *budget = values.error;
    /* Libraries cast f64 to 16 bits by way of f32, and so round twice. */
    if (data->c.dtype == F64 && data->c.own_dtype[Y] &&
        dtype_is_narrow(tensor_dtype(&data->c, 0, tensor)) && !case_has_any(&data->c, QUANTIZERS) &&
        !(TENSOR(tensor) & MASKS))
        for (int64_t i = 0; i < count; i++)
            budget[i] += half_ulp(values.value[i], &DTYPES[F32]);
    if (rule->set)
        for (int64_t i = 0; i < count; i++)
            budget[i] = rule->atol + rule->rtol * fabs(values.value[i]);
    if (tolerance->slack > 0)
        for (int64_t i = 0; i < count; i++)
            budget[i] *= tolerance->slack;
    if (!(data->conventions & NC_STOCHASTIC_ROUNDING) || rule->set)
        return;
    Dtype dtype = tensor_dtype(&data->c, data->conventions, tensor);
    for (int64_t i = 0; dtype_is_narrow(dtype) && i < count; i++)
        budget[i] += reach_of_far_neighbour(values.value[i], budget[i], &DTYPES[dtype]);
}

bool pipeline_show(const Pipeline *pipeline, TensorId tensor, Slice slice, Bounded values) {
    if (!(pipeline->shown & TENSOR(tensor)))
        return true;
    assert(values.error); /* every call has the norm, whose results are not exact */
    if (!pipeline->shows_errors)
        errors_to_budgets(pipeline->computation->data, tensor, values, slice.length * slice.pieces);
    return pipeline->visit(pipeline->context,
                           &(Expected){tensor, slice, values.value, values.error});
}

/* Shows values that go on to another stage, and so must keep their errors. */
static bool show_in_passing(const Pipeline *pipeline, TensorId tensor, const Group *piece,
                            Bounded values) {
    if (!(pipeline->shown & TENSOR(tensor)))
        return true;
    double tiny = pipeline->computation->precision.tiny;
    for (int64_t i = 0; i < piece->size; i++)
        pipeline->budget[i] = (values.error ? values.error[i] : 0) + tiny;
    return pipeline_show(pipeline, tensor, piece->slice, (Bounded){values.value, pipeline->budget});
}

/* The format that a kernel may round values to on their way through this tensor. */
static const DtypeInfo *passing_format(const Computation *computation, TensorId tensor) {
    const CaseData *data = computation->data;
    const Precision *precision = &computation->precision;
    const DtypeInfo *stored = &DTYPES[tensor_dtype(&data->c, data->conventions, tensor)];
    return precision->narrow > 0 || precision->format->size > stored->size ? precision->format
                                                                           : stored;
}

/* Later stages may see a stored result before it is rounded, or after. */
VECTORIZED static void allow_rounding(Bounded result, int64_t size, bool from_exact,
                                      const DtypeInfo *to) {
    const DtypeInfo format = *to;
    for (int64_t i = 0; i < size; i++) {
        double value = result.value[i];
        result.error[i] += from_exact ? fabs(round_to(value, &format) - value)
                                      : half_ulp(fabs(value) + result.error[i], &format);
    }
}

static bool is_skipped(const Stage *stage) {
    const Fault *fault = stage->computation->fault;
    return fault_is_in(fault, stage->info) && fault->skipped;
}

static bool show_side_output(const Pipeline *pipeline, Stage *stage) {
    SideOutput side = stage->side;
    stage->side.tensor = NO_TENSOR;
    return side.tensor == NO_TENSOR ||
           pipeline_show(pipeline, side.tensor, side.slice, side.values);
}

/* Takes `flow` through one stage. */
static bool step_forward(Pipeline *pipeline, int number, const Group *piece, Bounded *flow) {
    Stage *stage = &pipeline->stages[number];
    TensorId stored = stage->info->result;
    if (is_skipped(stage))
        return show_in_passing(pipeline, stored, piece, *flow);
    bool from_exact = !flow->error;
    stage->info->kind->forward(stage, piece, *flow, pipeline->results[number]);
    *flow = pipeline->results[number];
    if (!show_side_output(pipeline, stage))
        return false;
    if (stored == NO_TENSOR)
        return true;
    if (stage_fault(stage)->values)
        stage_fault(stage)->values(pipeline->computation->fault->trial, stored, flow->value,
                                   piece->size);
    bool goes_on = show_in_passing(pipeline, stored, piece, *flow);
    const DtypeInfo *format = passing_format(pipeline->computation, stored);
    allow_rounding(*flow, piece->size, from_exact, format);
    for (int64_t i = 0; pipeline->computation->precision.stochastic && i < piece->size; i++)
        flow->error[i] += 2 * half_ulp(flow->value[i], format);
    return goes_on;
}

bool pipeline_reduce(Pipeline *pipeline) {
    pipeline->reduced = (Bounded){pipeline->x, NULL};
    for (int i = 0;; i++) {
        Stage *stage = &pipeline->stages[i];
        if (stage->info->kind->reduce)
            stage->info->kind->reduce(stage, &pipeline->group, pipeline->reduced);
        if (i == pipeline->last_reducing)
            return show_side_output(pipeline, stage);
        if (!step_forward(pipeline, i, &pipeline->group, &pipeline->reduced))
            return false;
    }
}

static bool finish_piece(Pipeline *pipeline, const Group *piece) {
    Bounded whole = pipeline->reduced;
    pipeline->y =
        (Bounded){whole.value + piece->first, whole.error ? whole.error + piece->first : NULL};
    for (int i = pipeline->last_reducing; i < pipeline->count; i++)
        if (!step_forward(pipeline, i, piece, &pipeline->y))
            return false;

    return pipeline_show(pipeline, Y, piece->slice, pipeline->y);
}

bool pipeline_forward(Pipeline *pipeline, bool in_pieces) {
    if (!pipeline_reduce(pipeline))
        return false;
    if (!in_pieces)
        return finish_piece(pipeline, &pipeline->group);
    for (int64_t first = 0; first < pipeline->group.size;) {
        Group piece = group_piece(&pipeline->group, first, TENSOR(X) | TENSOR(Y));
        if (!finish_piece(pipeline, &piece))
            return false;
        first += piece.size;
    }
    return true;
}

/* Adds an input, if the call has it, to a gradient that may first be stored as `format`. */
static void add_input(Pipeline *pipeline, TensorId input, const DtypeInfo *format,
                      Bounded *gradient) {
    const Computation *computation = pipeline->computation;
    int64_t size = pipeline->group.size;
    if (input == NO_TENSOR || !computation->inputs.of[input].data)
        return;
    if (!gradient->error)
        gradient->error = memset(pipeline->e_dy, 0, (size_t)size * sizeof(double));
    values_load(&computation->inputs.of[input], pipeline->group.slice, pipeline->addend);
    for (int64_t i = 0; i < size; i++) {
        gradient->error[i] =
            error_after_adding(gradient->value[i], gradient->error[i], pipeline->addend[i],
                               (Chain){1, 1}, computation->precision.u, format);
        gradient->value[i] += pipeline->addend[i];
    }
}

/* Shows an operand's gradient, or adds to its sums if they are open. */
static bool give_operand_gradient(const Pipeline *pipeline, Stage *stage, TensorId d_operand,
                                  Bounded flow) {
    bool is_summed = TENSOR(d_operand) & BROADCAST_TENSORS;
    if (is_summed && !stage->operand_sums.errors)
        return true;
    Bounded gradient = stage->info->kind->operand_gradient(stage, &pipeline->group, flow);
    if (is_summed)
        broadcast_sums_add(&stage->operand_sums, &stage->map, &pipeline->group, gradient);
    return is_summed || show_in_passing(pipeline, d_operand, &pipeline->group, gradient);
}

/* Takes `flow` back through one stage. A stored result brings a gradient of its own. */
static bool step_backward(Pipeline *pipeline, Stage *stage, Bounded *flow) {
    const Computation *computation = pipeline->computation;
    const StageInfo *info = stage->info;
    TensorId d_operand = stage_operand_gradient(stage);
    bool wanted = d_operand != NO_TENSOR;
    if (info->result != NO_TENSOR)
        add_input(pipeline, gradient_tensor(info->result),
                  wanted ? passing_format(computation, d_operand) : computation->precision.format,
                  flow);
    if (is_skipped(stage))
        return true;
    if (wanted && !give_operand_gradient(pipeline, stage, d_operand, *flow))
        return false;
    const Fault *fault = computation->fault;
    if (!fault_is_in(fault, info) || !fault->skipped_in_backward)
        *flow = info->kind->backward(stage, &pipeline->group, *flow);
    return true;
}

bool pipeline_backward(Pipeline *pipeline, bool needs_y) {
    const Computation *computation = pipeline->computation;
    Stage *last = &pipeline->stages[pipeline->count - 1];
    last->result_is_used = needs_y;
    pipeline_forward(pipeline, false); /* a walk of the backward shows none of its outputs */
    last->result_is_used = true;
    values_load(&computation->inputs.of[DY], pipeline->group.slice, pipeline->dy);
    pipeline->dx = (Bounded){pipeline->dy, NULL};
    for (int i = pipeline->count - 1; i >= 0; i--)
        if (!step_backward(pipeline, &pipeline->stages[i], &pipeline->dx))
            return false;
    add_input(pipeline, DX, computation->precision.format, &pipeline->dx); /* under += */
    return pipeline_show(pipeline, DX, pipeline->group.slice, pipeline->dx);
}
