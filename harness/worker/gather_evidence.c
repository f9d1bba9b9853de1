
#include "worker/gather_evidence.h"

#include "checks/failure_text.h"
#include "diagnose/diagnose.h"
#include "diagnose/inspect_elements.h"

/* Trying every hypothesis costs about a hundred passes over one group, and a few over all. */
static bool is_affordable(const CaseData *data) {
    /* In passing that may take milliseconds; on request, seconds. The first is just past 4,096. */
    enum {
        USUAL_GROUP = 4200,
        USUAL_ELEMENTS = 1 << 15,
        MOST_GROUP = 1 << 18,
        MOST_ELEMENTS = 1 << 23
    };
    if (data->settings.thorough || data->settings.details)
        return data->view.group_size <= MOST_GROUP && data->view.elements <= MOST_ELEMENTS;
    return data->view.group_size <= USUAL_GROUP && data->view.elements <= USUAL_ELEMENTS;
}

static bool latest_is_right(Pass *pass) {
    Comparisons comparisons;
    return outputs_judge(&pass->again, pass->data, pass->direction, NULL, &comparisons) &&
           !wrong_tensors(&comparisons);
}

static bool has_other_mask(const Pass *pass) {
    FOR_EACH_TENSOR (tensor, pass->first.tensors & MASKS)
        if (!outputs_identical(&pass->first, &pass->again, tensor))
            return true;
    return false;
}

/* Sets calls with the same memory all round them beside the wrong one. */
static void call_again(Pass *pass, Evidence *evidence) {
    CallPlan plan = {pass->direction, &pass->data->inputs, .poison = pass->poison};
    enum { MORE_CALLS = 3 };
    int calls =
        pass->caller->device->emulator ? 1 : MORE_CALLS; /* which leaves nothing to chance */
    for (int call = 0; call < calls && !evidence->sometimes_right && !pass->caller->shared->retire;
         call++) {
        Failure ignored;
        if (call_subject(pass->caller, pass->data, &plan, &pass->again, &ignored) != CALL_CLEAN)
            return;
        if (pass_first_changed(pass) == NO_TENSOR || has_other_mask(pass) ||
            !outputs_diverge(pass->data, pass->direction, &pass->first.values, &pass->again.values))
            continue;
        evidence->varies = true;
        evidence->sometimes_right = latest_is_right(pass);
    }
}

static bool is_long_sum(const Pass *pass) {
    enum { MOST_ELEMENTS = 1 << 23 };
    const CaseData *data = pass->data;
    return pass->direction == FORWARD && data->settings.thorough &&
           data->view.elements <= MOST_ELEMENTS;
}

/* Where the tiles of an output differ, their least values may all be right. */
static Tensors worst_values(const Pass *pass) {
    Tensors worst = pass->first.values;
    FOR_EACH_TENSOR (tensor, pass->first.spread) {
        const Values *greatest = &pass->first.greatest.of[tensor];
        const Comparison *comparison = &pass->comparisons.of[tensor];
        if (values_at(greatest, comparison->index % greatest->count) == comparison->got)
            worst.of[tensor] = *greatest;
    }
    return worst;
}

static void weigh_parts(Pass *pass, const Tensors *got, Failure *failure) {
    for (int part = 0; part < PART_COUNT; part++) {
        PartFailure *own = &failure->parts[part];
        Comparisons comparisons = {0};
        Failure alone;
        FOR_EACH_TENSOR (tensor, outputs_of_part(part))
            comparisons.of[tensor] = pass->comparisons.of[tensor];
        describe_comparisons(&pass->data->c, &comparisons, &alone);
        SET_TEXT(own->message, "%s", alone.message);
        own->score = alone.score;
        own->evidence.varies = failure->evidence.varies;
        own->evidence.sometimes_right = failure->evidence.sometimes_right;
        diagnose(pass->data, pass->direction, got, &comparisons, &own->evidence);
    }
}

static void weigh(Pass *pass) {
    Failure *failure = &pass->result->failure;
    if (!any_failed(pass->result->outcomes) || !failure->wrong)
        return;
    bool wrong_value = failure->symptom == SAW_WRONG_VALUE;
    if (failure->symptom == SAW_VARYING || (wrong_value && is_affordable(pass->data)))
        call_again(pass, &failure->evidence);
    if (!wrong_value || !pass->data->is_finite)
        return;
    Tensors got = worst_values(pass);
    if (!is_affordable(pass->data)) {
        if (is_long_sum(pass))
            diagnose_long_sum(pass->data, &got, &pass->comparisons, &failure->evidence);
        return;
    }
    diagnose(pass->data, pass->direction, &got, &pass->comparisons, &failure->evidence);
    if (!fits_exactly(&failure->evidence) && (failure->wrong & outputs_of_part(MAIN_PART)) &&
        (failure->wrong & outputs_of_part(SUMMED_PART)))
        weigh_parts(pass, &got, failure);
}

void gather_evidence(Pass passes[DIRECTION_COUNT]) {
    SharedState *shared = passes[FORWARD].caller->shared;
    const Settings *settings = &passes[FORWARD].data->settings;
    if (settings->undiagnosed)
        return;
    enter_phase(shared, PHASE_DIAGNOSING);
    for (Direction d = 0; d < DIRECTION_COUNT; d++) {
        Pass *pass = &passes[d];
        if (pass->result->outcomes[CHECK_REFERENCE] == OUTCOME_NOT_RUN)
            continue;
        DetailsRequest *request = &shared->details_request;
        if (settings->details && !*request->error.text)
            inspect_elements(pass->data, d, &pass->first.values,
                             *request->folder ? request->folder : NULL, &request->details[d],
                             &request->error);
        weigh(pass);
    }
}
