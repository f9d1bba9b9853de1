#include "results/task_verdict.h"

#include <string.h>

#include "model/case_id.h"

static bool has_shape_of(const Case *c, const Case *task) {
    return c->shape.rank == task->shape.rank && c->axis == task->axis &&
           c->groups == task->groups &&
           !memcmp(c->shape.dims, task->shape.dims, sizeof(int64_t) * (size_t)c->shape.rank);
}

bool task_verdict(const SubjectRun *subject, TaskVerdict *verdict) {
    const char *call = subject->subject.inferred.task_call;
    Case task;
    Error why;
    if (!*call || !case_parse(call, &task, &why))
        return false;
    *verdict = (TaskVerdict){.own_shape = task.shape};
    for (int64_t i = 0; i < subject->count; i++) {
        const Record *record = &subject->records[i];
        TaskPart part = has_shape_of(&subject->cases[i], &task) ? OWN_SHAPE : OTHER_SHAPES;
        if (record->verdict == FAILED && !verdict->of[part].of[FAILED])
            verdict->cause[part] = subject->groups[record->groups[record_direction(record)]].cause;
        tally_add(&verdict->of[part], record);
    }
    return true;
}

const char *task_word(const TaskVerdict *verdict, TaskPart part) {
    if (verdict->of[part].of[FAILED])
        return "wrong";
    return verdict->of[part].of[PASSED] ? "right" : "not checked";
}
