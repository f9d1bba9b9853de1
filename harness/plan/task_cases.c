#include "plan/task_cases.h"

#include "model/case_id.h"

/* Tasks go up to 2^31 elements. A tile keeps each of their cases to about a second. */
enum { MOST_UNTILED = 1 << 22, TILE_ELEMENTS = 1 << 21 };

static void add_task_case(PlanBuilder *builder, const Case *c, Fill fill, bool inference) {
    Levels levels = plain_on(builder, fill);
    levels.of[F_INFERENCE] = inference;
    if (has_bit(builder->space.levels[F_FILL], fill))
        builder_add_shaped(builder, levels, *c, 0);
}

void add_task_cases(PlanBuilder *builder) {
    static const Fill FILLS[] = {FILL_NORMAL, FILL_VARIED, FILL_OFFSET, FILL_TINY};
    const Subject *subject = builder->space.subject;
    Case c;
    Error why;
    if (!*subject->inferred.task_call || !case_parse(subject->inferred.task_call, &c, &why))
        return;
    if (case_elements(&c) > MOST_UNTILED)
        tile_case(&c, TILE_ELEMENTS);
    for (int i = 0; i < COUNT_OF(FILLS); i++)
        add_task_case(builder, &c, FILLS[i], false);
    if (subject_takes(subject, c.op) & NC_RUNNING_STATS)
        add_task_case(builder, &c, FILL_VARIED, true);
}
