#include "explain/explain.h"

static const Failure *failure_of(const Record *record) {
    return record->failures[record_direction(record)];
}

bool group_failures(SubjectRun *subject, Pool *pool) {
    subject->groups =
        pool_zeros(pool, (int64_t)DIRECTION_COUNT * CHECK_COUNT, sizeof(FailureGroup));
    for (int64_t i = 0; subject->groups && i < subject->count; i++) {
        Record *record = &subject->records[i];
        if (record->verdict != FAILED)
            continue;
        FailureGroup *group = subject->groups;
        while (group->count &&
               (group->direction != record_direction(record) ||
                failure_of(&subject->records[group->shown])->check != failure_of(record)->check))
            group++;
        if (!group->count) {
            *group = (FailureGroup){i, record_direction(record), .smallest = subject->cases[i],
                                    .cause = "unknown"};
            subject->group_count++;
        }
        group->count++;
        record->group = (int)(group - subject->groups);
    }
    return subject->groups != NULL;
}
