#include "diagnose/closeup.h"
#include "diagnose/diagnose.h"
#include "oracle/differences.h"
#include "run/describe.h"
#include "run/dump.h"

static Values values_of(const DumpFile *file) {
    const NpyArray *array = &file->array;
    return file->path ? (Values){array->data, array->dtype,
                                 shape_product(&array->shape, 0, array->shape.rank)}
                      : (Values){0};
}

static bool judge_direction(Oracle *o, Direction direction, const Tensors *got, Result *result,
                            Closeup *closeup) {
    const Problem *p = o->problem;
    Side *side = &result->sides[direction];
    Comparisons comparisons;
    Differences differences;
    Error error;
    if (!judge(o, direction, got, &comparisons))
        return false;
    note_reference(&p->c, &comparisons, result, side);
    if (direction == BACKWARD && p->view.elements) {
        if (!finite_differences(o, got, &differences))
            return false;
        note_differences(&p->c, CHECK_FINITE_DIFFERENCE, &differences, side);
    }
    if (side->outcomes[CHECK_REFERENCE] == BROKE)
        diagnose(o, direction, got, &comparisons, &side->failure.evidence);
    return take_closeup(o, direction, got, NULL, closeup, &error);
}

bool dump_judge(const Dump *d, const Settings *settings, Result *result,
                Closeup closeups[DIRECTION_COUNT]) {
    Problem p = problem_of(&d->c, d->subject.conventions, settings);
    Roles outputs = case_access(&d->c, 0, FORWARD).writes | GRADIENT_ROLES;
    Tensors got = {0};
    Oracle oracle;
    FOR_EACH_ROLE (role, p.roles) {
        bool is_output = outputs & ROLE(role);
        p.inputs.of[role] = values_of(is_output ? &d->before[role] : &d->of[role]);
        got.of[role] = is_output ? values_of(&d->of[role]) : (Values){0};
        if (!d->of[role].path)
            p.roles &= ~ROLE(role);
    }
    *result = (Result){0};
    bool judged = oracle_open(&oracle, &p);
    for (Direction direction = 0; direction < DIRECTION_COUNT; direction++)
        judged =
            judged && (!d->subject.has[direction] ||
                       judge_direction(&oracle, direction, &got, result, &closeups[direction]));
    problem_close(&p);
    return judged;
}
