#include "reports/report.h"

#include <inttypes.h>
#include <stdlib.h>

#include "model/case_tensors.h"
#include "results/exit_status.h"

void run_facts(const Run *run, Fact facts[FACT_COUNT]) {
    Text seed = short_text("%" PRIu64, run->seed);
    Text edition = short_text("%d", run->edition);
    const char *const rows[FACT_COUNT][2] = {
        {"version", run->version},    {"suite", run->suite},       {"edition", edition.text},
        {"seed", seed.text},          {"card", run->machine.card}, {"driver", run->machine.driver},
        {"cudnn", run->machine.cudnn}};
    for (int i = 0; i < FACT_COUNT; i++) {
        facts[i].name = rows[i][0];
        SET_TEXT(facts[i].value.text, "%s", *rows[i][1] ? rows[i][1] : "none");
    }
}

static ReportLine *add_line(ReportLine *lines, int *count, const char *name, const char *value) {
    ReportLine *line = &lines[(*count)++];
    line->name = name;
    line->value = line->room;
    SET_TEXT(line->room, "%s", value);
    return line;
}

static void add_replay_lines(ReportLine *lines, int *count, const FailureGroup *group) {
    if (group->emulated)
        add_line(lines, count, "emulated", group->emulated);
    if (group->sequence_text)
        add_line(lines, count, "sequence", group->sequence_text);
    if (!group->replay_repeats)
        add_line(
            lines, count, "caution",
            group->cause == CAUSE_RACE
                ? "a race may not repeat"
                : "the replay may not repeat: it has not been seen to fail in a fresh process");
    add_line(lines, count, "smallest", case_id(&group->smallest).text);
    add_line(lines, count, "replay", "")->value = group->replay;
}

int failure_lines(const SubjectRun *subject, int64_t index, ReportLine lines[MOST_LINES]) {
    const Record *record = &subject->records[index];
    Direction direction = record_direction(record);
    const FailureGroup *group = &subject->groups[record->groups[direction]];
    const Failure *failure = record->failures[direction];
    bool element = failure->has_element && failure->tensor != NO_TENSOR;
    int count = 0;
    add_line(lines, &count, "message", failure->message);
    add_line(lines, &count, "direction", DIRECTION_NAMES[direction]);
    add_line(lines, &count, "check", CHECK_NAMES[failure->check]);
    add_line(lines, &count, "tensor",
             failure->tensor == NO_TENSOR ? "" : TENSOR_NAMES[failure->tensor]);
    add_line(lines, &count, "index",
             element ? position_text(&subject->cases[index], failure->tensor, failure->index).text
                     : "");
    add_line(lines, &count, "got", element ? number_text(failure->got).text : "");
    add_line(lines, &count, "want", element ? number_text(failure->want).text : "");
    add_line(lines, &count, "budget", element ? number_text(failure->budget).text : "");
    ReportLine *checks = add_line(lines, &count, "checks", "");
    for (Check check = 0; check < CHECK_COUNT; check++) {
        Outcome outcome = MAX(record->outcomes[FORWARD][check], record->outcomes[BACKWARD][check]);
        if (!check_is_occasional(check) || outcome != OUTCOME_NOT_RUN)
            APPEND(checks->room, "%s%s=%s", check ? " " : "", CHECK_NAMES[check],
                   OUTCOME_NAMES[outcome]);
    }
    add_line(lines, &count, "cause", CAUSES[group->cause].name);
    add_line(lines, &count, "evidence", group->evidence);
    add_line(lines, &count, "boundary", group->boundary);
    add_replay_lines(lines, &count, group);
    return count;
}

int group_lines(const SubjectRun *subject, const FailureGroup *group,
                ReportLine lines[MOST_LINES]) {
    int count = 0;
    ReportLine *cause = add_line(lines, &count, "cause", CAUSES[group->cause].name);
    APPEND(cause->room, ": %s", group->evidence);
    if (group->cause && group->weighed > 1)
        APPEND(cause->room, " (explains %s of %s failures tested)",
               count_text(group->explained).text, count_text(group->weighed).text);
    add_line(lines, &count, "look", CAUSES[group->cause].advice);
    if (*group->boundary)
        add_line(lines, &count, "when", group->boundary);
    if (group->details)
        add_line(lines, &count, "where", group->details->pattern);
    int64_t fresh =
        subject->records[group->shown].baseline == KNOWN ? group_first_new(subject, group) : -1;
    if (fresh >= 0)
        add_line(lines, &count, "new", case_id(&subject->cases[fresh]).text);
    add_replay_lines(lines, &count, group);
    return count;
}

