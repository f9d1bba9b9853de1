#include "worker/trace_undefined.h"

#include "checks/failure_text.h"
#include "worker/emulated_call.h"

static bool is_right_with(Pass *pass, unsigned defined) {
    CallPlan plan = {pass->direction, &pass->data->inputs, .emulation.defined = defined};
    Failure ignored;
    Comparisons comparisons;
    return call_subject(pass->caller, pass->data, &plan, &pass->again, &ignored) == CALL_CLEAN &&
           outputs_judge(&pass->again, pass->data, pass->direction, NULL, &comparisons) &&
           !wrong_tensors(&comparisons);
}

void trace_undefined(Pass *pass) {
    static const struct {
        Symptom symptom;
        const char *text;
    } SOURCES[UNDEFINED_COUNT] = {
        [UNWRITTEN_SHARED] = {SAW_SCRATCH_READ, "shared memory that was never written, first read"},
        [ABSENT_LANE] = {SAW_WRONG_MASK, "a shuffle from a lane that takes no part, first"},
        [UNFINISHED_COPY] = {SAW_RACE,
                             "what is read before its cp.async is waited for; the first is"}};
    const Findings *latest = emulated_call_findings(pass->caller->device);
    if (!latest || !any_failed(pass->result->outcomes) ||
        pass->result->failure.check != CHECK_REFERENCE)
        return;
    const Findings found = *latest;
    for (Undefined source = 0; source < UNDEFINED_COUNT; source++) {
        if (!*found.undefined[source].text || !is_right_with(pass, 1U << source))
            continue;
        Symptom symptom = SOURCES[source].symptom;
        Failure failure = {symptom == SAW_SCRATCH_READ ? CHECK_MEMORY : CHECK_SYNCHRONIZATION,
                           symptom, .tensor = NO_TENSOR};
        SET_TEXT(failure.message, "an output depends on %s at %s", SOURCES[source].text,
                 found.undefined[source].text);
        pass_fail(pass->result, &failure);
        return;
    }
}
