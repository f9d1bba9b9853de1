/* A plan while it is being drawn. */
#pragma once

#include "plan/draw_case.h"

typedef struct {
    Case *cases; /* the cheapest first, unless the user listed them all */
    int64_t count, capacity;
    int64_t shapes_asked, shapes_left_out; /* of the sweeps */
    int64_t too_dear;                      /* cases that were left out for the emulator */
} Plan;

typedef struct {
    Space space;
    Plan *plan;
    uint64_t *seen; /* an open-addressed set of case hashes */
    int64_t seen_count, seen_size;
    bool exhausted;
} PlanBuilder;

/* A case that is there already goes in with another seed. */
void builder_add(PlanBuilder *builder, Case c);
void builder_add_once(PlanBuilder *builder, Case c); /* or is left out */

/* Adds a case of this shape, if the subject can be given one. */
bool builder_add_shaped(PlanBuilder *builder, Levels levels, Case c, int percent);

/* Draws until a case has all the levels that `wanted` fixes. False if none comes. */
bool builder_find(PlanBuilder *builder, const Levels *wanted, int percent, Levels *levels, Case *c);

/* The plain call with the default eps, on `fill` unless other fills were asked for. */
Levels plain_on(const PlanBuilder *builder, Fill fill);

/* A plain case of about `rows` groups of about `width`, as near as the subject's sizes allow. */
Case builder_sized(const PlanBuilder *builder, Op op, Dtype dtype, int64_t rows, int64_t width);

/* Whether each new shape costs the subject a compilation. */
static inline bool builder_is_slow(const PlanBuilder *builder) {
    return builder->space.subject->conventions & NC_COMPILES_PER_SHAPE;
}

/* A GPU, or a suite of several rounds, can afford what `quick` on the host cannot. */
static inline bool builder_is_thorough(const PlanBuilder *builder) {
    return builder->space.subject->device == NC_CUDA || builder->space.request->rounds > 1;
}

static inline bool builder_is_full(const PlanBuilder *builder) {
    return builder->space.request->rounds > 1;
}

/* A kernel of a few ops gets all the chosen cases. A library of many would take too long. */
static inline bool builder_can_afford_more(const PlanBuilder *builder) {
    enum { FEW_OPS = 3 };
    return builder_is_full(builder) || __builtin_popcount(builder->space.levels[F_OP]) <= FEW_OPS;
}

// NOLINTBEGIN(bugprone-macro-parentheses): `level` is a name to declare
#define FOR_EACH_LEVEL(level, builder, feature)                                                    \
    for (int level = 0; (level) < MOST_LEVELS; (level)++)                                          \
        if (has_bit((builder)->space.levels[feature], level))
// NOLINTEND(bugprone-macro-parentheses)

/* The next of a set after `from`, going round. */
int next_in(uint32_t set, int from);
