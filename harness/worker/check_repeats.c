#include "worker/check_repeats.h"

#include "model/emulation_cost.h"

/* Races are a GPU's commonest fault, and its calls are cheap. Past these sizes, a repeat would add
 * seconds to a case. */
enum {
    CALLS_ON_HOST = 2,
    CALLS_ON_GPU = 3,
    MOST_REPEATED_ON_HOST = 1 << 24,
    MOST_REPEATED_ON_GPU = 1 << 28,
    MOST_REPEATED_IN_EMULATOR = 1 << 12 /* which needs no repeat to see a race */
};

static int calls_for(const Pass *pass) {
    int64_t elements = case_elements(&pass->data->c);
    if (pass->data->c.history == MANY_STEPS)
        return MAX(MANY_CALLS, pass->data->settings.repeat);
    if (pass->data->settings.repeat)
        return pass->data->settings.repeat;
    if (pass->caller->device->emulator)
        return emulation_cost(&pass->data->c) > MOST_REPEATED_IN_EMULATOR ? 1 : CALLS_ON_HOST;
    if (pass->caller->device->has_own_memory)
        return elements > MOST_REPEATED_ON_GPU ? 1 : CALLS_ON_GPU;
    return elements > MOST_REPEATED_ON_HOST ? 1 : CALLS_ON_HOST;
}

void check_repeat(Pass *pass) {
    for (int call = 1; call < calls_for(pass) && !any_failed(pass->result->outcomes); call++) {
        pass->poison.finite = call % 2 && pass->data->settings.depth == EVERY_CHECK;
        if (!pass_call(pass, pass->poison, false, &pass->again) ||
            any_failed(pass->result->outcomes)) {
            pass->result->failure.earlier_calls = call;
            return;
        }
        pass_note(pass->result, CHECK_REPEAT, OUTCOME_PASS);
        Failure failure = {.tensor = pass_first_changed(pass)};
        if (failure.tensor == NO_TENSOR)
            continue;
        bool wrong = pass_went_wrong(pass, "on a repeat", &failure);
        if (!wrong) {
            if (!(pass->data->conventions & NC_DETERMINISTIC))
                continue;
            SET_TEXT(failure.message,
                     "%s differs between calls, though NC_DETERMINISTIC is declared",
                     TENSOR_NAMES[failure.tensor]);
        }
        failure.check = CHECK_REPEAT;
        failure.earlier_calls = call;
        failure.symptom = wrong ? SAW_VARYING : SAW_OTHER_BITS;
        pass_fail(pass->result, &failure);
    }
}

void check_stream(Pass *pass) {
    Failure failure;
    if (!case_has(&pass->data->c, OPT_STREAM) || any_failed(pass->result->outcomes) ||
        !pass_call(pass, (Poison){0}, true, &pass->again) ||
        !pass_went_wrong(pass, "only while call->stream is busy", &failure))
        return;
    failure.check = CHECK_MEMORY;
    failure.symptom = SAW_WRONG_STREAM;
    pass_fail(pass->result, &failure);
}

void check_graph_path(Pass *pass) {
    enum { MOST_ELEMENTS = 1 << 16 }; /* the other path is often eager code, and slow */
    const CaseData *data = pass->data;
    if (!(pass->caller->subject->traits & BUILDS_GRAPHS) || pass->direction != BACKWARD ||
        case_elements(&data->c) > MOST_ELEMENTS || any_failed(pass->result->outcomes))
        return;
    CallPlan plan = {BACKWARD, &data->inputs, .mode = CREATE_GRAPH};
    Failure failure;
    if (call_subject(pass->caller, pass->data, &plan, &pass->again, &failure) != CALL_CLEAN)
        return;
    if (!pass_went_wrong(pass, "under create_graph=True", &failure))
        return;
    failure.symptom = SAW_GRAPH_PATH;
    pass_fail(pass->result, &failure);
}
