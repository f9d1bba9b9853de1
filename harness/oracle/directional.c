#include "oracle/directional.h"

#include "base/random.h"
#include "oracle/walk.h"

/* In units of the rate. A difference then errs by about 2^-24 of the derivative, from truncation,
 * and a second one by 2^-28, from rounding. */
static const double STEP = 0x1p-12;

/* A derivative has a few terms for each term of the output, each with that term's rounding. */
static const double TERMS_PER_TERM = 8;

static Values in_f64(CaseData *data, TensorId tensor) {
    int64_t count = tensor_elements(&data->c, tensor);
    return (Values){pool_zeros(&data->pool, count, sizeof(double)), F64, count};
}

static Tensors outputs_in_f64(CaseData *data) {
    Tensors outputs = {0};
    FOR_EACH_TENSOR (tensor, data->tensors & DIFFERENTIATED_OUTPUTS)
        outputs.of[tensor] = in_f64(data, tensor);
    return outputs;
}

static double largest(const Values *values) {
    double most = 0;
    for (int64_t i = 0; i < values->count; i++)
        most = MAX(most, fabs(values_at(values, i)));
    return most;
}

/* Uniform on (-1, 1), and exact in f32. */
static void draw_tangents(CaseData *data, Tensors *tangents) {
    FOR_EACH_TENSOR (tensor, TANGENT_TENSORS) {
        if (!(data->tensors & TENSOR(gradient_tensor(tensor))))
            continue;
        Values *tangent = &tangents->of[tensor];
        *tangent = in_f64(data, tensor);
        Random random = random_start(data->c.seed, tensor);
        for (int64_t i = 0; tangent->data && i < tangent->count; i++)
            ((double *)tangent->data)[i] = random_below(&random, 1 << 16) * 0x1p-15 - 1;
    }
}

/* The outputs at the inputs plus `step` times the tangents, with the budgets that f32 has there. */
static Kept outputs_at(CaseData *data, const Tensors *tangents, double step) {
    Computation moved = computation_of(data);
    moved.precision = precision_of(F32, data->conventions);
    Kept kept = {outputs_in_f64(data), outputs_in_f64(data)};
    FOR_EACH_TENSOR (tensor, TANGENT_TENSORS) {
        if (!tangents->of[tensor].data)
            continue;
        Values *input = &moved.inputs.of[tensor];
        *input = in_f64(data, tensor);
        for (int64_t i = 0; input->data && i < input->count; i++)
            ((double *)input->data)[i] =
                values_at(&data->inputs.of[tensor], i) + step * values_at(&tangents->of[tensor], i);
    }
    for (Direction d = 0; d < DIRECTION_COUNT && !data->pool.exhausted; d++)
        data->pool.exhausted |= oracle_walk(&moved, d, keep_expected, &kept) != WALK_DONE;
    return kept;
}

/* How fast the outputs can change along the tangents, as a share of themselves. */
static double rate_of_change(CaseData *data) {
    Computation right = computation_of(data);
    Pipeline pipeline;
    double rate = 1;
    if (!pipeline_open(&pipeline, &right, &data->pool))
        return rate;
    for (int64_t index = 0; index < data->view.groups; index++) {
        pipeline_load(&pipeline, index, &right.inputs.of[X]);
        pipeline_reduce(&pipeline);
        rate = MAX(rate, pipeline.norm->rstd);
    }
    return rate;
}

bool directional_derivatives(CaseData *data, Directional *along) {
    *along = (Directional){.first = outputs_in_f64(data), .second = outputs_in_f64(data)};
    draw_tangents(data, &along->tangents);
    double rate = rate_of_change(data);
    double step = STEP / rate;
    Kept here = outputs_at(data, &along->tangents, 0);
    Kept plus = outputs_at(data, &along->tangents, step);
    Kept minus = outputs_at(data, &along->tangents, -step);
    if (data->pool.exhausted)
        return false;
    FOR_EACH_TENSOR (tensor, data->tensors & DIFFERENTIATED_OUTPUTS) {
        double *first = along->first.of[tensor].data;
        double *second = along->second.of[tensor].data;
        for (int64_t i = 0; i < here.value.of[tensor].count; i++) {
            double ahead = values_at(&plus.value.of[tensor], i);
            double behind = values_at(&minus.value.of[tensor], i);
            first[i] = (ahead - behind) / (2 * step);
            second[i] = (ahead - 2 * values_at(&here.value.of[tensor], i) + behind) / (step * step);
        }
        along->first_budget[tensor] = TERMS_PER_TERM * rate * largest(&here.budget.of[tensor]);
        along->second_budget[tensor] = TERMS_PER_TERM * rate * along->first_budget[tensor];
    }
    return true;
}
