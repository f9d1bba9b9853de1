#include "results/case_result.h"

const char *const CHECK_NAMES[CHECK_COUNT] = {
    "reference", "finite-difference", "consistency",    "memory", "repeat",
    "status",    "second-order",      "synchronization"};
const char *const OUTCOME_NAMES[OUTCOME_COUNT] = {"not-run", "pass", "inconclusive", "fail"};
const char *const VERDICT_NAMES[VERDICT_COUNT] = {"not-run", "pass", "fail", "skip"};

bool any_failed(const uint8_t outcomes[CHECK_COUNT]) {
    return memchr(outcomes, OUTCOME_FAIL, CHECK_COUNT) != NULL;
}

Verdict result_verdict(const CaseResult *result) {
    Verdict verdict = SKIPPED;
    for (Direction d = 0; d < DIRECTION_COUNT; d++) {
        const PassResult *pass = &result->passes[d];
        if (any_failed(pass->outcomes))
            return FAILED;
        if (pass->outcomes[CHECK_REFERENCE] == OUTCOME_PASS && !*pass->skipped)
            verdict = PASSED;
    }
    return *result->trouble ? NOT_REACHED : verdict;
}

void pass_note(PassResult *pass, Check check, Outcome outcome) {
    pass->outcomes[check] = MAX(pass->outcomes[check], outcome);
}

void pass_fail(PassResult *pass, const Failure *failure) {
    /* A crash explains a stray write, which explains a race or a wrong value, and so on down. */
    static const int RANK[CHECK_COUNT] = {
        [CHECK_STATUS] = 6,     [CHECK_MEMORY] = 5, [CHECK_SYNCHRONIZATION] = 4,
        [CHECK_REFERENCE] = 3,  [CHECK_REPEAT] = 2, [CHECK_FINITE_DIFFERENCE] = 1,
        [CHECK_CONSISTENCY] = 0};
    TensorSet wrong = pass->failure.wrong | failure->wrong;
    if (!any_failed(pass->outcomes) || RANK[failure->check] > RANK[pass->failure.check])
        pass->failure = *failure;
    pass->failure.wrong = wrong;
    pass->outcomes[failure->check] = OUTCOME_FAIL;
}

void result_note_trouble(CaseResult *result, const char *trouble) {
    if (!*result->trouble)
        SET_TEXT(result->trouble, "%s", trouble);
}

void result_excuse_trouble(CaseResult *result) {
    for (Direction d = 0; *result->trouble && d < DIRECTION_COUNT; d++) {
        PassResult *pass = &result->passes[d];
        if (pass->outcomes[CHECK_STATUS] == OUTCOME_FAIL ||
            pass->failure.symptom == SAW_STRAY_ACCESS)
            *pass = (PassResult){0};
    }
}

void result_repair(CaseResult *result) {
    result->trouble[sizeof result->trouble - 1] = '\0';
    for (Direction d = 0; d < DIRECTION_COUNT; d++) {
        PassResult *pass = &result->passes[d];
        Failure *failure = &pass->failure;
        for (Check check = 0; check < CHECK_COUNT; check++)
            pass->outcomes[check] = MIN(pass->outcomes[check], OUTCOME_FAIL);
        failure->check = MIN((unsigned)failure->check, CHECK_COUNT - 1);
        failure->symptom = MIN((unsigned)failure->symptom, SYMPTOM_COUNT - 1);
        failure->tensor = MIN((unsigned)failure->tensor, NO_TENSOR);
        failure->message[sizeof failure->message - 1] = '\0';
        pass->skipped[sizeof pass->skipped - 1] = '\0';
        for (int part = 0; part < PART_COUNT; part++)
            failure->parts[part].message[sizeof failure->parts->message - 1] = '\0';
    }
}

void machine_note(Machine *known, const Machine *seen) {
    if (*seen->card) {
        SET_TEXT(known->card, "%.127s", seen->card);
        SET_TEXT(known->driver, "%.63s", seen->driver);
    }
    known->lacks_guards |= seen->lacks_guards;
    if (!(known->free_gpu_bytes > 0))
        known->free_gpu_bytes = seen->free_gpu_bytes;
    if (*seen->cudnn)
        SET_TEXT(known->cudnn, "%.31s", seen->cudnn);
}
