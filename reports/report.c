#include "reports/report.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/layout.h"

const Format FORMATS[FORMAT_COUNT] = {
    {"tap", write_tap}, {"junit", write_junit}, {"json", write_json}, {"html", write_html}};

void run_facts(const Run *run, Fact facts[FACT_COUNT]) {
    Word seed;
    SET_TEXT(seed.text, "%" PRIu64, run->seed);
    const char *const rows[FACT_COUNT][2] = {{"version", run->version},
                                             {"suite", run->suite},
                                             {"seed", seed.text},
                                             {"card", run->machine.card},
                                             {"driver", run->machine.driver},
                                             {"cudnn", run->machine.cudnn}};
    for (int i = 0; i < FACT_COUNT; i++) {
        facts[i].name = rows[i][0];
        SET_TEXT(facts[i].value.text, "%s", *rows[i][1] ? rows[i][1] : "none");
    }
}

static Detail *add_detail(Detail *details, int *count, const char *name, const char *value) {
    Detail *detail = &details[(*count)++];
    detail->name = name;
    detail->value = detail->room;
    SET_TEXT(detail->room, "%s", value);
    return detail;
}

int failure_details(const SubjectRun *subject, int64_t index, Detail details[MOST_DETAILS]) {
    const Record *record = &subject->records[index];
    Direction direction = record_direction(record);
    const FailureGroup *group = &subject->groups[record->groups[direction]];
    const Failure *failure = record->failures[direction];
    bool element = failure->has_element && failure->role != NO_ROLE;
    int count = 0;
    add_detail(details, &count, "message", failure->message);
    add_detail(details, &count, "direction", DIRECTION_NAMES[direction]);
    add_detail(details, &count, "check", CHECK_NAMES[failure->check]);
    add_detail(details, &count, "tensor",
               failure->role == NO_ROLE ? "" : ROLE_NAMES[failure->role]);
    add_detail(details, &count, "index",
               element ? position_text(&subject->cases[index], failure->role, failure->index).text
                       : "");
    add_detail(details, &count, "got", element ? word_number(failure->got).text : "");
    add_detail(details, &count, "want", element ? word_number(failure->want).text : "");
    add_detail(details, &count, "budget", element ? word_number(failure->budget).text : "");
    Detail *checks = add_detail(details, &count, "checks", "");
    for (Check check = 0; check < CHECK_COUNT; check++) {
        Outcome outcome = MAX(record->outcomes[FORWARD][check], record->outcomes[BACKWARD][check]);
        APPEND(checks->room, "%s%s=%s", check ? " " : "", CHECK_NAMES[check],
               OUTCOME_NAMES[outcome]);
    }
    add_detail(details, &count, "cause", CAUSES[group->cause].name);
    add_detail(details, &count, "evidence", group->evidence);
    add_detail(details, &count, "boundary", group->boundary);
    add_detail(details, &count, "smallest", case_id(&group->smallest).text);
    add_detail(details, &count, "replay", "")->value = group->replay;
    return count;
}

int group_details(const SubjectRun *subject, const FailureGroup *group,
                  Detail details[MOST_DETAILS]) {
    int count = 0;
    Detail *cause = add_detail(details, &count, "cause", CAUSES[group->cause].name);
    APPEND(cause->room, ": %s", group->evidence);
    if (group->cause && group->weighed > 1)
        APPEND(cause->room, " (explains %s of %s failures tested)",
               word_count(group->explained).text, word_count(group->weighed).text);
    add_detail(details, &count, "look", CAUSES[group->cause].advice);
    if (*group->boundary)
        add_detail(details, &count, "when", group->boundary);
    if (group->closeup)
        add_detail(details, &count, "where", group->closeup->pattern);
    int64_t fresh =
        subject->records[group->shown].standing == KNOWN ? group_first_new(subject, group) : -1;
    if (fresh >= 0)
        add_detail(details, &count, "new", case_id(&subject->cases[fresh]).text);
    add_detail(details, &count, "smallest", case_id(&group->smallest).text);
    add_detail(details, &count, "replay", "")->value = group->replay;
    return count;
}

