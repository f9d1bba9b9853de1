#include "plan/builder.h"

#include <stdlib.h>

#include "model/case_id.h"
#include "model/resize_case.h"

/* A drawn seed has nine digits at most, so that ids stay short. */
enum { SEED_LIMIT = 1000000000 };

/* False if the hash was there already. */
static bool insert(uint64_t *set, int64_t size, uint64_t hash) {
    for (uint64_t at = hash % (uint64_t)size;; at = (at + 1) % (uint64_t)size) {
        if (set[at] == hash)
            return false;
        if (!set[at]) {
            set[at] = hash;
            return true;
        }
    }
}

static bool make_room(PlanBuilder *builder) {
    Plan *plan = builder->plan;
    Case *cases = array_grow(plan->cases, plan->count, &plan->capacity, sizeof *cases);
    if (!cases)
        return false;
    plan->cases = cases;
    if (2 * builder->seen_count < builder->seen_size)
        return true;
    int64_t size = 2 * builder->seen_size + 4096;
    uint64_t *seen = calloc((size_t)size, sizeof *seen);
    if (!seen)
        return false;
    for (int64_t i = 0; i < builder->seen_size; i++)
        if (builder->seen[i])
            insert(seen, size, builder->seen[i]);
    free(builder->seen);
    builder->seen = seen;
    builder->seen_size = size;
    return true;
}

static bool add_if_new(PlanBuilder *builder, const Case *c) {
    builder->exhausted = builder->exhausted || !make_room(builder);
    if (builder->exhausted || !insert(builder->seen, builder->seen_size, case_hash(c) | 1))
        return false;
    builder->seen_count++;
    builder->plan->cases[builder->plan->count++] = *c;
    return true;
}

void builder_add(PlanBuilder *builder, Case c) {
    while (!add_if_new(builder, &c) && !builder->exhausted)
        c.seed = (uint64_t)space_below(&builder->space, SEED_LIMIT);
}

void builder_add_once(PlanBuilder *builder, Case c) {
    add_if_new(builder, &c);
}

bool builder_add_shaped(PlanBuilder *builder, Levels levels, Case c, int percent) {
    levels_draw(&builder->space, &levels, percent);
    if (!draw_call(&builder->space, &levels, &c))
        return false;
    builder_add(builder, c);
    return !builder->exhausted;
}

/* A plain level asks for the plainest that the subject takes, which may not be 0. */
static bool has_levels(const Levels *levels, const Levels *wanted) {
    for (Feature f = 0; f < FEATURE_COUNT; f++)
        if (wanted->of[f] != ANY && wanted->of[f] != levels->of[f] &&
            (f < FIRST_OPTION || wanted->of[f] != 0))
            return false;
    return true;
}

bool builder_find(PlanBuilder *builder, const Levels *wanted, int percent, Levels *levels,
                  Case *c) {
    /* The rarest pairs that can occur, a wide RMS norm with a beta say, take about 100 draws. */
    enum { MOST_ATTEMPTS = 600 };
    for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        *levels = *wanted;
        levels_draw(&builder->space, levels, percent);
        if (draw_case(&builder->space, levels, c) && has_levels(levels, wanted))
            return true;
    }
    return false;
}

Levels plain_on(const PlanBuilder *builder, Fill fill) {
    Levels levels = levels_plain();
    levels.of[F_FILL] = has_bit(builder->space.levels[F_FILL], fill) ? fill : ANY;
    levels.of[F_EPS] = builder->space.request->eps_count ? ANY : 0;
    return levels;
}

int next_in(uint32_t set, int from) {
    uint32_t later = set & (~1U << from);
    return __builtin_ctz(later ? later : set);
}

Case builder_sized(const PlanBuilder *builder, Op op, Dtype dtype, int64_t rows, int64_t width) {
    const Subject *subject = builder->space.subject;
    const Request *request = builder->space.request;
    if (subject_limits_width(subject, op)) {
        int64_t multiple = MAX(subject->cols_multiple, 1);
        width =
            MAX(MIN(width, subject->max_cols ? subject->max_cols : width) / multiple, 1) * multiple;
    }
    if (subject_limits_width(subject, op))
        width = size_list_nearest(&subject->sizes[COLS_LIST], width);
    int64_t groups = op == GROUP_NORM && request->groups ? request->groups : 4;
    int64_t split = width % 4 ? 1 : 4;
    Shape shape = {4, {(rows + groups - 1) / groups, groups, split, width / split}};
    if (op == GROUP_NORM)
        shape = (Shape){4, {shape.dims[0], groups * split, 1, width / split}};
    if (op == BATCH_NORM) /* its groups run along the batch, and that is what a tile repeats */
        shape = (Shape){4, {width, rows, 1, 1}};
    if (OPS[op].by_rows) {
        int axis = request->has_axis && request->axis >= 0 ? request->axis : 1;
        shape.rank =
            MIN(axis + (request->has_axis && request->axis < 0 ? -request->axis : 1), NC_MAX_RANK);
        for (int i = 0; i < shape.rank; i++)
            shape.dims[i] = (i == 0 ? rows : 1) * (i == shape.rank - 1 ? width : 1);
    }
    Case c = case_plain(op, dtype, &shape);
    c.groups = groups;
    c.axis = request->has_axis && request->axis < 0 ? shape.rank + request->axis : c.axis;
    fit_channels(subject, &c);
    return c;
}
