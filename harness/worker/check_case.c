#include "worker/check_case.h"

#include "checks/dropout_masks.h"
#include "checks/failure_text.h"
#include "checks/rounding_bias.h"
#include "diagnose/inspect_elements.h"
#include "memory/footprint.h"
#include "model/sequence.h"
#include "worker/call_unjudged.h"
#include "worker/check_batch_invariance.h"
#include "worker/check_gradients.h"
#include "worker/check_repeats.h"
#include "worker/check_second_order.h"
#include "worker/gather_evidence.h"
#include "worker/time_subject.h"
#include "worker/trace_poison.h"
#include "worker/trace_undefined.h"

static void check_direction(Pass *pass, Pass *forward) {
    CaseData *data = pass->data;
    TensorSet writes = case_access(&data->c, data->conventions, pass->direction).writes;
    if (!writes || !pass->caller->subject->has[pass->direction] || pass->caller->shared->retire)
        return;
    pass->caller->shared->direction = pass->direction;
    if (!outputs_open(&pass->first, data, writes) || !outputs_open(&pass->again, data, writes))
        return;
    pass->again.twin = &pass->first.values;
    pass->kept = kept_for_later(data, pass->direction);
    if (pass->direction == BACKWARD &&
        !(data->view.elements && forward->result->outcomes[CHECK_REFERENCE] != OUTCOME_NOT_RUN))
        data->pool.exhausted |= !save_forward(data);
    if (data->pool.exhausted)
        return;
    if (!pass_call(pass, (Poison){0}, false, &pass->first) ||
        !pass_judge(pass, &pass->first, &pass->kept, &pass->comparisons))
        return;
    note_reference(&data->c, &pass->comparisons, &pass->caller->shared->result, pass->result);
    trace_undefined(pass);
    trace_poison(pass);
    check_dropout_masks(data, &pass->first.values, pass->result);
    if (data->settings.depth == CALLS_ALONE) {
        check_repeat(pass);
        return;
    }
    if (pass->direction == BACKWARD)
        check_gradients(pass, forward);
    check_repeat(pass);
    check_stream(pass);
    if (data->settings.edition >= SECOND_EDITION)
        check_graph_path(pass);
    check_batch_invariance(pass);
    check_rounding_bias(data, pass->direction, &pass->first.values, pass->result);
    if (pass->direction == BACKWARD)
        check_second_order(pass);
}

/* A failure is explained on the host, and a forward that was not judged is worked out there. */
static void settle_filter(const Pass *pass) {
    Filter *filter = &pass->caller->filter;
    bool is_forward = pass->direction == FORWARD;
    if (!filter_is_on(filter) || any_failed(pass->result->outcomes) ||
        (is_forward && pass->result->outcomes[CHECK_REFERENCE] == OUTCOME_NOT_RUN))
        filter_hand_over(filter);
    else if (is_forward)
        filter_end_forward(filter);
}

/* A large output that was right is not looked at again, so the backward can have its pages. */
static void release_outputs(const Pass *pass) {
    enum { LARGE_OUTPUT = 1 << 22 };
    if (pass->direction != FORWARD || any_failed(pass->result->outcomes) ||
        pass->data->settings.details || pass->data->view.elements <= LARGE_OUTPUT)
        return;
    FOR_EACH_TENSOR (tensor, pass->first.tensors & X_SHAPED_TENSORS)
        pool_give_back(&pass->data->pool, pass->first.room.of[tensor].data);
}

/* A case is large if it needs more than these shares of free memory, which several workers may be
 * drawing on. It is refused past the second two, as its footprint is only an estimate. */
static const double LARGE_ON_HOST = 1.0 / 8, LARGE_ON_DEVICE = 1.0 / 16;
static const double MOST_ON_HOST = 0.95, MOST_ON_DEVICE = 0.98;

/* Such a case is checked against free memory first, and gives its memory back after. */
static bool is_large(const Caller *caller, Footprint need) {
    return MAX(need.host, need.device) >= LARGE_FOOTPRINT &&
           (need.host > LARGE_ON_HOST * usable_memory() ||
            need.device > LARGE_ON_DEVICE * (double)caller->device->available(caller->device));
}

static bool has_room(Caller *caller, Footprint need) {
    if (!is_large(caller, need))
        return true;
    caller_trim(caller);
    double host = usable_memory();
    double device = (double)caller->device->available(caller->device);
    bool short_on_host = need.host > MOST_ON_HOST * host;
    if (!short_on_host && need.device <= MOST_ON_DEVICE * device)
        return true;
    Text trouble =
        short_text("a case needs %s of %s memory, and %s are free",
                   bytes_text(short_on_host ? need.host : need.device).text,
                   short_on_host ? "host" : "GPU", bytes_text(short_on_host ? host : device).text);
    result_note_trouble(&caller->shared->result, trouble.text);
    return false;
}

void check_case(Caller *caller, const Case *c, const Settings *settings) {
    PassResult *results = caller->shared->result.passes;
    Footprint need = case_footprint(c, caller->subject);
    if (!has_room(caller, need))
        return;
    if (settings->depth == UNJUDGED) {
        call_unjudged(caller, c, settings, true);
        return;
    }
    Case other = settings->between;
    bool has_other = settings->has_between || other_call_of(caller->subject, c, &other);
    bool is_stacked = has_other && (settings->has_between || history_is_stacked(c->history));
    for (int i = 0;
         has_other && !is_stacked && i < calls_before(c->history) && !caller->shared->retire; i++)
        call_unjudged(caller, &other, settings, true);
    CaseData data;

    Pass passes[DIRECTION_COUNT];
    if (case_data_open(&data, c, caller->subject->conventions, settings)) {
        DetailsRequest *details_request = &caller->shared->details_request;
        filter_begin(&caller->filter, &caller->buffers, &data);
        if (settings->details && *details_request->folder)
            dump_inputs(&data, details_request->folder, &details_request->error);
        for (Direction d = 0; d < DIRECTION_COUNT; d++) {
            passes[d] = (Pass){.caller = caller,
                               .data = &data,

                               .direction = d,
                               .result = &results[d]};
            if (d == BACKWARD && is_stacked && !caller->shared->retire)
                call_unjudged(caller, &other, settings, false);
            check_direction(&passes[d], &passes[FORWARD]);
            settle_filter(&passes[d]);
            release_outputs(&passes[d]);
        }
    }
    if (data.pool.exhausted)
        result_note_trouble(&caller->shared->result, "normcheck ran out of memory");
    for (Direction d = 0; d < DIRECTION_COUNT; d++)
        if (settings->timed && result_verdict(&caller->shared->result) == PASSED &&
            results[d].outcomes[CHECK_REFERENCE] == OUTCOME_PASS)
            time_direction(caller, &data, d, &caller->shared->result.timings[d]);
    if (!data.pool.exhausted && settings->depth == EVERY_CHECK)
        gather_evidence(passes);
    buffers_forget(&caller->buffers);
    case_data_close(&data);
    if (is_large(caller, need))
        caller_trim(caller);
}
