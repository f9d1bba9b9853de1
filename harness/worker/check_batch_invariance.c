#include "worker/check_batch_invariance.h"

#include <string.h>

/* A fusion may tell the outer axes apart, and then a sample is an entry of the first. */
static int64_t sample_count(const CaseData *data) {
    bool by_first_axis = case_has_any(&data->c, FUSIONS) && data->view.N > 1;
    return by_first_axis ? data->block.shape.dims[0] : data->view.N;
}

/* The tensors that have a share for each sample. */
static TensorSet per_sample(const CaseData *data) {
    TensorSet tensors = X_SHAPED_TENSORS | SAVED_STATISTICS;
    FOR_EACH_TENSOR (tensor, data->tensors & (BROADCAST_TENSORS | TENSOR(Y_SCALE)))
        tensors |= tensor_spans(&data->c, tensor, 0) ? TENSOR(tensor) : 0;
    return tensors;
}

static Case batch_of(const Case *whole, int64_t samples) {
    Case part = case_block(whole);
    for (int axis = 0; axis < part.axis && !case_has_any(whole, FUSIONS); axis++)
        part.shape.dims[axis] = 1;
    part.shape.dims[0] = samples;
    part.history = NO_HISTORY;
    return part;
}

static Values samples_of(const CaseData *whole, Values values, int64_t first, int64_t count) {
    int64_t each = values.count / sample_count(whole);
    if (values.data)
        values.data = (char *)values.data + dtype_bytes(values.dtype, first * each);
    values.count = count * each;
    return values;
}

static void fail_at(Pass *pass, TensorId tensor, int64_t index, double other, const char *where) {
    Failure failure = {.check = CHECK_REPEAT, .symptom = SAW_BATCH_DEPENDENCE, .tensor = tensor};
    SET_TEXT(failure.message,
             "%s at %s is %.9g, but %.9g %s, though NC_BATCH_INVARIANT is declared",
             TENSOR_NAMES[tensor], position_text(&pass->data->c, tensor, index).text,
             values_at(&pass->first.values.of[tensor], index), other, where);
    pass_fail(pass->result, &failure);
}

/* The first element whose bits differ, or -1. NaNs are all alike. */
static int64_t first_difference(const Values *a, const Values *b) {
    if (memcmp(a->data, b->data, values_bytes(a)) == 0)
        return -1;
    for (int64_t i = 0; i < a->count; i++)
        if (bits_of(values_at(a, i)) != bits_of(values_at(b, i)) &&
            !(isnan(values_at(a, i)) && isnan(values_at(b, i))))
            return i;
    return -1;
}

static void compare_part(Pass *pass, const Outputs *got, int64_t first, int64_t count) {
    const CaseData *whole = pass->data;
    Text where = count == 1 ? short_text("when its sample is alone")
                            : short_text("in a batch of %s", count_text(count).text);
    FOR_EACH_TENSOR (tensor, got->tensors & per_sample(whole) & ~SUMMED_GRADIENTS) {
        Values before = samples_of(whole, pass->first.values.of[tensor], first, count);
        int64_t at = first_difference(&before, &got->values.of[tensor]);
        if (at >= 0)
            fail_at(pass, tensor, first * (before.count / count) + at,
                    values_at(&got->values.of[tensor], at), where.text);
    }
}

static void check_part(Pass *pass, int64_t first, int64_t count) {
    CaseData *whole = pass->data;
    Case c = batch_of(&whole->c, count);
    Error why;
    if (!case_validate(&c, &why) || !subject_admits(pass->caller->subject, &c, &why))
        return;
    CaseData part = case_data_describe(&c, whole->conventions, &whole->settings);
    part.inputs = whole->inputs;
    FOR_EACH_TENSOR (tensor, per_sample(whole))
        part.inputs.of[tensor] = samples_of(whole, whole->inputs.of[tensor], first, count);
    Outputs got;
    Failure failure;
    CallPlan plan = {pass->direction, .inputs = &part.inputs};
    buffers_forget(&pass->caller->buffers);
    if (outputs_open(&got, &part, pass->first.tensors) &&
        call_subject(pass->caller, &part, &plan, &got, &failure) == CALL_CLEAN)
        compare_part(pass, &got, first, count);
    buffers_forget(&pass->caller->buffers);
    whole->pool.exhausted |= part.pool.exhausted;
    case_data_close(&part);
}

/* A tiled case has the same sample in many places. */
static void check_periods(Pass *pass) {
    FOR_EACH_TENSOR (tensor, pass->first.spread & per_sample(pass->data) & ~SUMMED_GRADIENTS) {
        const Values *greatest = &pass->first.greatest.of[tensor];
        int64_t at = first_difference(&pass->first.values.of[tensor], greatest);
        if (at >= 0)
            fail_at(pass, tensor, at, values_at(greatest, at),
                    "for the same sample in another place");
    }
}

void check_batch_invariance(Pass *pass) {
    const CaseData *data = pass->data;
    int64_t samples = sample_count(data);
    bool mixes_samples = OPS[data->c.op].across_batch && !case_frozen(&data->c);
    if (!(data->conventions & NC_BATCH_INVARIANT) || mixes_samples || samples < 2 ||
        case_has(&data->c, OPT_DROPOUT) || !(pass->first.tensors & per_sample(data)) ||
        any_failed(pass->result->outcomes))
        return;
    check_periods(pass);
    check_part(pass, samples - 1, 1);
    if (samples > 2) /* each of the others moves up one place */
        check_part(pass, 1, samples - 1);
}
