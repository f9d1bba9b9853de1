#include "plan/plan.h"

#include <stdlib.h>

#include "model/case_id.h"
#include "plan/call_histories.h"
#include "plan/emulated_suite.h"
#include "plan/fixed_cases.h"
#include "plan/fused_cases.h"
#include "plan/hostile_values.h"
#include "plan/pairwise.h"
#include "plan/real_calls.h"
#include "plan/real_loads.h"
#include "plan/real_sizes.h"
#include "plan/task_cases.h"
#include "plan/user_shapes.h"

enum { USUAL_COUNT = 2000 };

/* Where a new shape is slow, each call is run on this many fills, in a smaller suite. */
enum { FILLS_PER_CALL = 5, SLOW_SUITE_DIVISOR = 2 };

/* Keeps a random `keep` of the cases from `first` on. */
static void thin_out(PlanBuilder *builder, int64_t first, int64_t keep) {
    Plan *plan = builder->plan;
    for (int64_t i = first; i < MIN(first + keep, plan->count); i++) {
        int64_t other = i + space_below(&builder->space, plan->count - i);
        Case swapped = plan->cases[i];
        plan->cases[i] = plan->cases[other];
        plan->cases[other] = swapped;
    }
    plan->count = MIN(plan->count, first + keep);
}

/* Keeps `keep` of the cases from `first` on, evenly spaced, and so some of each essential shape. */
static void space_out(Plan *plan, int64_t first, int64_t keep) {
    int64_t count = plan->count - first;
    for (int64_t i = 0; keep < count && i < keep; i++)
        plan->cases[first + i] = plan->cases[first + (2 * i + 1) * count / (2 * keep)];
    plan->count = first + MIN(count, keep);
}

/* Mostly cheap cases: one that costs more is kept with a chance that falls with its cost. */
static void add_random(PlanBuilder *builder, int64_t until) {
    static const int OPTION_PERCENT[] = {0, 8, 30};
    Space *space = &builder->space;
    int64_t cheap = MAX(space->most_drawn / 128, 2 * space->subject->cols_multiple);
    for (SizeListId list = COLS_LIST; list <= CHANNELS_LIST; list++)
        cheap = MAX(cheap, 2 * (int64_t)space->subject->sizes[list].sizes[0]);
    Levels any = levels_any();
    while (builder->plan->count < until && !builder->exhausted) {
        Levels levels;
        Case c;
        if (!builder_find(builder, &any, OPTION_PERCENT[space_below(space, 3)], &levels, &c) &&
            !builder_find(builder, &any, 50, &levels, &c))
            return;
        /* Empty cases are the cheapest of all, but much alike. */
        if (space_below(space, case_elements(&c) ? case_cost(&c) : 16 * cheap) < cheap)
            builder_add(builder, c);
    }
}

/* Pairs miss a path that three or four options choose. In these small cases every level of an
 * option is as likely as the plain one, and eps is large enough to show. */
static void add_option_mixes(PlanBuilder *builder) {
    enum { MOST_MIXES = 500, MIXES_PER_COMBINATION = 3, LARGE_EPS_LEVEL = 3 };
    Space *space = &builder->space;
    int64_t combinations = 1;
    for (Feature f = FIRST_OPTION; f < FEATURE_COUNT; f++)
        combinations = MIN(combinations * MAX(__builtin_popcount(space->levels[f]), 1), MOST_MIXES);
    int64_t most = builder_can_afford_more(builder) ? MOST_MIXES : MOST_MIXES / 4;
    for (int64_t i = 0; i < MIN(MIXES_PER_COMBINATION * combinations, most); i++) {
        Levels levels = plain_on(builder, FILL_VARIED);
        for (Feature f = FIRST_OPTION; f < FIRST_FUSION; f++)
            levels.of[f] = (uint8_t)space_pick(space, space->levels[f]);
        memset(&levels.of[FIRST_FUSION], ANY, FEATURE_COUNT - FIRST_FUSION);
        if (has_bit(space->levels[F_EPS], LARGE_EPS_LEVEL))
            levels.of[F_EPS] = LARGE_EPS_LEVEL;
        levels_draw(space, &levels, 50);
        Case c = builder_sized(builder, levels.of[F_OP], levels.of[F_DTYPE], 8, i % 2 ? 16 : 20);
        if (case_elements(&c) <= space->most_drawn / 32)
            builder_add_shaped(builder, levels, c, 0);
    }
}

static void add_other_fills(PlanBuilder *builder, int64_t first, int64_t until) {
    Space *space = &builder->space;
    int64_t calls = builder->plan->count - first;
    for (int64_t i = 0; calls && builder->plan->count < until && !builder->exhausted; i++) {
        Case c = builder->plan->cases[first + i % calls];
        for (int attempt = 0; attempt < 10; attempt++) {
            Case other = c;
            Levels levels = levels_any();
            levels_draw(space, &levels, 0);
            if (draw_data(space, &levels, &other)) {
                c = other;
                break;
            }
        }
        builder_add(builder, c);
    }
}

/* They take the place of the last cases drawn, unless the suite is too small to spare those. */
static void end_with_long_sums(PlanBuilder *builder, int64_t first, int64_t total) {
    Plan *plan = builder->plan;
    int64_t drawn = plan->count;
    add_long_sums(builder);
    int64_t added = plan->count - drawn;
    int64_t to = MIN(drawn, first + total - added);
    bool spared = added > 0 && added <= total / 20;
    if (spared)
        memmove(plan->cases + to, plan->cases + drawn, (size_t)added * sizeof *plan->cases);
    plan->count = spared ? to + added : drawn;
}

