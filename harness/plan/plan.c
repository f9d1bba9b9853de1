#include "plan/plan.h"

#include <stdlib.h>

#include "plan/draft.h"

const char *const SUITE_NAMES[SUITE_COUNT] = {"quick", "full", "huge"};

static const int64_t SUITE_CASES[SUITE_COUNT] = {[SUITE_QUICK] = 2000, [SUITE_FULL] = 20000};

/* Where a new shape is slow, each call is run on this many fills, in a smaller suite. */
enum { FILLS_PER_CALL = 5, SLOW_SUITE_DIVISOR = 2 };

static bool validate_shape(const Request *request, const Shape *shape, Error *error) {
    Space space = {.request = request};
    for (Op op = 0; op < OP_COUNT; op++) {
        /* Ops that were not named may simply sit out a shape with too few axes. */
        if (request->ops ? !(request->ops >> op & 1) : shape->rank < OPS[op].least_rank)
            continue;
        Case c = case_plain(op, F32, shape);
        if (op != GROUP_NORM || request->groups)
            draw_axis_and_groups(&space, &c);
        if (OPS[op].by_rows && (c.axis < 0 || c.axis >= shape->rank))
            c.axis = request->axis; /* the message quotes what was typed */
        if (!case_validate(&c, error) && (request->ops || case_elements(&c) || op == LAYER_NORM))
            return false;
    }
    return true;
}

bool request_validate(const Request *request, Error *error) {
    if (request->groups && request->ops && !(request->ops & NC_GROUP_NORM))
        return FAIL(error,
                    "--groups is for group norm alone; add --op group_norm, or leave it out");
    if (request->has_axis && request->ops && !(request->ops & (NC_LAYER_NORM | NC_RMS_NORM)))
        return FAIL(error,
                    "--axis is for layer and RMS norm alone; add --op layer_norm, or leave it out");
    if (request->shape_count && request->suite == SUITE_HUGE)
        return FAIL(error, "--suite huge has shapes of its own; leave out --shape or --suite");
    for (int i = 0; i < request->eps_count; i++) {
        Case c = case_plain(LAYER_NORM, F32, &(Shape){1, {1}});
        c.eps = request->eps[i];
        if (!case_validate(&c, error))
            return FAIL(error, "--%s", error->text);
    }
    for (int i = 0; i < request->shape_count; i++)
        if (!validate_shape(request, &request->shapes[i], error))
            return false;
    return true;
}

/* Keeps a random `keep` of the cases from `first` on. */
static void thin_out(Draft *draft, int64_t first, int64_t keep) {
    Plan *plan = draft->plan;
    for (int64_t i = first; i < MIN(first + keep, plan->count); i++) {
        int64_t other = i + space_below(&draft->space, plan->count - i);
        Case swapped = plan->cases[i];
        plan->cases[i] = plan->cases[other];
        plan->cases[other] = swapped;
    }
    plan->count = MIN(plan->count, first + keep);
}

/* Keeps `keep` cases that are evenly spaced, and so some of each essential shape. */
static void space_out(Plan *plan, int64_t keep) {
    for (int64_t i = 0; keep < plan->count && i < keep; i++)
        plan->cases[i] = plan->cases[(2 * i + 1) * plan->count / (2 * keep)];
    plan->count = MIN(plan->count, keep);
}

/* Mostly cheap cases: one that costs more is kept with a chance that falls with its cost. */
static void add_random(Draft *draft, int64_t until) {
    static const int OPTION_PERCENT[] = {0, 8, 30};
    Space *space = &draft->space;
    int64_t cheap = MAX(space->most_drawn / 128, 2 * space->subject->cols_multiple);
    Levels any = levels_any();
    while (draft->plan->count < until && !draft->exhausted) {
        Levels levels;
        Case c;
        if (!draft_find(draft, &any, OPTION_PERCENT[space_below(space, 3)], &levels, &c) &&
            !draft_find(draft, &any, 50, &levels, &c))
            return;
        /* Empty cases are the cheapest of all, but much alike. */
        if (space_below(space, case_elements(&c) ? case_cost(&c) : 16 * cheap) < cheap)
            draft_add(draft, c);
    }
}

