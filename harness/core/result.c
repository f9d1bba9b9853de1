#include "core/result.h"

const char *const CHECK_NAMES[CHECK_COUNT] = {
    "reference", "finite-difference", "consistency", "memory", "repeat", "status"};
const char *const OUTCOME_NAMES[OUTCOME_COUNT] = {"not-run", "pass", "inconclusive", "fail"};
const char *const VERDICT_NAMES[VERDICT_COUNT] = {"not-run", "pass", "fail", "skip"};

Role first_stage(Roles outputs) {
    static const Role STAGES[] = {SUM, MEAN, RSTD, Y, RUNNING_MEAN, RUNNING_VAR, DX, DGAMMA, DBETA};
    for (int stage = 0; stage < COUNT_OF(STAGES); stage++)
        if (outputs & ROLE(STAGES[stage]))
            return STAGES[stage];
    return NO_ROLE;
}

bool any_broke(const uint8_t outcomes[CHECK_COUNT]) {
    return memchr(outcomes, BROKE, CHECK_COUNT) != NULL;
}

Verdict result_verdict(const Result *result) {
    Verdict verdict = SKIPPED;
    for (Direction d = 0; d < DIRECTION_COUNT; d++) {
        const Side *side = &result->sides[d];
        if (any_broke(side->outcomes))
            return FAILED;
        if (side->outcomes[CHECK_REFERENCE] == HELD && !*side->skipped)
            verdict = PASSED;
    }
    return verdict;
}

void side_note(Side *side, Check check, Outcome outcome) {
    side->outcomes[check] = MAX(side->outcomes[check], outcome);
}

void side_fail(Side *side, const Failure *failure) {
    /* A crash explains a stray write, which explains a wrong value, and so on down. */
    static const int RANK[CHECK_COUNT] = {[CHECK_STATUS] = 5,
                                          [CHECK_MEMORY] = 4,
                                          [CHECK_REFERENCE] = 3,
                                          [CHECK_REPEAT] = 2,
                                          [CHECK_FINITE_DIFFERENCE] = 1,
                                          [CHECK_CONSISTENCY] = 0};
    Roles wrong = side->failure.wrong | failure->wrong;
    if (!any_broke(side->outcomes) || RANK[failure->check] > RANK[side->failure.check])
        side->failure = *failure;
    side->failure.wrong = wrong;
    side->outcomes[failure->check] = BROKE;
}

void result_repair(Result *result) {
    for (Direction d = 0; d < DIRECTION_COUNT; d++) {
        Side *side = &result->sides[d];
        Failure *failure = &side->failure;
        for (Check check = 0; check < CHECK_COUNT; check++)
            side->outcomes[check] = MIN(side->outcomes[check], BROKE);
        failure->check = MIN((unsigned)failure->check, CHECK_STATUS);
        failure->symptom = MIN((unsigned)failure->symptom, SYMPTOM_COUNT - 1);
        failure->role = MIN((unsigned)failure->role, NO_ROLE);
        failure->message[sizeof failure->message - 1] = '\0';
        side->skipped[sizeof side->skipped - 1] = '\0';
    }
}

void machine_note(Machine *known, const Machine *seen) {
    if (*seen->card) {
        SET_TEXT(known->card, "%.127s", seen->card);
        SET_TEXT(known->driver, "%.63s", seen->driver);
    }
    if (*seen->cudnn)
        SET_TEXT(known->cudnn, "%.31s", seen->cudnn);
}
