#include "worker/check_case.h"

#include "checks/failure_text.h"
#include "checks/gradients.h"
#include "diagnose/inspect_elements.h"
#include "memory/footprint.h"
#include "oracle/generate_inputs.h"
#include "worker/time_subject.h"

bool pass_call(Pass *t, Poison poison, bool busy, Outputs *outputs) {
    if (t->caller->shared->retire)
        return false;
    CallPlan plan = {t->direction, &t->problem->inputs, poison, busy};
    Failure failure;
    CallEnd end = call_subject(t->caller, t->problem, &plan, outputs, &failure);
    if (end == CALL_UNSUPPORTED) {
        if (outputs == &t->first)
            SET_TEXT(t->pass->skipped, "%s", failure.message);
        return false;
    }
    if (end != CALL_CLEAN)
        pass_fail(t->pass, &failure);
    if (end == CALL_FAILED)
        return false;
    pass_note(t->pass, CHECK_STATUS, OUTCOME_PASS);
    pass_note(t->pass, CHECK_MEMORY, OUTCOME_PASS);
    return true;
}

TensorId pass_first_changed(const Pass *t) {
    FOR_EACH_TENSOR (tensor, t->first.tensors)
        if (!outputs_identical(&t->first, &t->again, tensor))
            return tensor;
    return NO_TENSOR;
}

/* Whether the latest call, which follows a good one, is outside its budget. */
static bool went_wrong(Pass *t, const char *when, Failure *failure) {
    Comparisons comparisons;
    if (pass_first_changed(t) == NO_TENSOR ||
        !outputs_judge(&t->again, t->oracle, t->direction, &comparisons) ||
        !describe_comparisons(&t->problem->c, &comparisons, failure))
        return false;
    Outputs good = t->first;
    FOR_EACH_TENSOR (tensor, good.tensors) /* what was borrowed stays with the first */
        if (t->again.values.of[tensor].data == good.values.of[tensor].data) {
            good.values.of[tensor] = good.room.of[tensor] = t->again.room.of[tensor];
            t->again.room.of[tensor] = t->again.values.of[tensor];
        }
    good.twin = t->again.twin;
    t->again.twin = NULL;
    t->first = t->again;
    t->again = good;
    t->comparisons = comparisons;
    Failure plain = *failure;
    SET_TEXT(failure->message, "%s, %s", when, plain.message);
    return true;
}

static int calls_for(const Pass *t) {
    if (t->problem->settings.repeat)
        return t->problem->settings.repeat;
    /* Races are a GPU's commonest fault, and its calls are cheap. */
    bool gpu = t->caller->subject->device == NC_CUDA;
    return case_elements(&t->problem->c) > (gpu ? 1 << 28 : 1 << 24) ? 1 : gpu ? 3 : 2;
}

static void check_repeat(Pass *t) {
    for (int call = 1; call < calls_for(t) && !any_failed(t->pass->outcomes); call++) {
        t->poison.finite = call % 2;
        if (!pass_call(t, t->poison, false, &t->again))
            return;
        pass_note(t->pass, CHECK_REPEAT, OUTCOME_PASS);
        Failure failure = {.tensor = pass_first_changed(t)};
        if (failure.tensor == NO_TENSOR)
            continue;
        bool wrong = went_wrong(t, "on a repeat", &failure);
        if (!wrong) {
            if (!(t->problem->conventions & NC_DETERMINISTIC))
                continue;
            SET_TEXT(failure.message,
                     "%s differs between calls, though NC_DETERMINISTIC is declared",
                     TENSOR_NAMES[failure.tensor]);
        }
        failure.check = CHECK_REPEAT;
        failure.symptom = wrong ? SAW_VARYING : SAW_OTHER_BITS;
        pass_fail(t->pass, &failure);
    }
}

static void check_stream(Pass *t) {
    Failure failure;
    if (!case_has(&t->problem->c, OPT_STREAM) || any_failed(t->pass->outcomes) ||
        !pass_call(t, (Poison){0}, true, &t->again) ||
        !went_wrong(t, "only while call->stream is busy", &failure))
        return;
    failure.check = CHECK_MEMORY;
    failure.symptom = SAW_WRONG_STREAM;
    pass_fail(t->pass, &failure);
}

static bool own_forward(void *context, const Tensors *inputs, const Values *y) {
    Pass *forward = context;
    CallPlan plan = {.direction = FORWARD, .inputs = inputs};
    Failure failure;
    Outputs *outputs = &forward->again;
    Values room = outputs->room.of[Y];
    outputs->values.of[Y] = outputs->room.of[Y] = *y;
    CallEnd end = call_subject(forward->caller, forward->problem, &plan, outputs, &failure);
    if (end == CALL_FAILED || end == CALL_DAMAGED)
        pass_fail(forward->pass, &failure);
    if (end == CALL_CLEAN && outputs->values.of[Y].data != y->data)
        memcpy(y->data, outputs->values.of[Y].data, values_bytes(y));
    outputs->values.of[Y] = outputs->room.of[Y] = room;
    return end == CALL_CLEAN;
}

