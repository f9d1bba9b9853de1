#include "reports/report.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/layout.h"
#include "core/version.h"

const Format FORMATS[FORMAT_COUNT] = {{"tap", write_tap}, {"junit", write_junit}};

void run_facts(const Run *run, Fact facts[FACT_COUNT]) {
    Word seed;
    SET_TEXT(seed.text, "%" PRIu64, run->seed);
    const char *const rows[FACT_COUNT][2] = {{"version", NORMCHECK_VERSION},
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
    const FailureGroup *group = &subject->groups[record->group];
    Direction direction = record_direction(record);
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
    add_detail(details, &count, "cause", group->cause);
    add_detail(details, &count, "smallest", case_id(&group->smallest).text);
    add_detail(details, &count, "replay", "")->value = group->replay;
    return count;
}

static int by_count(const void *left, const void *right) {
    const Skip *a = left;
    const Skip *b = right;
    return a->count != b->count ? (a->count < b->count ? 1 : -1) : strcmp(a->reason, b->reason);
}

int subject_skips(const SubjectRun *subject, Skip skips[MOST_SKIPS]) {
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
