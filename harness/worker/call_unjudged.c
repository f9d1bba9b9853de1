#include "worker/call_unjudged.h"

#include "oracle/generate_inputs.h"

static bool call_once(Caller *caller, CaseData *data, Direction direction) {
    TensorSet writes = case_access(&data->c, data->conventions, direction).writes;
    if (!writes || !caller->subject->has[direction])
        return true;
    CallPlan plan = {direction, .inputs = &data->inputs};
    Outputs outputs;
    Failure failure;
    caller->shared->direction = direction;
    if ((direction == BACKWARD && !save_forward(data)) || !outputs_open(&outputs, data, writes))
        return false;
    CallEnd end = call_subject(caller, data, &plan, &outputs, &failure);
    /* The case that was to follow cannot, and must say why. */
    PassResult *result = &caller->shared->result.passes[direction];
    if (end == CALL_TOO_LONG)
        SET_TEXT(result->skipped, "%s", failure.message);
    else if (caller->shared->retire)
        pass_fail(result, &failure);
    return end != CALL_FAILED && !caller->shared->retire;
}

void call_unjudged(Caller *caller, const Case *c, const Settings *settings, bool with_backward) {
    CaseData data;
    Settings plain = *settings;
    plain.has_between = false;
    if (case_data_open(&data, c, caller->subject->conventions, &plain)) {
        generate_inputs(&data);
        buffers_forget(&caller->buffers);
        if (call_once(caller, &data, FORWARD) && with_backward)
            call_once(caller, &data, BACKWARD);
        buffers_forget(&caller->buffers);
    }
    if (data.pool.exhausted)
        result_note_trouble(&caller->shared->result, "normcheck ran out of memory");
    case_data_close(&data);
}