const char *gradient_reading(const Record *record) {
    const uint8_t *of = record->outcomes[BACKWARD];
    bool forward_wrong = record->outcomes[FORWARD][CHECK_REFERENCE] == OUTCOME_FAIL;
    if (of[CHECK_REFERENCE] == OUTCOME_NOT_RUN)
        return "There are no gradients to judge.";
    if (of[CHECK_REFERENCE] != OUTCOME_FAIL) {
        if (of[CHECK_FINITE_DIFFERENCE] == OUTCOME_FAIL)
            return "Only the differences object, so look first at --fd-step, --fd-atol and "
                   "--fd-rtol.";
        if (of[CHECK_CONSISTENCY] == OUTCOME_FAIL)
            return "The backward is right. It is the forward that computes another function.";
        return of[CHECK_REFERENCE] == OUTCOME_PASS
                   ? "The gradients are right."
                   : "This case cannot tell right gradients from wrong ones.";
    }
    if (of[CHECK_CONSISTENCY] == OUTCOME_FAIL)
        return forward_wrong ? "Both directions are wrong, and the backward is not the derivative "
                               "of this forward either."
                             : "The backward is wrong: it is the derivative neither of the true "
                               "forward nor of its own.";
    if (of[CHECK_CONSISTENCY] == OUTCOME_PASS && forward_wrong)
        return "The backward agrees with its own forward, so both compute another function. Mend "
               "the forward first.";
    return of[CHECK_FINITE_DIFFERENCE] == OUTCOME_FAIL
               ? "The backward is wrong: differences of the true forward confirm it."
               : "The backward is outside its budget, by less than differences can resolve or "
                 "where they did not look.";
}

LongText run_heading(const Run *run) {
    Fact facts[FACT_COUNT];
    LongText line = {"normcheck"};
    run_facts(run, facts);
    for (int i = 0; i < FACT_COUNT; i++)
        APPEND(line.text, "%s%s %s", i ? ", " : "", i ? facts[i].name : "", facts[i].value.text);
    const Tolerance *settings = &run->settings.flags;
    if (run->shard.count)
        APPEND(line.text, ", shard %d/%d", run->shard.index, run->shard.count);
    if (run->tolerances)
        APPEND(line.text, ", tolerances from %s", run->tolerances);
    if (settings->rule.set)
        APPEND(line.text, ", atol %g and rtol %g in place of the budget", settings->rule.atol,
               settings->rule.rtol);
    if (settings->slack > 0 && settings->slack != 1)
        APPEND(line.text, ", slack %g", settings->slack);
    return line;
}

Text worst_text(const Tally *tally) {
    Text worst = {"-"};
    if (tally->worst > 0 || tally->of[PASSED])
        SET_TEXT(worst.text, tally->worst < 100 ? "%.2f" : "%.2g", tally->worst);
    return worst;
}

LongText run_summary(const Run *run) {
    Tally tally = run_tally(run);
    LongText line = long_text("%s passed", count_text(tally.of[PASSED]).text);
    if (tally.partly)
        APPEND(line.text, " (%s in one direction only)", count_text(tally.partly).text);
    APPEND(line.text, ", %s failed", count_text(tally.of[FAILED]).text);
    if (tally.known)
        APPEND(line.text, " (%s known, %s new)", count_text(tally.known).text,
               count_text(tally.of[FAILED] - tally.known).text);
    APPEND(line.text, ", %s skipped", count_text(tally.of[SKIPPED]).text);
    if (tally.of[NOT_REACHED])
        APPEND(line.text, ", %s not run", count_text(tally.of[NOT_REACHED]).text);
    APPEND(line.text, " in %.1f s", run->seconds);
    LongText why;
    if (run_conclusion(run, &why) > EXIT_FAILED)
        APPEND(line.text, "; %s", why.text);
    if (tally.fixed)
        APPEND(line.text, "; %s known failure%s now fixed, which --update-baseline records",
               count_text(tally.fixed).text, tally.fixed > 1 ? "s are" : " is");
    if (run->baseline_edition && run->baseline_edition != run->edition)
        APPEND(line.text,
               "; the baseline is of edition %d, and --update-baseline moves it to edition %d",
               run->baseline_edition, run->edition);
    else if (run->edition < NEWEST_EDITION)
        APPEND(line.text, "; edition %d checks more, and --edition %d%s moves to it",
               NEWEST_EDITION, NEWEST_EDITION, run->baseline_edition ? " --update-baseline" : "");
    return line;
}

