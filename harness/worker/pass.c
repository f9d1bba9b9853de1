#include "worker/pass.h"

#include "checks/failure_text.h"
#include "filter/clear_call.h"

bool pass_call(Pass *pass, Poison poison, bool busy, Outputs *outputs) {
    if (pass->caller->shared->retire || *pass->caller->shared->result.trouble)
        return false;
    CallPlan plan = {pass->direction, &pass->data->inputs, poison, .busy = busy};
    /* The emulator would otherwise always add atomically in the same order. */
    plan.emulation.reverses_blocks = poison.finite && (pass->data->conventions & NC_DETERMINISTIC);
    Failure failure;
    CallEnd end = call_subject(pass->caller, pass->data, &plan, outputs, &failure);
    if (end != CALL_CLEAN)
        filter_hand_over(&pass->caller->filter);
    if (end == CALL_IN_TROUBLE)
        return false;
    /* Many libraries take only a positive eps, and saying so is no fault. */
    bool refuses_eps = end == CALL_FAILED && failure.symptom == SAW_REFUSAL &&
                       pass->data->c.eps == 0 && !subject_has_own_eps(pass->caller->subject);
    if (end == CALL_UNSUPPORTED || end == CALL_TOO_LONG || refuses_eps) {
        if (outputs == &pass->first) {
            SET_TEXT(pass->result->skipped, "%s%s", refuses_eps ? "it refuses eps 0: " : "",
                     failure.message);
            pass->result->declined = end != CALL_TOO_LONG;
        }
        return false;
    }
    if (end != CALL_CLEAN)
        pass_fail(pass->result, &failure);
    if (end == CALL_FAILED)
        return false;
    pass_note(pass->result, CHECK_STATUS, OUTCOME_PASS);
    pass_note(pass->result, CHECK_MEMORY, OUTCOME_PASS);
    if (pass->caller->device->emulator && end == CALL_CLEAN)
        pass_note(pass->result, CHECK_SYNCHRONIZATION, OUTCOME_PASS);
    return true;
}

bool pass_judge(Pass *pass, const Outputs *outputs, Kept *kept, Comparisons *comparisons) {
    Filter *filter = &pass->caller->filter;
    if (filter_is_on(filter) &&
        filter_clears(filter, pass->direction, &outputs->values, kept, comparisons))
        return true;
    filter_hand_over(filter);
    if (!*filter->disagreement.text)
        return outputs_judge(outputs, pass->data, pass->direction, kept, comparisons);
    /* The cases that it has cleared before are in doubt too. */
    Text trouble = short_text("normcheck's GPU filter and its CPU reference disagree on %s; "
                              "run with --no-gpu-filter",
                              filter->disagreement.text);
    result_note_trouble(&pass->caller->shared->result, trouble.text);
    return false;
}

TensorId pass_first_changed(const Pass *pass) {
    /* Any other output may keep each call's own poison. */
    FOR_EACH_TENSOR (tensor, pass->first.tensors & outputs_with_values(pass->data, pass->direction))
        if (!outputs_identical(&pass->first, &pass->again, tensor))
            return tensor;
    return NO_TENSOR;
}

bool pass_went_wrong(Pass *pass, const char *when, Failure *failure) {
    Comparisons comparisons;
    if (pass_first_changed(pass) == NO_TENSOR ||
        !pass_judge(pass, &pass->again, NULL, &comparisons) ||
        !describe_comparisons(&pass->data->c, &comparisons, failure))
        return false;
    Outputs good = pass->first;
    FOR_EACH_TENSOR (tensor, good.tensors) /* what was borrowed stays with the first */
        if (pass->again.values.of[tensor].data == good.values.of[tensor].data) {
            good.values.of[tensor] = good.room.of[tensor] = pass->again.room.of[tensor];
            pass->again.room.of[tensor] = pass->again.values.of[tensor];
        }
    good.twin = pass->again.twin;
    pass->again.twin = NULL;
    pass->first = pass->again;
    pass->again = good;
    pass->comparisons = comparisons;
    Failure plain = *failure;
    SET_TEXT(failure->message, "%s, %s", when, plain.message);
    return true;
}
