/* Gathers what explain/ needs to name a cause, once a case's verdict is final. */
#include "checks/failure_text.h"
#include "diagnose/diagnose.h"
#include "diagnose/inspect_elements.h"
#include "worker/check_case.h"

/* Trying every hypothesis costs about a hundred passes over one group, and a few over all. */
static bool is_affordable(const CaseData *p) {
    bool small = p->view.group_size <= 4200 && p->view.elements <= 1 << 15;
    return p->settings.thorough || p->settings.details
               ? p->view.group_size <= 1 << 18 && p->view.elements <= 1 << 23
               : small;
}

static bool latest_is_right(Pass *t) {
    Comparisons comparisons;
    Failure ignored;
    return outputs_judge(&t->again, t->oracle, t->direction, &comparisons) &&
           !describe_comparisons(&t->problem->c, &comparisons, &ignored);
}

/* Sets calls with the same memory all round them beside the wrong one. */
static void call_again(Pass *t, Evidence *evidence) {
    CallPlan plan = {t->direction, &t->problem->inputs, t->poison, false};
    for (int call = 0; call < 3 && !evidence->sometimes_right && !t->caller->shared->retire;
         call++) {
        Failure ignored;
        if (call_subject(t->caller, t->problem, &plan, &t->again, &ignored) != CALL_CLEAN)
            return;
        if (pass_first_changed(t) == NO_TENSOR ||
            !outputs_diverge(t->oracle, t->direction, &t->first.values, &t->again.values))
            continue;
        evidence->varies = true;
        evidence->sometimes_right = latest_is_right(t);
    }
}

static void weigh(Pass *t) {
    Failure *failure = &t->pass->failure;
    if (!any_failed(t->pass->outcomes) || !failure->wrong)
        return;
    bool wrong_value = failure->symptom == SAW_WRONG_VALUE;
    if (failure->symptom == SAW_VARYING || (wrong_value && is_affordable(t->problem)))
        call_again(t, &failure->evidence);
    if (wrong_value && is_affordable(t->problem))
        diagnose(t->oracle, t->direction, &t->first.values, &t->comparisons, &failure->evidence);
}

void gather_evidence(Pass trials[DIRECTION_COUNT]) {
    SharedState *shared = trials[FORWARD].caller->shared;
    const Settings *settings = &trials[FORWARD].problem->settings;
    enter_phase(shared, PHASE_DIAGNOSING);
    for (Direction d = 0; d < DIRECTION_COUNT; d++) {
        Pass *t = &trials[d];
        if (t->pass->outcomes[CHECK_REFERENCE] == OUTCOME_NOT_RUN)
            continue;
        if (settings->details && !*shared->details_request.error.text)
            inspect_elements(t->oracle, d, &t->first.values,
                             *shared->details_request.folder ? shared->details_request.folder
                                                             : NULL,
                             &shared->details_request.details[d], &shared->details_request.error);
        weigh(t);
    }
}