/* There are `total` cases at most. Random ones make up that number, or `enough`. */
static void add_pairs_and_random(PlanBuilder *builder, int64_t total, int64_t enough) {
    const Request *request = builder->space.request;
    Plan *plan = builder->plan;
    bool slow = builder_is_slow(builder);
    int64_t first = plan->count;
    int64_t calls = slow ? MAX(total / FILLS_PER_CALL, MIN(total, 4)) : total;
    add_essentials(builder);
    space_out(plan, first, MAX(calls / 4, MIN(calls, 4)));
    int64_t essentials = plan->count;
    add_fixed_cases(builder);
    for (int64_t round = MAX(request->rounds, 1); round > 0; round--)
        add_pairs(builder);
    thin_out(builder, essentials, first + calls - essentials);
    add_random(builder, first + MIN(calls, enough));
    add_other_fills(builder, first, first + enough);
    end_with_long_sums(builder, first, total);
}

/* The cases that the second edition chooses take this share of a suite that has no room for all. */
enum { CHOSEN_PERCENT = 35 };

static void add_drawn(PlanBuilder *builder) {
    const Request *request = builder->space.request;
    Plan *plan = builder->plan;
    int64_t first = plan->count;
    int64_t total = request->count ? request->count : USUAL_COUNT;
    if (builder_is_slow(builder) && !request->exact)
        total = MAX(total / SLOW_SUITE_DIVISOR, 1);
    if (builder->space.edition >= SECOND_EDITION) {
        add_real_sizes(builder);
        add_real_loads(builder);
        add_real_calls(builder);
        add_hostile_values(builder);
        add_fused_cases(builder);
        add_histories(builder);
        if (!builder_is_slow(builder))
            add_option_mixes(builder);
    }
    int64_t enough = total;
    if (plan->count > first && (!request->chosen_on_top || request->exact)) {
        thin_out(builder, first, total * CHOSEN_PERCENT / 100);
        enough = total -= plan->count - first;
    } else if (plan->count > first) {
        /* Chosen cases vary as much as random ones do, and so stand in for up to half. */
        enough = MAX(total - (plan->count - first), total / 2);
    }
    int64_t chosen_end = plan->count;
    add_pairs_and_random(builder, total, enough);
    space_out(plan, chosen_end, total);
}

static void add_request(PlanBuilder *builder) {
    Space *space = &builder->space;
    const Request *request = space->request;
    int64_t first = builder->plan->count;
    if (request->case_count) {
        for (int64_t i = 0; i < request->case_count; i++)
            builder_add_once(builder, request->cases[i]);
    } else if (!space->levels[F_OP] || !space->levels[F_DTYPE]) {
        error_set(&space->rejected, "it has none of the %s asked for",
                  space->levels[F_OP] ? "dtypes" : "ops");
    } else if (request->draw == DRAW_HUGE) {
        add_huge(builder);
    } else if (request->draw == DRAW_UNSAID && request->sweep_count) {
        add_user_shapes(builder);
    } else {
        add_drawn(builder);
        return;
    }
    if (request->count)
        space_out(builder->plan, first, request->count);
}

static int by_cost(const void *left, const void *right) {
    return case_compare(left, right);
}

bool plan_make(const Subject *subject, const Request *request, uint64_t seed, int edition,
               Plan *plan, Error *why) {
    *plan = (Plan){0};
    PlanBuilder builder = {.plan = plan};
    bool drawn = false;
    int64_t task_cases = 0; /* they stay first, before crashes at other shapes can end the run */
    for (uint64_t stream = 0; request && plan->count <= MOST_CASES;
         request = request->next, stream++) {
        Subject drawn_for = subject_in_edition(subject, edition, request->ops);
        space_open(&builder.space, &drawn_for, request, seed, stream);
        builder.space.edition = edition;
        error_set(&builder.space.rejected, "no case fits both it and the flags");
        if (stream == 0 && request->draw == DRAW_PAIRS) {
            add_task_cases(&builder);
            task_cases = plan->count;
        }
        int64_t first = plan->count;
        add_request(&builder);
        if (subject_is_emulated(subject) && !request->case_count)
            fit_to_emulator(plan, first, request);
        drawn |= !request->case_count;
    }
    if (plan->count && drawn)
        qsort(plan->cases + task_cases, (size_t)(plan->count - task_cases), sizeof(Case), by_cost);
    free(builder.seen);
    *why = builder.space.rejected;
    if (plan->too_dear)
        error_set(why, "every case is too large to emulate");
    return (!builder.exhausted && !request) ||
           FAIL(why, "too many cases to plan; try fewer --cases");
}

void plan_free(Plan *plan) {
    free(plan->cases);
    *plan = (Plan){0};
}

uint64_t plan_hash(const Plan *plan) {
    uint64_t hash = 0;
    for (int64_t i = 0; i < plan->count; i++)
        hash += case_hash(&plan->cases[i]);
    return hash;
}

void plan_keep_shard(Plan *plan, int shard, int shards) {
    int64_t kept = 0;
    for (int64_t i = 0; i < plan->count; i++)
        if (case_hash(&plan->cases[i]) % (uint64_t)shards == (uint64_t)shard - 1)
            plan->cases[kept++] = plan->cases[i];
    plan->count = kept;
}
