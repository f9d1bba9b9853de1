#include "results/exit_status.h"

#include "results/task_verdict.h"

const char *const CONCLUSIONS[EXIT_INCOMPLETE + 1] = {"PASS", "FAIL", "INCOMPLETE", "INCOMPLETE"};

/* Takes the requirements that a subject's cases met from `lacking`, and notes why any were not. */
static void meet_requirements(const SubjectRun *subject, unsigned *lacking, const char **reason) {
    Tally tally = subject_tally(subject);
    if (subject_is_emulated(&subject->subject)) {
        *reason = "emulation does not count as a GPU";
    } else if (subject_needs_gpu(&subject->subject) && tally.of[PASSED] + tally.of[FAILED]) {
        *lacking &= ~(1U << REQUIRE_CUDA);
        if (subject->uses_cudnn)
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
        meet_requirements(&run->subjects[s], &lacking, &reason);
    if (lacking)
        return long_text("no case met --require %s: %s", REQUIREMENT_NAMES[__builtin_ctz(lacking)],
                         reason);
    if (checked < run->gate.min_checked)
        return long_text("only %s cases were conclusive, and --min-checked is %s",
                         count_text(checked).text, count_text(run->gate.min_checked).text);
    return (LongText){""};
}

/* A subject that declines most of its cases has passed little, however green the rest is. */
static LongText decline_gap(const SubjectRun *s) {
    int64_t declined[DIRECTION_COUNT] = {0};
    int64_t ran[DIRECTION_COUNT] = {0};
    int64_t wholly_declined = 0;
    const char *reason = NULL;
    for (const Record *r = s->records; r < s->records + s->count; r++) {
        wholly_declined += r->verdict == SKIPPED && (r->declined[FORWARD] || r->declined[BACKWARD]);
        for (Direction d = 0; d < DIRECTION_COUNT; d++) {
            declined[d] += r->declined[d];
            ran[d] += r->failures[d] || r->outcomes[d][CHECK_REFERENCE] != OUTCOME_NOT_RUN;
            reason = r->declined[d] ? r->skipped[d] : reason;
        }
    }
    if (10 * wholly_declined > 9 * s->count)
        return long_text("%s declined %s of %s cases (%s); declare the sizes that it takes, in "
                         "`cols`, `channels`, `groups`, `cols_multiple` or `max_cols`, or pass "
                         "--allow-declines",
                         s->subject.name, count_text(wholly_declined).text,
                         count_text(s->count).text, reason);
    for (Direction d = 0; d < DIRECTION_COUNT; d++)
        if (declined[d] && !ran[d])
            return long_text("%s declined every %s (%s); declare that it has none, with %s, or "
                             "pass --allow-declines",
                             s->subject.name, DIRECTION_NAMES[d], reason,
                             d == FORWARD ? "forward = NULL"
                                          : "backward = NULL or in Python backward=False");
    return (LongText){""};
}

static bool has_second_order_verdict(const SubjectRun *s) {
    for (const Record *r = s->records; r < s->records + s->count; r++)
        if (r->outcomes[BACKWARD][CHECK_SECOND_ORDER] != OUTCOME_NOT_RUN)
            return true;
    return false;
}

static LongText subject_gap(const Run *run, const SubjectRun *s) {
    const char *name = s->subject.name;
    Tally own = subject_tally(s);
    if (own.of[NOT_REACHED] || s->cut_short)
        return long_text("%s was cut short: %s", name, record_reason(s, &(Record){0}));
    if (s->skipped && (s->named || s->in_trouble))
        return long_text("%s did not run: %s", name, s->skipped);
    if (*s->subject.inferred.fallback)
        return long_text("%s fell back to PyTorch, so its own kernel was not checked", name);
    TaskVerdict task;
    if (task_verdict(s, &task) && task.of[OWN_SHAPE].of[SKIPPED] &&
        !task.of[OWN_SHAPE].of[PASSED] && !task.of[OWN_SHAPE].of[FAILED])
        return long_text("%s was not checked at its task's own shape", name);
    LongText gap = {""};
    if (run->edition >= SECOND_EDITION && !run->gate.allows_declines)
        gap = decline_gap(s);
    if (*gap.text)
        return gap;
    if (s->named && !own.of[PASSED] && !own.of[FAILED] && (s->count || !run->shard.count))
        return long_text("no case of %s was conclusive", name);
    if (run->settings.second_order && s->count && !has_second_order_verdict(s))
        return long_text("no second derivative of %s was checked: --order 2 needs a PyTorch or JAX "
                         "subject in f32 or f64 that autograd can differentiate twice",
                         name);
    return gap;
}

static LongText run_gap(const Run *run, const Tally *tally) {
    if (run->interrupted || run->missing)
        return long_text("%s", run->interrupted ? "the run was interrupted" : run->missing);
    bool idle = run->shard.count > 0; /* a small run may leave a shard nothing to do */
    for (const SubjectRun *s = run->subjects; s < run->subjects + run->subject_count; s++) {
        LongText gap = subject_gap(run, s);
        if (*gap.text)
            return gap;
        idle &= !s->count;
    }
    LongText gap = gate_gap(run, tally);
    if (!*gap.text && !tally->of[PASSED] && !tally->of[FAILED] && !idle)
        return long_text("no case was conclusive");
    return gap;
}

ExitCode run_conclusion(const Run *run, LongText *why) {
    Tally tally = run_tally(run);
    *why = run_gap(run, &tally);
    if (run->refused)
        return EXIT_USAGE;
    if (tally.of[FAILED] > tally.known)
        return EXIT_FAILED;
    return *why->text ? EXIT_INCOMPLETE : EXIT_PASSED;
}

bool run_is_incomplete(const Run *run) {
    LongText why;
    return run_conclusion(run, &why) > EXIT_FAILED;
}
