#include "results/run_result.h"

#include <stdlib.h>

const char *const CONCLUSIONS[EXIT_INCOMPLETE + 1] = {"PASS", "FAIL", "", "INCOMPLETE"};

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
    *record = (Record){.score = result->score};
    for (Direction d = 0; d < DIRECTION_COUNT; d++) {
        const PassResult *pass = &result->passes[d];
        memcpy(record->outcomes[d], pass->outcomes, sizeof pass->outcomes);
        if (any_failed(pass->outcomes)) {
            Failure *failure = pool_take(&run->pool, 1, sizeof *failure);
            record->failures[d] = failure ? memcpy(failure, &pass->failure, sizeof *failure) : NULL;
        } else if (*pass->skipped) {
            record->skipped[d] = shared_reason(run, pass->skipped);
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
    return -1;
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

static bool meets_gate(const Run *run, const Tally *tally, Error *why) {
    int64_t checked = tally->of[PASSED] + tally->of[FAILED];
    unsigned lacking = run->gate.required;
    const char *reason = "no subject has it";
    for (const SubjectRun *s = run->subjects; s < run->subjects + run->subject_count; s++) {
        Tally own = subject_tally(s);
        if (s->subject.device == NC_CUDA && own.of[PASSED] + own.of[FAILED])
            lacking &=
                ~(1U << REQUIRE_CUDA | (unsigned)(*run->machine.cudnn != '\0') << REQUIRE_CUDNN);
        reason = s->skipped ? s->skipped : reason;
        for (const Record *r = s->records; lacking && r < s->records + s->count; r++)
            for (Direction d = 0; d < DIRECTION_COUNT; d++) {
                lacking &=
                    ~((unsigned)(r->failures[d] || r->outcomes[d][CHECK_REFERENCE] == OUTCOME_PASS)
                      << (REQUIRE_FORWARD + d));
                reason = r->skipped[d] && (lacking >> (REQUIRE_FORWARD + d) & 1) ? r->skipped[d]
                                                                                 : reason;
            }
    }
    if (lacking)
        return FAIL(why, "no case met --require %s: %s", REQUIREMENT_NAMES[__builtin_ctz(lacking)],
                    reason);
    return checked >= run->gate.min_checked ||
           FAIL(why, "only %s cases were conclusive, and --min-checked is %s",
                count_text(checked).text, count_text(run->gate.min_checked).text);
}

static void find_gap(const Run *run, const Tally *tally, Error *why) {
    bool idle = run->shard.count > 0; /* a small run may leave a shard nothing to do */
    error_set(why, "%s",
              run->interrupted ? "the run was interrupted"
              : run->missing   ? run->missing
                               : "");
    for (int s = 0; s < run->subject_count && !*why->text; s++) {
        const SubjectRun *subject = &run->subjects[s];
        const char *name = subject->subject.name;
        Tally own = subject_tally(subject);
        idle &= !subject->count;
        if (own.of[NOT_REACHED])
            error_set(why, "%s was cut short: %s", name, record_reason(subject, &(Record){0}));
        else if (subject->named && subject->skipped)
            error_set(why, "%s did not run: %s", name, subject->skipped);
        else if (subject->named && !own.of[PASSED] && !own.of[FAILED] &&
                 (subject->count || !run->shard.count))
            error_set(why, "no case of %s was conclusive", name);
    }
    if (!*why->text && meets_gate(run, tally, why) && !tally->of[PASSED] && !tally->of[FAILED] &&
        !idle)
        error_set(why, "no case was conclusive");
}

ExitCode run_conclusion(const Run *run, Error *why) {
    Tally tally = run_tally(run);
    find_gap(run, &tally, why);
    return tally.of[FAILED] > tally.known ? EXIT_FAILED
           : *why->text                   ? EXIT_INCOMPLETE
                                          : EXIT_PASSED;
}

bool run_broke_off(const Run *run) {
    Tally tally = run_tally(run);
    Error why;
    return tally.of[FAILED] == tally.known &&
           (run->interrupted || run->missing || tally.of[NOT_REACHED] ||
            !meets_gate(run, &tally, &why));
}

void run_free(Run *run) {
    for (int s = 0; s < run->subject_count; s++) {
        free(run->subjects[s].cases);
        free(run->subjects[s].records);
    }
    pool_free(&run->pool);
    *run = (Run){0};
}
