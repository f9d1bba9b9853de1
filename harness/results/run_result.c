#include "results/run_result.h"

#include <stdlib.h>

const char *const BASELINE_STATUS_NAMES[BASELINE_STATUS_COUNT] = {"new", "known", "fixed"};
const char *const REQUIREMENT_NAMES[REQUIREMENT_COUNT] = {"cuda", "cudnn", "forward", "backward"};

static const char *shared_reason(Run *run, const char *text) {
    for (int i = 0; i < COUNT_OF(run->reasons) && run->reasons[i]; i++)
        if (strcmp(run->reasons[i], text) == 0)
            return run->reasons[i];
    const char *copy = pool_text(&run->pool, text);
    run->reasons[run->next_reason] = copy;
    run->next_reason = (run->next_reason + 1) % COUNT_OF(run->reasons);
    return copy;
}

bool record_keep(Run *run, Record *record, const CaseResult *result) {
    *record = (Record){.score = result->score, .process = result->process};
    for (Direction d = 0; d < DIRECTION_COUNT; d++) {
        const PassResult *pass = &result->passes[d];
        memcpy(record->outcomes[d], pass->outcomes, sizeof pass->outcomes);
        if (any_failed(pass->outcomes)) {
            Failure *failure = pool_take(&run->pool, 1, sizeof *failure);
            record->failures[d] = failure ? memcpy(failure, &pass->failure, sizeof *failure) : NULL;
        } else if (*pass->skipped) {
            record->skipped[d] = shared_reason(run, pass->skipped);
            record->declined[d] = pass->declined;
        }
    }
    if (result->timings[FORWARD].seconds > 0 || result->timings[BACKWARD].seconds > 0) {
        Timing *timings = pool_take(&run->pool, 1, sizeof result->timings);
        record->timings = timings ? memcpy(timings, result->timings, sizeof result->timings) : NULL;
    }
    record->verdict = run->pool.exhausted ? NOT_REACHED : result_verdict(result);
    return !run->pool.exhausted;
}

Direction record_direction(const Record *record) {
    return record->failures[FORWARD] ? FORWARD : BACKWARD;
}

const char *record_reason(const SubjectRun *subject, const Record *record) {
    if (record->verdict == NOT_REACHED)
        return subject->cut_short ? subject->cut_short : "out of memory";
    const char *reason = record->skipped[record->skipped[FORWARD] ? FORWARD : BACKWARD];
    return reason ? reason : "it has no output to check";
}

int64_t group_first_new(const SubjectRun *subject, const FailureGroup *group) {
    for (int64_t i = 0; i < subject->count; i++)
        for (Direction d = 0; d < DIRECTION_COUNT; d++) {
            const Record *record = &subject->records[i];
            if (record->failures[d] && record->baseline != KNOWN &&
                record->groups[d] == group - subject->groups)
                return i;
        }
    /* A case with two faults is listed under one, and may be all that the other has. */
    return subject->records[group->shown].baseline == KNOWN ? -1 : group->shown;
}

void tally_add(Tally *tally, const Record *record) {
    tally->known += record->baseline == KNOWN;
    tally->fixed += record->baseline == FIXED;
    tally->of[record->verdict]++;
    tally->partly +=
        record->verdict == PASSED && (record->skipped[FORWARD] || record->skipped[BACKWARD]);
    tally->worst = MAX(tally->worst, record->score);
}

int64_t tally_total(const Tally *tally) {
    return tally->of[NOT_REACHED] + tally->of[PASSED] + tally->of[FAILED] + tally->of[SKIPPED];
}

Tally subject_tally(const SubjectRun *subject) {
    Tally tally = {0};
    for (int64_t i = 0; i < subject->count; i++)
        tally_add(&tally, &subject->records[i]);
    return tally;
}

void subject_table(const SubjectRun *subject, Tally table[OP_COUNT][X_DTYPE_COUNT]) {
    memset(table, 0, sizeof(Tally[OP_COUNT][X_DTYPE_COUNT]));
    for (int64_t i = 0; i < subject->count; i++)
        tally_add(&table[subject->cases[i].op][subject->cases[i].dtype], &subject->records[i]);
}

Tally run_tally(const Run *run) {
    Tally tally = {0};
    for (int s = 0; s < run->subject_count; s++)
        for (int64_t i = 0; i < run->subjects[s].count; i++)
            tally_add(&tally, &run->subjects[s].records[i]);
    return tally;
}

void run_free(Run *run) {
    for (int s = 0; s < run->subject_count; s++) {
        free(run->subjects[s].cases);
        free(run->subjects[s].records);
    }
    pool_free(&run->pool);
    *run = (Run){0};
}