const char *gradient_reading(const Record *record) {
    const uint8_t *of = record->outcomes[BACKWARD];
    bool forward_wrong = record->outcomes[FORWARD][CHECK_REFERENCE] == BROKE;
    if (of[CHECK_REFERENCE] == NOT_RUN)
        return "There are no gradients to judge.";
    if (of[CHECK_REFERENCE] != BROKE) {
        if (of[CHECK_FINITE_DIFFERENCE] == BROKE)
            return "Only the differences object, so look first at --fd-step, --fd-atol and "
                   "--fd-rtol.";
        if (of[CHECK_CONSISTENCY] == BROKE)
            return "The backward is right. It is the forward that computes another function.";
        return of[CHECK_REFERENCE] == HELD
                   ? "The gradients are right."
                   : "This case cannot tell right gradients from wrong ones.";
    }
    if (of[CHECK_CONSISTENCY] == BROKE)
        return forward_wrong ? "Both directions are wrong, and the backward is not the derivative "
                               "of this forward either."
                             : "The backward is wrong: it is the derivative neither of the true "
                               "forward nor of its own.";
    if (of[CHECK_CONSISTENCY] == HELD && forward_wrong)
        return "The backward agrees with its own forward, so both compute another function. Mend "
               "the forward first.";
    return of[CHECK_FINITE_DIFFERENCE] == BROKE
               ? "The backward is wrong: differences of the true forward confirm it."
               : "The backward is outside its budget, by less than differences can resolve or "
                 "where they did not look.";
}

Error run_heading(const Run *run) {
    Fact facts[FACT_COUNT];
    Error line = {"normcheck"};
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

Word worst_text(const Tally *tally) {
    Word worst = {"-"};
    if (tally->worst > 0 || tally->of[PASSED])
        SET_TEXT(worst.text, tally->worst < 100 ? "%.2f" : "%.2g", tally->worst);
    return worst;
}

Error run_summary(const Run *run) {
    Tally tally = run_tally(run);
    Error line;
    SET_TEXT(line.text, "%s passed", word_count(tally.of[PASSED]).text);
    if (tally.partly)
        APPEND(line.text, " (%s in one direction only)", word_count(tally.partly).text);
    APPEND(line.text, ", %s failed", word_count(tally.of[FAILED]).text);
    if (tally.known)
        APPEND(line.text, " (%s known, %s new)", word_count(tally.known).text,
               word_count(tally.of[FAILED] - tally.known).text);
    APPEND(line.text, ", %s skipped", word_count(tally.of[SKIPPED]).text);
    if (tally.of[NOT_REACHED])
        APPEND(line.text, ", %s not run", word_count(tally.of[NOT_REACHED]).text);
    APPEND(line.text, " in %.1f s", run->seconds);
    Error why;
    if (run_conclusion(run, &why) == EXIT_INCOMPLETE)
        APPEND(line.text, "; %s", why.text);
    if (tally.fixed)
        APPEND(line.text, "; %s known failure%s now fixed, which --update-baseline records",
               word_count(tally.fixed).text, tally.fixed > 1 ? "s are" : " is");
    return line;
}

/* A reason that cases or their directions were skipped for. */
typedef struct {
    const char *reason; /* NULL stands for all the rarer ones */
    int64_t count;
} Skip;
enum { MOST_SKIPS = MOST_GAPS - 4 };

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
        *(at < TRACKED ? &all[at].count : &others) += 1;
    }
    qsort(all, (size_t)count, sizeof *all, by_count);
    for (; count > MOST_SKIPS - 1; count--)
        others += all[count - 1].count;
    memcpy(skips, all, sizeof *all * (size_t)count);
    if (others)
        skips[count++] = (Skip){NULL, others};
    return count;
}

int subject_gaps(const SubjectRun *subject, Error gaps[MOST_GAPS]) {
    int count = 0;
    if (subject->skipped) {
        error_set(&gaps[count++], "skipped: %s", subject->skipped);
        return count;
    }
    Tally tally = subject_tally(subject);
    if (tally.of[NOT_REACHED])
        error_set(&gaps[count++], "%s cases not run: %s", word_count(tally.of[NOT_REACHED]).text,
                  record_reason(subject, &(Record){0}));
    Skip skips[MOST_SKIPS];
    for (int i = 0, reasons = subject_skips(subject, skips); i < reasons; i++)
        error_set(&gaps[count++], "%s case%s, in one direction or both: %s",
                  word_count(skips[i].count).text, skips[i].count > 1 ? "s" : "",
                  skips[i].reason ? skips[i].reason : "other reasons, which --tap lists");
    if (subject->shapes_left_out)
        error_set(&gaps[count++],
                  "%s of the %s shapes, as the sweep was sampled; --cases or --time takes more",
                  word_count(subject->shapes_left_out).text,
                  word_count(subject->shapes_asked).text);
    if (*subject->subject.caveat)
        error_set(&gaps[count++], "%s", subject->subject.caveat);
    Error unchecked = subject_unchecked(&subject->subject);
    if (*unchecked.text && !(subject->count && subject->cases->fill == FILL_GIVEN))
        error_set(&gaps[count++], "not declared: %s", unchecked.text);
    return count;
}