/* A reason that cases or their directions were skipped for. */
typedef struct {
    const char *reason; /* NULL stands for all the rarer ones */
    int64_t count;
} Skip;
enum { MOST_SKIPS = MOST_GAPS - 6 };

static int by_count(const void *left, const void *right) {
    const Skip *a = left;
    const Skip *b = right;
    return a->count != b->count ? (a->count < b->count ? 1 : -1) : strcmp(a->reason, b->reason);
}

static int subject_skips(const SubjectRun *subject, Skip skips[MOST_SKIPS]) {
    enum { TRACKED = 64 };
    Skip all[TRACKED];
    int count = 0;
    int64_t others = 0;
    for (int64_t i = 0; i < subject->count; i++) {
        const Record *record = &subject->records[i];
        if (record->verdict == FAILED || !(record->skipped[FORWARD] || record->skipped[BACKWARD]))
            continue;
        const char *reason = record_reason(subject, record);
        int at = 0;
        while (at < count && strcmp(all[at].reason, reason) != 0)
            at++;
        if (at == count && count < TRACKED)
            all[count++] = (Skip){reason, 0};
        if (at < TRACKED)
            all[at].count++;
        else
            others++;
    }
    qsort(all, (size_t)count, sizeof *all, by_count);
    for (; count > MOST_SKIPS - 1; count--)
        others += all[count - 1].count;
    memcpy(skips, all, sizeof *all * (size_t)count);
    if (others)
        skips[count++] = (Skip){NULL, others};
    return count;
}

/* The ops and flags that the subject declares, its edition lacks, and none of its cases has. */
static LongText left_to_later_editions(const SubjectRun *subject) {
    const Subject *s = &subject->subject;
    Subject drawn = subject_in_edition(s, subject->edition, 0);
    OpSet ops = s->ops & ~drawn.ops;
    uint64_t flags = s->accepts & ~drawn.accepts;
    for (int64_t i = 0; (ops || flags) && i < subject->count; i++) {
        ops &= ~(1U << subject->cases[i].op);
        flags &= ~case_needs(&subject->cases[i]);
    }
    LongText list = {""};
    for (; ops; ops &= ops - 1)
        list_append(&list, OPS[__builtin_ctz(ops)].name);
    for (; flags; flags &= flags - 1)
        list_append(&list, flag_name(flags));
    return list;
}

static LongText emulation_gap(const SubjectRun *subject) {
    LongText gap = long_text("a real GPU, as it was emulated for sm_%d",
                             subject->subject.emulated_architecture);
    if (subject->too_dear)
        APPEND(gap.text, "; and %s large case%s of the suite, which would take too long",
               count_text(subject->too_dear).text, subject->too_dear > 1 ? "s" : "");
    return gap;
}

int subject_gaps(const SubjectRun *subject, LongText gaps[MOST_GAPS]) {
    int count = 0;
    if (subject->skipped) {
        gaps[count++] = long_text("skipped: %s", subject->skipped);
        return count;
    }
    if (subject_is_emulated(&subject->subject))
        gaps[count++] = emulation_gap(subject);
    Tally tally = subject_tally(subject);
    if (tally.of[NOT_REACHED])
        gaps[count++] = long_text("%s cases not run: %s", count_text(tally.of[NOT_REACHED]).text,
                                  record_reason(subject, &(Record){0}));
    Skip skips[MOST_SKIPS];
    for (int i = 0, reasons = subject_skips(subject, skips); i < reasons; i++)
        gaps[count++] =
            long_text("%s case%s, in one direction or both: %s", count_text(skips[i].count).text,
                      skips[i].count > 1 ? "s" : "",
                      skips[i].reason ? skips[i].reason : "other reasons, which --tap lists");
    if (subject->shapes_left_out)
        gaps[count++] = long_text(
            "%s of the %s shapes, as the sweep was sampled; --cases or --time takes more",
            count_text(subject->shapes_left_out).text, count_text(subject->shapes_asked).text);
    LongText later = left_to_later_editions(subject);
    if (*later.text)
        gaps[count++] = long_text("not in edition %d: %s", subject->edition, later.text);
    if (*subject->subject.caveat)
        gaps[count++] = long_text("%s", subject->subject.caveat);
    LongText unchecked = subject_unchecked(&subject->subject, subject->edition);
    if (*unchecked.text && !(subject->count && subject->cases->fill == FILL_GIVEN))
        gaps[count++] = long_text("not declared: %s", unchecked.text);
    return count;
}
