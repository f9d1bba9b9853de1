#include "dumps/check.h"

#include "checks/failure_text.h"
#include "checks/gradients.h"
#include "diagnose/diagnose.h"
#include "diagnose/inspect_elements.h"

static Values values_of(const DumpFile *file) {
    const NpyArray *array = &file->array;
    return file->path ? (Values){array->data, array->dtype,
                                 shape_product(&array->shape, 0, array->shape.rank)}
                      : (Values){0};
}

static bool judge_direction(Oracle *o, Direction direction, const Tensors *got, CaseResult *result,
                            ElementDetails *details) {
    const CaseData *p = o->problem;
    PassResult *pass = &result->passes[direction];
    Comparisons comparisons;
    Differences differences;
    Error error;
    if (!judge(o, direction, got, &comparisons))
        return false;
    note_reference(&p->c, &comparisons, result, pass);
    if (direction == BACKWARD && p->view.elements) {
        if (!finite_differences(o, got, &differences))
            return false;
        note_differences(&p->c, CHECK_FINITE_DIFFERENCE, &differences, pass);
    }
    if (pass->outcomes[CHECK_REFERENCE] == OUTCOME_FAIL)
        diagnose(o, direction, got, &comparisons, &pass->failure.evidence);
    return inspect_elements(o, direction, got, NULL, details, &error);
}

bool dump_judge(const Dump *d, const Settings *settings, CaseResult *result,
                ElementDetails details[DIRECTION_COUNT]) {
    CaseData p = case_data_describe(&d->c, d->subject.conventions, settings);
    TensorSet outputs = case_access(&d->c, 0, FORWARD).writes | GRADIENTS;
    Tensors got = {0};
    Oracle oracle;
    FOR_EACH_TENSOR (tensor, p.tensors) {
        bool is_output = outputs & TENSOR(tensor);
        p.inputs.of[tensor] = values_of(is_output ? &d->before[tensor] : &d->of[tensor]);
        got.of[tensor] = is_output ? values_of(&d->of[tensor]) : (Values){0};
        if (!d->of[tensor].path)
            p.tensors &= ~TENSOR(tensor);
    }
    *result = (CaseResult){0};
    bool judged = oracle_open(&oracle, &p);
    for (Direction direction = 0; direction < DIRECTION_COUNT; direction++)
        judged = judged && (!d->subject.has[direction] ||
                            judge_direction(&oracle, direction, &got, result, &details[direction]));
    case_data_close(&p);
    return judged;
}