static void add_other_fills(Draft *draft, int64_t until) {
    Space *space = &draft->space;
    int64_t calls = draft->plan->count;
    for (int64_t i = 0; calls && draft->plan->count < until && !draft->exhausted; i++) {
        Case c = draft->plan->cases[i % calls];
        for (int attempt = 0; attempt < 10; attempt++) {
            Case other = c;
            Levels levels = levels_any();
            levels_draw(space, &levels, 0);
            if (draw_data(space, &levels, &other)) {
                c = other;
                break;
            }
        }
        draft_add(draft, c);
    }
}

static void add_suite(Draft *draft) {
    const Request *request = draft->space.request;
    Plan *plan = draft->plan;
    bool slow = draft->space.subject->conventions & NC_COMPILES_PER_SHAPE;
    int64_t total = request->count ? request->count
                                   : SUITE_CASES[request->suite] / (slow ? SLOW_SUITE_DIVISOR : 1);
    int64_t calls = slow ? MAX(total / FILLS_PER_CALL, MIN(total, 4)) : total;
    add_essentials(draft);
    space_out(plan, MAX(calls / 4, MIN(calls, 4)));
    int64_t essentials = plan->count;
    add_landmarks(draft);
    for (int round = request->suite == SUITE_FULL ? 3 : 1; round > 0; round--)
        add_pairs(draft);
    if (request->count || slow)
        thin_out(draft, essentials, calls - essentials);
    add_random(draft, calls);
    add_other_fills(draft, total);
}

/* Cases that differ only in their data stay together. */
static int by_cost(const void *left, const void *right) {
    const Case *a = left;
    const Case *b = right;
    int64_t sizes[] = {case_elements(a), case_elements(b)};
    if (sizes[0] != sizes[1])
        return sizes[0] < sizes[1] ? -1 : 1;
    const uint64_t keys[][2] = {
        {a->op, b->op},     {a->dtype, b->dtype}, {case_call_hash(a), case_call_hash(b)},
        {a->fill, b->fill}, {a->seed, b->seed},   {bits_of(a->eps), bits_of(b->eps)}};
    for (int i = 0; i < COUNT_OF(keys); i++)
        if (keys[i][0] != keys[i][1])
            return keys[i][0] < keys[i][1] ? -1 : 1;
    return 0;
}

static void add_listed(Draft *draft) {
    const Request *request = draft->space.request;
    for (int i = 0; i < request->case_count; i++) {
        bool repeated = false;
        for (int earlier = 0; earlier < i; earlier++)
            repeated |= case_hash(&request->cases[earlier]) == case_hash(&request->cases[i]);
        if (!repeated)
            draft_add(draft, request->cases[i]);
    }
}

bool plan_make(const Subject *subject, const Request *request, Plan *plan, Error *why) {
    *plan = (Plan){0};
    Draft draft = {.plan = plan};
    Space *space = &draft.space;
    space_open(space, subject, request);
    error_set(&space->rejected, "no case fits both it and the flags");
    if (request->case_count) {
        add_listed(&draft);
    } else if (!space->levels[F_OP] || !space->levels[F_DTYPE]) {
        error_set(&space->rejected, "it has none of the %s asked for",
                  space->levels[F_OP] ? "dtypes" : "ops");
    } else if (request->shape_count) {
        add_given_shapes(&draft);
    } else if (request->suite == SUITE_HUGE) {
        add_huge(&draft);
        space_out(plan, request->count ? request->count : MOST_CASES);
    } else {
        add_suite(&draft);
    }
    if (plan->count && !request->case_count)
        qsort(plan->cases, (size_t)plan->count, sizeof(Case), by_cost);
    free(draft.seen);
    *why = space->rejected;
    return !draft.exhausted || FAIL(why, "out of memory while planning; try fewer --cases");
}

void plan_free(Plan *plan) {
    free(plan->cases);
    *plan = (Plan){0};
}
