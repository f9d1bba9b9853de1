#include "worker/pass.h"

bool pass_call(Pass *pass, Poison poison, bool busy, Outputs *outputs) {
    if (pass->caller->shared->retire)
        return false;
    CallPlan plan = {pass->direction, &pass->data->inputs, poison, busy};
    Failure failure;
    CallEnd end = call_subject(pass->caller, pass->data, &plan, outputs, &failure);
    if (end == CALL_UNSUPPORTED) {
        if (outputs == &pass->first)
            SET_TEXT(pass->result->skipped, "%s", failure.message);
        return false;
    }
    if (end != CALL_CLEAN)
        pass_fail(pass->result, &failure);
    if (end == CALL_FAILED)
        return false;
    pass_note(pass->result, CHECK_STATUS, OUTCOME_PASS);
    pass_note(pass->result, CHECK_MEMORY, OUTCOME_PASS);
    return true;
}

TensorId pass_first_changed(const Pass *pass) {
    FOR_EACH_TENSOR (tensor, pass->first.tensors)
        if (!outputs_identical(&pass->first, &pass->again, tensor))
            return tensor;
    return NO_TENSOR;
}
