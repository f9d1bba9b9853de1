#include "dumps/check.h"

#include "checks/dropout_masks.h"
#include "checks/failure_text.h"
#include "checks/gradients_vs_reference.h"
#include "diagnose/diagnose.h"
#include "diagnose/inspect_elements.h"

static Values values_of(const DumpFile *file) {
    const NpyArray *array = &file->array;
    return file->path ? (Values){array->data, array->dtype,
                                 shape_product(&array->shape, 0, array->shape.rank)}
                      : (Values){0};
}

static bool inputs_are_finite(const CaseData *data) {
    FOR_EACH_TENSOR (tensor,
                     ALL_TENSORS & ~(case_access(&data->c, 0, FORWARD).writes & CHOSEN_OUTPUTS))
        for (int64_t i = 0; data->inputs.of[tensor].data && i < data->inputs.of[tensor].count; i++)
            if (!isfinite(values_at(&data->inputs.of[tensor], i)))
                return false;
    return true;
}

static bool judge_direction(CaseData *data, Direction direction, const Tensors *got, bool is_brief,
                            CaseResult *result, ElementDetails *details) {
    Kept kept = direction == BACKWARD ? kept_for_later(data, direction) : (Kept){0};
    PassResult *pass = &result->passes[direction];
    Comparisons comparisons;
    Differences differences;
    Error error;
    if (data->pool.exhausted || !judge(data, direction, got, &kept, &comparisons))
        return false;
    note_reference(&data->c, &comparisons, result, pass);
    if (direction == FORWARD)
        check_dropout_masks(data, got, pass);
    if (direction == BACKWARD && data->view.elements) {
        if (!finite_differences(&(Gradients){data, got, &kept.budget, NULL}, &differences))
            return false;
        note_differences(&data->c, CHECK_FINITE_DIFFERENCE, &differences, pass);
    }
    if (pass->outcomes[CHECK_REFERENCE] == OUTCOME_FAIL)
        diagnose(data, direction, got, &comparisons, &pass->failure.evidence);
    return (is_brief && !any_failed(pass->outcomes)) ||
           inspect_elements(data, direction, got, NULL, details, &error);
}

bool dump_judge(const Dump *d, const Settings *settings, bool is_brief, CaseResult *result,
                ElementDetails details[DIRECTION_COUNT]) {
    CaseData data = case_data_describe(&d->c, d->subject.conventions, settings);
    TensorSet outputs = case_access(&d->c, 0, FORWARD).writes | GRADIENTS;
    Tensors got = {0};

    FOR_EACH_TENSOR (tensor, data.tensors) {
        bool is_output = outputs & TENSOR(tensor);
        bool is_read = !is_output || (CHOSEN_OUTPUTS & TENSOR(tensor));
        data.inputs.of[tensor] = values_of(is_read ? &d->of[tensor] : &d->before[tensor]);
        got.of[tensor] = is_output ? values_of(&d->of[tensor]) : (Values){0};
        if (!d->of[tensor].path)
            data.tensors &= ~TENSOR(tensor);
    }
    data.is_finite = inputs_are_finite(&data);
    *result = (CaseResult){0};
    bool judged = true;
    for (Direction direction = 0; direction < DIRECTION_COUNT; direction++)
        judged = judged &&
                 (!d->subject.has[direction] ||
                  judge_direction(&data, direction, &got, is_brief, result, &details[direction]));
    case_data_close(&data);
    return judged;
}
