/* A plan while it is being drawn, and the parts that suites are made of. */
#pragma once

#include "plan/features.h"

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

/* The next of a set after `from`, going round. */
int next_in(uint32_t set, int from);

/* Adds cases until every pair of levels that can occur together does. */
void add_pairs(PlanBuilder *builder);

void add_essentials(PlanBuilder *builder);  /* shapes that every run has */
void add_fixed_cases(PlanBuilder *builder); /* calls that pairs alone might miss */
void add_long_sums(
    PlanBuilder *builder);           /* where 16-bit partial sums would hide from other fills */
void add_huge(PlanBuilder *builder); /* past 2^31 and 2^32 elements */
void add_user_shapes(PlanBuilder *builder);
