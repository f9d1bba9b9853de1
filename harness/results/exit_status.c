#include "results/exit_status.h"

const char *const CONCLUSIONS[EXIT_INCOMPLETE + 1] = {"PASS", "FAIL", "", "INCOMPLETE"};

/* Takes the requirements that a subject's cases met from `lacking`, and notes why any were not. */
static void meet_requirements(const Run *run, const SubjectRun *subject, unsigned *lacking,
                              const char **reason) {
    Tally tally = subject_tally(subject);
    if (subject->subject.device == NC_CUDA && tally.of[PASSED] + tally.of[FAILED]) {
        *lacking &= ~(1U << REQUIRE_CUDA);
        if (*run->machine.cudnn)
            *lacking &= ~(1U << REQUIRE_CUDNN);
    }
    if (subject->skipped)
        *reason = subject->skipped;
    for (const Record *r = subject->records; *lacking && r < subject->records + subject->count; r++)
        for (Direction d = 0; d < DIRECTION_COUNT; d++) {
            if (r->failures[d] || r->outcomes[d][CHECK_REFERENCE] == OUTCOME_PASS)
                *lacking &= ~(1U << (REQUIRE_FORWARD + d));
            if (r->skipped[d] && has_bit(*lacking, REQUIRE_FORWARD + d))
                *reason = r->skipped[d];
        }
}

/* Each of these gaps is empty if there is none. */
static LongText gate_gap(const Run *run, const Tally *tally) {
    int64_t checked = tally->of[PASSED] + tally->of[FAILED];
    unsigned lacking = run->gate.required;
    const char *reason = "no subject has it";
    for (int s = 0; s < run->subject_count; s++)
        meet_requirements(run, &run->subjects[s], &lacking, &reason);
    if (lacking)
        return long_text("no case met --require %s: %s", REQUIREMENT_NAMES[__builtin_ctz(lacking)],
                         reason);
    if (checked < run->gate.min_checked)
        return long_text("only %s cases were conclusive, and --min-checked is %s",
                         count_text(checked).text, count_text(run->gate.min_checked).text);
    return (LongText){""};
}

static LongText run_gap(const Run *run, const Tally *tally) {
    if (run->interrupted || run->missing)
        return long_text("%s", run->interrupted ? "the run was interrupted" : run->missing);
    bool idle = run->shard.count > 0; /* a small run may leave a shard nothing to do */
    for (const SubjectRun *s = run->subjects; s < run->subjects + run->subject_count; s++) {
        const char *name = s->subject.name;
        Tally own = subject_tally(s);
        idle &= !s->count;
        if (own.of[NOT_REACHED])
            return long_text("%s was cut short: %s", name, record_reason(s, &(Record){0}));
        if (s->named && s->skipped)
            return long_text("%s did not run: %s", name, s->skipped);
        if (s->named && !own.of[PASSED] && !own.of[FAILED] && (s->count || !run->shard.count))
            return long_text("no case of %s was conclusive", name);
    }
    LongText gap = gate_gap(run, tally);
    if (!*gap.text && !tally->of[PASSED] && !tally->of[FAILED] && !idle)
        return long_text("no case was conclusive");
    return gap;
}

ExitCode run_conclusion(const Run *run, LongText *why) {
    Tally tally = run_tally(run);
    *why = run_gap(run, &tally);
    if (tally.of[FAILED] > tally.known)
        return EXIT_FAILED;
    return *why->text ? EXIT_INCOMPLETE : EXIT_PASSED;
}

bool run_broke_off(const Run *run) {
    Tally tally = run_tally(run);
    return tally.of[FAILED] == tally.known &&
           (run->interrupted || run->missing || tally.of[NOT_REACHED] ||
            *gate_gap(run, &tally).text);
}
