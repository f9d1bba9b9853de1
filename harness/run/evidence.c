/* Gathers what explain/ needs to name a cause, once a case's verdict is final. */
#include "diagnose/closeup.h"
#include "diagnose/diagnose.h"
#include "run/describe.h"
#include "run/trial.h"

/* Trying every hypothesis costs about a hundred passes over one group, and a few over all. */
static bool is_affordable(const Problem *p) {
    bool small = p->view.group_size <= 4200 && p->view.elements <= 1 << 15;
    return p->settings.thorough || p->settings.closeup
               ? p->view.group_size <= 1 << 18 && p->view.elements <= 1 << 23
               : small;
}

static bool latest_is_right(Trial *t) {
    Comparisons comparisons;
    Failure ignored;
    return outputs_judge(&t->again, t->oracle, t->direction, &comparisons) &&
           !describe_comparisons(&t->problem->c, &comparisons, &ignored);
}

/* Sets calls with the same memory all round them beside the wrong one. */
static void call_again(Trial *t, Evidence *evidence) {
    CallPlan plan = {t->direction, &t->problem->inputs, t->dressing, false};
    for (int call = 0; call < 3 && !evidence->sometimes_right && !t->rig->board->retire; call++) {
        Failure ignored;
        if (rig_call(t->rig, t->problem, &plan, &t->again, &ignored) != CALL_CLEAN)
            return;
        if (trial_first_changed(t) == NO_ROLE ||
            !outputs_diverge(t->oracle, t->direction, &t->first.values, &t->again.values))
            continue;
        evidence->varies = true;
        evidence->sometimes_right = latest_is_right(t);
    }
}

static void weigh(Trial *t) {
    Failure *failure = &t->side->failure;
    if (!any_broke(t->side->outcomes) || !failure->wrong)
        return;
    bool wrong_value = failure->symptom == SAW_WRONG_VALUE;
    if (failure->symptom == SAW_VARYING || (wrong_value && is_affordable(t->problem)))
        call_again(t, &failure->evidence);
    if (wrong_value && is_affordable(t->problem))
        diagnose(t->oracle, t->direction, &t->first.values, &t->comparisons, &failure->evidence);
}

void gather_evidence(Trial trials[DIRECTION_COUNT]) {
    Board *board = trials[FORWARD].rig->board;
    const Settings *settings = &trials[FORWARD].problem->settings;
    board_enter(board, STAGE_DIAGNOSING);
    for (Direction d = 0; d < DIRECTION_COUNT; d++) {
        Trial *t = &trials[d];
        if (t->side->outcomes[CHECK_REFERENCE] == NOT_RUN)
            continue;
        if (settings->closeup && !*board->inquiry.error.text)
            take_closeup(t->oracle, d, &t->first.values,
                         *board->inquiry.folder ? board->inquiry.folder : NULL,
                         &board->inquiry.closeups[d], &board->inquiry.error);
        weigh(t);
    }
}