/* It takes 16 more calls, so large cases get it only when there is a failure to explain. */
static bool wants_consistency(const Pass *t, const Pass *forward) {
    const CaseData *p = t->problem;
    bool failed = any_failed(t->pass->outcomes) || any_failed(forward->pass->outcomes);
    return DTYPES[p->c.dtype].size >= 4 && !p->c.tile && !t->caller->shared->retire &&
           forward->pass->outcomes[CHECK_STATUS] == OUTCOME_PASS &&
           forward->pass->outcomes[CHECK_MEMORY] == OUTCOME_PASS &&
           p->view.elements <= (p->settings.fd_full ? 1 << 20
                                : failed            ? 1 << 16
                                                    : 1 << 13);
}

static void check_gradients(Pass *t, Pass *forward) {
    Differences differences;
    if (!t->problem->view.elements)
        return;
    if (finite_differences(t->oracle, &t->first.values, &differences))
        note_differences(&t->problem->c, CHECK_FINITE_DIFFERENCE, &differences, t->pass);
    else
        t->problem->pool.exhausted = true;
    if (!wants_consistency(t, forward))
        return;
    t->caller->shared->direction = FORWARD;
    if (consistency(t->oracle, &t->first.values, (OwnForward){own_forward, forward}, &differences))
        note_differences(&t->problem->c, CHECK_CONSISTENCY, &differences, t->pass);
    t->caller->shared->direction = BACKWARD;
}

static void check_direction(Pass *t, Pass *forward) {
    CaseData *p = t->problem;
    TensorSet writes = case_access(&p->c, p->conventions, t->direction).writes;
    if (!writes || !t->caller->subject->has[t->direction] || t->caller->shared->retire)
        return;
    t->caller->shared->direction = t->direction;
    if (!outputs_open(&t->first, p, writes) || !outputs_open(&t->again, p, writes))
        return;
    t->again.twin = &t->first.values;
    if (t->direction == BACKWARD)
        oracle_save_forward(t->oracle);
    if (!pass_call(t, (Poison){0}, false, &t->first) ||
        !outputs_judge(&t->first, t->oracle, t->direction, &t->comparisons))
        return;
    note_reference(&p->c, &t->comparisons, &t->caller->shared->result, t->pass);
    trace_poison(t);
    if (t->direction == BACKWARD)
        check_gradients(t, forward);
    check_repeat(t);
    check_stream(t);
}

/* A large output that was right is not looked at again, so the next direction can have its pages.
 */
static void release_outputs(const Pass *t) {
    if (any_failed(t->pass->outcomes) || t->problem->settings.details ||
        t->problem->view.elements <= 1 << 22)
        return;
    FOR_EACH_TENSOR (tensor, t->direction == FORWARD ? t->first.tensors & X_SHAPED_TENSORS : 0)
        pool_give_back(&t->problem->pool, t->first.room.of[tensor].data);
}

/* Such a case is checked against free memory first, and gives its memory back after. */
static bool is_large(const Caller *caller, Footprint need) {
    return MAX(need.host, need.device) >= LARGE_FOOTPRINT &&
           (need.host > usable_memory() / 8 ||
            need.device > (double)caller->device->available(caller->device) / 16);
}

static bool has_room(Caller *caller, Footprint need, PassResult *pass) {
    if (!is_large(caller, need))
        return true;
    caller_trim(caller);
    double host = usable_memory();
    double device = (double)caller->device->available(caller->device);
    bool short_on_host = need.host > 0.95 * host;
    if (!short_on_host && need.device <= 0.98 * device)
        return true;
    SET_TEXT(pass->skipped, "it needs %s of %s memory, and %s are free",
             bytes_text(short_on_host ? need.host : need.device).text,
             short_on_host ? "host" : "GPU", bytes_text(short_on_host ? host : device).text);
    return false;
}

void check_case(Caller *caller, const Case *c, const Settings *settings) {
    PassResult *passes = caller->shared->result.passes;
    Footprint need = case_footprint(c, caller->subject);
    if (!has_room(caller, need, &passes[FORWARD])) {
        passes[BACKWARD] = passes[FORWARD];
        return;
    }
    CaseData problem;
    Oracle oracle;
    Pass trials[DIRECTION_COUNT];
    if (case_data_open(&problem, c, caller->subject->conventions, settings) &&
        oracle_open(&oracle, &problem)) {
        DetailsRequest *details_request = &caller->shared->details_request;
        generate_inputs(&problem);
        buffers_forget(&caller->buffers);
        if (settings->details && *details_request->folder)
            dump_inputs(&problem, details_request->folder, &details_request->error);
        for (Direction d = 0; d < DIRECTION_COUNT; d++) {
            trials[d] = (Pass){.caller = caller,
                               .problem = &problem,
                               .oracle = &oracle,
                               .direction = d,
                               .pass = &passes[d]};
            check_direction(&trials[d], &trials[FORWARD]);
            release_outputs(&trials[d]);
        }
    }
    for (Direction d = 0; d < DIRECTION_COUNT && problem.pool.exhausted; d++)
        SET_TEXT(passes[d].skipped, "normcheck ran out of memory");
    for (Direction d = 0; d < DIRECTION_COUNT && settings->timed; d++)
        if (result_verdict(&caller->shared->result) == PASSED &&
            passes[d].outcomes[CHECK_REFERENCE] == OUTCOME_PASS)
            time_direction(caller, &problem, d, &caller->shared->result.timings[d]);
    if (!problem.pool.exhausted)
        gather_evidence(trials);
    case_data_close(&problem);
    if (is_large(caller, need))
        caller_trim(caller);
}
